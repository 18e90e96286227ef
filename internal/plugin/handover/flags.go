package handover

import (
	"slices"
	"strings"
	"time"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// The flags that the plugin adds to Helm's upgrade and rollback.
const (
	AllowDowntimeFlag = "allow-downtime"
	NoHandoverFlag    = "no-handover"
)

const helmDefaultTimeout = 5 * time.Minute

// options is a command line, split between Helm and the handover.
type options struct {
	args                      helmcli.Args
	allowDowntime, noHandover bool
	timeout                   time.Duration
}

func readOptions(args helmcli.Args) options {
	timeout, err := time.ParseDuration(args.Value("timeout"))
	if err != nil || timeout <= 0 { // Helm reports a malformed one.
		timeout = helmDefaultTimeout
	}
	return options{
		args:          args.Without(AllowDowntimeFlag, NoHandoverFlag),
		allowDowntime: args.Bool(AllowDowntimeFlag), noHandover: args.Bool(NoHandoverFlag),
		timeout: timeout,
	}
}

// helmArgs returns the arguments with which Helm must run a plan.
func (p *plan) helmArgs(user helmcli.Args) helmcli.Args {
	args := user
	if len(p.pairs) > 0 {
		// On failure these would delete the new workload, whose pods may by then be the only ones.
		implyWait := user.Bool("atomic") || user.Bool("rollback-on-failure")
		args = args.Without("atomic", "rollback-on-failure", "cleanup-on-fail")
		if _, waits := args.Lookup("wait"); implyWait && !waits {
			args.Flags = append(args.Flags, helmcli.Flag{Name: "wait", Bare: true})
		}
		if _, limited := user.Lookup("history-max"); limited && (len(p.history) > 1 || p.mark.Target > 0) {
			args = args.With("history-max", "0") // The origin must outlast the handover.
		}
	}
	if p.hooksHaveRun(user.Command) {
		args = args.With("no-hooks", "true")
	}
	return args
}

// hooksHaveRun reports whether an interrupted run of the same command got past all of its hooks.
func (p *plan) hooksHaveRun(command string) bool {
	return slices.ContainsFunc(p.history, func(attempt revision) bool {
		marked := attempt.marked()
		if len(marked) == 0 {
			return false
		}
		if m, _ := markOf(marked[0]); m.Digest != p.mark.Digest || m.Target != p.mark.Target {
			return false
		}
		if attempt.Status == storage.Deployed || attempt.Status == storage.Superseded {
			return true
		}
		wasApplied := slices.ContainsFunc(p.pairs, func(pair *pair) bool {
			m, _ := pair.live.mark()
			return m.Revision == attempt.Revision
		})
		return wasApplied && !slices.ContainsFunc(attempt.Hooks, func(hook string) bool { return strings.Contains(hook, "post-"+command) })
	})
}
