package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/revocable"
)

const (
	machineCPUs, machineMem = 32, 131072
	taskCPUs, taskMem       = 2, 6144

	spikeStart, spikeEnd = start + 10*time.Hour, start + 10*time.Hour + 40*time.Minute
)

// machine stands in for an agent. It gives firm work no advantage: when more cpu
// is wanted than there is, all get the same part of what they want.
type machine struct {
	id       allocator.AgentID
	service  allocator.AllocationID
	spikes   bool
	random   *rand.Rand // for the service alone, so that its load is the same in every run
	tasks    []*task
	started  int
	shortFor int // samples in a row
}

type task struct {
	id    allocator.AllocationID
	limit float64 // cpus
	left  float64 // cpu minutes
}

// outcome is what happened on one machine in one interval.
type outcome struct {
	used            map[allocator.AllocationID]revocable.Usage
	firm, revocable float64 // cpus
	finished        []allocator.AllocationID
	shortFor        int
}

func newMachine(i int) *machine {
	return &machine{
		id: allocator.AgentID(fmt.Sprint("agent-", i)), service: allocator.AllocationID(fmt.Sprint("web-", i)),
		spikes: i%2 == 0, random: rand.New(rand.NewPCG(1, uint64(i))),
	}
}

// demand is what the service wants: from 10% of the cpus at 03:00 to 40% at 15:00, and 90% in the spike.
func (m *machine) demand(now time.Duration) revocable.Usage {
	cpus := 0.25 - 0.15*math.Cos(2*math.Pi*(now.Hours()-3)/24)
	mem := 0.25 + cpus/4
	if m.spikes && now >= spikeStart && now < spikeEnd {
		cpus, mem = 0.9, 0.7
	}
	noise := 0.04 * (m.random.Float64() - 0.5)
	return revocable.Usage{CPUs: (cpus + noise) * machineCPUs, Mem: mem * machineMem}
}

func (m *machine) run(now time.Duration) outcome {
	service := m.demand(now)
	wanted := service
	for _, t := range m.tasks {
		wanted.CPUs, wanted.Mem = wanted.CPUs+t.limit, wanted.Mem+taskMem
	}
	if m.shortFor++; wanted.CPUs <= machineCPUs && wanted.Mem <= machineMem {
		m.shortFor = 0
	}
	part := min(machineCPUs/wanted.CPUs, 1)
	service.CPUs *= part
	o := outcome{used: map[allocator.AllocationID]revocable.Usage{m.service: service}, firm: service.CPUs, shortFor: m.shortFor}
	for _, t := range m.tasks {
		cpus := t.limit * part
		o.used[t.id] = revocable.Usage{CPUs: cpus, Mem: taskMem}
		o.revocable += cpus
		if t.left -= cpus * interval.Minutes(); t.left <= 0 {
			o.finished = append(o.finished, t.id)
		}
	}
	return o
}

// start adds a task that takes 20 to 40 minutes at full speed.
func (m *machine) start(id allocator.AllocationID) {
	m.started++
	m.tasks = append(m.tasks, &task{id: id, limit: taskCPUs, left: taskCPUs * float64(20+m.started*8%21)})
}

func (m *machine) task(id allocator.AllocationID) *task {
	return m.tasks[slices.IndexFunc(m.tasks, func(t *task) bool { return t.id == id })]
}

// stop reports whether the task was running.
func (m *machine) stop(id allocator.AllocationID) bool {
	before := len(m.tasks)
	m.tasks = slices.DeleteFunc(m.tasks, func(t *task) bool { return t.id == id })
	return len(m.tasks) < before
}
