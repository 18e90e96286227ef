package handover

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// The flags that the plugin adds to Helm's upgrade and rollback.
const (
	AllowDowntimeFlag = "allow-downtime"
	NoHandoverFlag    = "no-handover"
)

// Helm's defaults.
const (
	defaultTimeout    = 5 * time.Minute
	defaultHistoryMax = 10
)

// options is a command line, split between Helm and the handover.
type options struct {
	args                      helmcli.Args
	allowDowntime, noHandover bool
	// deadline has not started.
	deadline   deadline
	historyMax int
}

func readOptions(args helmcli.Args) options {
	o := options{
		args:          args.Without(AllowDowntimeFlag, NoHandoverFlag),
		allowDowntime: args.Bool(AllowDowntimeFlag), noHandover: args.Bool(NoHandoverFlag),
		deadline: deadline{limit: defaultTimeout, sliding: true}, historyMax: defaultHistoryMax,
	}
	// Helm reports a malformed flag.
	if timeout, err := time.ParseDuration(args.Value("timeout")); err == nil && timeout > 0 {
		o.deadline = deadline{limit: timeout}
	}
	if limit, err := strconv.Atoi(cmp.Or(args.Value("history-max"), os.Getenv("HELM_MAX_HISTORY"))); err == nil {
		o.historyMax = limit
	}
	return o
}

// replaces reports whether Helm will replace objects, and so reset the fields that their manifests leave out.
func (o options) replaces() bool { return o.args.Bool("force") || o.args.Bool("force-replace") }

// helmArgs returns the arguments with which Helm must run a plan.
func (p *plan) helmArgs(o options) helmcli.Args {
	// On failure these would delete the new workload, whose pods may by then be the only ones.
	args := o.args.Without("atomic", "rollback-on-failure", "cleanup-on-fail").With("history-max", "0")
	waits := args.Bool("wait") || args.Value("wait") == "watcher" || args.Value("wait") == "legacy"
	if !waits && (o.args.Bool("atomic") || o.args.Bool("rollback-on-failure")) {
		args.Flags, waits = append(args.Flags, helmcli.Flag{Name: "wait", Bare: true}), true
	}
	if waits && o.deadline.sliding { // The plugin stops Helm once nothing progresses.
		args = args.With("timeout", "720h")
	}
	if p.hooksHaveRun(o.args.Command) {
		args = args.With("no-hooks", "true")
	}
	return args
}

// hooksHaveRun reports whether an interrupted run of the same command got past all of its hooks.
func (p *plan) hooksHaveRun(command string) bool {
	return slices.ContainsFunc(p.history.sinceOrigin(), func(stored revision) bool {
		m, marked := stored.mark()
		attempt, found := p.history.find(m.Revision)
		if !marked || !found || m.NoHooks || m.Digest != p.mark.Digest || m.Target != p.mark.Target {
			return false
		}
		wasApplied := slices.ContainsFunc(p.pairs, func(pair *pair) bool {
			live, _ := pair.live.mark()
			return live.Revision == m.Revision
		})
		return p.history.helmFinished(m) ||
			wasApplied && !slices.ContainsFunc(attempt.Hooks, func(hook string) bool { return strings.Contains(hook, "post-"+command) })
	})
}
