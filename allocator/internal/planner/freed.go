package planner

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
)

// freed has the agents that have been freed since requests were last tried.
//
// Invariant: a request with queue.NoRoom has too little room, unless one of these has room for a task of it.
type freed struct {
	planner *Planner
	agents  []*books.Agent    // with nil for those that have left
	places  index.Beside[int] // in agents, counted from 1; or zero
	// Those before wokenUpTo have had their parked requests woken, and are in classes.
	wokenUpTo int
	classes   uint64
	parked    []parked // in place of being woken
}

func (f *freed) add(ag *books.Agent) {
	if *f.places.At(ag.Number) > f.wokenUpTo {
		return
	}
	f.remove(ag)
	f.agents = append(f.agents, ag)
	*f.places.At(ag.Number) = len(f.agents)
}

func (f *freed) remove(ag *books.Agent) {
	if at := f.places.At(ag.Number); *at > 0 {
		f.agents[*at-1] = nil
		*at = 0
	}
}

func (f *freed) forgetAll() {
	for _, ag := range f.agents {
		if ag != nil {
			f.remove(ag)
		}
	}
	clear(f.parked)
	f.agents, f.parked = index.Trim(f.agents[:0], 0), f.parked[:0]
	f.wokenUpTo, f.classes = 0, 0
}

// mayFit reports false only if the tasks of need do not all fit, or none does on a freed agent.
func (f *freed) mayFit(need *queue.Need) bool {
	const few = 8 // more are not worth asking one by one
	switch {
	case need.Classes&f.classes == 0:
		return false
	case len(f.agents) > few:
		return f.planner.Agents.mayFit(&need.Need)
	}
	for _, ag := range f.agents {
		if ag != nil && f.planner.Agents.mayFitOn(ag, &need.Need) {
			return need.Tasks == 1 || f.planner.Agents.mayFit(&need.Need)
		}
	}
	return false
}

// fewParked is how many parked requests a cycle asks one by one. That costs
// less than to wake them in their lines, where most would only be parked again.
const fewParked = 32

// parked is a request without room that serving does not find in its line, with a freed agent that it may use.
type parked struct {
	request *job.Request
	line    Line
	agent   *books.Agent
}

// isListed reports whether a request is of a listed class: see queue.Class.
func isListed(r *job.Request) bool { return r.Class != nil && r.Class.Bit == 0 }

// parkIfNoRoom is for a new request. A line cannot tell that the few agents of a listed class are full, so
// the first room that opens anywhere would have one cycle try all such requests that have come since.
func (f *freed) parkIfNoRoom(r *job.Request) {
	if !isListed(r) {
		return
	}
	if r.AgentsIn(&f.planner.Agents.now.Free).MayFit(&place.Need{Size: *r.Lead().Size, Far: true}, f.planner.books.Now()) {
		return
	}
	for line := range lineCount {
		if f.planner.Lines.Has(r, line) {
			f.planner.Lines.setState(r, line, queue.NoRoom)
		}
	}
}

// mayFitParked reports whether the request is still parked, and the agent may have room for it.
func (f *freed) mayFitParked(c parked) bool {
	e := f.planner.Lines.entryOf(c.request, c.line)
	if e == nil {
		return false
	}
	w := e.Wait()
	return w.State != queue.Untried && f.planner.Agents.mayFitOn(c.agent, &w.Need.Need)
}

// wakeParked has the cycle try the parked requests that a freed agent may have room for.
func (f *freed) wakeParked() {
	classes := &f.planner.requests.Classes
	for _, ag := range f.agents[f.wokenUpTo:] {
		if ag == nil {
			continue
		}
		f.classes |= classes.BitsOf(ag.Site())
		classes.EachListed(ag.Site(), func(r *job.Request) {
			for line := range lineCount {
				switch c := (parked{r, line, ag}); {
				case !f.mayFitParked(c):
				case len(f.parked) < fewParked:
					f.parked = append(f.parked, c)
				default:
					f.planner.Lines.setState(r, line, queue.Untried)
				}
			}
		})
	}
	f.wokenUpTo = len(f.agents)
}
