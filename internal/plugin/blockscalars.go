package plugin

import (
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// restoreBlockScalars gives back the text that Helm 4 changes on its way to any post-renderer.
// Only a rendering without one shows that text.
func (r *rendering) restoreBlockScalars(manifests []byte) []byte {
	sent := release.ReadSome(manifests, func(doc *yamldoc.Document) bool { return doc.Mentions("|") || doc.Mentions(">") || doc.Mentions(`\n`) })
	objects := slices.DeleteFunc(sent.Parsed(), func(o *release.Object) bool { return !o.Node.MayBeRespelled() })
	if len(objects) == 0 {
		return manifests
	}
	rendered, err := r.renderPlainly()
	if err != nil {
		fmt.Fprintf(r.stderr, "warning: Helm 4 may have changed the newlines of a block scalar in %s, and the chart does not render without a post-renderer\n", objects[0])
		return manifests
	}
	kinds := map[string]bool{}
	for _, o := range objects {
		kinds[o.Kind()] = true
	}
	plain := release.ByName(release.ReadSome(rendered, func(doc *yamldoc.Document) bool { return kinds[doc.Kind()] }).Parsed())
	for _, o := range objects {
		for _, original := range plain.All(o.Name(), o.Namespace()) {
			if original.Kind() == o.Kind() && original.Hook == o.Hook {
				o.Node.RestoreBlockScalars(original.Node)
			}
		}
	}
	return sent.Bytes(0)
}

// renderPlainly runs `helm template` with the same values.
func (r *rendering) renderPlainly() ([]byte, error) {
	values, err := yaml.Marshal(r.values.Tree)
	if err != nil {
		return nil, err
	}
	args := r.args.Only("generate-name", "name-template", "kube-version", "api-versions").With("skip-schema-validation", "true")
	args.Command, args.Flags = "template", append(args.Flags, helmcli.Flag{Name: "values", Content: values})
	// With the cluster a chart renders as it has just done, but Helm then rejects a carrier, or a kind whose CRD is still to come.
	if r.helm.UsesCluster(r.args) {
		isUpgrade := strconv.FormatBool(r.previous != nil || r.args.Bool("is-upgrade"))
		preview := asPreview(args).With("is-upgrade", isUpgrade).With("take-ownership", "true")
		if output, err := r.helm.Output(r.ctx, helmcli.Call{Args: preview}); err == nil {
			return output, nil
		}
	}
	return r.helm.Output(r.ctx, helmcli.Call{Args: args})
}
