package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// WithSnapshot takes the live objects out of an input that has Nodes. Where that leaves no manifests,
// or none were given beside a snapshot, the workloads that run are checked as they are.
func WithSnapshot(input rules.Input) (rules.Input, error) {
	if input.Cluster.Snapshot == nil && slices.ContainsFunc(input.Manifests, mayHaveNodes) {
		var faults finding.List
		all := release.Read(&faults, input.Manifests...)
		all.Parse(yamldoc.All)
		// The rules parse fewer kinds, and so might not report these.
		if err := faults.Err(); err != nil {
			return input, err
		}
		if len(all.Objects("", "Node")) > 0 {
			input.Manifests, input.Cluster.Snapshot = splitLive(all)
		}
	}
	if snapshot := input.Cluster.Snapshot; snapshot != nil && input.Manifests == nil {
		var running []byte
		for _, o := range snapshot.Objects {
			if slices.Contains([]string{"Deployment", "DaemonSet", "StatefulSet", "Service"}, o.Kind()) && release.SameNamespace(o.Namespace(), snapshot.Namespace) {
				running = append(running, "---\n"+o.Node.YAML()...)
			}
		}
		input.Manifests, input.Mode, snapshot.IsApplied = [][]byte{running}, rules.AsIs, true
	}
	return input, nil
}

// mayHaveNodes spares other input a second parse. A List's kind is not known until it is parsed.
func mayHaveNodes(manifests []byte) bool {
	stream, _ := yamldoc.Split(manifests)
	return slices.ContainsFunc(stream.Documents, func(doc *yamldoc.Document) bool {
		return doc.Kind() == "Node" || doc.Kind() == "" && doc.Mentions("Node")
	})
}

// splitLive parts what a cluster has stored from what is still to be applied.
func splitLive(all *release.Release) (rendered [][]byte, snapshot *release.Snapshot) {
	snapshot = &release.Snapshot{}
	var others []byte
	for _, o := range all.Parsed() {
		if o.Kind() == "Node" || o.Node.Get("metadata", "uid").Exists() || o.Kind() == "Pod" && o.Hook == "" && o.Spec().Get("nodeName").Exists() {
			snapshot.Objects = append(snapshot.Objects, o)
		} else {
			others = append(others, "---\n# Source: "+o.Source+"\n"+o.Detached().Node.YAML()...)
		}
	}
	if others == nil {
		return nil, snapshot
	}
	return [][]byte{others}, snapshot
}
