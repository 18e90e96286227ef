package podtpl

import (
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// estimates holds, for each function whose result or time can far outgrow its arguments, an upper bound in values.
var estimates = map[string]func(args []reflect.Value) float64{
	"until":     func(args []reflect.Value) float64 { return magnitude(args[0]) },
	"untilStep": func(args []reflect.Value) float64 { return sequence(args[0], args[2], args[1]) },
	"seq":       seq,
	"repeat":    func(args []reflect.Value) float64 { return magnitude(args[0]) * length(args[1]) / textUnit },
	"indent":    indent,
	"nindent":   indent,
	"printf":    printf,
	"replace": func(args []reflect.Value) float64 {
		return float64(strings.Count(args[2].String(), args[0].String())) * length(args[1]) / textUnit
	},
	"join":           product(0, 1),
	"trimAll":        product(0, 1),
	"trimall":        product(0, 1),
	"wrapWith":       product(1, 2),
	"uniq":           comparisons(0, 0),
	"mustUniq":       comparisons(0, 0),
	"without":        comparisons(0, 1),
	"mustWithout":    comparisons(0, 1),
	"derivePassword": func([]reflect.Value) float64 { return maxValues / 10 }, // slow by design

	"regexMatch": product(0, 1), "mustRegexMatch": product(0, 1),
	"regexFind": product(0, 1), "mustRegexFind": product(0, 1),
	"regexFindAll": product(0, 1), "mustRegexFindAll": product(0, 1),
	"regexSplit": product(0, 1), "mustRegexSplit": product(0, 1),
	"regexReplaceAll": regexReplace, "mustRegexReplaceAll": regexReplace,
	"regexReplaceAllLiteral": regexReplace, "mustRegexReplaceAllLiteral": regexReplace,
}

func magnitude(number reflect.Value) float64 { return math.Abs(float64(number.Int())) }

// length is that of a string or a list, and 1 for anything else.
func length(value reflect.Value) float64 {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if value.Kind() != reflect.String && value.Kind() != reflect.Slice {
		return 1
	}
	return float64(value.Len())
}

// size is what reading a value costs.
func size(value reflect.Value) float64 {
	var m meter
	m.weigh(value, 0)
	return m.used
}

func product(a, b int) func([]reflect.Value) float64 {
	return func(args []reflect.Value) float64 { return length(args[a]) * length(args[b]) / textUnit }
}

func comparisons(list, others int) func([]reflect.Value) float64 {
	return func(args []reflect.Value) float64 { return size(args[list]) * length(args[others]) }
}

func regexReplace(args []reflect.Value) float64 { return product(0, 1)(args) + product(1, 2)(args) }

func indent(args []reflect.Value) float64 {
	return magnitude(args[0]) * float64(1+strings.Count(args[1].String(), "\n")) / textUnit
}

func sequence(first, step, last reflect.Value) float64 {
	if magnitude(last)+magnitude(step) >= 1<<53 { // sprig's counter can overflow, and never arrive
		return math.Inf(1)
	}
	return math.Abs(float64(last.Int())-float64(first.Int())) / max(1, magnitude(step))
}

func seq(args []reflect.Value) float64 {
	one := reflect.ValueOf(1)
	switch bounds := args[0]; bounds.Len() {
	case 1:
		return sequence(one, one, bounds.Index(0))
	case 2:
		return sequence(bounds.Index(0), one, bounds.Index(1))
	case 3:
		return sequence(bounds.Index(0), bounds.Index(1), bounds.Index(2))
	}
	return 0
}

var verbFlags = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[-+# .*\[\]\d]+`) })

// printf counts each verb as if it printed every argument, and padded each value in them.
func printf(args []reflect.Value) float64 {
	format, operands := args[0].String(), args[1]
	padding, largest := 0.0, 0.0
	for _, operand := range operands.Seq2() {
		if operand.Elem().CanInt() {
			largest = max(largest, magnitude(operand.Elem()))
		}
	}
	for _, flags := range verbFlags().FindAllString(format, -1) {
		padding += float64(strings.Count(flags, "*")) * largest
		for digits := range strings.FieldsFuncSeq(flags, func(c rune) bool { return c < '0' || c > '9' }) {
			width, _ := strconv.ParseFloat(digits, 64) // It is infinite if it is out of range.
			padding += width
		}
	}
	return size(operands) * (float64(strings.Count(format, "%")) + padding/textUnit)
}
