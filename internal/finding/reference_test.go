package finding

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

//go:generate go test . -update

var update = flag.Bool("update", false, "rewrite docs/findings.md")

const (
	referencePath = "../../docs/findings.md"
	referenceHead = `# Findings

<!-- Generated from internal/finding by: go test ./internal/finding -update -->

Every change, risk and fault has an id, which [explain and check](explain-and-check.md) and the post-renderer's messages print.
To accept a risk, list its id in ` + "`reshape.allow`, or in `reshape.workloads.NAME.allow`" + ` for one workload.
`
)

func reference() string {
	page := referenceHead
	for _, section := range []struct {
		title, about, remedy string
		declarations         []*Declaration
	}{
		{"Changes", "The post-renderer's edits, as `explain` lists them.", "To turn it off", changes},
		{"Notes", "Why a default is missing. `explain` lists them, and so does the plugin after an install or an upgrade.", "To get it now", notes},
		{"Risks", "The post-renderer and `check` report these. An error stops the release, and a final one cannot be allowed.", "Remedy", risks},
		{"Checks", "Only `check` reports these. It raises a warning to an error where a stage is certain to block; for `drain-stalls` that takes real nodes. A finding about a drain that may still end is a warning.", "Remedy", checks},
		{"States", "Only `status` reports these.", "Remedy", states},
		{"Faults", "Mistakes in what was given. Each message has its own remedy, and the exit status is 2.", "Remedy", faults},
	} {
		page += fmt.Sprintf("\n## %s\n\n%s\n\n| Id | Severity | Why | %s |\n| --- | --- | --- | --- |\n", section.title, section.about, section.remedy)
		for _, d := range section.declarations {
			severity := string(d.Severity)
			if d.Final {
				severity += ", final"
			}
			page += fmt.Sprintf("| `%s` | %s | %s | %s |\n", d.ID, severity, d.Doc, markSettings(d.Remedy))
		}
	}
	return page
}

// markSettings puts the settings in a remedy in code type.
func markSettings(remedy string) string {
	words := strings.Fields(remedy)
	for i, word := range words {
		if setting := strings.TrimSuffix(word, ","); strings.HasPrefix(word, "reshape.") {
			words[i] = "`" + setting + "`" + word[len(setting):]
		}
	}
	return strings.Join(words, " ")
}

func TestReferenceIsCurrent(t *testing.T) {
	want := reference()
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referencePath); err != nil || string(got) != want {
		t.Errorf("docs/findings.md is stale (%v); run: go test ./internal/finding -update", err)
	}
	for _, d := range All() {
		if count := strings.Count(want, "\n| `"+d.ID+"` |"); count != 1 {
			t.Errorf("%s is in the reference %d times", d.ID, count)
		}
	}
}
