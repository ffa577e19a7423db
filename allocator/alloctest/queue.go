package alloctest

import (
	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

// jobTask is a task that a job queue has started.
type jobTask struct {
	jobs.Task
	queue *jobs.Queue
}

// AddQueue is [jobs.New] for a queue on the cluster's allocator and clock. Give it the config that you use in
// production, whose After it sets. Its jobs compete with scripts and other queues, under frameworks of their own.
// Tasks are named after their jobs, so two queues must not use the same job ids.
//
// The waits and lost work of its jobs are measured, so do not call [Cluster.Queued] for them. Let time pass with
// [Cluster.RunLive], and not with the queue's own Run or RunFor.
func (c *Cluster) AddQueue(config jobs.Config) *jobs.Queue {
	c.t.Helper()
	queue := c.newQueue(config)
	c.own = queue.Callbacks(c.own)
	return queue
}

// newQueue leaves it to the caller to pass on the allocator's callbacks.
func (c *Cluster) newQueue(config jobs.Config) (queue *jobs.Queue) {
	c.t.Helper()
	config.After = c.After
	if start := config.Start; start != nil {
		config.Start = func(job jobs.Job, tasks []jobs.Task) {
			for _, task := range tasks {
				c.jobTasks[task.ID] = jobTask{task, queue}
				c.waits.started(task)
			}
			start(job, tasks)
		}
	}
	queue, err := jobs.NewDetached(config)
	c.require(err == nil, "AddQueue: %v", err)
	queue.Attach(c.alloc)
	c.queues = append(c.queues, queue)
	return queue
}

// isJob reports whether a request is that of a job in some queue.
func (c *Cluster) isJob(framework allocator.FrameworkID, id allocator.RequestID) bool {
	for _, queue := range c.queues {
		status, err := queue.Status(id)
		if err == nil && status.Job.Framework == framework && !status.State.IsFinished() {
			return true
		}
	}
	return false
}

// observeJobTasks forgets those that an event has ended. It must come before losses.observe, which counts the lost ones.
func (c *Cluster) observeJobTasks(r allocator.Record) {
	for _, end := range r.Ended {
		delete(c.jobTasks, end.Allocation.ID)
	}
	release, _ := r.Event.(allocator.Release)
	for _, id := range release.Allocations {
		task, found := c.jobTasks[id]
		if !found {
			continue
		}
		delete(c.jobTasks, id)
		if release.Lost {
			c.losses.recalled[id] = task.Allocation
		}
		if p := c.players[task.Framework]; p != nil {
			if s, ok := p.actor.(*submitter); ok {
				s.released(task.Task, release.Lost)
			}
		}
	}
}
