package podtpl

import (
	"fmt"
	"reflect"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Work is counted in values, and not timed, so that a template passes or fails on every machine alike.
const (
	maxValues = 500_000
	// textUnit is how many bytes of text count as one value.
	textUnit = 64
	// templateCost keeps recursion shallow.
	templateCost = 500
)

var (
	errTooMuchWork = fmt.Errorf("it reads and makes more than the limit of %d values", maxValues)
	errTooDeep     = fmt.Errorf("its maps and lists nest deeper than the limit of %d levels, or one contains itself", yamldoc.MaxDepth)
)

// The functions that instrument adds to a template.
const (
	countValue = "_countValue"
	countSteps = "_countSteps"
)

// meter counts the work of one rendering.
type meter struct {
	used float64 // A float, since an estimate can overflow any integer.
	err  error
}

func (m *meter) spend(values float64) error {
	if m.used += values; m.used > maxValues && m.err == nil {
		m.err = errTooMuchWork
	}
	return m.err
}

// weigh spends the size of a value, and stops at the limit.
func (m *meter) weigh(value reflect.Value, depth int) {
	if depth > yamldoc.MaxDepth && m.err == nil {
		m.err = errTooDeep
	}
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if m.spend(1) != nil {
		return
	}
	switch value.Kind() {
	case reflect.String:
		// toYaml indents each line.
		_ = m.spend(float64((value.Len() + depth*strings.Count(value.String(), "\n")) / textUnit))
	case reflect.Slice:
		for i := 0; i < value.Len() && m.err == nil; i++ {
			m.weigh(value.Index(i), depth+1)
		}
	case reflect.Map:
		for entry := value.MapRange(); entry.Next() && m.err == nil; {
			m.weigh(entry.Key(), depth+1)
			m.weigh(entry.Value(), depth+1)
		}
	case reflect.Struct:
		for _, field := range value.Fields() {
			m.weigh(field, depth+1)
		}
	}
}

// functions returns funcs with the meter's own, and makes each that can outgrow its arguments pay before it runs.
func (m *meter) functions(funcs template.FuncMap) template.FuncMap {
	funcs["printf"] = fmt.Sprintf
	for name, estimate := range estimates {
		function := reflect.ValueOf(funcs[name])
		funcs[name] = reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
			if err := m.spend(estimate(args)); err != nil {
				panic(err) // text/template returns it as the function's error.
			}
			if function.Type().IsVariadic() {
				return function.CallSlice(args)
			}
			return function.Call(args)
		}).Interface()
	}
	funcs[countSteps] = func(steps int) (string, error) { return "", m.spend(float64(steps)) }
	funcs[countValue] = func(value any) (any, error) {
		m.weigh(reflect.ValueOf(value), 0)
		return value, m.err
	}
	return funcs
}

// instrument makes a template count each block that it enters, and each value that it reads or makes.
func instrument(node parse.Node) {
	switch node := node.(type) {
	case *parse.ListNode:
		if node == nil {
			return
		}
		steps := 1 + len(node.Nodes)
		for _, child := range node.Nodes {
			if instrument(child); child.Type() == parse.NodeTemplate {
				steps += templateCost
			}
		}
		number := &parse.NumberNode{IsInt: true, Int64: int64(steps)}
		node.Nodes = append([]parse.Node{&parse.ActionNode{Pipe: pipeline(command(parse.NewIdentifier(countSteps), number))}}, node.Nodes...)
	case *parse.ActionNode:
		instrument(node.Pipe)
	case *parse.TemplateNode:
		instrument(node.Pipe)
	case *parse.ChainNode:
		instrument(node.Node)
	case *parse.IfNode:
		instrumentBranch(node.BranchNode)
	case *parse.WithNode:
		instrumentBranch(node.BranchNode)
	case *parse.RangeNode:
		instrumentBranch(node.BranchNode)
	case *parse.PipeNode:
		if node != nil {
			instrumentPipeline(node)
		}
	}
}

func instrumentBranch(branch parse.BranchNode) {
	instrument(branch.Pipe)
	instrument(branch.List)
	instrument(branch.ElseList)
}

func instrumentPipeline(pipe *parse.PipeNode) {
	count := command(parse.NewIdentifier(countValue))
	var commands []*parse.CommandNode
	for _, cmd := range pipe.Cmds {
		for i, arg := range cmd.Args {
			instrument(arg)
			switch arg.Type() {
			case parse.NodeVariable, parse.NodeField, parse.NodeDot, parse.NodeString:
				if i > 0 {
					cmd.Args[i] = pipeline(command(arg), count)
				}
			}
		}
		commands = append(commands, cmd, count)
	}
	pipe.Cmds = commands
}

func command(args ...parse.Node) *parse.CommandNode { return &parse.CommandNode{Args: args} }

func pipeline(commands ...*parse.CommandNode) *parse.PipeNode { return &parse.PipeNode{Cmds: commands} }
