// Package valuesschema holds the settings that live under the values key
// `reshape`. Their struct tags drive both Decode and JSONSchema, so that the
// filter and the schema accept the same values.
//
// Throughout, a zero value means "not set".
package valuesschema

// Settings is everything under `reshape`.
type Settings struct {
	Workload
	Tests           Tests                     `json:"tests,omitzero" doc:"What is done for the pods of helm test."`
	Guard           *bool                     `json:"guard,omitzero" doc:"Makes a plain helm upgrade of the release fail. By default the plugin does so where a kind is converted and the chart has no reshape subchart."`
	Workloads       map[string]Entry          `json:"workloads,omitzero" doc:"Settings for some workloads only. A key is a name, a glob or Kind/name."`
	Patches         []Patch                   `json:"patches,omitzero" doc:"Patches for any object, as kustomize takes them."`
	CustomWorkloads map[string]CustomWorkload `json:"customWorkloads,omitzero" doc:"Where custom resources keep their workload's fields. A key is Kind.group or Kind.version.group."`
	Global          map[string]any            `json:"global,omitzero" doc:"Helm copies its global values into every subchart. They are ignored here."`
}

// Workload is what can be set for all workloads, or for one.
type Workload struct {
	Kind            string         `json:"kind,omitzero" enum:"Deployment,DaemonSet,StatefulSet" doc:"The kind to run as. At the top level, the release must have only one candidate."`
	HandoverFrom    string         `json:"handoverFrom,omitzero" enum:"Deployment,DaemonSet,StatefulSet" doc:"The old kind, to render beside the new one for one upgrade, so that the old pods serve until the new ones are ready."`
	Replicas        *int           `json:"replicas,omitzero" min:"0" doc:"The number of pods, whatever the chart says. It wins over minReplicas. A former DaemonSet gets 2 by default."`
	MinReplicas     *int           `json:"minReplicas,omitzero" min:"0" doc:"Raises the number of pods, or an autoscaler's minimum up to its maximum, and never lowers it. Unless a workload is named exactly, it raises only Deployments that can safely run twice."`
	PDB             PDB            `json:"pdb,omitzero" exclusive:"maxUnavailable,minAvailable" doc:"The PodDisruptionBudget. A DaemonSet ignores it."`
	AntiAffinity    AntiAffinity   `json:"antiAffinity,omitzero" doc:"How the pods avoid each other. A DaemonSet ignores it."`
	Spread          Spread         `json:"spread,omitzero" doc:"A topology spread constraint, off unless a field is set. A DaemonSet ignores it."`
	Strategy        Strategy       `json:"strategy,omitzero" doc:"Lands in strategy or updateStrategy, whichever the kind has."`
	Service         Service        `json:"service,omitzero" doc:"Traffic settings for the Services that select the pods."`
	UnblockRollouts *bool          `json:"unblockRollouts,omitzero" doc:"Edits a rolling update that would wait for ever on a full cluster. Default true."`
	SelectorLabel   *bool          `json:"selectorLabel,omitzero" doc:"Adds the label helm-reshape/kind to a converted DaemonSet's selector. Default true; false takes over an existing DaemonSet."`
	PodTemplate     map[string]any `json:"podTemplate,omitzero" doc:"Merged into the pod template, over the chart's values. The container name * means all."`
	PodTemplateTpl  string         `json:"podTemplateTpl,omitzero" doc:"A podTemplate written as a Go template, given .Name, .Namespace, .Kind, .Labels and .Pod."`
	PodDefaults     map[string]any `json:"podDefaults,omitzero" doc:"Merged into the pod template only where the chart says nothing. It also reaches hooks, tests and CronJobs."`
	Allow           []FindingID    `json:"allow,omitzero" doc:"The ids of the warnings and refusals that you accept."`
	Skip            *bool          `json:"skip,omitzero" doc:"Leaves the workload as the chart rendered it, but for the selector of a running DaemonSet, which cannot change."`
}

// FindingID is the id of a finding that can be accepted.
type FindingID string

// Entry is the settings for the workloads that its key, or Match, picks.
type Entry struct {
	Match    Target `json:"match,omitzero" doc:"Picks workloads as a kustomize target does. The key is then only a label."`
	Optional bool   `json:"optional,omitzero" doc:"True makes it no error if the entry matches no workload, or one that cannot take one of its settings, which is then left out."`
	Workload
}

// PDB describes a PodDisruptionBudget.
type PDB struct {
	Enabled                    *bool   `json:"enabled,omitzero" doc:"True, or any other pdb field, adds a PodDisruptionBudget (PDB) where the chart has none. False adds none, and removes the chart's. By default a workload gets one if it has several pods that can move."`
	MaxUnavailable             *Amount `json:"maxUnavailable,omitzero" doc:"How many pods may be down during evictions. Default 1."`
	MinAvailable               *Amount `json:"minAvailable,omitzero" doc:"How many pods must stay up, instead of maxUnavailable."`
	UnhealthyPodEvictionPolicy string  `json:"unhealthyPodEvictionPolicy,omitzero" enum:"AlwaysAllow,IfHealthyBudget" doc:"When an unready pod may be evicted. Default AlwaysAllow."`
}

// AntiAffinity describes the term by which a workload's pods avoid each other.
type AntiAffinity struct {
	Mode        string `json:"mode,omitzero" enum:"preferred,required,none,keep" doc:"Replaces the anti-affinity terms by which the workload's pods avoid each other; keep adds and removes nothing. By default a workload with several pods and no placement of its own gets preferred."`
	TopologyKey string `json:"topologyKey,omitzero" format:"labelKey" doc:"The node label whose values the pods do not share. Default kubernetes.io/hostname."`
	Weight      *int   `json:"weight,omitzero" min:"1" max:"100" doc:"The weight of a preferred anti-affinity term. Default 70."`
}

// Spread describes a topology spread constraint.
type Spread struct {
	TopologyKey       string `json:"topologyKey,omitzero" format:"labelKey" doc:"The node label to spread across. Any spread field adds a topology spread constraint. Default topology.kubernetes.io/zone."`
	MaxSkew           *int   `json:"maxSkew,omitzero" min:"1" doc:"How uneven the spread may be. Default 1."`
	WhenUnsatisfiable string `json:"whenUnsatisfiable,omitzero" enum:"ScheduleAnyway,DoNotSchedule" doc:"What the scheduler does with a pod that would exceed maxSkew. Default ScheduleAnyway."`
}

// Strategy describes how pods are replaced.
type Strategy struct {
	Type          string        `json:"type,omitzero" enum:"RollingUpdate,Recreate,OnDelete" doc:"How pods are replaced. Recreate is for Deployments, OnDelete for the other kinds."`
	RollingUpdate RollingUpdate `json:"rollingUpdate,omitzero" doc:"The pace of a rolling update."`
}

// RollingUpdate is the pace of a rolling update.
type RollingUpdate struct {
	MaxUnavailable *Amount `json:"maxUnavailable,omitzero" doc:"How many pods may be down during a rolling update."`
	MaxSurge       *Amount `json:"maxSurge,omitzero" doc:"How many extra pods may run during a rolling update. Not for StatefulSets."`
	Partition      *int    `json:"partition,omitzero" min:"0" doc:"The lowest ordinal to update. Only for StatefulSets."`
}

// Service describes how traffic reaches the pods.
type Service struct {
	Name                  string `json:"name,omitzero" doc:"A glob that limits the service settings to some of the workload's Services. Only a Service named here becomes Local when it is headless or the API server calls it."`
	InternalTrafficPolicy string `json:"internalTrafficPolicy,omitzero" enum:"ByKind,Local,Cluster" doc:"ByKind is Local for a DaemonSet, else Cluster."`
	ExternalTrafficPolicy string `json:"externalTrafficPolicy,omitzero" enum:"ByKind,Local,Cluster" doc:"As internalTrafficPolicy, for Services that are reachable from outside."`
	TrafficDistribution   string `json:"trafficDistribution,omitzero" enum:"PreferClose,PreferSameZone,PreferSameNode" doc:"Prefers near endpoints, and falls back to others."`
}

// Tests describes what is done for test pods.
type Tests struct {
	Isolate *bool `json:"isolate,omitzero" doc:"Keeps test pods out of the release's selectors and required anti-affinity terms. Default true. Written out, true also edits each such term so that it matches no hook's pod."`
}

// Patch is one entry of kustomize's `patches`.
type Patch struct {
	Target   Target `json:"target,omitzero" doc:"The objects to patch. Without it, a strategic merge patch names its own."`
	Patch    string `json:"patch,omitzero" required:"true" doc:"A JSON 6902 or strategic merge patch, as YAML or JSON text."`
	Optional bool   `json:"optional,omitzero" doc:"True makes it no error if the patch matches no object."`
}

// Target picks objects as kustomize does.
type Target struct {
	Group              string `json:"group,omitzero" doc:"A regular expression for the whole API group."`
	Version            string `json:"version,omitzero" doc:"A regular expression for the whole API version."`
	Kind               string `json:"kind,omitzero" doc:"A regular expression for the whole kind, before or after conversion."`
	Name               string `json:"name,omitzero" doc:"A regular expression for the whole name."`
	Namespace          string `json:"namespace,omitzero" doc:"A regular expression for the whole namespace. An object without one is in the release's."`
	LabelSelector      string `json:"labelSelector,omitzero" doc:"A selector for the object's labels, as kubectl's -l takes it."`
	AnnotationSelector string `json:"annotationSelector,omitzero" doc:"The same, for its annotations."`
}

// OnByDefault reads a switch whose default is true.
func OnByDefault(setting *bool) bool { return setting == nil || *setting }
