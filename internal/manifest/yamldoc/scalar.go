package yamldoc

import (
	"encoding/base64"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readScalar resolves a scalar by YAML 1.1, as Kubernetes does. A number keeps
// its spelling, since 0644 is octal there.
func readScalar(raw *yaml.Node) (Type, string) {
	tag := raw.ShortTag()
	if value, ok := boolean(raw.Value); ok && (raw.Style == 0 || tag == "!!bool") {
		return Bool, strconv.FormatBool(value)
	}
	switch tag {
	case "!!null":
		return Null, ""
	case "!!int", "!!float":
		if raw.Style == 0 || (&yaml.Node{Kind: yaml.ScalarNode, Value: raw.Value}).Decode(new(float64)) == nil {
			return Number, raw.Value
		}
	case "!!binary":
		if decoded, err := base64.StdEncoding.DecodeString(raw.Value); err == nil {
			return String, string([]rune(string(decoded)))
		}
	}
	return String, raw.Value
}

// readKey gives the key as it is in JSON, where `on` is "true" and `010` is "8".
func readKey(raw *yaml.Node) string {
	typ, text := readScalar(raw)
	if typ != Number {
		return text
	}
	digits := strings.ReplaceAll(text, "_", "")
	if whole, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return strconv.FormatInt(whole, 10)
	}
	if fraction, err := strconv.ParseFloat(digits, 64); err == nil {
		text = strings.Replace(strconv.FormatFloat(fraction, 'g', -1, 32), "Inf", ".inf", 1)
	}
	return strings.ToLower(strings.TrimPrefix(text, "+"))
}

func boolean(word string) (value, ok bool) {
	switch word {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, true
	}
	return false, false
}

// appendString writes text so that every YAML version reads it as that string.
// Go's escapes are all valid in a double-quoted scalar.
func appendString(out []byte, text string) []byte {
	if safeUnquoted(text) {
		return append(out, text...)
	}
	return strconv.AppendQuote(out, text)
}

func safeUnquoted(text string) bool {
	if text == "" || !isLetter(text[0]) && text[0] != '/' || text[len(text)-1] == ':' {
		return false
	}
	for i := range len(text) {
		if c := text[i]; !isLetter(c) && (c < '0' || c > '9') && strings.IndexByte("-_./:", c) < 0 {
			return false
		}
	}
	_, isBoolean := boolean(text)
	return !isBoolean && !strings.EqualFold(text, "null")
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
