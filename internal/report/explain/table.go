package explain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/report"
)

var headings = []string{"WORKLOAD", "KIND", "REPLICAS", "BUDGET", "PLACEMENT", "SERVICES", "RESTART"}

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
		change([]string{before.Kind}, []string{after.Kind}),
		change([]string{before.Replicas}, []string{after.Replicas}),
		change(before.PDB, after.PDB),
		change(before.Placement, after.Placement),
		change(before.Services, after.Services),
		{restart.In(row.Restart)},
	}
}

func change(before, after []string) (c report.Cell) {
	before, after = tally(before), tally(after)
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

// tally gives the lines for phrases: each once with its count, and broken at its commas.
func tally(phrases []string) (lines []string) {
	if len(phrases) == 0 {
		return []string{"none"}
	}
	counts := map[string]int{}
	for _, phrase := range phrases {
		counts[phrase]++
	}
	for _, phrase := range phrases {
		count := counts[phrase]
		counts[phrase] = 0
		if count > 1 {
			phrase = strconv.Itoa(count) + "× " + phrase
		}
		if count > 0 {
			lines = append(lines, strings.Split(strings.ReplaceAll(phrase, ", ", ",\n"), "\n")...)
		}
	}
	return lines
}
