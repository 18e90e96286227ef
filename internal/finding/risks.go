package finding

// Risks that the rules meet. An error stops the release unless `allow` lists it.
var (
	SharedClaim = risks.declare(Declaration{
		ID: "shared-claim", Severity: Error,
		Doc:     "A DaemonSet mounts its volumes on every node, and most storage attaches to one.",
		Message: "%s is not known to be mountable on several nodes",
		Remedy:  "make it ReadWriteMany or, if it is, set " + WorkloadPath + ".allow={shared-claim}",
	})
	CannotShareNodes = risks.declare(Declaration{
		ID: "cannot-share-nodes", Severity: Error,
		Doc:     "A DaemonSet runs on every node, which leaves none for a workload that must avoid it.",
		Message: "as a DaemonSet it could not share a node with %s",
		Remedy:  "keep them on separate nodes and set " + WorkloadPath + ".allow={cannot-share-nodes}, or keep the kind",
	})
	NeedsNeighbour = risks.declare(Declaration{
		ID: "needs-neighbour", Severity: Error,
		Doc:     "A DaemonSet makes a pod for every node, and one that cannot start stalls each rollout.",
		Message: "its pods would stay pending on each %s that has no pod of %s",
		Remedy:  "remove the affinity through the chart's values, or set " + WorkloadPath + ".allow={needs-neighbour}",
	})
	ReplicasAutoscaled = risks.declare(Declaration{
		ID: "replicas-autoscaled", Severity: Warning,
		Doc:     "The autoscaler changes the count at once, and each upgrade may set it back, whatever the load.",
		Message: "%s would undo the replicas setting",
		Remedy:  "remove the setting or the autoscaler, or add replicas-autoscaled to " + WorkloadPath + ".allow",
	})
	DanglingReference = risks.declare(Declaration{
		ID: "dangling-reference", Severity: Error,
		Doc:     "Something names the workload in a way that holds only for its old kind, and cannot safely be rewritten.",
		Message: "%s, which stops existing when %s becomes a %s",
		Remedy:  "change it through the chart's values, or set " + WorkloadPath + ".allow={dangling-reference}",
	})
	NameTaken = risks.declare(Declaration{
		ID: "name-taken", Severity: Error, Final: true,
		Doc:     "Two objects of one kind cannot share a name.",
		Message: "the release already has %s",
		Remedy:  "aim the kind setting at one workload, as Kind/name, or keep the kind",
	})
	NameUnfit = risks.declare(Declaration{
		ID: "name-unfit", Severity: Error, Final: true,
		Doc:     "A StatefulSet's name goes into host names and labels, and Kubernetes then rejects its pods.",
		Message: "the name of a StatefulSet can have at most %d characters, and no dot",
		Remedy:  "shorten the name through the chart's values, or keep the kind",
	})
	ClaimTemplates = risks.declare(Declaration{
		ID: "claim-templates", Severity: Error, Final: true,
		Doc:     "Only a StatefulSet gives each pod its own PVC.",
		Message: "as a %s its pods would lose their volumes",
		Remedy:  "turn persistence off through the chart's values, or keep the kind",
	})
	OperatorNeedsIt = risks.declare(Declaration{
		ID: "operator-needs-it", Severity: Error, Final: true,
		Doc:     "OLM rejects a ClusterServiceVersion with no Deployment, and wires webhooks and APIs only to its own.",
		Message: "%s cannot leave, as it %s",
		Remedy:  "keep it a Deployment",
	})
	OperatorFeature = risks.declare(Declaration{
		ID: "operator-feature", Severity: Error,
		Doc:     "An operator that lacks the feature stops managing the resource.",
		Message: "its operator builds a %s only with %s",
		Remedy:  "turn that on, and set " + WorkloadPath + ".allow={operator-feature}",
	})
	KindImmutable = risks.declare(Declaration{
		ID: "kind-immutable", Severity: Error,
		Doc:     "The operator rejects a new kind for a resource that runs, or leaves the old workload running.",
		Message: "runs as a %s, which its operator cannot change without `kubectl delete %s %s -n %s`",
		Remedy:  "run that, which stops its pods, and upgrade again; or if your operator can, set " + WorkloadPath + ".allow={kind-immutable}",
	})
	NodesUncovered = risks.declare(Declaration{
		ID: "nodes-uncovered", Severity: Error,
		Doc:     "The pod uses its node's files, processes, network or name, so it is probably meant to run on every node.",
		Message: "looks like a node agent, as it %s, and would leave some nodes without a pod",
		Remedy:  "keep it a DaemonSet, or set " + WorkloadPath + ".allow={nodes-uncovered}",
	})
	FewerPods = risks.declare(Declaration{
		ID: "fewer-pods", Severity: Error, Final: true,
		Doc:     "A former DaemonSet's default count could be too few for the load that it carries.",
		Message: "would go from %d pods to %d",
		Remedy:  "set " + WorkloadPath + ".replicas",
	})
	RunsOnce = risks.declare(Declaration{
		ID: "runs-once", Severity: Error,
		Doc:     "Copies of a singleton on every node would repeat its work, or undo each other's.",
		Message: "looks like it must run only once, as it %s",
		Remedy:  "keep the kind, or set " + WorkloadPath + ".allow={runs-once}",
	})
	ScaledToZero = risks.declare(Declaration{
		ID: "scaled-to-zero", Severity: Error,
		Doc:     "A DaemonSet has no replica count, so a workload that is turned off would start on every node.",
		Message: "is 0, and a DaemonSet would run on every node",
		Remedy:  "keep the kind, or set " + WorkloadPath + ".allow={scaled-to-zero}",
	})
	FieldDropped = risks.declare(Declaration{
		ID: "field-dropped", Severity: Error,
		Doc:     "The API server drops a field whose feature gate is off, and says nothing.",
		Message: "needs Kubernetes 1.%d or its feature gate, and the cluster is 1.%d",
		Remedy:  "remove the setting or, if the gate is on, set " + WorkloadPath + ".allow={field-dropped}",
	})
	CordonTolerated = risks.declare(Declaration{
		ID: "cordon-tolerated", Severity: Warning,
		Doc:     "An evicted pod may be scheduled straight back to the node that is being drained.",
		Message: "tolerates a cordon, so its pods can return to a drained node",
		Remedy:  "in " + WorkloadPath + ".podTemplate.spec.tolerations, list {$patch: replace} and then the taints to tolerate",
	})
	RolloutDeadlock = risks.declare(Declaration{
		ID: "rollout-deadlock", Severity: Warning,
		Doc:     "A new pod cannot start beside an old one, and no old one may go first.",
		Message: "an upgrade waits forever unless a node is free, because of %s",
		Remedy:  "set " + WorkloadPath + ".strategy.rollingUpdate.maxUnavailable=1, which takes one pod down first",
	})
	PDBElsewhere = risks.declare(Declaration{
		ID: "pdb-elsewhere", Severity: Warning,
		Doc:     "Kubernetes evicts no pod that has two PDBs, so the release adds none beside one in the cluster.",
		Message: "takes no pdb settings, as %s covers it from outside the release",
		Remedy:  "edit or delete that PDB, or add pdb-elsewhere to " + WorkloadPath + ".allow",
	})
	SettingsUnread = risks.declare(Declaration{
		ID: "settings-unread", Severity: Warning, Final: true,
		Doc:     "Only the reshape subchart carries a subchart's own settings to the post-renderer.",
		Message: "has no effect, as the chart %s does not depend on the reshape subchart",
		Remedy:  "move it to " + WorkloadPath,
	})
	HookUnreached = risks.declare(Declaration{
		ID: "hook-unreached", Severity: Warning,
		Doc:     "Helm 3 runs the hooks of an install or an upgrade without showing them to a post-renderer.",
		Message: "this %s hook runs without %s, as Helm 3 keeps it from a post-renderer",
		Remedy:  "give it the same through the chart's values, or use Helm 4",
	})
	PullSecretsReplaced = risks.declare(Declaration{
		ID: "pull-secrets-replaced", Severity: Warning,
		Doc:     "A pod with pull secrets of its own inherits none from its ServiceAccount, and only the plugin can read one outside the release.",
		Message: "takes pull secrets from podDefaults, and so loses any of ServiceAccount/%s, which could not be read",
		Remedy:  "list those in podDefaults too, and add pull-secrets-replaced to reshape.allow",
	})
	TestConflict = risks.declare(Declaration{
		ID: "test-conflict", Severity: Warning,
		Doc:     "The test pod needs the very labels by which something else selects it.",
		Message: "is still selected by %s, since %s",
		Remedy:  "give the test pod labels of its own in the chart",
	})
)
