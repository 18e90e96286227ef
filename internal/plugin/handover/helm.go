package handover

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// helmRun is a Helm that runs while the handover goes on: its --wait and its hooks may need the new pods.
type helmRun struct {
	// done is closed once err and stdout are complete.
	done chan struct{}
	err  error
	// stdout is held back, since Helm may announce success long before it is true.
	stdout bytes.Buffer
	stderr mutingWriter
	cancel context.CancelFunc
}

func (r *Release) startHelm(ctx context.Context, args helmcli.Args, postRender helmcli.PostRender) *helmRun {
	ctx, cancel := context.WithCancel(ctx)
	args = r.pastGuard(ctx, args)
	run := &helmRun{done: make(chan struct{}), stderr: mutingWriter{out: r.progress}, cancel: cancel}
	go func() {
		defer close(run.done)
		defer cancel()
		run.err = r.Helm.Run(ctx, helmcli.Call{Args: args, PostRender: postRender, Stdin: r.Stdin, Stdout: &run.stdout, Stderr: &run.stderr})
	}()
	return run
}

func (h *helmRun) ended() bool {
	select {
	case <-h.done:
		return true
	default:
		return false
	}
}

func (h *helmRun) stop() {
	h.stderr.muted.Store(true)
	h.cancel()
	<-h.done
}

// mutingWriter is the stderr of a Helm that may be stopped on purpose. Its complaint would hide the real reason.
type mutingWriter struct {
	out   io.Writer
	muted atomic.Bool
}

func (m *mutingWriter) Write(text []byte) (int, error) {
	if m.muted.Load() {
		return len(text), nil
	}
	return m.out.Write(text)
}
