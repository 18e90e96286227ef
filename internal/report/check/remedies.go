package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/scheduler"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// A pdbEdit is a field of a PDB's spec that a remedy sets.
type pdbEdit struct {
	field string
	value any
}

// editsFor returns those that give a PDB the relaxed limits. replaced is the limit that must go, as it cannot have both.
func editsFor(b *scheduler.PDB, relaxed scheduler.Limits) (edits []pdbEdit, replaced string) {
	if relaxed.Healthy != b.Healthy || relaxed.CountsPods != b.CountsPods {
		limit := pdbEdit{"maxUnavailable", b.Expected - relaxed.Healthy}
		if relaxed.CountsPods {
			limit = pdbEdit{"minAvailable", relaxed.Healthy}
		}
		if old, _ := b.Limit(); old != limit.field {
			replaced = old
		}
		edits = append(edits, limit)
	}
	if relaxed.AlwaysAllow != b.AlwaysAllow {
		edits = append(edits, pdbEdit{"unhealthyPodEvictionPolicy", "AlwaysAllow"})
	}
	return edits, replaced
}

// remedyFor points at the command, and names the settings without which the next upgrade would undo it.
func remedyFor(cause scheduler.Cause) string {
	remedy := "run its command below"
	edits, _ := editsFor(cause.PDB, cause.Relaxed)
	if name, _ := release.ReleaseOf(cause.PDB.Object); name != "" && !cause.Relaxed.Deleted && edits != nil {
		var sets []string
		for _, edit := range edits {
			sets = append(sets, fmt.Sprintf("%s.pdb.%s=%v", finding.PathOf(cause.Pod.Owner.Name), edit.field, edit.value))
		}
		remedy += "; to keep that in release " + name + ", set " + strings.Join(sets, ",")
	}
	if cause.Stranded != nil {
		return "add a node that the pod fits on, or " + remedy
	}
	return remedy
}

// command returns the kubectl command that relaxes a PDB.
func command(b *scheduler.PDB, relaxed func(*scheduler.PDB) scheduler.Limits) string {
	kubectl := func(verb string, pdbs ...*scheduler.PDB) string {
		line := "kubectl " + verb + " pdb"
		for _, pdb := range pdbs {
			line += " " + spelling.ShellWord(pdb.Name())
		}
		if b.Namespace() != "" {
			line += " -n " + spelling.ShellWord(b.Namespace())
		}
		return line
	}
	const recount = " --overwrite recount=$(date +%s)" // Any change makes the controller count again.
	if relaxed(b).Deleted {
		if kept := slices.DeleteFunc(b.Overlapping(), func(other *scheduler.PDB) bool { return relaxed(other).Deleted }); len(kept) > 0 {
			return kubectl("delete", b) + " && " + kubectl("annotate", kept...) + recount
		}
		return kubectl("delete", b)
	}
	edits, replaced := editsFor(b, relaxed(b))
	if edits == nil {
		return kubectl("annotate", b) + recount
	}
	var fields []string
	for _, edit := range edits {
		fields = append(fields, fmt.Sprintf("%q:%#v", edit.field, edit.value))
	}
	if replaced != "" {
		fields = append(fields, fmt.Sprintf("%q:null", replaced))
	}
	return kubectl("patch", b) + ` -p '{"spec":{` + strings.Join(fields, ",") + `}}'`
}
