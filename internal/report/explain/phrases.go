package explain

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Phrases is a list of short texts, which may repeat. Its JSON is a list of strings.
type Phrases []*phrase

// phrase is a text and its places in a list. The workloads behind the same Services or PDBs share one.
type phrase struct {
	text      string
	positions []int
}

// phrasesOf returns texts that come before any at a position from 0 on.
func phrasesOf(texts ...string) (phrases Phrases) {
	for i, text := range texts {
		phrases = append(phrases, &phrase{text, []int{i - len(texts)}})
	}
	return phrases
}

func (p Phrases) MarshalJSON() ([]byte, error) {
	byPosition := map[int]string{}
	for _, each := range p {
		for _, position := range each.positions {
			byPosition[position] = each.text
		}
	}
	texts := []string{}
	for _, position := range slices.Sorted(maps.Keys(byPosition)) {
		texts = append(texts, byPosition[position])
	}
	return json.Marshal(texts)
}

// lines gives each text once with its count, and broken at its commas.
func (p Phrases) lines() (lines []string) {
	if len(p) == 0 {
		return []string{"none"}
	}
	counts := map[string]int{}
	for _, each := range p {
		counts[each.text] += len(each.positions)
	}
	for _, each := range p {
		text, count := each.text, counts[each.text]
		counts[text] = 0
		if count > 1 {
			text = strconv.Itoa(count) + "× " + text
		}
		if count > 0 {
			lines = append(lines, strings.Split(strings.ReplaceAll(text, ", ", ",\n"), "\n")...)
		}
	}
	return lines
}
