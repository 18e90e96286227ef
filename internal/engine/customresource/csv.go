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
	// CSVDeployments is the path of a ClusterServiceVersion's list of Deployments.
	CSVDeployments = "spec.install.spec.deployments"
)

// CSVDeployment is one Deployment of an OLM ClusterServiceVersion.
type CSVDeployment struct {
	csv                  *release.Object
	list, entry, standIn *yamldoc.Node
}

func addCSVDeployments(r *release.Release, csv *release.Object) {
	list := csv.Node.Get(parsePath(CSVDeployments)...)
	for _, entry := range list.Items() {
		standIn := release.NewObject("apps/v1", release.Deployment.Name, entry.Get("name").Text(), csv)
		path{"metadata", "labels"}.write(standIn, entry.Get("label"))
		standIn.Set("spec", entry.Get("spec"))
		host := &release.Host{Object: csv, Lists: true, Fields: &CSVDeployment{csv, list, entry, standIn}}
		r.AddWorkload(release.StandIn(csv, standIn), release.Deployment, host)
	}
}

// Locate implements release.Fields.
func (d *CSVDeployment) Locate(field string) (string, bool) {
	held := field == "spec" || strings.HasPrefix(field, "spec.") && field != "spec."+release.HostBudget
	return fmt.Sprintf("%s[%d].%s", CSVDeployments, slices.Index(d.list.Items(), d.entry), field), held
}

// Unheld implements release.Fields.
func (*CSVDeployment) Unheld(*yamldoc.Node) []string { return nil }

// Builds implements release.Fields.
func (*CSVDeployment) Builds(string) bool { return false }

// Obstacle implements release.Fields.
func (*CSVDeployment) Obstacle(*release.Kind) string { return "it holds only Deployments" }

// WriteBack implements release.Fields.
func (d *CSVDeployment) WriteBack() (kindWrittenOut bool) {
	d.entry.Set("spec", d.standIn.Get("spec"))
	return false
}

// Duty says why the Deployment must stay in the ClusterServiceVersion, or returns "".
func (d *CSVDeployment) Duty() string {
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

// Remove takes the Deployment out of the ClusterServiceVersion.
func (d *CSVDeployment) Remove() {
	d.list.DeleteFunc(func(entry *yamldoc.Node) bool { return entry == d.entry })
}
