package valuesschema

// CustomWorkload says where a custom resource keeps the fields of the workload
// that its operator builds. A path is keys joined by dots, where * stands for
// every key of a map. It starts from Base, or from the root if it starts with a slash.
// A condition is terms parted by commas, all of which must hold: path=value, path!=value, or a path that is set.
type CustomWorkload struct {
	Base                 string            `json:"base,omitzero" doc:"The path that all other paths start from. Default spec."`
	Kind                 CustomKind        `json:"kind,omitzero" doc:"The kind of workload that the operator builds."`
	Replicas             string            `json:"replicas,omitzero" doc:"The path of the replica count."`
	Shards               string            `json:"shards,omitzero" doc:"The path of the number of shards, each of which has that many replicas."`
	Strategy             map[string]string `json:"strategy,omitzero" doc:"For each kind, the path of its strategy."`
	RollingUpdate        string            `json:"rollingUpdate,omitzero" doc:"Else the path of a map that, where it exists, takes maxSurge and maxUnavailable."`
	KeepsOldPods         []string          `json:"keepsOldPods,omitzero" doc:"Conditions, under any of which all old pods run until new ones are ready, whatever that map says."`
	Autoscaler           string            `json:"autoscaler,omitzero" doc:"The path of the resource's own autoscaling, which a DaemonSet loses."`
	VolumeClaimTemplates string            `json:"volumeClaimTemplates,omitzero" doc:"The path of per-pod storage. While it is set, the kind cannot change."`
	PDB                  CustomPDB         `json:"pdb,omitzero" doc:"The paths of the resource's own PDB. Without them, a PodDisruptionBudget is added."`
	PodTemplate          string            `json:"podTemplate,omitzero" doc:"The path of a pod template, whole or as overrides."`
	PodFields            map[string]string `json:"podFields,omitzero" doc:"For a field of the pod template, such as spec.affinity, the path that holds it. These win over podTemplate."`
	MainContainer        string            `json:"mainContainer,omitzero" doc:"The name of the container that the operator adds."`
	ContainerFields      map[string]string `json:"containerFields,omitzero" doc:"For a field of the main container, such as resources, the path that holds it."`
	Ports                string            `json:"ports,omitzero" doc:"The path of a list of port, hostPort and protocol, which the main container opens."`
	MergesContainers     bool              `json:"mergesContainers,omitzero" doc:"The operator merges the list of containers into its own by name, as it does a podTemplate's."`
	OtherContainers      []string          `json:"otherContainers,omitzero" doc:"The names of more containers that the operator adds, and that overrides may name."`
	InitContainers       []string          `json:"initContainers,omitzero" doc:"The same for init containers."`
	OptionalContainers   map[string]string `json:"optionalContainers,omitzero" doc:"For each container that the operator only sometimes adds, the condition."`
	Selector             string            `json:"selector,omitzero" doc:"The path of the label selector for the pods, if the resource has one."`
	PodLabels            map[string]string `json:"podLabels,omitzero" doc:"Else the labels that pick out its pods. $(name) and $(namespace) stand for the resource's."`
	ControllerLabel      string            `json:"controllerLabel,omitzero" format:"labelKey" doc:"A label that only the controller puts on pods, if not that of the kind."`
}

// CustomKind says which kinds an operator can build, and how the resource chooses.
type CustomKind struct {
	Default   string              `json:"default,omitzero" enum:"Deployment,DaemonSet,StatefulSet" doc:"The kind when the resource does not say. Default Deployment."`
	Path      string              `json:"path,omitzero" doc:"The path of the field that chooses the kind."`
	Required  bool                `json:"required,omitzero" doc:"The resource's validation needs that field, so any edit writes it out."`
	Values    map[string]string   `json:"values,omitzero" doc:"For each kind that it can choose, the field's value."`
	Excludes  map[string][]string `json:"excludes,omitzero" doc:"For a kind, the conditions that keep the resource from becoming it."`
	Needs     map[string]string   `json:"needs,omitzero" doc:"For a kind that the operator does not build by default, what it needs. Asking for it is refused unless allowed."`
	Immutable bool                `json:"immutable,omitzero" doc:"The operator cannot change the kind of a resource that runs."`
}

// CustomPDB holds the paths of a resource's own PDB.
type CustomPDB struct {
	Enabled                    string `json:"enabled,omitzero" doc:"The path of its switch."`
	MaxUnavailable             string `json:"maxUnavailable,omitzero" doc:"The path of maxUnavailable."`
	MinAvailable               string `json:"minAvailable,omitzero" doc:"The path of minAvailable."`
	UnhealthyPodEvictionPolicy string `json:"unhealthyPodEvictionPolicy,omitzero" doc:"The path of unhealthyPodEvictionPolicy."`
}
