package reclaim

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/domain"
)

// A look copies only a window of a large cluster. That has the agents which are likeliest to serve, and a page of
// the rest. Each pass over the requests takes the next page, so any victim is found in the end.

const (
	// wholeUpTo is the most agents and tasks, together, of a cluster that is copied whole.
	wholeUpTo = 2048
	// pageWeight is how many a page has. The other parts of a window are measured by it.
	pageWeight = 512
)

func (rc *Reclaimer) isSmall() bool {
	return rc.books.Agents.Len()+rc.books.Allocations.Len() <= wholeUpTo
}

// weightOf counts an agent and its tasks.
func weightOf(ag *books.Agent) int {
	weight := 1
	for range ag.Allocations() {
		weight++
	}
	return weight
}

// pageFrom returns the agents of the page that starts at an id, and the id at which the next does.
func (rc *Reclaimer) pageFrom(id string) (page []*books.Agent, next string) {
	weight := 0
	for ag := range rc.Census.agentsFrom(id) {
		if weight >= pageWeight {
			return page, ag.ID
		}
		page = append(page, ag)
		weight += weightOf(ag)
	}
	return page, id
}

// window gathers the agents of one.
type window struct {
	*Reclaimer
	has map[*books.Agent]bool
	// over is the subject, such as the rack, of which it has whole areas. It may be empty.
	over domain.Subject
	// tasks is the largest gang that it is wide enough for.
	tasks int
	// first is the request that it is made for.
	first *job.Request
}

// usualGang is the largest that every window is wide enough for.
const usualGang = 16

// windowFor returns one for a request, which also suits as many as it can of those that follow.
func (rc *Reclaimer) windowFor(r *job.Request, following []*job.Request, dues Dues) *window {
	rc.Census.start(rc.books)
	w := &window{Reclaimer: rc, has: map[*books.Agent]bool{}, tasks: max(r.AtOnce(), usualGang), first: r}
	requests := append([]*job.Request{r}, following...)
	for i := 0; i < len(requests) && w.over == ""; i++ {
		w.over, _ = requests[i].Gathering()
	}
	page, _ := rc.pageFrom(rc.looks.FromAgent)
	if w.over != "" {
		w.addSome(slices.Values(page), pageWeight, w.tasks)
	}
	w.addSome(w.withCheapestTasks(r.Role(), dues), pageWeight, 2*w.tasks)
	for tasks := range r.Next {
		w.addSome(rc.planner.Agents.WithRoom(*tasks.Size), 0, w.tasks)
		if !tasks.Constraints.IsEmpty() {
			w.addSome(rc.planner.Agents.For(r, tasks), 0, 2*w.tasks) // as no one page need have agents for all parts
		}
	}
	w.addSome(rc.planner.Agents.WithRoom(place.Size{}), pageWeight/4, 0)
	w.addSome(w.namedBy(requests), pageWeight/2, 0)
	for _, ag := range page {
		w.has[ag] = true
	}
	return w
}

// suits reports whether a search for a request's victims could succeed in it. A nil window is the whole cluster.
func (w *window) suits(r *job.Request) bool {
	if w == nil {
		return true
	}
	isConstrained := func(part job.Part) bool { return !part.Constraints.IsEmpty() }
	if slices.ContainsFunc(r.Parts, isConstrained) && !r.HasSameNeeds(w.first.Template) {
		return false
	}
	over, _ := r.Gathering()
	return r.AtOnce() <= w.tasks && (over == "" || over == w.over)
}

func (w *window) agents() []*books.Agent { return books.SortAgents(slices.Collect(maps.Keys(w.has))) }

// addSome adds agents, each with its area, until it has added at least that weight and that many.
func (w *window) addSome(agents iter.Seq[*books.Agent], weight, count int) {
	add := func(ag *books.Agent) {
		if !w.has[ag] {
			w.has[ag] = true
			weight -= weightOf(ag)
			count--
		}
	}
	for ag := range agents {
		if weight <= 0 && count <= 0 {
			return
		}
		if w.has[ag] {
			continue
		}
		add(ag)
		for _, neighbour := range w.areaOf(ag) {
			add(neighbour)
		}
	}
}

// areaOf returns the agents that are together with one. Of a large area, such as a zone, it returns only some.
func (w *window) areaOf(ag *books.Agent) (area []*books.Agent) {
	if w.over == "" {
		return nil
	}
	value, has := ag.Site().Get(w.over)
	if !has {
		return nil
	}
	for neighbour := range w.planner.Agents.Where(w.over, value) {
		if area = append(area, neighbour); len(area) == 4*w.tasks {
			break
		}
	}
	return area
}

// withCheapestTasks yields the agents of the tasks that would go first. The roles that are furthest above their dues
// take turns, with the claimant among them. An agent may come more than once.
func (w *window) withCheapestTasks(claimant *books.Role, dues Dues) iter.Seq[*books.Agent] {
	const mostRoles = 8
	total := w.books.Order.Total()
	excess := func(r *books.Role) float64 {
		return r.Own.Held().DominantShare(total) - dues.of(&r.Own).DominantShare(total)
	}
	roles := slices.SortedFunc(maps.Keys(w.Census.ofRole), func(a, b *books.Role) int {
		return cmp.Or(cmp.Compare(excess(b), excess(a)), cmp.Compare(a.Name, b.Name))
	})
	roles = slices.DeleteFunc(roles[:min(len(roles), mostRoles)], func(r *books.Role) bool {
		return r == claimant || excess(r) < 0
	})
	var lines [][]*books.Agent
	for _, r := range w.withLowestOfScopes(append(roles, claimant), mostRoles) {
		var line []*books.Agent
		for entry := range w.Census.tasksOf(r) {
			if line = append(line, entry.task.Agent); len(line) == pageWeight+16*w.tasks {
				break
			}
		}
		lines = append(lines, line)
	}
	return inTurns(lines)
}

// withLowestOfScopes adds to some roles the few that have the lowest priorities of each one's scope.
func (w *window) withLowestOfScopes(roles []*books.Role, few int) []*books.Role {
	all := slices.Clone(roles)
	for _, r := range roles {
		peers := w.Census.rolesIn(r)
		for _, peer := range peers[:min(len(peers), few)] {
			if !slices.Contains(all, peer) {
				all = append(all, peer)
			}
		}
	}
	return all
}

func inTurns(lines [][]*books.Agent) iter.Seq[*books.Agent] {
	return func(yield func(*books.Agent) bool) {
		for turn := 0; len(lines) > 0; turn++ {
			lines = slices.DeleteFunc(lines, func(line []*books.Agent) bool { return len(line) <= turn })
			for _, line := range lines {
				if !yield(line[turn]) {
					return
				}
			}
		}
	}
}

// namedBy yields a few of the agents that each request's constraints tie it to.
func (w *window) namedBy(requests []*job.Request) iter.Seq[*books.Agent] {
	const few = 4
	var lines [][]*books.Agent
	isSeen := map[*queue.Class[*job.Request]]bool{nil: true}
	for _, r := range requests {
		if isSeen[r.Class] || r.Class.Anchor.On == "" || len(lines) == pageWeight/2 {
			continue
		}
		isSeen[r.Class] = true
		var line []*books.Agent
		for ag := range w.planner.Agents.Where(r.Class.Anchor.On, r.Class.Anchor.Value) {
			if line = append(line, ag); len(line) == few {
				break
			}
		}
		lines = append(lines, line)
	}
	return inTurns(lines)
}
