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

	"go.yaml.in/yaml/v3"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim/internal/strict"
	"github.com/allot/allot/internal/input"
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
	text, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return Scenario{}, fmt.Errorf("%s: %w", name, err)
	}
	decoder := newDecoder()
	scenario, err := decodeScenario(decoder, text)
	if placed, ok := errors.AsType[*strict.Error](err); ok {
		placed.File, placed.Line = name, cmp.Or(placed.Line, decoder.Line(placed.Path))
		return Scenario{}, invalidError{placed}
	}
	return scenario, err
}

func newDecoder() *strict.Decoder {
	decoder := new(strict.Decoder)
	strict.Handle(decoder, decodeSettings)
	strict.Handle(decoder, func(node *yaml.Node) (time.Duration, error) {
		text, err := strict.Scalar(node)
		if err != nil {
			return 0, err
		}
		return parseDuration(text)
	})
	return decoder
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
func checkVersion(root *yaml.Node) error {
	for key, value := range strict.Fields(root) {
		if key.Value != "version" {
			continue
		}
		switch version, err := strconv.ParseFloat(value.Value, 64); {
		case err == nil && version > fileVersion:
			return &strict.Error{Line: key.Line, Err: fmt.Errorf("%w: the scenario is of version %v, and this release reads up to %d", ErrVersion, version, fileVersion)}
		case version != fileVersion:
			return &strict.Error{Line: key.Line, Err: fmt.Errorf("there is no version %s; write %d", input.Quote(value.Value), fileVersion)}
		}
		return nil
	}
	return &strict.Error{Err: fmt.Errorf("a scenario file must have the field \"version: %d\"", fileVersion)}
}
