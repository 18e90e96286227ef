package rules

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// A pod's ServiceAccount and its autoscaler decide fields too, and either may be outside the release.

const pullSecrets, automount = "imagePullSecrets", "automountServiceAccountToken"

// spareServiceAccount keeps what a pod inherits from its account for as long as it says nothing itself.
func (s *sparing) spareServiceAccount(spec *yamldoc.Node) {
	if spec.Get(pullSecrets) == nil && spec.Get(automount) == nil {
		return
	}
	own := s.filled.Get("spec")
	name := cmp.Or(own.Get("serviceAccountName").Text(), own.Get("serviceAccount").Text(), spec.Get("serviceAccountName").Text(), "default")
	if value, _ := s.accountField(name, automount); value.Exists() {
		s.drop(spec, "its ServiceAccount sets that", automount)
	}
	if spec.Get(pullSecrets) == nil || own.Get(pullSecrets).Len() > 0 {
		return
	}
	inherited, known := s.accountField(name, pullSecrets)
	if !known && !s.allows(finding.PullSecretsReplaced, s.chart) {
		s.leftOut.Add(finding.PullSecretsReplaced.New(s.chart.String(), "", s.chart.Name(), name))
	}
	added := filter(spec.Get(pullSecrets).Items(), func(secret *yamldoc.Node) bool { return inherited.Named(secret.Get("name").Text()) == nil })
	spec.Set(pullSecrets, yamldoc.From(slices.Concat(inherited.Items(), added)))
}

// accountField returns what a ServiceAccount will have once Helm has applied the release.
func (s *sparing) accountField(name, key string) (value *yamldoc.Node, known bool) {
	const kind = "ServiceAccount"
	if s.liveAccounts == nil {
		accounts := func(objects []*release.Object) release.Names {
			return release.ByName(filter(objects, func(o *release.Object) bool { return o.Kind() == kind }))
		}
		var stored []*release.Object
		for _, revision := range s.cluster.Stored {
			stored = append(stored, revision.Parsed()...)
		}
		s.liveAccounts, s.storedAccounts = accounts(s.input.Live), accounts(stored)
	}
	namespace := s.cluster.NamespaceOf(s.chart.Object)
	account, live := s.find(kind, name, s.chart), s.liveAccounts.Find(name, namespace)
	// Helm keeps what others have added to the chart's account, and removes what the chart has dropped.
	hasField := func(o *release.Object) bool { return o.Node.Get(key).Exists() }
	switch {
	case account != nil && (live == nil || hasField(account) || slices.ContainsFunc(s.storedAccounts.All(name, namespace), hasField)):
		return account.Node.Get(key), true
	case live != nil:
		return live.Node.Get(key), true
	}
	return nil, false
}

// utilizationsRead returns the resources whose requests an autoscaler measures the workload's usage against.
func (f *podFiller) utilizationsRead(w *release.Workload) (resources []string) {
	switch {
	case wantedKind(w).PerNode || !w.Kind.LongRunning():
		return nil
	case w.ScaledByOperator():
		return []string{"cpu", "memory"}
	case f.autoscalers == nil:
		f.autoscalers = release.ReferencesOf(slices.Concat(f.release.Autoscalers(), f.input.Live), release.ScaleTarget)
	}
	refs := filter(f.autoscalers[w.Name()], func(ref release.Reference) bool { return ref.PointsAt(w, w.Kind) || ref.PointsAt(w, wantedKind(w)) })
	if deployer := f.release.DeployedBy(w); deployer != nil {
		refs = append(refs, filter(f.autoscalers[deployer.Name()], func(ref release.Reference) bool { return ref.Kind() == deployer.Kind() })...)
	}
	for _, ref := range refs {
		if release.SameNamespace(ref.From.Namespace(), f.cluster.NamespaceOf(w.Object)) {
			resources = append(resources, utilizationTargets(ref.From)...)
		}
	}
	return resources
}

func utilizationTargets(autoscaler *release.Object) (resources []string) {
	spec := autoscaler.Spec()
	if autoscaler.Kind() == "HorizontalPodAutoscaler" && spec.Get("metrics").Len() == 0 {
		return []string{"cpu"} // the default, and all that autoscaling/v1 has
	}
	for _, metric := range spec.Get("metrics").Items() {
		source := cmp.Or(metric.Get("resource"), metric.Get("containerResource"))
		if cmp.Or(source.Get("target", "averageUtilization"), source.Get("targetAverageUtilization")).Exists() {
			resources = append(resources, source.Get("name").Text())
		}
	}
	for _, trigger := range spec.Get("triggers").Items() {
		if cmp.Or(trigger.Get("metricType").Text(), trigger.Get("metadata", "type").Text()) == "Utilization" {
			resources = append(resources, trigger.Get("type").Text())
		}
	}
	return resources
}

// IsolateHooks is the function of that name, with what the input knows of the cluster.
func (input Input) IsolateHooks(manifest string, hooks []string) ([]string, finding.List) {
	input.Manifests, input.Mode = [][]byte{[]byte(manifest)}, testsOnly
	for _, hook := range hooks {
		input.Manifests = append(input.Manifests, []byte(hook))
	}
	result, isolated := Run(input), make([]string, len(hooks))
	for i := range hooks {
		isolated[i] = string(result.Release.Bytes(i + 1))
	}
	return isolated, result.Findings
}
