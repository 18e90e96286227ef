package check

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
)

var nodeKind = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`kind["']?: *["']?Node(List)?\b`) })

// WithSnapshot takes the live objects out of an input that has Nodes. Where that leaves no manifests,
// or none were given beside a snapshot, the workloads that run are checked as they are.
func WithSnapshot(input rules.Input) rules.Input {
	hasNodes := func(manifests []byte) bool {
		return bytes.Contains(manifests, []byte("Node")) && nodeKind().Match(manifests)
	}
	if input.Cluster.Snapshot == nil && slices.ContainsFunc(input.Manifests, hasNodes) {
		input.Manifests, input.Cluster.Snapshot = splitLive(input.Manifests)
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
	return input
}

// splitLive leaves input that it cannot read as it is, for the rules to say what is wrong.
func splitLive(inputs [][]byte) (rendered [][]byte, snapshot *release.Snapshot) {
	all, readable := release.ReadAll(inputs...)
	if !readable || len(all.Objects("", "Node")) == 0 {
		return inputs, nil
	}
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
