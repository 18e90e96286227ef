package explain

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/report"
)

var headings = []string{"WORKLOAD", "KIND", "REPLICAS", "PDB", "PLACEMENT", "SERVICES", "RESTART"}

// writeTable puts what a value becomes below what it was.
func writeTable(page *report.Page, rows []Row) {
	var table [][]report.Cell
	for _, row := range rows {
		table = append(table, row.cells())
	}
	if table != nil {
		page.Table(headings, table)
	}
}

func (row Row) cells() []report.Cell {
	before, after := cmp.Or(row.Before, row.After), cmp.Or(row.After, row.Before)
	restart := report.Yellow
	if row.Restart == "no" {
		restart = report.Plain
	}
	return []report.Cell{
		{report.Bold.In(row.Name)},
		change(phrasesOf(before.Kind), phrasesOf(after.Kind)),
		change(phrasesOf(before.Replicas), phrasesOf(after.Replicas)),
		change(before.PDB, after.PDB),
		change(before.Placement, after.Placement),
		change(before.Services, after.Services),
		{restart.In(row.Restart)},
	}
}

func change(from, to Phrases) (c report.Cell) {
	before, after := from.lines(), to.lines()
	for _, line := range before {
		c = append(c, report.Plain.In(line))
	}
	if slices.Equal(before, after) {
		return c
	}
	prefix := "→ "
	for _, line := range after {
		c, prefix = append(c, report.Cyan.In(prefix+line)), "  "
	}
	return c
}
