package explain

import (
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

func TestUpgradeMasksSecrets(t *testing.T) {
	const secret, custom = "apiVersion: v1\nkind: Secret\n", "apiVersion: example.com/v1\nmetadata: {name: s}\n"
	const changed = `key: "(hidden, and changed)"`
	const named = secret + "metadata: {name: s}\n"
	for name, c := range map[string]struct{ manifest, shows string }{
		"data":                   {named + "data: {key: VALUE, same: hunter0}", changed},
		"stringData":             {named + "stringData:\n  key: |\n    VALUE\n    hunter0", changed},
		"an annotation":          {secret + "metadata: {name: s, annotations: {key: VALUE}}", changed},
		"data that is no map":    {named + "data: VALUE", "Secret/s"},
		"a key indented wrongly": {named + "data:\nkey: VALUE", "Secret/s"},
		"a misspelt field":       {named + "stringdata: {key: VALUE}", changed},
		"an alias":               {named + "data: &both {key: VALUE}\nstringData: *both", changed},
		"a List":                 {"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {key: VALUE}}]}", "Secret/s"},
		"a SecretList":           {"{apiVersion: v1, kind: SecretList, items: [{metadata: {name: s}, data: {key: VALUE}}]}", "Secret/s"},
		"a custom Secret":        {custom + "kind: ClusterSecret\ndata: {key: VALUE}", changed},
		"one in a policy":        {custom + "kind: Policy\nspec: {objects: [{kind: Secret, data: {key: VALUE}}]}", "Policy/s"},
		"one in a custom Secret": {custom + "kind: ClusterSecret\nspec: {template: {kind: Secret, data: {key: VALUE}}}", "ClusterSecret/s"},
		"one with a namesake hook": {
			named + "data: {key: VALUE}\n---\n" + secret + "metadata: {name: s, annotations: {helm.sh/hook: pre-install}}\ndata: {key: hunter0}", changed,
		},
	} {
		t.Run(name, func(t *testing.T) {
			with := func(value string) *release.Release {
				return release.ReadStored([]byte(strings.ReplaceAll(c.manifest, "VALUE", value)), "shop")
			}
			none := release.ReadStored(nil, "shop")
			edited := NewUpgrade(with("hunter1"), with("hunter2"), Restart)
			if !strings.Contains(edited.Diff, c.shows) {
				t.Errorf("the diff lacks %q:\n%s", c.shows, edited.Diff)
			}
			for _, u := range []Upgrade{edited, NewUpgrade(none, with("hunter1"), Restart), NewUpgrade(with("hunter1"), none, Restart)} {
				if !u.Differs() || strings.Contains(u.Diff, "hunter") {
					t.Errorf("changed %v, with the diff:\n%s", u.Changed, u.Diff)
				}
			}
			if same := NewUpgrade(with("hunter1"), with("hunter1"), Restart); same.Differs() {
				t.Errorf("equal revisions differ:\n%s", same.Diff)
			}
		})
	}
}

func TestUpgradeShowsAReferenceToASecret(t *testing.T) {
	gateway := "{apiVersion: example.com/v1, kind: Gateway, metadata: {name: g}, spec: {certificateRefs: [{kind: Secret, name: web-tls}]}}"
	if u := NewUpgrade(release.ReadStored(nil, "shop"), release.ReadStored([]byte(gateway), "shop"), Restart); !strings.Contains(u.Diff, "web-tls") {
		t.Errorf("the name is hidden:\n%s", u.Diff)
	}
}

func TestAChangeOfKindIsOneEdit(t *testing.T) {
	as := func(kind string) *release.Release {
		return release.ReadStored([]byte("{apiVersion: apps/v1, kind: "+kind+", metadata: {name: web}, spec: {paused: false}}"), "shop")
	}
	u := NewUpgrade(as("Deployment"), as("DaemonSet"), Restart)
	if len(u.Changed) != 1 || !strings.HasPrefix(u.Diff, "--- a/Deployment/web\n+++ b/DaemonSet/web\n") || strings.Contains(u.Diff, "+metadata") {
		t.Errorf("%v change:\n%s", u.Changed, u.Diff)
	}
}
