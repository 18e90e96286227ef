package rules

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

const pullSecrets, automount = "imagePullSecrets", "automountServiceAccountToken"

// keepInherited keeps what a pod inherits from its account for as long as it says nothing itself.
func (f *defaultsFilter) keepInherited(spec *yamldoc.Node) {
	if spec.Get(pullSecrets) == nil && spec.Get(automount) == nil {
		return
	}
	own := f.filled.Get("spec")
	name := cmp.Or(own.Get("serviceAccountName").Text(), own.Get("serviceAccount").Text(), spec.Get("serviceAccountName").Text(), "default")
	if value, _ := f.accountField(name, automount); value.Exists() {
		f.drop(spec, "its ServiceAccount sets that", automount)
	}
	if spec.Get(pullSecrets) == nil || own.Get(pullSecrets).Len() > 0 {
		return
	}
	inherited, known := f.accountField(name, pullSecrets)
	if !known && !f.allows(finding.PullSecretsReplaced, f.chart) {
		f.leftOut.Add(finding.PullSecretsReplaced.New(f.chart.String(), "", f.chart.Name(), name))
	}
	added := filter(spec.Get(pullSecrets).Items(), func(secret *yamldoc.Node) bool { return inherited.Named(secret.Get("name").Text()) == nil })
	spec.Set(pullSecrets, yamldoc.From(slices.Concat(inherited.Items(), added)))
}

// accountField returns what a ServiceAccount will have once Helm has applied the release.
func (f *defaultsFilter) accountField(name, key string) (value *yamldoc.Node, known bool) {
	const kind = "ServiceAccount"
	if f.liveAccounts == nil {
		accounts := func(objects []*release.Object) release.Names {
			return release.ByName(filter(objects, func(o *release.Object) bool { return o.Kind() == kind }))
		}
		var stored []*release.Object
		for _, revision := range f.cluster.Stored {
			stored = append(stored, revision.Parsed()...)
		}
		f.liveAccounts, f.storedAccounts = accounts(f.input.Live), accounts(stored)
	}
	namespace := f.cluster.NamespaceOf(f.chart.Object)
	account, live := f.find(kind, name, f.chart), f.liveAccounts.Find(name, namespace)
	// Helm keeps what others have added to the chart's account, and removes what the chart has dropped.
	hasField := func(o *release.Object) bool { return o.Node.Get(key).Exists() }
	switch {
	case account != nil && (live == nil || hasField(account) || slices.ContainsFunc(f.storedAccounts.All(name, namespace), hasField)):
		return account.Node.Get(key), true
	case live != nil:
		return live.Node.Get(key), true
	}
	return nil, false
}
