package finding

// Why a default is missing. The remedy is the setting that asks for it.
var (
	DefaultLeftOut = notes.declare(Declaration{
		ID: "default-left-out", Severity: Note,
		Doc:     "The default would gain nothing here, or could do harm.",
		Message: "gets no %s, as %s",
		Remedy:  "set " + WorkloadPath + ".pdb.enabled=true or " + WorkloadPath + ".antiAffinity.mode=preferred",
	})
	PDBWithdrawn = notes.declare(Declaration{
		ID: "pdb-withdrawn", Severity: Note,
		Doc:     "The release has a default PodDisruptionBudget that would now gain nothing, or could do harm.",
		Message: "loses its PodDisruptionBudget, as %s",
		Remedy:  "set " + WorkloadPath + ".pdb.enabled=true",
	})
	DefaultPutOff = notes.declare(Declaration{
		ID: "default-put-off", Severity: Note,
		Doc:     "Under the plugin, a default alone never restarts a pod.",
		Message: "is not restarted for %s alone, which waits for the next change to its pods",
		Remedy:  "change anything in " + WorkloadPath + ".podTemplate",
	})
	ReplicasLeft = notes.declare(Declaration{
		ID: "replicas-left", Severity: Note,
		Doc:     "Unless a workload is named exactly, minReplicas spares it where a second pod could do harm.",
		Message: "stays below minReplicas, as it %s",
		Remedy:  "set " + WorkloadPath + ".minReplicas",
	})
	PodDefaultLeftOut = notes.declare(Declaration{
		ID: "pod-default-left-out", Severity: Note,
		Doc:     "A field of podDefaults would contradict the chart, or the pod cannot take it.",
		Message: "gets no %s from podDefaults, as %s",
		Remedy:  "set it in " + WorkloadPath + ".podTemplate",
	})
	JobLeft = notes.declare(Declaration{
		ID: "job-left", Severity: Note,
		Doc:     "Kubernetes refuses a change to the pod of a Job or Pod that exists, and only the plugin knows whether it does.",
		Message: "does not get today's podDefaults, as %s",
		Remedy:  "upgrade with `helm reshape` once it does not exist",
	})
)
