package plugin

import (
	"bytes"
	"slices"
	"strconv"

	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// restoreBlockScalars gives back the text that Helm 4 changes on its way to any post-renderer. Only a rendering
// without one shows that text. It needs no cluster, and if it fails the manifests stay as Helm sent them.
func (r *rendering) restoreBlockScalars(manifests []byte) []byte {
	sent := release.ReadSome(manifests, func(doc *yamldoc.Document) bool { return doc.Mentions("|") || doc.Mentions(">") || doc.Mentions(`\n`) })
	objects := slices.DeleteFunc(sent.Parsed(), func(o *release.Object) bool { return !o.Node.MayBeRespelled() })
	values, err := yaml.Marshal(r.values.Tree)
	if len(objects) == 0 || err != nil {
		return manifests
	}
	args := r.args.Only("generate-name", "name-template", "kube-version", "api-versions").With("skip-schema-validation", "true").
		With("is-upgrade", strconv.FormatBool(r.previous != nil || r.args.Bool("is-upgrade")))
	args.Command, args.Flags = "template", append(args.Flags, helmcli.Flag{Name: "values", Content: values})
	var output bytes.Buffer
	if r.helm.Run(r.ctx, helmcli.Call{Args: args, Stdout: &output}) != nil {
		return manifests
	}
	kinds := map[string]bool{}
	for _, o := range objects {
		kinds[o.Kind()] = true
	}
	plain := release.ByName(release.ReadSome(output.Bytes(), func(doc *yamldoc.Document) bool { return kinds[doc.Kind()] }).Parsed())
	for _, o := range objects {
		for _, original := range plain.All(o.Name(), o.Namespace()) {
			if original.Kind() == o.Kind() && original.Hook == o.Hook {
				o.Node.RestoreBlockScalars(original.Node)
			}
		}
	}
	return sent.Bytes(0)
}
