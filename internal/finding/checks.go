package finding

// What `check` finds. A warning among these is raised to an error where it is certain to block.
var (
	NoRoom = checks.declare(Declaration{
		ID: "no-room", Severity: Error,
		Doc:    "Anti-affinity, a host port or a hard spread leaves some pods Pending on this cluster.",
		Remedy: "lower " + WorkloadPath + ".replicas, relax the placement, or use a larger cluster",
	})
	HookBlocked = checks.declare(Declaration{
		ID: "hook-blocked", Severity: Warning,
		Doc:    "The pod of an install or upgrade hook cannot run beside the release's pods, so Helm waits for it until it times out.",
		Remedy: "give the hook's pod labels and ports of its own in the chart",
	})
	TestBlocked = checks.declare(Declaration{
		ID: "test-blocked", Severity: Warning,
		Doc:    "The test pod cannot run beside the release's pods, so `helm test` hangs on a full cluster.",
		Remedy: "let reshape.tests.isolate free it, or give the test pod labels and ports of its own in the chart",
	})
	TestAdopted = checks.declare(Declaration{
		ID: "test-adopted", Severity: Error,
		Doc:     "The controller takes the test pod for a surplus one of its own. Helm 3 then reports success for a test that never ran.",
		Message: "is adopted and deleted by %s",
		Remedy:  "run it with `helm reshape test`, or give the test pod labels of its own in the chart",
	})
	TestEndpoint = checks.declare(Declaration{
		ID: "test-endpoint", Severity: Warning,
		Doc:     "While the test runs, its pod gets a share of the Service's traffic, which it does not serve.",
		Message: "becomes an endpoint of %s",
		Remedy:  "run it with `helm reshape test`, or give the test pod labels of its own in the chart",
	})
	JobEndpoint = checks.declare(Declaration{
		ID: "job-endpoint", Severity: Warning,
		Doc:     "While the Job or hook runs, its pod gets a share of the Service's traffic, which it does not serve.",
		Message: "becomes an endpoint of %s",
		Remedy:  "give its pod labels of its own in the chart",
	})
	RolloutDowntime = checks.declare(Declaration{
		ID: "rollout-downtime", Severity: Warning,
		Doc:     "An upgrade stops every old pod before a new one is ready, and Helm 3's `--wait` passes even if none ever is.",
		Message: "lets %s, which is all that it has, go down at once, so %s loses its endpoints in each upgrade",
		Remedy:  "set " + WorkloadPath + ".strategy.rollingUpdate.maxUnavailable=0",
	})
	APIRemoved = checks.declare(Declaration{
		ID: "api-removed", Severity: Error,
		Doc:     "Helm stops at an object whose API version the cluster no longer serves.",
		Message: "%s was removed in Kubernetes 1.%d",
		Remedy:  "if the chart chooses by the cluster, pass --kube-version and --api-versions; else update it, or replace /apiVersion with reshape.patches",
	})
	PDBBlocksDrain = checks.declare(Declaration{
		ID: "pdb-blocks-drain", Severity: Error,
		Doc:     "The PDB refuses every eviction even while all pods are ready, so a node that has one of them cannot be drained.",
		Message: "allows no eviction, with %s",
		Remedy:  "set " + WorkloadPath + ".pdb.maxUnavailable=1",
	})
	PDBSelectsNothing = checks.declare(Declaration{
		ID: "pdb-selects-nothing", Severity: Warning,
		Doc:     "The PDB protects nothing, probably because its selector and the pods' labels have drifted apart.",
		Message: "selects no pod of the release",
		Remedy:  "mend its selector or, if the pods come from elsewhere, add pdb-selects-nothing to reshape.allow",
	})
	PDBWrongPods = checks.declare(Declaration{
		ID: "pdb-wrong-pods", Severity: Warning,
		Doc:     "DaemonSets and Jobs have no replica count. A PDB over their pods miscounts or, with maxUnavailable or a percentage, refuses every eviction.",
		Message: "covers the pods of %s, %s",
		Remedy:  "narrow its selector with reshape.patches, or turn it off through the chart's values",
	})
	PDBOverlap = checks.declare(Declaration{
		ID: "pdb-overlap", Severity: Error,
		Doc:     "Kubernetes refuses to evict a pod that is under two PDBs.",
		Message: "shares the pods of %s with %s, so they cannot be evicted",
		Remedy:  "narrow one selector with reshape.patches, or turn one PDB off through the chart's values",
	})
	DrainStalls = checks.declare(Declaration{
		ID: "drain-stalls", Severity: Warning,
		Doc:     "The PDB waits for evicted pods to be ready elsewhere, and this cluster has no place for them.",
		Message: "stalls a drain, since %s",
		Remedy:  "add a node before draining one or, if this cluster is never drained, add drain-stalls to reshape.allow",
	})
	LocalTrafficDropped = checks.declare(Declaration{
		ID: "local-traffic-dropped", Severity: Warning,
		Doc:     "With a Local traffic policy, a node that has no pod drops the traffic instead of passing it on.",
		Message: "is Local, and %s may leave nodes without a pod",
		Remedy:  "set it to Cluster under " + WorkloadPath + ".service, or run a DaemonSet on every node",
	})
	AutoscalerTarget = checks.declare(Declaration{
		ID: "autoscaler-target", Severity: Warning,
		Doc:     "The autoscaler does nothing, and a chart that relies on it often leaves the replica count at 1.",
		Message: "names %s, which %s",
		Remedy:  "mend it through the chart's values or, if the target comes from elsewhere, add autoscaler-target to reshape.allow",
	})
	SelectorOverlap = checks.declare(Declaration{
		ID: "selector-overlap", Severity: Warning,
		Doc:     "Autoscalers, `kubectl logs` and `kubectl exec` find a workload's pods by its selector, and so get the other's too.",
		Message: "also matches the pods of %s",
		Remedy:  "give each workload a label of its own in the chart, or add selector-overlap to " + WorkloadPath + ".allow",
	})
	SingleNodeClaim = checks.declare(Declaration{
		ID: "single-node-claim", Severity: Warning,
		Doc:     "A second pod that is scheduled to another node waits for the volume for as long as the first one runs.",
		Message: "%s attaches to one node, and %s",
		Remedy:  "with one replica, set " + WorkloadPath + ".strategy.rollingUpdate.maxSurge=0 and " + WorkloadPath + ".strategy.rollingUpdate.maxUnavailable=1, or make the PVC ReadWriteMany",
	})
)
