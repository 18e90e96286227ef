package plugin

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// untilInterrupted returns a context that ends when the user wants the command
// to stop, so that Helm can record how it ended and the plugin can clean up.
func untilInterrupted(startedByHelm bool) (context.Context, context.CancelFunc) {
	// A closed pipe is then a failed write, and not the end of the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}

	// Helm passes no signal on to a plugin: one sent to Helm alone just orphans it.
	helm := os.Getppid()
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		for !startedByHelm || os.Getppid() == helm {
			select {
			case <-signals:
				return
			case <-ctx.Done():
				return
			case <-time.After(200 * time.Millisecond):
			}
		}
	}()
	return ctx, cancel
}
