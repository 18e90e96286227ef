package helmcli

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Args is the command line of one Helm command. Its methods never change the
// receiver, so one Args can serve several runs.
type Args struct {
	Command    string
	Positional []string
	Flags      []Flag
}

// Flag is one occurrence of a flag, under its long name.
type Flag struct {
	Name  string
	Value string
	// Bare marks a flag that was given no value, such as --wait.
	Bare bool
	// Content, if not nil, is a file that exists only in memory. Helm is given
	// Value followed by a path from which it can read Content.
	Content []byte
}

// ParseArgs reads the arguments that follow a Helm command's name. It takes a
// flag that it does not know for a switch, and leaves judging it to Helm.
func ParseArgs(command string, words []string) (Args, error) {
	args := Args{Command: command}
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		if word == "--" {
			args.Positional = append(args.Positional, words...)
			break
		}
		if word == "-" || !strings.HasPrefix(word, "-") {
			args.Positional = append(args.Positional, word)
			continue
		}
		flags, err := parseWord(command, word)
		if err != nil {
			return Args{}, err
		}
		if last := &flags[len(flags)-1]; last.Bare && takesValue(command, last.Name) {
			if len(words) == 0 {
				return Args{}, fmt.Errorf("flag needs an argument: %s", word)
			}
			last.Value, last.Bare, words = words[0], false, words[1:]
		}
		args.Flags = append(args.Flags, flags...)
	}
	return args.normalized()
}

// parseWord reads --name, --name=value, or a run of shorthands such as -if.
func parseWord(command, word string) ([]Flag, error) {
	if long, isLong := strings.CutPrefix(word, "--"); isLong {
		name, value, hasValue := strings.Cut(long, "=")
		return []Flag{{Name: name, Value: value, Bare: !hasValue}}, nil
	}
	var flags []Flag
	for rest := word[1:]; rest != ""; {
		name, known := shorthands[rest[0]]
		if !known {
			return nil, fmt.Errorf("unknown shorthand flag: %q in %s", rest[0], word)
		}
		rest = rest[1:]
		if rest != "" && (rest[0] == '=' || takesValue(command, name)) {
			return append(flags, Flag{Name: name, Value: strings.TrimPrefix(rest, "=")}), nil
		}
		flags = append(flags, Flag{Name: name, Bare: true})
	}
	return flags, nil
}

// normalized splits --values a,b into two flags, and drops the empty flags that Helm ignores.
func (a Args) normalized() (Args, error) {
	var flags []Flag
	for _, flag := range a.Flags {
		if flag.Value == "" && (flag.Name == "values" || flag.Name == "post-renderer") {
			continue
		}
		if flag.Name != "values" {
			flags = append(flags, flag)
			continue
		}
		files, err := csv.NewReader(strings.NewReader(flag.Value)).Read()
		if err != nil {
			return Args{}, fmt.Errorf("invalid argument %q for --values: %w", flag.Value, err)
		}
		for _, file := range files {
			flags = append(flags, Flag{Name: flag.Name, Value: file})
		}
	}
	a.Flags = flags
	return a, nil
}

// Lookup returns the last occurrence of a flag, which is the one that counts.
func (a Args) Lookup(name string) (Flag, bool) {
	for _, flag := range slices.Backward(a.Flags) {
		if flag.Name == name {
			return flag, true
		}
	}
	return Flag{}, false
}

// Value returns a flag's value, or "" if it was not given.
func (a Args) Value(name string) string {
	flag, _ := a.Lookup(name)
	return flag.Value
}

// Bool reports whether a switch is on.
func (a Args) Bool(name string) bool {
	flag, _ := a.Lookup(name)
	on, _ := strconv.ParseBool(flag.Value) // Helm rejects what is not a boolean.
	return flag.Bare || on
}

// DryRun reports whether Helm will leave the cluster as it is.
func (a Args) DryRun() bool {
	return a.Command == "template" || a.Bool("dry-run") || slices.Contains([]string{"client", "server"}, a.Value("dry-run"))
}

// With returns the arguments with one more flag.
func (a Args) With(name, value string) Args {
	a.Flags = append(slices.Clip(a.Flags), Flag{Name: name, Value: value})
	return a
}

// Without returns the arguments less every occurrence of the named flags.
func (a Args) Without(names ...string) Args {
	a.Flags = slices.DeleteFunc(slices.Clone(a.Flags), func(f Flag) bool { return slices.Contains(names, f.Name) })
	return a
}

// Only returns the arguments with no flags but the named ones.
func (a Args) Only(names ...string) Args {
	a.Flags = slices.DeleteFunc(slices.Clone(a.Flags), func(f Flag) bool { return !slices.Contains(names, f.Name) })
	return a
}

// words writes the command line out again.
func (a Args) words() []string {
	words := strings.Fields(a.Command)
	for _, flag := range a.Flags {
		switch {
		case flag.Bare:
			words = append(words, "--"+flag.Name)
		case flag.Name == "values" && strings.ContainsAny(flag.Value, `,"`):
			words = append(words, `--values="`+strings.ReplaceAll(flag.Value, `"`, `""`)+`"`)
		default:
			words = append(words, "--"+flag.Name+"="+flag.Value)
		}
	}
	return append(append(words, "--"), a.Positional...)
}

// CutCommand finds the command in a whole command line of Helm's, and returns the other words. As in
// cobra, a flag before the command takes the next word unless it is a global switch.
func CutCommand(words []string) (command string, rest []string) {
	for i := 0; i < len(words) && words[i] != "--"; i++ {
		switch word := words[i]; {
		case word != "" && word[0] != '-':
			return word, slices.Delete(slices.Clone(words), i, i+1)
		case !strings.Contains(word, "=") && (strings.HasPrefix(word, "--") || len(word) == 2) && !slices.Contains(globalSwitches, word):
			i++
		}
	}
	return "", words
}
