package rules

import (
	"regexp"
	"sync"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// ordinalIdiom finds the ways in which shell scripts take the number off the end of a pod's name, or test it.
var ordinalIdiom = sync.OnceValue(func() *regexp.Regexp {
	const name = `(?i:host_?name|pod_?name|\bhost\b)`
	return regexp.MustCompile(`\$\{\w*` + name + `\w*(##\*-|: ?\(?-1|//?\*-)[^}\n]*\}|` +
		name + `[^\n]{0,40}(=~[^\n]{0,40}\(\[0-9\]\+\)|(=|\bin) +"?\*"?-[0-9]\b|` +
		`\| *(rev *\||(awk|cut) +-[Fd] ?['"]?-|(sed|grep) [^\n]{0,30}(\.\*-|\[\^-\]|\[0-9\][^\n]{0,8}\$)))`)
})

// refuseOrdinalReaders finds a former StatefulSet whose pods work out their ordinal, in their own
// spec or in a ConfigMap that they mount.
func refuseOrdinalReaders(c *ruleContext) {
	configMaps := sync.OnceValue(func() release.Names { return release.ByName(c.release.Objects("", "ConfigMap")) })
	for _, w := range filter(c.converted, func(w *release.Workload) bool { return w.ChartKind.HasOrdinals }) {
		refuse := func(o *release.Object, field string, within *yamldoc.Node) {
			for node := range within.Walk() {
				if idiom := ordinalIdiom().FindString(node.Text()); idiom != "" {
					reportDangling(c, w, o, field, "reads the pod's ordinal with "+idiom)
					return
				}
			}
		}
		field, _ := w.Locate(w.PodField("spec"))
		refuse(w.Resource(), field, w.PodSpec())
		for node := range w.PodSpec().Get("volumes").Walk() {
			if name := node.Get("configMap", "name").Text(); name != "" {
				if configMap := configMaps().Find(name, w.Namespace()); configMap != nil {
					refuse(configMap, "data", configMap.Node.Get("data"))
				}
			}
			for _, m := range lostLabel(w, node) {
				reportDangling(c, w, w.Resource(), field, m.what)
			}
		}
	}
}
