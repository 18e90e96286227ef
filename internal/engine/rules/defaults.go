package rules

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// addDefaults gives a PDB and preferred anti-affinity to the workloads that lack them, where that gains
// something and can do no harm. Elsewhere it says why not.
func addDefaults(c *ruleContext) {
	excluded := excludedWorkloads(c)
	c.pdbs.stored = withStoredPDB(c)
	for _, w := range filter(c.managed, func(w *release.Workload) bool { return w.Kind.Replicated() && w.TakesDefaults() }) {
		cannotMove := cannotMoveReason(c, w, excluded[w])
		var noPDB, noAntiAffinity string
		if lacksPDB(c, w) {
			if noPDB = addDefaultPDB(c, w, cannotMove); noPDB != "" && c.pdbs.stored[w] {
				c.report(finding.PDBWithdrawn, w, "", noPDB)
				noPDB = ""
			}
		}
		if lacksPlacement(c, w) {
			if noAntiAffinity = cmp.Or(cannotMove, harmfulRestartReason(c, w)); noAntiAffinity == "" {
				replaceTerms(c, w, nil, modePreferred, release.HostnameKey)
			}
		}
		pdbRemedy := "set " + finding.WorkloadPath + ".pdb.enabled=true"
		relabelled := relabelledBy(c, w) != nil
		if relabelled {
			pdbRemedy = "give those pods a PodDisruptionBudget in the chart"
		}
		if noPDB == noAntiAffinity && !relabelled {
			leaveOut(c, w, "PodDisruptionBudget or anti-affinity", noPDB, finding.DefaultLeftOut.Remedy)
		} else {
			leaveOut(c, w, "PodDisruptionBudget", noPDB, pdbRemedy)
			leaveOut(c, w, "anti-affinity", noAntiAffinity, "set "+finding.WorkloadPath+".antiAffinity.mode=preferred")
		}
	}
}

func leaveOut(c *ruleContext, w *release.Workload, what, reason, remedy string) {
	if reason != "" {
		c.findings.Add(finding.DefaultLeftOut.WithRemedy(remedy).New(w.String(), "", w.Name(), what, reason))
	}
}

func lacksPDB(c *ruleContext, w *release.Workload) bool {
	_, hasInline := w.InlinePDB()
	return !c.pdbs.covered[w] && c.pdbs.hooks[w] == nil && !hasInline && w.Settings.PDB == valuesschema.PDB{}
}

func lacksPlacement(c *ruleContext, w *release.Workload) bool {
	return w.Settings.AntiAffinity == valuesschema.AntiAffinity{} && len(w.AntiAffinity()) == 0 && !c.placedByChart[w] && w.Supports(w.PodField("spec", "affinity"))
}

// addDefaultPDB returns why it added none, or "".
func addDefaultPDB(c *ruleContext, w *release.Workload, cannotMove string) (reason string) {
	if c.release.MaxReplicas(w) == 1 && !w.Spec().Get("replicas").Exists() && c.pdbs.stored[w] {
		cannotMove = "" // Something outside the release may have scaled it.
	}
	if reason := cmp.Or(externalReason(c, w), cannotMove, blockedDrainReason(c, w), clusterReason(c, w)); reason != "" {
		return reason
	}
	if w.Supports(inlinePDBField) {
		setInlinePDB(c, w)
		return ""
	}
	needsLabel := needsWorkloadLabel(c, w, w.Selector().And(controlledPods(w)))
	if narrower := narrowerExternalPDB(c, w); narrower != nil && !needsLabel {
		return "its selector also matches the pods of " + narrower.String() + ", and a pod under two cannot be evicted"
	}
	if needsLabel && w.Labels()[release.WorkloadLabel] == "" {
		if reason := harmfulRestartReason(c, w); reason != "" {
			return "its pods would need a new label, and " + reason
		}
		if c.unchanged[w] != nil && c.pdbs.stored[w] {
			return "its pods need a new label to tell them from another workload's, which waits for their next change"
		}
		if c.unchanged[w] != nil {
			c.report(finding.DefaultPutOff, w, "", "a PodDisruptionBudget")
			return ""
		}
	}
	addPDB(c, w)
	return ""
}

// cannotMoveReason says why a workload has no second pod that could run on another node, or returns "".
func cannotMoveReason(c *ruleContext, w *release.Workload, excluded bool) string {
	switch deployer, volume := c.release.DeployedBy(w), c.release.SingleNodeVolume(w); {
	case deployer != nil:
		return deployer.String() + " runs its pods"
	case c.release.MaxReplicas(w) < 2:
		return "it never has two pods"
	case w.OnlyNode() != "":
		return "it is pinned to one node"
	case len(w.RequiredAffinity()) > 0:
		return "required affinity decides where its pods go"
	case volume != "":
		return "its pods share " + volume + ", which may attach to only one node"
	// With one pod a node, a drain evicts only one, which a PDB always allows.
	case !w.ExcludesItself() && (excluded || len(w.Exclusions()) > 0):
		return "other pods' nodes are closed to it by required anti-affinity"
	}
	return ""
}

// excludedWorkloads returns those that some required anti-affinity term keeps away.
func excludedWorkloads(c *ruleContext) map[*release.Workload]bool {
	excluded, seen := map[*release.Workload]bool{}, map[string]bool{}
	remaining := release.NewMemo[*[]*release.Workload](c.release) // for terms that differ only in whom they leave out
	for _, w := range filter(c.release.Workloads, func(w *release.Workload) bool { return w.Kind.LongRunning() }) {
		for _, term := range w.RequiredAntiAffinity() {
			scope := term.Scope()
			if seen[scope.ID()] {
				continue
			}
			seen[scope.ID()] = true
			wider := scope.WithoutNegations()
			others := remaining.Get(wider, func() *[]*release.Workload { return new(slices.Collect(c.release.Select(wider))) })
			*others = slices.DeleteFunc(*others, func(other *release.Workload) bool {
				excluded[other] = excluded[other] || scope.Matches(other)
				return excluded[other]
			})
		}
	}
	return excluded
}

// blockedDrainReason says why an evicted pod's replacement may never be ready, or returns "".
func blockedDrainReason(c *ruleContext, w *release.Workload) string {
	stalls := func(s release.Spread) bool {
		return s.MayStallDrain(w, c.release.MaxReplicas(w), 1) || s.Hard() && selectsOthers(c, s.Selector().In(w.Namespace()), w)
	}
	switch {
	case c.release.StopsAllAtOnce(w) && w.HasReadinessProbe():
		return "with a readiness probe and a rollout that stops all pods, only a leader may ever be ready"
	case w.Spec().Get("volumeClaimTemplates").Len() > 0 && !w.ExcludesItself() && !c.pdbs.stored[w] && sharesNodes(c, w):
		return "its pods have to share nodes, and their volumes may not move"
	case !w.ExcludesItself() && slices.ContainsFunc(w.Spreads(), stalls):
		return "its hard spread could keep replacements Pending during a drain"
	}
	return ""
}

func sharesNodes(c *ruleContext, w *release.Workload) bool {
	nodes := len(c.cluster.EligibleNodes(w))
	return nodes > 1 && c.release.MinReplicas(w) > nodes
}

// harmfulRestartReason says why an edit to the pod template would cost more than it gains, or returns "".
func harmfulRestartReason(c *ruleContext, w *release.Workload) string {
	switch {
	case w.Converted(): // Its pods are new anyway.
	case c.release.StopsAllAtOnce(w):
		return "its rollout would stop all of its pods to apply it"
	case w.Kind.HasOrdinals && w.Spec().Get("volumeClaimTemplates").Len() == 0 && len(c.release.SharedVolumes(w)) == 0:
		return "it has no PVC, so a restart could lose its data"
	}
	return ""
}

func externalReason(c *ruleContext, w *release.Workload) string {
	if external := c.cluster.ExternalPDB(w); external != nil {
		return external.String() + " covers it from outside the release, and a pod under two cannot be evicted"
	}
	return ""
}

// narrowerExternalPDB returns one from outside the release whose pods have all of the workload's selector labels, as a canary's do.
func narrowerExternalPDB(c *ruleContext, w *release.Workload) *release.Object {
	for _, pdb := range c.cluster.PDBs {
		labels := pdb.Spec().Get("selector", "matchLabels").StringMap()
		if pdb.Namespace() == c.cluster.NamespaceOf(w.Object) && w.Selector().Matches(w.As(w.Kind, labels)) {
			return pdb.Object
		}
	}
	return nil
}

// clusterReason never takes away a PDB that the release has.
func clusterReason(c *ruleContext, w *release.Workload) string {
	switch {
	case c.pdbs.stored[w]:
	case c.cluster.PDBsForbidden[c.cluster.NamespaceOf(w.Object)]:
		return "you may not create one"
	case c.cluster.HasOneEligibleNode(w):
		return "only one node can run it, so it would block that node's drain"
	}
	return ""
}

// withStoredPDB returns the workloads for which a running revision has the PDB that addPDB gives.
func withStoredPDB(c *ruleContext) map[*release.Workload]bool {
	found, seen := map[*release.Workload]bool{}, map[string]bool{}
	byLabel := groupBy(c.managed, workloadLabelValue)
	for _, revision := range c.cluster.Stored {
		for _, pdb := range revision.PDBs() {
			scope := pdb.Scope()
			if seen[scope.ID()] {
				continue
			}
			seen[scope.ID()] = true
			candidates := c.release.Select(scope)
			// Pods that have changed get the workload label only with the PDB.
			if value := pdb.Spec().Get("selector", "matchLabels", release.WorkloadLabel).Text(); value != "" {
				candidates = slices.Values(byLabel[value])
				scope = scope.Without(func(r release.Requirement) bool { return r.Key == release.WorkloadLabel })
			}
			for w := range candidates {
				found[w] = found[w] || scope.Reads(w.RevisionLabel()) && scope.Matches(w)
			}
		}
	}
	return found
}
