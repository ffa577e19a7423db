package alloctest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// maxTasks bounds one entry of a task list and the launches from one offer.
const maxTasks = 1_000_000

// player acts out a script for one framework.
type player struct {
	c          *Cluster
	framework  allocator.Framework
	script     Script
	kinds      []*taskKind
	queue      []attempt
	running    map[allocator.AllocationID]attempt
	suppressed bool
}

func newPlayer(c *Cluster, framework allocator.Framework, script Script) *player {
	c.t.Helper()
	framework.Roles = slices.Clone(framework.Roles)
	p := &player{c: c, framework: framework, script: script, running: map[allocator.AllocationID]attempt{}}
	c.require(script.perOffer == nil || *script.perOffer > 0, "framework %q: PerOffer is not above zero", framework.ID)
	c.require(!framework.OnRequest || len(framework.Roles) > 0, "framework %q works on request, but has no role", framework.ID)
	c.require(framework.OnRequest || len(script.rules) == 0, "framework %q: rules need a framework that works on request", framework.ID)
	for _, task := range script.tasks {
		kind := &taskKind{Task: task, shape: parse(c, resources.ParseQuantities, task.Shape), exact: parse(c, resources.Parse, task.Exact)}
		c.require(!kind.shape.IsEmpty() || !kind.exact.IsEmpty(), "framework %q: a task has the empty shape %q", framework.ID, task.Shape)
		c.require(task.Count >= 0 && task.Count <= maxTasks, "framework %q: the count %d is not from 0 to %d", framework.ID, task.Count, maxTasks)
		c.require(task.At >= 0 && task.Runs >= 0 && task.TimeLimit >= 0, "framework %q: a task has a negative time: %+v", framework.ID, task)
		c.require(!task.Gang || framework.OnRequest && script.perOffer == nil, "framework %q: a gang needs a framework that works on request, and no PerOffer", framework.ID)
		c.require(framework.OnRequest || task.Kind+task.Exact+task.Models == "", "framework %q: Kind, Exact and Models need a framework that works on request", framework.ID)
		c.require(task.MinCount == 0 || task.Gang, "framework %q: a task with a MinCount is no gang", framework.ID)
		if !task.Gang && (len(script.rules) > 0 || task.MaxAway > 0) {
			kind.Set = cmp.Or(task.Set, string(framework.ID))
		}
		p.kinds = append(p.kinds, kind)
	}
	return p
}

func (p *player) start() {
	for _, kind := range p.kinds {
		arrive := func() { p.submit(kind, max(kind.Count, 1)/kind.jobSize()) }
		if kind.At == 0 {
			arrive()
		} else {
			p.c.After(kind.At, arrive)
		}
	}
	p.suppressIfDone()
}

// isGone reports whether the framework has been removed.
func (p *player) isGone() bool {
	status, err := p.c.alloc.Framework(p.framework.ID)
	return err != nil || !status.Registered || p.c.players[p.framework.ID] != p
}

func (p *player) submit(kind *taskKind, jobs int) { p.submitAs("", kind, jobs) }

// submitAs is given the id of a job that is requested again, and so keeps its age. It is otherwise empty.
func (p *player) submitAs(again allocator.RequestID, kind *taskKind, jobs int) {
	if p.isGone() {
		return
	}
	for range jobs {
		p.addTasks(&job{taskKind: kind, request: again}, kind.jobSize())
	}
	if p.script.polite && !p.framework.OnRequest {
		p.suppressed = false
		p.c.Apply(allocator.Revive{Framework: p.framework.ID})
	}
}

// enqueue puts one task or gang in line.
func (p *player) enqueue(kind *taskKind) {
	j := &job{taskKind: kind}
	p.addTasks(j, kind.jobSize())
}

// addTasks puts new tasks of a job in line.
func (p *player) addTasks(j *job, count int) {
	tasks := make([]attempt, count)
	for i := range tasks {
		id := allocator.AllocationID(fmt.Sprint(p.framework.ID, "-", p.c.waits.queued[p.framework.ID]+1))
		tasks[i] = attempt{j, id}
		j.request = cmp.Or(j.request, allocator.RequestID(id))
		j.tasks = append(j.tasks, id)
		p.c.Queued(p.framework.ID, id)
	}
	j.waiting += count
	place := len(p.queue)
	for place > 0 && p.queue[place-1].QueuePriority < j.QueuePriority {
		place--
	}
	p.queue = slices.Insert(p.queue, place, tasks...)
	if p.framework.OnRequest {
		p.c.Apply(j.requestBy(p.framework, p.script.rules))
	}
}

func (p *player) suppressIfDone() {
	if p.script.polite && !p.framework.OnRequest && len(p.queue) == 0 && !p.suppressed && !p.isGone() {
		p.suppressed = true
		p.c.Apply(allocator.Suppress{Framework: p.framework.ID})
	}
}
