package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/report/check"
)

const aboutCheck = `Find what will block an install, a test, an upgrade or a drain, or lose traffic,
in the release as it will be applied. The exit status is 1 if anything is found.`

// NewCheck returns the check command.
func NewCheck() Review {
	flags, cluster := NewFlagSet(), check.Cluster{}
	asIs := flags.Bool("as-is", false, "judge the release as it stands, without reshaping it")
	flags.Func("nodes", "forecast for a cluster of `N` nodes", count(&cluster.Nodes, 1))
	flags.Func("zones", "forecast for `N` zones; 0 if the nodes have no zone label", count(&cluster.Zones, 0))
	failOn := addChoice(flags, "fail-on", "", "exit 1 on a finding at or above warning or error", string(finding.Warning), string(finding.Error))
	write := AddOutputFlag(flags)
	return Review{aboutCheck, flags, func(input rules.Input, out io.Writer) error {
		if nodes, zones := cluster.Nodes, cluster.Zones; nodes != nil && zones != nil && *zones > *nodes {
			return fmt.Errorf("--zones %d is more than --nodes %d\n  count only the zones that have a node", *zones, *nodes)
		}
		if *asIs {
			input.Mode = rules.AsIs
		}
		input, err := check.WithSnapshot(input)
		if err != nil {
			return err
		}
		if input.KeepOriginal = input.Cluster.Snapshot != nil; input.KeepOriginal && cluster != (check.Cluster{}) {
			return errors.New("--nodes and --zones describe a cluster, and the real nodes are known\n  drop them")
		}
		reshaped := rules.Run(input)
		if err := cmp.Or(ignoreRefusal(reshaped.Findings.Err()), check.WithinLimits(reshaped)); err != nil {
			return err
		}
		result := check.Run(reshaped, cluster)
		if err := write(out, result); err != nil || !result.Fails(finding.Severity(failOn.value)) {
			return err
		}
		return ErrReported
	}}
}
