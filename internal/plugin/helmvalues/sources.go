package helmvalues

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// captureSources reads into memory each file of --values and --set-file that
// may not give the same bytes twice: standard input, a pipe or a URL.
func (r *Request) captureSources(ctx context.Context) error {
	var flags []helmcli.Flag
	capture := func(flag helmcli.Flag, prefix, source string) (err error) {
		if flag.Content, err = r.readOnce(ctx, source); err != nil {
			return fmt.Errorf("--%s %s: %w", flag.Name, flag.Value, err)
		}
		if flag.Content != nil {
			flag.Value = prefix
		}
		flags = append(flags, flag)
		return nil
	}
	for _, flag := range r.Args.Flags {
		switch flag.Name {
		case "values":
			if err := capture(flag, "", flag.Value); err != nil {
				return err
			}
		case "set-file":
			for _, part := range assignments(flag.Name, flag.Value) {
				at := min(indexUnescaped(part, 0, '=')+1, len(part))
				source := strings.NewReplacer(`\\`, `\`, `\`, "").Replace(part[at:])
				if err := capture(helmcli.Flag{Name: flag.Name, Value: part}, part[:at], source); err != nil {
					return err
				}
			}
		default:
			flags = append(flags, flag)
		}
	}
	r.Args.Flags = flags
	return nil
}

// readOnce returns nil for an ordinary file, or one that does not exist.
func (r *Request) readOnce(ctx context.Context, source string) ([]byte, error) {
	if strings.TrimSpace(source) == "-" {
		return interruptibly(ctx, func() ([]byte, error) { return io.ReadAll(r.stdin) })
	}
	if strings.Contains(source, "://") {
		return r.download(ctx, source)
	}
	// /dev/stdin and /dev/fd/3 can look like ordinary files, yet name others in Helm's process.
	info, err := os.Stat(source)
	if err == nil && (!info.Mode().IsRegular() || strings.HasPrefix(source, "/dev/") || strings.HasPrefix(source, "/proc/")) {
		return interruptibly(ctx, func() ([]byte, error) { return os.ReadFile(source) })
	}
	return nil, nil
}

// interruptibly lets Ctrl-C end a wait for a terminal or a pipe.
func interruptibly(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

var echoChart = map[string]string{
	"Chart.yaml":          "{apiVersion: v2, name: echo, version: 1.0.0}",
	"templates/echo.yaml": "content: {{ .Values.content | b64enc | quote }}",
}

// download has Helm fetch a URL, since only Helm can run its getter plugins,
// such as those behind s3:// and secrets://.
func (r *Request) download(ctx context.Context, url string) ([]byte, error) {
	dir, err := r.scratchDir("echo")
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(dir, "templates"), 0o700); err != nil {
		return nil, err
	}
	for name, content := range echoChart {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	args := helmcli.Args{Command: "template", Positional: []string{dir}}.
		With("set-file", "content="+helmcli.EscapeValue(url))
	output, err := r.helm.Output(ctx, helmcli.Call{Args: args, Stderr: r.stderr})
	if err != nil {
		return nil, err
	}
	var echoed struct{ Content []byte }
	if err := yaml.Unmarshal(output, &echoed); err != nil {
		return nil, err
	}
	return append([]byte{}, echoed.Content...), nil
}

// contentOf returns the file behind a flag, given the path that it names.
func contentOf(flag helmcli.Flag, path string) ([]byte, error) {
	if flag.Content != nil {
		return flag.Content, nil
	}
	return os.ReadFile(path)
}
