package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/textfile"
	"github.com/allot/allot/mesos"
)

// simLoader puts a scenario together from the files that the flags name.
type simLoader struct {
	flags    simFlags
	scenario sim.Scenario
	teams    sim.TeamTable
	// unheededTaints is true if nodes have taints, and no pods have come with tolerations for them.
	unheededTaints bool
}

// readFiles reads pods and jobs last, as they are fitted to the agents.
func (f simFlags) readFiles() (sim.Scenario, error) {
	l := simLoader{flags: f}
	first := cmp.Or(f.scenario, f.mesos, f.snapshot, f.pods.first(), f.jobs, f.swf, f.nodes.first())
	if first == "" {
		return sim.BuiltIn(), nil
	}
	type step struct {
		isGiven bool
		read    func() error
	}
	one := func(flag, path string, read fileReader) step {
		return step{path != "", func() error { return readSimFile(flag, path, read) }}
	}
	for _, step := range []step{
		one("-scenario", f.scenario, l.readScenario),
		{f.nodes != nil, l.readNodes},
		{f.mesos != "", l.readMesosFile},
		one("-snapshot", f.snapshot, l.readSnapshot),
		{f.pods != nil, l.readPods},
		one("-swf", f.swf, l.readLog),
		one("-teams", f.teams, l.readTeams),
		one("-jobs", f.jobs, l.readJobs),
	} {
		if !step.isGiven {
			continue
		}
		if err := step.read(); err != nil {
			return l.scenario, err
		}
	}
	if l.unheededTaints && len(l.scenario.Frameworks) > 0 {
		l.warn("nodes have taints, which only Kubernetes's pods heed")
	}
	l.scenario.Name = cmp.Or(l.scenario.Name, simName(first))
	return l.scenario, nil
}

func (l *simLoader) warn(warnings ...string) {
	l.scenario.Warnings = append(l.scenario.Warnings, warnings...)
}

// readScenario drops what other files replace.
func (l *simLoader) readScenario(r io.Reader, name string) (err error) {
	l.scenario, err = sim.ReadScenario(r, name)
	if l.flags.nodes != nil {
		l.scenario.Agents = nil
	}
	if l.flags.pods != nil || l.flags.jobs != "" {
		l.scenario.Frameworks = nil
	}
	return err
}

func (l *simLoader) readMesosFile() error {
	size, _ := sizeOf(l.flags.mesos)
	if err := dump.CheckSize(size); err != nil {
		return named(printable(l.flags.mesos), err)
	}
	return readSimFile("-mesos", l.flags.mesos, l.readMesos)
}

func (l *simLoader) readMesos(r io.Reader, name string) error {
	state, warnings, err := mesos.ReadState(r)
	if err == nil {
		l.warn(warnings...)
		l.scenario, err = l.scenario.WithMesos(state)
	}
	return named(name, err)
}

func (l *simLoader) readSnapshot(r io.Reader, name string) error {
	snapshot, err := readSnapshotBytes(r)
	if err != nil {
		return named(name, err)
	}
	alloc, err := allocator.Restore(snapshot, allocator.Config{})
	if errors.Is(err, allocator.ErrInvalid) && !errors.Is(err, allocator.ErrDamaged) && !errors.Is(err, allocator.ErrVersion) {
		err = fmt.Errorf("%w; only a Go program can supply those, with sim.Scenario.WithAllocator", err)
	}
	if err == nil {
		l.scenario, err = l.scenario.WithAllocator(alloc)
	}
	return named(name, err)
}

// named puts a file's name before an error, which may be nil.
func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return &textfile.Error{File: name, Err: err}
}
