package rules

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// IsolateHooks returns the hooks, in order, with podDefaults and with their test pods freed from the selectors
// in a manifest that is already reshaped. Helm 3 shows a post-renderer no hooks.
func (input Input) IsolateHooks(manifest string, hooks []string) ([]string, finding.List) {
	input.Manifests, input.Mode = [][]byte{[]byte(manifest)}, storedHooks
	for _, hook := range hooks {
		input.Manifests = append(input.Manifests, []byte(hook))
	}
	result, isolated := Run(input), make([]string, len(hooks))
	for i := range hooks {
		isolated[i] = string(result.Release.Bytes(i + 1))
	}
	return isolated, result.Findings
}

// runsFromStoredRevision is true of the hooks that an edit after Helm 3's install or upgrade still reaches.
func runsFromStoredRevision(hook *release.Workload) bool {
	return hook.IsTest() || hook.RunsOn("pre-rollback", "post-rollback", "pre-delete", "post-delete")
}
