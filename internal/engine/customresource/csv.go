package customresource

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

const (
	csvKind  = "ClusterServiceVersion"
	csvGroup = "operators.coreos.com"
	// csvDeployments is the path of a ClusterServiceVersion's list of Deployments.
	csvDeployments = "spec.install.spec.deployments"
)

// csvDeployment is one Deployment of an OLM ClusterServiceVersion.
type csvDeployment struct {
	release.BuiltIn
	csv                  *release.Object
	list, entry, standIn *yamldoc.Node
}

func addCSVDeployments(r *release.Release, csv *release.Object) {
	list := csv.Node.Get(parsePath(csvDeployments)...)
	for _, entry := range list.Items() {
		standIn := release.NewObject("apps/v1", release.Deployment.Name, entry.Get("name").Text(), csv)
		path{"metadata", "labels"}.write(standIn, entry.Get("label"))
		standIn.Set("spec", entry.Get("spec"))
		d := &csvDeployment{csv: csv, list: list, entry: entry, standIn: standIn}
		r.Embed(standIn, release.Deployment, release.Definition{CustomResource: csv, Entry: d, FieldMap: d})
	}
}

func (d *csvDeployment) Locate(field string) (string, bool) {
	supported := field == "spec" || strings.HasPrefix(field, "spec.") && field != "spec."+release.InlinePDB
	return fmt.Sprintf("%s[%d].%s", csvDeployments, slices.Index(d.list.Items(), d.entry), field), supported
}

func (d *csvDeployment) WriteBack() (kindWrittenOut bool) {
	d.entry.Set("spec", d.standIn.Get("spec"))
	return false
}

func (d *csvDeployment) RequiredReason() string {
	servesIt := func(definition *yamldoc.Node) bool {
		return definition.Get("deploymentName").Equal(d.entry.Get("name"))
	}
	switch {
	case slices.ContainsFunc(d.csv.Spec().Get("webhookdefinitions").Items(), servesIt):
		return "serves the operator's webhooks"
	case slices.ContainsFunc(d.csv.Spec().Get("apiservicedefinitions", "owned").Items(), servesIt):
		return "serves the operator's APIs"
	case d.list.Len() == 1:
		return "is the last Deployment"
	}
	return ""
}

func (d *csvDeployment) Remove() string {
	d.list.DeleteFunc(func(entry *yamldoc.Node) bool { return entry == d.entry })
	return csvDeployments
}
