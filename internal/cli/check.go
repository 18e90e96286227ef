package cli

import (
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/engine"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/report/check"
)

type checkCommand struct {
	asIs    bool
	cluster check.Cluster
	failOn  finding.Severity
	format  string
}

// NewCheck returns the check command.
func NewCheck() Review { return &checkCommand{} }

func (*checkCommand) About() string {
	return `Find what will block an install, a test, an upgrade or a drain, or lose traffic,
in the release as it will be applied. The exit status is 1 if anything is found.`
}

func (c *checkCommand) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&c.asIs, "as-is", false, "judge the release as it stands, without reshaping it")
	flags.Func("nodes", "forecast for a cluster of `N` nodes", count(&c.cluster.Nodes, 1))
	flags.Func("zones", "forecast for `N` zones; 0 if the nodes have no zone label", count(&c.cluster.Zones, 0))
	flags.Var(newChoice(&c.failOn, string(finding.Warning), string(finding.Error)), "fail-on", "exit 1 on a finding at or above warning or error")
	addOutputFlag(flags, &c.format)
}

func count(into **int, least int) func(string) error {
	const most = 1_000_000
	return func(text string) error {
		number, err := strconv.Atoi(text)
		if err != nil || number < least || number > most {
			return fmt.Errorf("give a whole number from %d to %d", least, most)
		}
		*into = &number
		return nil
	}
}

func (c *checkCommand) Run(inputs [][]byte, options engine.Options, out io.Writer) error {
	if nodes, zones := c.cluster.Nodes, c.cluster.Zones; nodes != nil && zones != nil && *zones > *nodes {
		return fmt.Errorf("--zones %d is more than --nodes %d\n  count only the zones that have a node", *zones, *nodes)
	}
	run := engine.RunAll
	if c.asIs {
		run = engine.AsIs
	}
	pass, err := run(inputs, options)
	if err := whole(err); err != nil {
		return err
	}
	result := check.Run(pass, c.cluster)
	if err := write(out, c.format, result); err != nil || !result.Fails(c.failOn) {
		return err
	}
	return ErrReported
}
