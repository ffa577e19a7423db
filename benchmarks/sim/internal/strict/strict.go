// Package strict decodes YAML, and so JSON, into structs. It refuses unknown and
// repeated fields, and every error names its line and field.
package strict

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/allot/allot/internal/input"
)

// Error says where in a document something is wrong.
type Error struct {
	File string
	// Line is 0 if it is not known.
	Line int
	// Path is the field, as in "agents[2].count".
	Path string
	Err  error
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 && place != "" {
		place += ":" + strconv.Itoa(e.Line)
	}
	var text strings.Builder
	for _, part := range []string{place, e.Path} {
		if part != "" {
			text.WriteString(part + ": ")
		}
	}
	return text.String() + e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Decoder fills structs by the yaml tags of their fields. A null leaves a field as it is.
type Decoder struct {
	custom map[reflect.Type]func(*yaml.Node, reflect.Value) error
	lines  map[string]int
}

// Handle makes d decode every T with decode.
func Handle[T any](d *Decoder, decode func(*yaml.Node) (T, error)) {
	if d.custom == nil {
		d.custom = map[reflect.Type]func(*yaml.Node, reflect.Value) error{}
	}
	d.custom[reflect.TypeFor[T]()] = func(node *yaml.Node, target reflect.Value) error {
		value, err := decode(node)
		target.Set(reflect.ValueOf(value))
		return err
	}
}

// Decode fills target from a node that [Parse] has returned. Its error is an [*Error].
func Decode[T any](d *Decoder, node *yaml.Node, target *T) error {
	d.lines = map[string]int{}
	return d.decode(node, reflect.ValueOf(target).Elem(), "")
}

// Line returns the line of a decoded path, or of the nearest one around it, or 0.
func (d *Decoder) Line(path string) int {
	for ; path != ""; path = path[:max(strings.LastIndexAny(path, ".["), 0)] {
		if line, found := d.lines[path]; found {
			return line
		}
	}
	return 0
}

func (d *Decoder) decode(node *yaml.Node, target reflect.Value, path string) error {
	if node.ShortTag() == "!!null" {
		return nil
	}
	err := d.decodeValue(node, target, path)
	if placed, ok := errors.AsType[*Error](err); ok {
		placed.Path = cmp.Or(placed.Path, path)
	} else if err != nil {
		return &Error{Line: node.Line, Path: path, Err: err}
	}
	return err
}

func (d *Decoder) decodeValue(node *yaml.Node, target reflect.Value, path string) error {
	if custom := d.custom[target.Type()]; custom != nil {
		return custom(node, target)
	}
	if text, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok && node.Kind == yaml.ScalarNode {
		return text.UnmarshalText([]byte(node.Value))
	}
	if value, ok := target.Addr().Interface().(json.Unmarshaler); ok {
		return value.UnmarshalJSON(JSON(node))
	}
	switch kind := target.Kind(); {
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decodeValue(node, target.Elem(), path)
	case kind == reflect.Slice:
		return d.decodeList(node, target, path)
	case kind == reflect.Struct && !target.Addr().Type().Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return d.decodeStruct(node, target, path)
	}
	text, err := Scalar(node)
	if err != nil {
		return err
	}
	return setScalar(target, text)
}

func (d *Decoder) decodeList(node *yaml.Node, target reflect.Value, path string) error {
	if node.Kind != yaml.SequenceNode {
		return errors.New(`want a list, with "- " before each item`)
	}
	target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		at := fmt.Sprintf("%s[%d]", path, i)
		d.lines[at] = item.Line
		if err := d.decode(item, target.Index(i), at); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) decodeStruct(node *yaml.Node, target reflect.Value, path string) error {
	var names []string
	indexOf := map[string][]int{}
	for _, field := range reflect.VisibleFields(target.Type()) {
		if name := field.Tag.Get("yaml"); name != "" {
			names, indexOf[name] = append(names, name), field.Index
		}
	}
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("want fields, as in \"%s: …\"", names[0])
	}
	for key, value := range Fields(node) {
		index, known := indexOf[key.Value]
		if !known {
			return &Error{Line: key.Line, Err: fmt.Errorf("unknown field %s; the fields here are %s", input.Quote(key.Value), strings.Join(names, ", "))}
		}
		at := strings.TrimPrefix(path+"."+key.Value, ".")
		d.lines[at] = key.Line
		if err := d.decode(value, target.FieldByIndex(index), at); err != nil {
			return err
		}
	}
	return nil
}

// Scalar returns the text of a node that is one value.
func Scalar(node *yaml.Node) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", errors.New("want one value, not a list or fields")
	}
	return input.Trim(node.Value), nil
}

func setScalar(target reflect.Value, text string) error {
	switch target.Kind() {
	case reflect.Bool:
		value, ok := parseBool(text)
		if !ok {
			return fmt.Errorf("%s is not true or false", input.Quote(text))
		}
		target.SetBool(value)
	case reflect.Int:
		value, ok := parseNumber(text)
		if !ok || value != math.Trunc(value) || math.Abs(value) > math.MaxInt32 {
			return fmt.Errorf("%s is not a whole number of at most %d", input.Quote(text), math.MaxInt32)
		}
		target.SetInt(int64(value))
	case reflect.Uint64:
		value, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 64)
		if err != nil {
			return fmt.Errorf("%s is not a whole number from 0 up", input.Quote(text))
		}
		target.SetUint(value)
	case reflect.Float64:
		value, ok := parseNumber(text)
		if !ok {
			return fmt.Errorf("%s is not a number", input.Quote(text))
		}
		target.SetFloat(value)
	case reflect.String:
		target.SetString(text)
	default:
		return fmt.Errorf("a %v cannot be decoded", target.Type())
	}
	return nil
}

func parseNumber(text string) (float64, bool) {
	value, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return value, err == nil && !math.IsInf(value, 0) && !math.IsNaN(value)
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}
