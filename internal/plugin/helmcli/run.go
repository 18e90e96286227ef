package helmcli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// stopGrace is how long a cancelled Helm has to record the failure, and under
// --atomic to roll back, before it is killed.
const stopGrace = 10 * time.Minute

// PostRender turns the manifests that Helm rendered into those it will use.
type PostRender func(manifests []byte) ([]byte, error)

// Call is one run of Helm.
type Call struct {
	Args Args
	// PostRender, if set, runs in this process as Helm's post-renderer, after
	// any --post-renderer that Args names.
	PostRender PostRender
	// A nil stream is the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ExitError says that Helm ran and failed, and has said why on Call.Stderr.
type ExitError struct {
	Status int
	// PostRender is the error of Call.PostRender, if that is what stopped Helm.
	// Helm has not printed it.
	PostRender error
}

func (e *ExitError) Error() string {
	if e.PostRender != nil {
		return e.PostRender.Error()
	}
	return fmt.Sprintf("helm exited with status %d", e.Status)
}

func (e *ExitError) Unwrap() error { return e.PostRender }

// Run runs Helm and waits for it. When ctx ends, Helm is asked to stop, so that
// it marks the release as failed instead of leaving it pending.
func (h Helm) Run(ctx context.Context, call Call) error {
	cmd := exec.CommandContext(ctx, h.Path)
	cmd.Env = os.Environ()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = call.Stdin, call.Stdout, call.Stderr
	cmd.WaitDelay = stopGrace
	cmd.SysProcAttr = stopWithParent()
	if runtime.GOOS != "windows" { // Windows can only kill.
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	}

	args, release, err := attachContents(cmd, call.Args)
	defer release()
	if err != nil {
		return err
	}
	if call.PostRender == nil {
		return run(cmd, args, make(chan struct{}))
	}

	postRender, err := h.afterUsersPostRenderer(ctx, call)
	if err != nil {
		return err
	}
	started := make(chan struct{})
	server, err := listenForRelay(h, func(manifests []byte) ([]byte, error) {
		manifests, err := postRender(manifests)
		if err != nil {
			// Helm has recorded nothing yet, and would bury the reason under advice about invalid YAML.
			<-started
			_ = cmd.Process.Kill() // Else it fails, as the relay gets no answer.
		}
		return manifests, err
	})
	if err != nil {
		return err
	}
	defer server.close()
	args, err = server.attach(cmd, args.Without("post-renderer", "post-renderer-args"))
	if err != nil {
		return err
	}
	err = run(cmd, args, started)
	if failure := server.failure(); failure != nil {
		return &ExitError{Status: 1, PostRender: failure}
	}
	return err
}

// Output is Run that returns Helm's standard output, even after a failure.
func (h Helm) Output(ctx context.Context, call Call) ([]byte, error) {
	var output bytes.Buffer
	call.Stdout = &output
	err := h.Run(ctx, call)
	return output.Bytes(), err
}

func run(cmd *exec.Cmd, args Args, started chan<- struct{}) error {
	cmd.Args = append(cmd.Args, args.words()...)
	if err := cmd.Start(); err != nil {
		return err
	}
	close(started)
	return exitOf(cmd, cmd.Wait())
}

func exitOf(cmd *exec.Cmd, err error) error {
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		return &ExitError{Status: shellStatus(exit)}
	}
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil // Helm finished its work, even if ctx ended meanwhile.
	}
	return err
}

// shellStatus is the status that a shell would report.
func shellStatus(exit *exec.ExitError) int {
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exit.ExitCode()
}
