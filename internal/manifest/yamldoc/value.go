package yamldoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

func NewMap() *Node { return &Node{typ: Map} }

// From builds a node from another node, which it copies, or from plain Go
// data such as a values file holds. Maps come out sorted, with "name" first.
func From(value any) *Node {
	if node, ok := value.(*Node); ok {
		return node.Clone()
	}
	return asNode(value)
}

func asNode(value any) *Node {
	switch v := value.(type) {
	case *Node:
		return v
	case nil:
		return &Node{}
	case string:
		return newScalar(String, v)
	case bool:
		return newScalar(Bool, strconv.FormatBool(v))
	case int, int32, int64, json.Number:
		return newScalar(Number, fmt.Sprint(v))
	case float64:
		return newScalar(Number, strconv.FormatFloat(v, 'f', -1, 64))
	case []any:
		return listOf(v)
	case []string:
		return listOf(v)
	case []*Node:
		return listOf(v)
	case map[string]any:
		return mapOf(v)
	case map[string]string:
		return mapOf(v)
	}
	panic(fmt.Sprintf("yamldoc: no YAML form for %T", value))
}

func listOf[T any](items []T) *Node {
	list := &Node{typ: List}
	for _, item := range items {
		list.Append(item)
	}
	return list
}

func mapOf[T any](fields map[string]T) *Node {
	node := NewMap()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		at := len(node.children)
		if key == "name" {
			at = 0
		}
		node.insert(at, key, fields[key])
	}
	return node
}

// Value returns the node as plain Go data, as encoding/json would marshal it.
func (n *Node) Value() any {
	switch n.Type() {
	case Bool:
		return n.IsTrue()
	case Number:
		return n.number()
	case String:
		return n.Text()
	case Map:
		fields := make(map[string]any, len(n.children))
		for _, field := range n.children {
			fields[field.Key()] = field.Value()
		}
		return fields
	case List:
		items := make([]any, len(n.children))
		for i, item := range n.children {
			items[i] = item.Value()
		}
		return items
	default:
		return nil
	}
}

func (n *Node) MarshalJSON() ([]byte, error) { return json.Marshal(n.Value()) }

// UnmarshalJSON implements json.Unmarshaler, and keeps key order.
func (n *Node) UnmarshalJSON(data []byte) error {
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	node, err := readJSON(tokens, 0)
	if err == nil {
		*n = *node
	}
	return err
}

// readJSON exists because YAML parsers refuse some JSON, such as surrogate pairs.
func readJSON(tokens *json.Decoder, depth int) (*Node, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	opening, nested := token.(json.Delim)
	if !nested {
		return asNode(token), nil
	}
	node := &Node{typ: List}
	if opening == '{' {
		node.typ = Map
	}
	for tokens.More() {
		var key json.Token
		if node.typ == Map {
			if key, err = tokens.Token(); err != nil {
				return nil, err
			}
		}
		child, err := readJSON(tokens, depth+1)
		if err != nil {
			return nil, err
		}
		name, _ := key.(string)
		child.setKey(name)
		node.children = append(node.children, child)
	}
	node.dropDuplicateKeys()
	_, err = tokens.Token()
	return node, err
}

// FromAny builds a node from any value that encoding/json can marshal.
func FromAny(value any) (*Node, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	node := &Node{}
	return node, node.UnmarshalJSON(text)
}
