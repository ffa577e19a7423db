package referee

import "slices"

// This file is what the host does and expects when a gang loses a task.

// failTask has a task of a job fail, a different one each time. A gang that cannot replace it fails whole.
func (h *host) failTask(j *job) {
	tasks := h.tasksOf(j, running)
	if len(tasks) == 0 {
		return
	}
	if !j.Gang || j.ReplaceWithin > 0 {
		tasks = []*task{tasks[h.launches%len(tasks)]}
	}
	h.release(failed, tasks...)
}

func (j *job) awaitsReplacement() bool {
	return slices.ContainsFunc(j.parts, func(p *part) bool { return len(p.lostAt) > 0 })
}

// enterReplacements enters the tasks that the allocator should have requested or withdrawn by itself.
func (h *host) enterReplacements() {
	for _, j := range h.jobs {
		if j.ReplaceWithin == 0 {
			continue
		}
		staying, offered := h.tasksOf(j, running), h.tasksOf(j, onOffer)
		for _, p := range j.parts {
			lacking := 0
			if len(staying) > 0 {
				lacking = max(0, p.minimum()-len(p.among(staying)))
			}
			h.setLacking(p, lacking, len(p.among(offered)))
		}
	}
}

func (h *host) setLacking(p *part, lacking, offered int) {
	for len(p.lostAt) < lacking {
		if p.job.waiting() == 0 {
			p.job.since = h.now
		}
		p.lostAt = append(p.lostAt, h.now)
		p.waiting = max(p.waiting, len(p.lostAt)-offered)
	}
	for len(p.lostAt) > lacking {
		p.lostAt = p.lostAt[1:]
		p.waiting = max(0, p.waiting-1)
	}
}
