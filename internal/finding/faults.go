package finding

// Faults in what helm-reshape was given.
var (
	BadSetting = faults.declare(Declaration{
		ID: "bad-setting", Severity: Error, Final: true,
		Doc: "A setting is unknown, has the wrong type, or matches nothing in the release.",
	})
	BadInput = faults.declare(Declaration{
		ID: "bad-input", Severity: Error, Final: true,
		Doc: "A manifest is not one that Kubernetes could read, or is past a limit.",
	})
)

// Fault makes a BadSetting or BadInput finding, whose text depends on the mistake.
func (d *Declaration) Fault(place, field, problem, remedy string) Finding {
	return d.WithRemedy(remedy).New(place, field, "", problem)
}
