package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// invocation is one use of a command that takes a Helm command's arguments.
type invocation struct {
	helm           helmcli.Helm
	args           helmcli.Args
	namespace      string
	stdin          io.Reader
	stdout, stderr io.Writer
	// cluster connects on first use, since `template` needs no cluster.
	cluster func() (cluster.Reader, error)
	warned  map[string]bool
}

func newInvocation(cmd *cobra.Command, helm helmcli.Helm, args helmcli.Args) (in *invocation, err error) {
	in = &invocation{helm: helm, stdin: cmd.InOrStdin(), stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), warned: map[string]bool{}}
	in.cluster = sync.OnceValues(in.connect)
	in.args, in.namespace, err = helm.Export(args)
	return in, err
}

// wrapping makes cmd take the arguments of a Helm command, and borrow that
// command's help and completions.
func wrapping(helmCommand string, cmd *cobra.Command, run func(context.Context, *invocation) error) *cobra.Command {
	cmd.DisableFlagParsing = true
	cmd.ValidArgsFunction = completeAs(helmCommand)
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		helm, err := helmcli.Caller()
		if err != nil {
			return err
		}
		args, err := helmcli.ParseArgs(helmCommand, words)
		if err != nil {
			return err
		}
		if args.Bool("help") {
			return cmd.Help()
		}
		in, err := newInvocation(cmd, helm, args)
		if err != nil {
			return err
		}
		return run(cmd.Context(), in)
	}
	cmd.SetUsageTemplate(fmt.Sprintf(`Usage:
  {{.UseLine}}{{if .HasExample}}

Examples:
{{.Example}}{{end}}

It takes the flags that `+"`helm %s --help`"+` lists.
`, helmCommand))
	return cmd
}

func (in *invocation) connect() (cluster.Reader, error) {
	reader := cluster.Reader{Namespace: in.namespace}
	if len(in.args.Positional) == 2 || in.args.Command == "rollback" {
		reader.Name = in.args.Positional[0]
	}
	config, err := helmcli.RESTConfig()
	if err != nil {
		return reader, fmt.Errorf("cannot reach the cluster: %w", err)
	}
	if reader.Client, err = kubernetes.NewForConfig(config); err == nil {
		reader.Dynamic, err = dynamic.NewForConfig(config)
	}
	return reader, err
}

// releases opens Helm's storage for the namespace.
func (in *invocation) releases() (*storage.Store, error) {
	reader, err := in.cluster()
	if err != nil {
		return nil, err
	}
	return reader.OpenStore(in.namespace)
}

// runHelm runs Helm on the user's terminal. postRender may be nil.
func (in *invocation) runHelm(ctx context.Context, args helmcli.Args, postRender helmcli.PostRender) error {
	return in.helm.Run(ctx, helmcli.Call{Args: args, PostRender: postRender, Stdin: in.stdin, Stdout: in.stdout, Stderr: in.stderr})
}

// expectArguments checks the number of positional arguments. A flag that is
// newer than the plugin looks like a switch, and its value like an argument.
func (in *invocation) expectArguments(least, most int, names string) error {
	switch given := in.args.Positional; {
	case len(given) < least:
		return errors.New("expected the arguments " + names)
	case len(given) > most:
		return fmt.Errorf("expected the arguments %s, but got %q; if one is a flag's value, write it as --flag=value", names, given)
	}
	return nil
}

// warn prints each warning once, however often the chart is rendered.
func (in *invocation) warn(findings finding.List) {
	for _, warning := range findings.Of(finding.Warning) {
		if text := warning.String(); !in.warned[text] {
			in.warned[text] = true
			fmt.Fprintln(in.stderr, text)
		}
	}
}

// notFound names the release and its namespace, if err says that it is missing. The usual cause is a forgotten -n.
func (in *invocation) notFound(err error) error {
	if errors.Is(err, storage.ErrNotFound) {
		return fmt.Errorf("%w: the namespace %s has none called %s", err, in.namespace, in.args.Positional[0])
	}
	return err
}
