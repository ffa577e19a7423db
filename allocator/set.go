package allocator

import (
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
)

// set is the tasks of a framework that have one name: see Request.Set. It exists while it has tasks, or a request refers to it.
type set struct {
	name      string
	framework *framework
	agents    map[*agent]place.Count
	// tallies are agents summed up by the subjects that have been asked about.
	tallies map[domain.Subject]place.Tally
	// requests are its own, and watchers those whose rules name it.
	requests, watchers list.List[*request]
	// away is how many of its tasks are, for Request.MaxAway: see drain_budget.go.
	away int

	// moves is what the event in progress has changed on each agent. The set is in planner.movedSets unless it is nil.
	moves map[*agent]place.Count
	// isUnsettled says that its requests must be tried again even if nothing has moved.
	isUnsettled bool
}

// replica is an allocation's part in a set.
type replica struct {
	*set
	maxAway int
}

var (
	offeredTask  = place.Count{Present: 1, Staying: 1}
	runningTask  = place.Count{Present: 1, Staying: 1, Running: 1}
	recalledTask = place.Count{Present: 1}
)

func (ag *agent) asHost() place.Host { return place.Host{ID: string(ag.id), Site: &ag.host.site} }

// setNamed returns the framework's set, making it if need be.
func (p *planner) setNamed(fw *framework, name string) *set {
	replicas := fw.sets.Get(name)
	if replicas == nil {
		replicas = &set{name: name, framework: fw, agents: map[*agent]place.Count{}}
		fw.sets.Put(name, replicas)
	}
	p.touch(replicas)
	return replicas
}

// touch has a set looked at when the event ends.
func (p *planner) touch(replicas *set) {
	if replicas.moves == nil {
		replicas.moves = map[*agent]place.Count{}
		p.movedSets = append(p.movedSets, replicas)
	}
}

// count notes that a task has come (+1) or gone (-1).
func (p *planner) count(replicas *set, ag *agent, task place.Count, change int) {
	p.touch(replicas)
	move := place.Count{}.Plus(task, change)
	replicas.moves[ag] = replicas.moves[ag].Plus(move, 1)
	replicas.agents[ag] = replicas.agents[ag].Plus(move, 1)
	if replicas.agents[ag] == (place.Count{}) {
		delete(replicas.agents, ag)
	}
	for over, tally := range replicas.tallies {
		tally.Add(ag.asHost(), over, move)
	}
}

// countReplica must come before (-1) and after (+1) any change to whether an allocation is there, or recalled.
func (p *planner) countReplica(al *allocation, change int) {
	if al.replica != nil {
		p.count(al.replica.set, al.agent, al.asCount(), change)
	}
}

func (al *allocation) asCount() place.Count {
	if al.recalled != 0 {
		return recalledTask
	}
	return runningTask
}

func (replicas *set) isUsed() bool {
	return len(replicas.agents) > 0 || !replicas.requests.IsEmpty() || !replicas.watchers.IsEmpty()
}

func (replicas *set) tally(over domain.Subject) place.Tally {
	if replicas.tallies == nil {
		replicas.tallies = map[domain.Subject]place.Tally{}
	}
	if replicas.tallies[over] == nil {
		replicas.tallies[over] = replicas.tallyAnew(over)
	}
	return replicas.tallies[over]
}

func (replicas *set) tallyAnew(over domain.Subject) place.Tally {
	tally := place.Tally{}
	for ag, count := range replicas.agents {
		tally.Add(ag.asHost(), over, count)
	}
	return tally
}

// siteChanged must follow any change to an agent's site, as its tasks may now be in other places.
func (p *planner) siteChanged(ag *agent) {
	recount := func(replicas *set) {
		replicas.tallies = nil
		replicas.isUnsettled = true
		p.touch(replicas)
	}
	for al := range ag.allocations.All() {
		if al.replica != nil {
			recount(al.replica.set)
		}
	}
	for o := range ag.offers.All() {
		for _, placed := range o.placements {
			if placed.request.set != nil {
				recount(placed.request.set)
			}
		}
	}
}

// joinSets is for a new request.
func (p *planner) joinSets(r *request) {
	if r.Set == "" {
		return
	}
	r.set = p.setNamed(r.seat.framework, r.Set)
	r.inSets = make([]list.Link[*request], 1+len(r.Rules))
	r.set.requests.Push(&r.inSets[0], r)
	for i, rule := range r.Rules {
		if rule.Set != "" {
			p.setNamed(r.seat.framework, rule.Set).watchers.Push(&r.inSets[1+i], r)
		}
	}
}

func (p *planner) leaveSets(r *request) {
	for i := range r.inSets {
		r.inSets[i].Remove()
	}
	if r.set == nil {
		return
	}
	p.touch(r.set)
	for _, rule := range r.Rules {
		if rule.Set != "" {
			p.setNamed(r.seat.framework, rule.Set)
		}
	}
}

// settleSets ends each event. It wakes the requests whose rules may now say otherwise, and lets drains go on.
func (p *planner) settleSets() {
	for len(p.movedSets) > 0 {
		moved := p.movedSets
		p.movedSets = nil
		for _, replicas := range moved {
			p.recallWithinBudget(replicas)
			p.wakeRequestsOf(replicas)
			replicas.moves, replicas.isUnsettled = nil, false
			if !replicas.isUsed() {
				replicas.framework.sets.Delete(replicas.name)
			}
		}
	}
}

// wakeRequestsOf goes by what has moved on balance. A launch only turns a task on offer into one that runs, which concerns other sets alone.
func (p *planner) wakeRequestsOf(replicas *set) {
	hasMoved, hasChanged := replicas.isUnsettled, replicas.isUnsettled
	for _, move := range replicas.moves {
		hasMoved = hasMoved || move.Present != 0 || move.Staying != 0
		hasChanged = hasChanged || move != place.Count{}
	}
	if hasMoved {
		p.rulesChanged(&replicas.requests)
	}
	if hasChanged {
		p.rulesChanged(&replicas.watchers)
	}
}
