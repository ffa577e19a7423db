package allocator

// The rules of package preempt keep two roles from taking the same room from each other in turn. But with priorities,
// several names and rules, three grounds can still chase each other round, each eviction right by itself. This file ends that.
//
// While nothing changes but that evicted tasks are requested again, a role may lose tasks and take others only so many
// times. It then keeps the grounds of its guarantee alone, until anything else happens.

// mostRounds is how many times that is.
const mostRounds = 4

// churn is what a role has been through since the last change that no eviction led to.
type churn struct {
	// rounds counts the times that it has taken for its share or a priority after losing to another role. hasLost says that it has since.
	rounds  int
	hasLost bool
	// evicted counts its tasks that have yet to be requested again.
	evicted int
}

// hasGoneRound reports whether a role has no more ground than its guarantee.
func (p *planner) hasGoneRound(r *role) bool { return p.churn[r].rounds >= mostRounds }

// countChurn is told of each eviction, before it is carried out.
func (p *planner) countChurn(e *eviction) {
	if own := p.churn[e.role]; own.hasLost && e.restsOnMoreThanGuarantee() {
		own.rounds++
		own.hasLost = false
		p.churn[e.role] = own
	}
	for _, c := range e.victims {
		for _, al := range c.allocations {
			if r := al.seat.role; al.recalled == 0 {
				loser := p.churn[r]
				loser.evicted++
				loser.hasLost = loser.hasLost || r != e.role
				p.churn[r] = loser
			}
		}
	}
}

// tasksRequested is told of the tasks that a request adds to those that wait. Any beyond the role's evicted ones are news.
func (p *planner) tasksRequested(r *role, tasks int) {
	own := p.churn[r]
	if 0 <= tasks && tasks <= own.evicted {
		own.evicted -= tasks
		p.setChurn(r, own)
		return
	}
	for other, c := range p.churn {
		p.setChurn(other, churn{evicted: c.evicted})
	}
	delete(p.churn, r)
}

// tasksDropped is for the waiting tasks of a gang that has lost its last. If that was evicted, they are no news when they come back.
func (p *planner) tasksDropped(r *request) {
	if own := p.churn[r.seat.role]; own.evicted > 0 {
		own.evicted += r.Waiting()
		p.churn[r.seat.role] = own
	}
}

func (p *planner) setChurn(r *role, c churn) {
	if c == (churn{}) {
		delete(p.churn, r)
	} else {
		p.churn[r] = c
	}
}

// forgetChurn is for any other news: a task that ends by itself, or a change to agents, quota, weights or what waits.
func (p *planner) forgetChurn() {
	if len(p.churn) > 0 {
		clear(p.churn)
		p.state.work.changed = true
	}
}
