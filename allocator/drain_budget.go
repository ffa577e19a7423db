package allocator

// A drain recalls a task with a MaxAway only while fewer than that of its set are away. One is away from when it
// is recalled, or the allocator ends it, or it is requested, until a task of the set is launched or the request is withdrawn.
// A task that the host releases unasked is not, unless it requests another: the set may have been meant to shrink.

// countAway changes how many tasks of a set are away. The set may be nil.
func (p *planner) countAway(tasks *set, change int) {
	if tasks != nil {
		tasks.away = max(tasks.away+change, 0)
		p.touch(tasks)
	}
}

func (al *allocation) set() *set {
	if al.replica == nil {
		return nil
	}
	return al.replica.set
}

// hasBudget reports whether a drain leaves the allocation to recallWithinBudget.
func (al *allocation) hasBudget() bool { return al.replica != nil && al.replica.maxAway > 0 }

// recallWithinBudget recalls as many of the set's tasks on draining agents as may go now, in order of id.
func (p *planner) recallWithinBudget(tasks *set) {
	var requested int
	for r := range tasks.requests.All() {
		requested += r.Unlaunched()
	}
	tasks.away = max(tasks.away, requested)
	if p.state.draining == 0 {
		return
	}
	var due []*allocation
	for ag := range tasks.agents {
		if ag.drain == nil {
			continue
		}
		for _, al := range ag.unprotected() {
			if al.set() == tasks && al.hasBudget() {
				due = append(due, al)
			}
		}
	}
	for _, al := range sortByID(due) {
		if al.recalled == 0 && tasks.away < al.replica.maxAway {
			p.state.recallAll([]*allocation{al}, AgentDrained)
		}
	}
}
