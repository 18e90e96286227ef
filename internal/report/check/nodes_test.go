package check

import (
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/scheduler"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

func TestNoDrainPassesOnWhatWasNotRead(t *testing.T) {
	for unread, want := range map[string]scheduler.Verdict{"pods": scheduler.Unknown, "poddisruptionbudgets": scheduler.Unknown, "services": scheduler.Passes} {
		live := release.ReadSome([]byte("{apiVersion: v1, kind: Node, metadata: {name: a}}"), yamldoc.All)
		input, err := WithSnapshot(rules.Input{Cluster: &release.Cluster{Snapshot: &release.Snapshot{Objects: live.Parsed(), Unread: []string{unread}}}})
		if err != nil {
			t.Fatal(err)
		}
		if got := Run(rules.Run(input), Cluster{}).Nodes[0].Drain; got != want {
			t.Errorf("without %s the drain %s, want %s", unread, got, want)
		}
	}
}
