package domain

import (
	"errors"
	"fmt"
	"strings"

	"github.com/allot/allot/internal/input"
)

// attributeJSON is Mesos's v1 Attribute message.
type attributeJSON struct {
	Name         string
	Text, Scalar *struct{ Value input.Literal }
	Ranges       *struct {
		Range []struct{ Begin, End input.Literal }
	}
	Set *struct{ Item []string }
}

// decodeAttributes reads Attribute objects, or the flat {"rack":"r1"} of Mesos's state endpoints.
func decodeAttributes(text string) ([]attribute, error) {
	if text[0] == '{' {
		fields, err := input.Fields(text)
		if err != nil {
			return nil, err
		}
		if list, flat := decodeFlat(fields); flat {
			return list, nil
		}
	}
	objects, err := input.DecodeList[attributeJSON](text)
	if err != nil {
		return nil, err
	}
	var list []attribute
	for _, object := range objects {
		value, err := object.value()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.Quote(object.Name), err)
		}
		list = append(list, attribute{object.Name, input.Trim(value)})
	}
	return list, nil
}

// decodeFlat returns false if a value is an object or an array.
func decodeFlat(fields []input.Field) (list []attribute, flat bool) {
	for _, field := range fields {
		var value input.Literal
		if input.IsJSON(field.Value) || input.Decode(field.Value, &value) != nil {
			return nil, false
		}
		list = append(list, attribute{field.Name, input.Trim(string(value))})
	}
	return list, true
}

func (a attributeJSON) value() (string, error) {
	var values []string
	if a.Text != nil {
		values = append(values, string(a.Text.Value))
	}
	if a.Scalar != nil {
		values = append(values, string(a.Scalar.Value))
	}
	if a.Set != nil {
		values = append(values, "{"+strings.Join(a.Set.Item, ",")+"}")
	}
	if a.Ranges != nil {
		var spans []string
		for _, span := range a.Ranges.Range {
			spans = append(spans, string(span.Begin+"-"+span.End))
		}
		values = append(values, "["+strings.Join(spans, ",")+"]")
	}
	if len(values) != 1 {
		return "", errors.New(`an Attribute object must have one of "text", "scalar", "ranges" and "set"`)
	}
	return values[0], nil
}
