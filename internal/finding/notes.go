package finding

// Why a default is missing. The remedy is the setting that asks for it.
var (
	DefaultLeftOut = notes.declare(Declaration{
		ID: "default-left-out", Severity: Note,
		Doc:     "The default would gain nothing here, or could do harm.",
		Message: "gets no %s, as %s",
		Remedy:  "set " + WorkloadPath + ".pdb.enabled=true or " + WorkloadPath + ".antiAffinity.mode=preferred",
	})
	DefaultPutOff = notes.declare(Declaration{
		ID: "default-put-off", Severity: Note,
		Doc:     "Under the plugin, a default alone never restarts a pod.",
		Message: "keeps its pods as they run, and gets %s with their next change",
		Remedy:  "change anything in " + WorkloadPath + ".podTemplate",
	})
)
