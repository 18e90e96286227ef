// Package spelling suggests the word that a user meant.
package spelling

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MostListed keeps a message short when a release has thousands of names.
const MostListed = 24

// Suggest returns a remedy for a word that is not among the valid ones: the
// nearest of them if one is close, else the whole choice.
func Suggest(word string, valid []string) string {
	if nearest := Nearest(word, valid); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(valid) == 0 {
		return "remove it"
	}
	return "use one of " + List(valid)
}

// List joins words for a message, sorted and without repeats.
func List(words []string) string {
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	return ListFirst(words, len(words))
}

// ListFirst is List for a total of different words, of which it is given at least the first MostListed.
func ListFirst(words []string, total int) string {
	if slices.Sort(words); total > MostListed {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:MostListed], ", "), total-MostListed)
	}
	return strings.Join(words, ", ")
}

// Nearest returns the valid word that is fewest slips away, or "" if none is close.
func Nearest(word string, valid []string) string {
	nearest, limit := "", max(2, len(word)/3)+1
	for _, candidate := range valid {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > limit {
			continue
		}
		d := distance(strings.ToLower(word), strings.ToLower(candidate))
		if d < len(word) && (d < limit || d == limit && nearest != "" && candidate < nearest) {
			nearest, limit = candidate, d
		}
	}
	return nearest
}

// distance is the Levenshtein distance.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitution, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Count gives "1 node" or "2 nodes".
func Count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return strconv.Itoa(number) + " " + noun
}

// ShellWord quotes text, where a shell would not take it for one plain word.
func ShellWord(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=,:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
