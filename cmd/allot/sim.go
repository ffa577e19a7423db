package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/benchmarks/sim/report"
)

func simulate(args []string, stdout, stderr io.Writer) error {
	f, err := parseSimFlags(args, stdout)
	if err != nil {
		return err
	}
	if f.example {
		_, err := io.WriteString(stdout, sim.BuiltInFile())
		return err
	}
	if err := f.checkOutputs(); err != nil {
		return err
	}
	scenario, err := f.load()
	if err != nil {
		return err
	}
	results, err := f.run(scenario, stderr)
	if err != nil {
		return err
	}
	for _, warning := range report.Warnings(results...) {
		fmt.Fprintf(stderr, "allot sim: warning: %s\n", warning)
	}
	if f.json {
		err = f.printJSON(stdout, results)
	} else {
		err = report.Text(stdout, results...)
	}
	if err != nil || f.report == "" {
		return err
	}
	var page bytes.Buffer
	if err := report.HTML(&page, results...); err != nil {
		return err
	}
	return os.WriteFile(f.report, page.Bytes(), 0o666)
}

// load reads the files, and applies the flags that change the scenario.
func (f simFlags) load() (scenario sim.Scenario, err error) {
	scenario, err = f.readFiles()
	if err != nil {
		return scenario, err
	}
	scenario.NoWait = f.noWait
	if f.seed != nil {
		scenario.Seed = *f.seed
	}
	for _, framework := range scenario.Frameworks {
		for i := range framework.Tasks {
			f.setCheckpoints(&framework.Tasks[i])
		}
	}
	if f.atOnce {
		scenario = scenario.AtOnce()
	} else if f.neverEnd {
		scenario = scenario.NeverEnding()
	}
	return f.withSettings(scenario.With(sim.Variant{Mode: sim.Mode(f.mode)}))
}

func (f simFlags) setCheckpoints(tasks *sim.Tasks) {
	if f.checkpoint != nil {
		tasks.Checkpoint = *f.checkpoint
	}
	if f.restart != nil {
		tasks.Restart = *f.restart
	}
}

func (f simFlags) withSettings(scenario sim.Scenario) (sim.Scenario, error) {
	var variants []sim.Variant
	for _, text := range f.settings {
		variant, err := sim.ParseVariant(text, scenario.Settings)
		if err != nil {
			return scenario, usageError{err}
		}
		variants = append(variants, variant)
	}
	switch {
	case len(variants) == 0 && len(scenario.Variants) == 0 && f.snapshot != "":
		scenario.Variants = append([]sim.Variant{{Name: "as given"}}, sim.StandardVariants()...)
	case len(variants) == 0:
	case !f.compare:
		scenario = scenario.With(variants[0])
	case len(variants) == 1:
		scenario.Variants = []sim.Variant{{Name: "as given"}, variants[0]}
	default:
		scenario.Variants = variants
	}
	return scenario, nil
}

// simName makes a scenario's name of a file's, whatever bytes that has.
func simName(path string) string {
	if path == "-" {
		return ""
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(filepath.Base(path), "?"), func(r rune) bool {
		return unicode.IsControl(r) || unicode.IsSpace(r)
	}), " ")
}

func (f simFlags) run(scenario sim.Scenario, stderr io.Writer) ([]*sim.Result, error) {
	var options sim.Options
	if terminal, found := terminalBehind(stderr); found {
		line := newProgressLine(terminal, time.Now)
		defer line.erase()
		options.OnProgress = line.show
	}
	if f.compare {
		return sim.Compare(context.Background(), scenario, options)
	}
	var result *sim.Result
	play := func(placements io.Writer) (err error) {
		options.Placements = placements
		result, err = sim.Run(context.Background(), scenario, options)
		return err
	}
	var err error
	if f.placements == "" {
		err = play(nil)
	} else {
		err = writeWhole(f.placements, play)
	}
	return []*sim.Result{result}, err
}

func (f simFlags) printJSON(w io.Writer, results []*sim.Result) error {
	var runs []sim.Result
	for _, result := range results {
		run := *result
		if !f.timing {
			run.Timing = sim.Timing{}
		}
		if !f.timeline {
			run.Timeline = sim.Timeline{}
		}
		runs = append(runs, run)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	if !f.compare {
		return encoder.Encode(runs[0])
	}
	return encoder.Encode(struct {
		Tasks int          `json:"tasks"`
		Runs  []sim.Result `json:"runs"`
	}{runs[0].Tasks, runs})
}
