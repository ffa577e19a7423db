package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/oversubscribe"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

const (
	agents   = 4
	interval = time.Minute // between samples
	day      = 24 * time.Hour
	// The estimator watches two ordinary days before the one that is reported.
	start = 2 * day
)

// host runs a service on each machine, and batch tasks on whatever is offered beyond that.
type host struct {
	alloc    *allocator.Allocator
	loop     *oversubscribe.Loop
	machines map[allocator.AgentID]*machine
	launched int
	report   report
	err      error // of callbacks
}

func simulate(config oversubscribe.Config) (report, error) {
	h, err := newHost(config)
	for err == nil && h.alloc.Now() < start+day {
		err = h.step()
	}
	return h.report, err
}

func newHost(config oversubscribe.Config) (h *host, err error) {
	h = &host{machines: map[allocator.AgentID]*machine{}}
	if h.alloc, err = allocator.New(allocator.Config{OnOffers: h.launch}); err != nil {
		return h, err
	}
	config.OnCorrection = h.correct
	if h.loop, err = oversubscribe.New(h.alloc, config); err != nil {
		return h, err
	}
	for i := range agents {
		m := newMachine(i)
		h.machines[m.id] = m
		service := allocator.Allocation{ID: m.service, Framework: "web", Role: "web", Resources: machineSize}
		err = errors.Join(err, h.alloc.AddAgent(allocator.Agent{ID: m.id, Resources: machineSize}, service))
	}
	batch := allocator.Framework{ID: "batch", Roles: []string{"batch"}, Capabilities: allocator.Revocable}
	return h, errors.Join(err, h.alloc.AddFramework(batch))
}

// step runs each machine for one interval, hands its usage to the loop, and makes offers.
func (h *host) step() error {
	for _, agent := range h.alloc.Agents() {
		now := h.alloc.Now()
		outcome := h.machines[agent.ID].run(now)
		h.report.add(now, outcome)
		h.keep(h.loop.Observe(oversubscribe.Sample{Agent: agent.ID, Used: outcome.used}))
		for _, id := range outcome.finished {
			h.keep(h.end(agent.ID, id))
		}
	}
	h.alloc.Allocate()
	h.keep(h.alloc.Advance(interval))
	return h.err
}

// correct is where a real host would write to a cgroup, or kill a process.
func (h *host) correct(c oversubscribe.Correction) {
	hour, task := h.report.at(h.alloc.Now()), h.machines[c.Allocation.Agent].task(c.Allocation.ID)
	switch c.Action {
	case revocable.Throttle:
		hour.throttles++
		task.limit = c.CPUs.Float64()
	case revocable.Unthrottle:
		task.limit = taskCPUs
	case revocable.Evict:
		hour.evictions++
		h.keep(h.end(c.Allocation.Agent, c.Allocation.ID))
	}
}

// end releases a task, unless it was evicted in the interval in which it finished.
func (h *host) end(agent allocator.AgentID, id allocator.AllocationID) error {
	if !h.machines[agent].stop(id) {
		return nil
	}
	return h.alloc.Release(id)
}

// launch fills each offer with batch tasks, of which there is no end.
func (h *host) launch(_ allocator.FrameworkID, offers []allocator.Offer) {
	for _, offer := range offers {
		var launches []allocator.Operation
		for left := offer.Resources; left.Contains(taskSize); left = left.Sub(taskSize) {
			h.launched++
			id := allocator.AllocationID(fmt.Sprint("batch-", h.launched))
			launches = append(launches, allocator.Launch{ID: id, Resources: taskSize})
			h.machines[offer.Agent].start(id)
		}
		h.keep(h.alloc.Accept(offer.ID, allocator.NoFilter, launches...))
	}
}

func (h *host) keep(err error) { h.err = errors.Join(h.err, err) }

var (
	machineSize = resources.MustParse(fmt.Sprintf("cpus:%d;mem:%d", machineCPUs, machineMem))
	taskSize    = resources.MustParse(fmt.Sprintf("cpus:%d;mem:%d", taskCPUs, taskMem)).AsRevocable()
)
