package jobs_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

func (w *world) between(least, most int) int { return least + w.random.IntN(most-least+1) }

// newWork makes a job that takes up to so many ticks.
func (w *world) newWork(ticks int) *work {
	team := teams[w.random.IntN(len(teams))]
	id := jobs.ID(fmt.Sprintf("j%04d", len(w.works)))
	made := &work{
		Job:   job(id, 1<<w.random.IntN(3), in(team), by(fmt.Sprint(team, w.random.IntN(2)))),
		takes: time.Duration(w.between(1, ticks)) * tick, isDoomed: w.oneIn(8), succeeded: map[string]bool{},
	}
	w.shape(&made.Job)
	made.Revocable, made.Priority = true, w.random.IntN(3)/2
	made.TimeLimit = made.takes * time.Duration(w.between(3, 6))
	if w.oneIn(20) {
		made.TimeLimit = made.takes / 2
	}
	if made.Count == 0 && len(made.Parts) == 0 && w.oneIn(3) {
		made.Revocable, made.Protected = false, w.oneIn(2)
	}
	if w.oneIn(3) {
		made.SaveEvery, made.RestartCost = 10*time.Minute, time.Minute
	}
	if w.oneIn(6) {
		made.Tries = w.between(1, 2)
	}
	if w.oneIn(10) {
		made.NotBefore = w.now() + time.Duration(w.between(1, ticks))*tick
	}
	if len(w.open) > 0 && w.oneIn(4) {
		if leader := []jobs.ID{w.anyOpen().ID}; w.oneIn(2) {
			made.After = leader
		} else {
			made.AfterEnd = leader
		}
	}
	return made
}

func (w *world) shape(j *jobs.Job) {
	switch w.random.IntN(8) {
	case 0:
		j.Count, j.Gang = w.between(2, 3), true
		j.Rules = []domain.Rule{{Kind: domain.Together, Over: domain.Attribute("rack")}}
	case 1:
		j.Count, j.Gang = w.between(2, 4), true
	case 2:
		j.Shape, j.Count, j.MinCount, j.Gang = gpus(2), w.between(3, 6), 2, true
	case 3:
		j.Shape, j.Count, j.AtOnce = gpus(1), w.between(2, 8), w.random.IntN(4)
	case 4:
		j.Parts = []allocator.Part{
			{Name: "head", Shape: resources.MustParseQuantities("cpus:4")},
			{Name: "worker", Shape: j.Shape, Count: w.between(2, 4), MinCount: 2 * w.random.IntN(2)},
		}
		j.Shape = resources.Quantities{}
	}
	if isGang := j.Gang || len(j.Parts) > 0; isGang && w.oneIn(2) {
		j.ReplaceWithin = 10 * tick
	}
}

func (w *world) anyOpen() *work { return w.open[w.random.IntN(len(w.open))] }

func (w *world) submit(job *work) {
	w.works[job.ID], w.open = job, append(w.open, job)
	w.call(func() error { return w.queue.Submit(job.Job) })
}

// meddle has a user or a machine do something out of the ordinary.
func (w *world) meddle() {
	agent := allocator.AgentID(fmt.Sprint("n", w.random.IntN(nodes)))
	running := w.processes(func(p *process) bool { return !p.isStopped })
	switch choice := w.random.IntN(10); {
	case choice == 0:
		w.agents[agent] = false
		w.call(func() error { w.syncAgents(); return nil })
	case choice == 1 && w.agents[agent]:
		w.call(func() error { return w.alloc().Drain(agent, 0) })
	case choice == 2 && w.agents[agent]:
		w.call(func() error { return w.alloc().SetDeviceFailed(agent, "gpus", "0", true) })
	case choice == 3 && len(running) > 0:
		w.exit(running[w.random.IntN(len(running))], jobs.ErrLost)
	case choice == 4 && len(running) > 0:
		w.call(func() error { return w.queue.Evict(running[w.random.IntN(len(running))].ID, "") })
	case choice < 8 && len(w.open) > 0:
		w.alter(w.anyOpen())
	default:
		w.mend()
	}
}

func (w *world) alter(job *work) {
	w.call(func() (err error) {
		switch w.random.IntN(3) {
		case 0:
			job.isCancelled = true
			err = w.queue.Cancel(job.ID)
		case 1:
			job.Held = true
			err = w.queue.Hold(job.ID)
		default:
			err = w.queue.Change(job.ID, priority(w.random.IntN(3)))
		}
		return unlessFinished(err)
	})
}

func unlessFinished(err error) error {
	if errors.Is(err, jobs.ErrFinished) {
		return nil
	}
	return err
}

// mend brings all machines back, and releases all jobs.
func (w *world) mend() {
	agents := slices.Sorted(maps.Keys(w.agents))
	for _, id := range agents {
		w.agents[id] = true
	}
	w.call(func() error { w.syncAgents(); return nil })
	for _, id := range agents {
		w.call(func() error {
			if status, _ := w.alloc().Agent(id); status.Active && status.Failed.IsEmpty() {
				return nil
			}
			return errors.Join(w.alloc().ActivateAgent(id), w.alloc().SetDeviceFailed(id, "gpus", "0", false))
		})
	}
	for _, job := range slices.Clone(w.open) {
		if job.Held {
			job.Held = false
			w.call(func() error { return unlessFinished(w.queue.Release(job.ID)) })
		}
	}
}
