package finding

// What `status` finds in a stored release.
var (
	HandoverUnfinished = states.declare(Declaration{
		ID: "handover-unfinished", Severity: Error, Final: true,
		Doc:     "Old and new workloads may both be running, and a plain `helm upgrade` is refused.",
		Message: "has an unfinished handover",
		Remedy:  "repeat the command, or run `helm reshape rollback`",
	})
	NotApplied = states.declare(Declaration{
		ID: "not-applied", Severity: Warning, Final: true,
		Doc:     "Plain Helm stores settings and ignores them, so the next `helm reshape upgrade` may change more than expected.",
		Message: "has settings that are stored but not applied: %s",
		Remedy:  "run `helm reshape diff` with --reuse-values, then upgrade or remove them",
	})
	Unguarded = states.declare(Declaration{
		ID: "unguarded", Severity: Warning, Final: true,
		Doc:     "The release asks for the guard, and the cluster lacks its policy.",
		Message: "is not guarded against a plain `helm upgrade`",
		Remedy:  "have an administrator apply what `helm reshape guard` prints",
	})
)
