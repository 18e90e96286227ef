package explain

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/report"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// Upgrade is a stored revision, and the one that would follow it.
type Upgrade struct {
	Workloads []Row `json:"workloads"`
	// Notes say which defaults wait, or go.
	Notes    []finding.Finding `json:"notes,omitempty"`
	Handover []string          `json:"handover,omitempty"`
	// Changed lists the objects that are added, edited or removed.
	Changed []string `json:"changed"`
	Diff    string   `json:"diff"`
}

// NewUpgrade compares two revisions. restart judges the workloads that are in both.
func NewUpgrade(before, after *release.Release, restart func(before, after *release.Workload) string) Upgrade {
	u := Upgrade{Workloads: rows(before, after, restart), Changed: []string{}}
	type identity struct {
		group, kind, namespace, name string
		// Hooks may share a name, with each other or with a regular object.
		namesakes int
	}
	var order []identity
	pairs := map[identity][2]*yamldoc.Node{}
	for side, r := range []*release.Release{after, before} {
		for _, o := range r.Parsed() {
			id := identity{o.Group(), o.Kind(), o.Namespace(), o.Name(), 0}
			for pairs[id][1-side] != nil {
				id.namesakes++
			}
			pair, known := pairs[id]
			if pair[1-side] = withoutEmptyMetadata(o.Detached().Node); !known {
				order = append(order, id)
			}
			pairs[id] = pair
		}
	}
	var text strings.Builder
	for _, id := range order {
		old, current := pairs[id][0], pairs[id][1]
		if old == current || old != nil && current != nil && old.Equal(current) {
			continue
		}
		oldID := id
		for _, kind := range []*release.Kind{release.Deployment, release.DaemonSet, release.StatefulSet} {
			// A workload that changes kind is one edit.
			other := identity{id.group, kind.Name, id.namespace, id.name, 0}
			if gone := pairs[other]; old == nil && release.KindNamed(id.kind) != nil && gone[0] != nil && gone[1] == nil {
				old, oldID = gone[0], other
				delete(pairs, other)
			}
		}
		maskSecrets(old, current)
		u.Changed = append(u.Changed, id.kind+"/"+id.name)
		was, is := canonical(old), canonical(current)
		if bytes.Equal(was, is) {
			text.WriteString(secretsDiffer(id.kind, id.kind, id.name, was, is))
		}
		text.Write(unified(oldID.kind, id.kind, id.name, was, is))
	}
	u.Diff = text.String()
	return u
}

// withoutEmptyMetadata drops what Helm 4 drops around a post-renderer, and Kubernetes never stores.
func withoutEmptyMetadata(object *yamldoc.Node) *yamldoc.Node {
	object.Get("metadata").DeleteFunc(func(field *yamldoc.Node) bool {
		return (field.Key() == "annotations" || field.Key() == "labels") && field.Len() == 0
	})
	return object
}

// canonical leaves out comments, key order and spelling, none of which reaches the cluster.
func canonical(object *yamldoc.Node) []byte {
	if object == nil {
		return nil
	}
	return []byte(yamldoc.From(object.Value()).YAML())
}

// Differs is also true where only the running pods differ from what the upgrade applies.
func (u Upgrade) Differs() bool { return len(u.Changed) > 0 || len(u.restarted()) > 0 }

// ChangesKind reports whether a workload may need a handover.
func (u Upgrade) ChangesKind() bool {
	return slices.ContainsFunc(u.Workloads, func(row Row) bool {
		return row.Before != nil && (row.After == nil || row.After.Kind != row.Before.Kind)
	})
}

func (u Upgrade) restarted() []Row {
	return slices.DeleteFunc(slices.Clone(u.Workloads), func(row Row) bool { return row.Restart != "yes" })
}

// WriteSummary writes the table, and the defaults that wait.
func (u Upgrade) WriteSummary(page *report.Page) {
	page.Width = cmp.Or(page.Width, pipedWidth)
	writeTable(page, u.Workloads)
	u.writeNotes(page)
}

func (u Upgrade) writeNotes(page *report.Page) {
	if len(u.Notes) > 0 {
		page.Gap()
	}
	for _, f := range u.Notes {
		page.Paragraph(0, 4, report.Cyan.In(f.Object), report.Plain.In(f.Message))
	}
}

// WriteText writes the summary, the handover's plan and the diff.
func (u Upgrade) WriteText(page *report.Page) {
	if !u.Differs() {
		page.Line(report.Plain.In("No changes."))
		u.writeNotes(page)
		return
	}
	u.WriteSummary(page)
	if u.Handover != nil {
		page.Gap()
		page.Line(report.Bold.In("Handover plan:"))
	}
	for i, step := range u.Handover {
		page.Paragraph(2, 5, report.Plain.In(fmt.Sprintf("%d. %s", i+1, step)))
	}
	if u.Diff != "" {
		page.Gap()
		writeDiff(page, u.Diff)
	}
	page.Gap()
	page.Line(report.Plain.In(u.tally()))
}

func (u Upgrade) tally() string {
	restarts := "no restart"
	if count := len(u.restarted()); count > 0 {
		restarts = "a restart of " + spelling.Count(count, "workload")
	}
	return "Changes to " + spelling.Count(len(u.Changed), "object") + ", and " + restarts + "."
}

func (u Upgrade) WriteJSON(page *report.Page) error { return page.JSON(u) }

// WriteAnnotations writes one notice, and a warning for each workload that restarts.
func (u Upgrade) WriteAnnotations(page *report.Page) {
	page.Annotation("notice", u.tally(), u.Changed...)
	for _, row := range u.restarted() {
		page.Annotation("warning", row.After.Kind+"/"+row.Name, "Its pods restart.")
	}
}
