package finding

// Changes. The remedy is what turns each one off.
var (
	Converted = changes.declare(Declaration{
		ID: "converted", Severity: Change,
		Doc:     "The settings ask for another kind.",
		Message: "was a %s",
		Remedy:  "remove the kind setting",
	})
	FieldConverted = changes.declare(Declaration{
		ID: "field-converted", Severity: Change,
		Doc:    "Each kind has fields that the others lack.",
		Remedy: "remove the kind setting",
	})
	Lifted = changes.declare(Declaration{
		ID: "lifted", Severity: Change,
		Doc:     "A ClusterServiceVersion can hold only Deployments.",
		Message: "%s is now an object of the release, which Helm manages and OLM does not",
		Remedy:  "remove the kind setting",
	})
	SelectorLabelled = changes.declare(Declaration{
		ID: "selector-labelled", Severity: Change,
		Doc:    "A DaemonSet adopts and deletes any stray pod that its selector matches, test pods included.",
		Remedy: "set " + WorkloadPath + ".selectorLabel=false",
	})
	LiveSelectorKept = changes.declare(Declaration{
		ID: "live-selector-kept", Severity: Change,
		Doc:     "A selector cannot change in place.",
		Message: "keeps the labels that the DaemonSet in the cluster selects by",
		Remedy:  "delete that DaemonSet first",
	})
	HeadlessServiceAdded = changes.declare(Declaration{
		ID: "headless-service-added", Severity: Change,
		Doc:     "A StatefulSet names its pods through a headless Service.",
		Message: "added for %s",
		Remedy:  "remove the kind setting",
	})
	AutoscalerRemoved = changes.declare(Declaration{
		ID: "autoscaler-removed", Severity: Change,
		Doc:     "A DaemonSet cannot be scaled.",
		Message: "removed, as %s is now a DaemonSet",
		Remedy:  "remove the kind setting",
	})
	ReferenceUpdated = changes.declare(Declaration{
		ID: "reference-updated", Severity: Change,
		Doc:     "A reference to the old kind would point at nothing.",
		Message: "now names %s",
		Remedy:  "remove the kind setting",
	})
	TolerationsRemoved = changes.declare(Declaration{
		ID: "tolerations-removed", Severity: Change,
		Doc:     "Pods that tolerate a cordon return to the node that is being drained.",
		Message: "no longer tolerates a cordon",
		Remedy:  "add cordon-tolerated to " + WorkloadPath + ".allow",
	})
	TolerationsBounded = changes.declare(Declaration{
		ID: "tolerations-bounded", Severity: Change,
		Doc:     "A pod that tolerates a dead node for ever is never replaced.",
		Message: "tolerates a dead node for at most %d seconds",
		Remedy:  "give tolerationSeconds in " + WorkloadPath + ".podTemplate.spec.tolerations",
	})
	VirtualNodesAvoided = changes.declare(Declaration{
		ID: "virtual-nodes-avoided", Severity: Change,
		Doc:     "A DaemonSet's pod stays Pending on a Fargate or virtual-kubelet node, which stalls each rollout.",
		Message: "keeps the pods off virtual nodes",
		Remedy:  "remove the kind setting",
	})
	PlacementRemoved = changes.declare(Declaration{
		ID: "placement-removed", Severity: Change,
		Doc:     "A DaemonSet needs a pod on every node, and two while one replaces the other.",
		Message: "no longer has %s",
		Remedy:  "remove the kind setting",
	})
	ReplicasSet = changes.declare(Declaration{
		ID: "replicas-set", Severity: Change,
		Doc:     "The settings give a count, or a former DaemonSet needs one.",
		Message: "is %d",
		Remedy:  "set " + WorkloadPath + ".replicas",
	})
	ReplicasRaised = changes.declare(Declaration{
		ID: "replicas-raised", Severity: Change,
		Doc:     "The chart's count, or its autoscaler's minimum, is below minReplicas.",
		Message: "raised to %d",
		Remedy:  "set " + WorkloadPath + ".minReplicas=0",
	})
	StrategySet = changes.declare(Declaration{
		ID: "strategy-set", Severity: Change,
		Doc:     "The settings give a strategy, or the new kind needs one that cannot stall.",
		Message: "is %s",
		Remedy:  "set " + WorkloadPath + ".strategy",
	})
	PDBAdded = changes.declare(Declaration{
		ID: "pdb-added", Severity: Change,
		Doc:     "Without a PDB, a drain may evict every replica at once.",
		Message: "added for %s, with %s",
		Remedy:  "set " + WorkloadPath + ".pdb.enabled=false",
	})
	PDBEdited = changes.declare(Declaration{
		ID: "pdb-edited", Severity: Change,
		Doc:     "The settings give a PDB, or the old one would block drains after a conversion.",
		Message: "now has %s",
		Remedy:  "change or remove the pdb setting",
	})
	PDBNarrowed = changes.declare(Declaration{
		ID: "pdb-narrowed", Severity: Change,
		Doc:     "A PDB over DaemonSet pods fails to sync, and a pod under two PDBs cannot be evicted.",
		Message: "no longer covers %s",
		Remedy:  "remove the kind or pdb setting",
	})
	PDBRemoved = changes.declare(Declaration{
		ID: "pdb-removed", Severity: Change,
		Doc:     "The PDB covered only pods that are not to have it.",
		Message: "removed with its last workload, %s",
		Remedy:  "remove the kind or pdb setting",
	})
	WorkloadLabelled = changes.declare(Declaration{
		ID: "workload-labelled", Severity: Change,
		Doc:     "The workload's own selector also matches other pods.",
		Message: "labels the pods, so that a selector can tell them apart",
		Remedy:  "set " + WorkloadPath + ".skip=true",
	})
	AntiAffinitySet = changes.declare(Declaration{
		ID: "anti-affinity-set", Severity: Change,
		Doc:    "Replicas that share a node or a zone fail together.",
		Remedy: "set " + WorkloadPath + ".antiAffinity.mode=keep",
	})
	SpreadSet = changes.declare(Declaration{
		ID: "spread-set", Severity: Change,
		Doc:     "The settings ask for a topology spread.",
		Message: "spreads pods across %s",
		Remedy:  "remove the spread setting",
	})
	RolloutUnblocked = changes.declare(Declaration{
		ID: "rollout-unblocked", Severity: Change,
		Doc:    "On a full cluster a new pod cannot start until an old one goes, and the old one waits for the new.",
		Remedy: "set " + WorkloadPath + ".unblockRollouts=false",
	})
	TrafficSet = changes.declare(Declaration{
		ID: "traffic-set", Severity: Change,
		Doc:     "The settings ask for it, or Local would drop the traffic of nodes without a pod.",
		Message: "is %s",
		Remedy:  "set it under " + WorkloadPath + ".service",
	})
	TermNarrowed = changes.declare(Declaration{
		ID: "anti-affinity-narrowed", Severity: Change,
		Doc:     "A test pod or hook with the same labels would find no node on a full cluster.",
		Message: "repels only pods that have %s",
		Remedy:  "set reshape.tests.isolate=false",
	})
	TestIsolated = changes.declare(Declaration{
		ID: "test-isolated", Severity: Change,
		Doc:     "With the labels of the workload, a test pod is repelled, adopted, budgeted or sent traffic.",
		Message: "no longer has %s",
		Remedy:  "set reshape.tests.isolate=false",
	})
	PodOverridden = changes.declare(Declaration{
		ID: "pod-overridden", Severity: Change,
		Doc:     "The settings override the pod.",
		Message: "merged with %s",
		Remedy:  "remove that setting",
	})
	PodDefaulted = changes.declare(Declaration{
		ID: "pod-defaulted", Severity: Change,
		Doc:     "podDefaults fill what the chart leaves unset.",
		Message: "filled in from %s",
		Remedy:  "remove that setting, or set " + WorkloadPath + ".skip=true",
	})
	Patched = changes.declare(Declaration{
		ID: "patched", Severity: Change,
		Doc:     "A patch targets the object.",
		Message: "patched by %s",
		Remedy:  "remove that patch",
	})
	KeptForHandover = changes.declare(Declaration{
		ID: "kept-for-handover", Severity: Change,
		Doc:     "The old pods serve until the new ones are ready.",
		Message: "stays while %s takes over",
		Remedy:  "remove handoverFrom once the new pods are ready",
	})
)
