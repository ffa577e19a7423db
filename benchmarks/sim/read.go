package sim

import (
	"bytes"
	"cmp"
	_ "embed" // for the built-in scenario
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim/internal/strict"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/internal/textfile"
)

// ErrVersion is for a scenario file in a later format than this release reads. It is the same
// value as [allocator.ErrVersion]. Such an error also matches [ErrInvalid].
var ErrVersion = allocator.ErrVersion

const (
	fileVersion = 1
	maxFileSize = 16 << 20
)

//go:embed builtin.yaml
var builtIn []byte

// BuiltIn returns a day in a small, busy cluster, with every kind of framework and event in it.
func BuiltIn() Scenario { return input.Must(ReadScenario(bytes.NewReader(builtIn), "builtin.yaml")) }

// BuiltInFile returns the file that [BuiltIn] is read from, as a start for others.
func BuiltInFile() string { return string(builtIn) }

// ReadScenario reads a scenario file, in YAML or JSON. An error gives name, the line, the field and the cause.
// The file may leave out agents or frameworks, for [ReadNodes] or [ReadPods] to supply.
func ReadScenario(r io.Reader, name string) (Scenario, error) {
	text, err := readText(r)
	if err != nil {
		return Scenario{}, fmt.Errorf("%s: %w", name, err)
	}
	decoder := &strict.Decoder{Custom: decodeOwnTypes}
	scenario, err := decodeScenario(decoder, text)
	if placed, ok := errors.AsType[*strict.Error](err); ok {
		line := cmp.Or(placed.Line, decoder.Line(placed.Path))
		return Scenario{}, invalidError{&textfile.Error{File: name, Line: line, Err: placed}}
	}
	return scenario, err
}

// readText reads one byte more than a file may have.
func readText(file io.Reader) ([]byte, error) {
	text, err := textfile.Decode(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(text, maxFileSize+1))
}

func decodeOwnTypes(node strict.Value, target any) (known bool, err error) {
	switch target := target.(type) {
	case *allocator.Config:
		*target, err = decodeSettings(node)
	case *time.Duration:
		var text string
		if text, err = node.Scalar(); err == nil {
			*target, err = input.ParseTime(text)
		}
	default:
		return false, nil
	}
	return true, err
}

func decodeScenario(decoder *strict.Decoder, text []byte) (Scenario, error) {
	if len(text) > maxFileSize {
		return Scenario{}, &strict.Error{Err: errors.New("it is longer than 16 MiB")}
	}
	root, err := strict.Parse(text)
	if err != nil {
		return Scenario{}, err
	}
	if err := checkVersion(root); err != nil {
		return Scenario{}, err
	}
	var file struct {
		Version int `yaml:"version"`
		Scenario
	}
	if err := strict.Decode(decoder, root, &file); err != nil {
		return Scenario{}, err
	}
	return file.Scenario, file.check()
}

// checkVersion comes first, as a later version may have fields that this one does not know.
func checkVersion(root strict.Value) error {
	field, found := root.Fields["version"]
	switch version, err := strconv.ParseFloat(field.Text, 64); {
	case !found:
		return &strict.Error{Err: fmt.Errorf("a scenario file must have the field \"version: %d\"", fileVersion)}
	case err == nil && version > fileVersion:
		return &strict.Error{Line: field.Line, Err: fmt.Errorf("%w: the scenario is of version %v, and this release reads up to %d", ErrVersion, version, fileVersion)}
	case version != fileVersion:
		return &strict.Error{Line: field.Line, Err: fmt.Errorf("there is no version %s; write %d", input.Quote(field.Text), fileVersion)}
	}
	return nil
}
