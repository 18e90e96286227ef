package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// narrowForHiddenHooks frees test pods without seeing them, as a bare post-renderer must under Helm 3.
// tests.isolate, where it is written out, asks for the same.
func narrowForHiddenHooks(c *ruleContext) {
	hidden := !c.input.HooksKnown && !slices.ContainsFunc(c.release.Parsed(), func(o *release.Object) bool { return o.Hook != "" })
	narrowTerms(c, func(t release.Term) bool { return hidden || c.settings.IsolateTests(t.Owner.Source) != nil })
}

// narrowForHooks frees the pods that have had to keep their labels.
func narrowForHooks(c *ruleContext) {
	narrowTerms(c, func(t release.Term) bool {
		for hook := range c.release.SelectHooks(t.Scope()) {
			if hook.RunsBesideRelease() {
				return true
			}
		}
		return false
	})
}

// narrowTerms makes required anti-affinity terms ask for a controller's label too, which no hook's pod has.
func narrowTerms(c *ruleContext, needed func(release.Term) bool) {
	revisionLabel := commonRevisionLabel(c)
	for _, w := range c.managed {
		if !takesSchedulingFixes(w) || !isolatesTests(c, w) || w.Settings.AntiAffinity.Mode == modeKeep {
			continue
		}
		for _, term := range filter(w.RequiredAntiAffinity(), needed) {
			scope := term.Scope()
			label := revisionLabel(scope)
			// Naming the key twice would have every pod rejected.
			if label == "" || scope.Reads(label) ||
				slices.Contains(slices.Concat(term.Node.Get("matchLabelKeys").Strings(), term.Node.Get("mismatchLabelKeys").Strings()), label) {
				continue
			}
			narrow(term, label)
			c.report(finding.TermNarrowed, w, term.Field(), label)
		}
	}
}

func narrow(t release.Term, label string) {
	release.Requirement{Key: label, Operator: release.Exists}.AddTo(t.Node.Get("labelSelector"))
}

// commonRevisionLabel returns a function that gives the controller's label if all pods in a scope are known to be of one kind, else "".
func commonRevisionLabel(c *ruleContext) func(release.Scope) string {
	type controller struct {
		kind  *release.Kind
		label string
	}
	labels, groups := release.NewMemo[string](c.release), release.NewMemo[map[controller][]*release.Workload](c.release)
	byController := func(scope release.Scope) map[controller][]*release.Workload {
		return groups.Get(scope, func() map[controller][]*release.Workload {
			return groupBy(slices.Collect(c.release.Select(scope)), func(w *release.Workload) controller {
				if c.release.DeployedBy(w) != nil {
					return controller{}
				}
				return controller{w.Kind, w.RevisionLabel()}
			})
		})
	}
	return func(scope release.Scope) string {
		return labels.Get(scope, func() string {
			var matched []controller
			for key, workloads := range byController(scope.WithoutNegations()) {
				if slices.ContainsFunc(workloads, scope.Matches) {
					matched = append(matched, key)
				}
			}
			if len(matched) != 1 || c.release.ExternalLabels(scope) != nil {
				return ""
			}
			return matched[0].label
		})
	}
}
