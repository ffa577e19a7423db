package strict

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/allot/allot/internal/input"
)

// These bound what aliases can expand a short text to.
const (
	maxExpanded = 32 << 20 // nodes and their bytes
	maxDepth    = 32
)

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// Parse returns the one document in text, with aliases and merges resolved. Its error is an [*Error].
func Parse(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, &Error{Err: errors.New("it is empty")}
		case errors.Is(err, io.EOF):
			budget := maxExpanded
			return resolve(root, 0, &budget)
		case err != nil:
			return nil, syntaxError(err)
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, &Error{Line: document.Line, Err: errors.New("a second document starts here")}
		default:
			root = document.Content[0]
		}
	}
}

func syntaxError(err error) error {
	match := yamlError.FindStringSubmatch(err.Error())
	if match == nil {
		return &Error{Err: err}
	}
	line, _ := strconv.Atoi(match[1]) // 0 if there is none
	cause := match[2]
	if strings.Contains(cause, "cannot start any token") {
		cause += "; indent with spaces, not tabs, and quote a value that starts with a sign such as * or @"
	}
	return &Error{Line: line, Err: errors.New("broken YAML: " + cause)}
}

// resolve returns a copy of node without aliases.
func resolve(node *yaml.Node, depth int, budget *int) (*yaml.Node, error) {
	const nodeCost = 16
	if *budget -= nodeCost + len(node.Value); *budget < 0 || depth > maxDepth {
		return nil, &Error{Line: node.Line, Err: errors.New("the document is too large or too deep, once its aliases are expanded")}
	}
	if node.Kind == yaml.AliasNode {
		return resolve(node.Alias, depth+1, budget)
	}
	resolved := *node
	resolved.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if resolved.Content[i], err = resolve(child, depth+1, budget); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.MappingNode {
		return &resolved, merge(&resolved)
	}
	return &resolved, nil
}

// merge refuses a repeated field, and replaces "<<" with those of its fields that the mapping lacks.
func merge(mapping *yaml.Node) error {
	var own, merged []*yaml.Node
	seen := map[string]bool{}
	for key, value := range Fields(mapping) {
		switch {
		case key.Kind != yaml.ScalarNode:
			return &Error{Line: key.Line, Err: errors.New("the name of a field must be plain text")}
		case seen[key.Value]:
			return &Error{Line: key.Line, Err: fmt.Errorf("field %s is given twice", input.Quote(key.Value))}
		case key.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
			merged = value.Content
		default:
			own = append(own, key, value)
		}
		seen[key.Value] = true
	}
	for pair := range slices.Chunk(merged, 2) {
		if !seen[pair[0].Value] {
			own = append(own, pair...)
		}
	}
	mapping.Content = own
	return nil
}

// Fields yields the keys and values of a mapping, and nothing for any other node.
func Fields(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// JSON returns a resolved node as JSON.
func JSON(node *yaml.Node) []byte {
	var parts [][]byte
	switch node.Kind {
	case yaml.MappingNode:
		for key, value := range Fields(node) {
			parts = append(parts, slices.Concat(quote(key.Value), []byte(":"), JSON(value)))
		}
		return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(",")))
	case yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, JSON(item))
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(parts, []byte(",")))
	}
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return []byte("null")
	case tag == "!!bool":
		return []byte(strconv.FormatBool(strings.EqualFold(node.Value, "true")))
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		return []byte(node.Value)
	}
	return quote(node.Value)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return quoted
}
