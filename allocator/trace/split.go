package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/allot/allot/internal/input"
)

// This file cuts JSON into pieces without copying it. Decoding into structs would
// not do: it ignores the case of a field's name, and lets a repeated field win.

// checkJSON returns an error unless text is one JSON value. The rest of this file relies on it.
func checkJSON(text []byte) error {
	if !utf8.Valid(text) {
		return errors.New("the text is not UTF-8")
	}
	if json.Valid(text) {
		return nil
	}
	err := json.Unmarshal(text, &struct{}{})
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("broken JSON at column %d: %w", utf8.RuneCount(text[:syntax.Offset]), err)
	}
	return err
}

// pieces yields the elements of an array, or the names and values of an object in turn.
func pieces(container []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start, depth := 1, 0
		for i := 1; i < len(container); i++ {
			switch c := container[i]; {
			case c == '"':
				for i++; container[i] != '"'; i++ {
					if container[i] == '\\' {
						i++
					}
				}
			case c == '[' || c == '{':
				depth++
			case depth > 0:
				if c == ']' || c == '}' {
					depth--
				}
			case c == ',' || c == ':' || c == ']' || c == '}':
				if piece := bytes.TrimSpace(container[start:i]); len(piece) > 0 && !yield(piece) {
					return
				}
				start = i + 1
			}
		}
	}
}

// pairs yields the names, still quoted, and the values of an object.
func pairs(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		var name []byte
		for piece := range pieces(object) {
			if name == nil {
				name = piece
				continue
			}
			if !yield(name, piece) {
				return
			}
			name = nil
		}
	}
}

// unquote returns the content of a JSON string.
func unquote(value []byte) ([]byte, error) {
	if value[0] != '"' {
		return nil, misplaced(value, "a string")
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1], nil
	}
	var content string
	if err := json.Unmarshal(value, &content); err != nil {
		return nil, err
	}
	// encoding/json puts a replacement character for half of a surrogate pair, which would merge distinct ids.
	const replacement = string(utf8.RuneError)
	if spelled := strings.ToLower(string(value)); strings.Count(content, replacement) > strings.Count(spelled, replacement)+strings.Count(spelled, `\ufffd`) {
		return nil, fmt.Errorf("%.60s escapes half of a character", value)
	}
	return []byte(content), nil
}

// quote returns text as a JSON string.
func quote(text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("%s is not UTF-8", input.Quote(text))
	}
	return json.Marshal(text)
}

// join returns the array or object that is made of parts.
func join(opening byte, parts [][]byte, closing byte) []byte {
	return append(append([]byte{opening}, bytes.Join(parts, []byte{','})...), closing)
}

func misplaced(value []byte, want string) error {
	return fmt.Errorf("want %s, got %.60s", want, value)
}
