package jobs

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator"
)

// part hands out the indexes of a job's equal tasks. A job without Parts has one, with no name.
type part struct {
	Name string `json:",omitempty"`
	// Size is how many tasks it has when none is missing, and Least how many a gang needs of them.
	Size, Least int
	// Next is the lowest index that has not been started, and Vacant the lower ones that are to be started again.
	Next   int
	Vacant []vacancy `json:",omitempty"`
}

// vacancy is the place of a task that has been stopped, after that many starts.
type vacancy struct{ Index, Starts int }

func newRoster(r *allocator.Request) []part {
	if len(r.Parts) == 0 {
		return []part{newPart("", r.Count, r.MinCount)}
	}
	var roster []part
	for _, p := range r.Parts {
		roster = append(roster, newPart(p.Name, p.Count, p.MinCount))
	}
	return roster
}

func newPart(name string, count, minCount int) part {
	size := max(count, 1)
	return part{Name: name, Size: size, Least: cmp.Or(minCount, size)}
}

// part returns nil if there is none of that name.
func (e *entry) part(name string) *part {
	if i := slices.IndexFunc(e.Roster, func(p part) bool { return p.Name == name }); i >= 0 {
		return &e.Roster[i]
	}
	return nil
}

// lacking returns how many of a job's tasks have yet to start.
func (e *entry) lacking() (tasks int) {
	for i := range e.Roster {
		tasks += e.Roster[i].lacking()
	}
	return tasks
}

// lacking returns how many of its tasks have yet to start.
func (p *part) lacking() int { return p.Size - p.Next + len(p.Vacant) }

// take returns the place that is to be filled next: the longest vacant, or else a new one.
func (p *part) take() vacancy {
	if len(p.Vacant) > 0 {
		first := p.Vacant[0]
		p.Vacant = p.Vacant[1:]
		return first
	}
	p.Next++
	return vacancy{Index: p.Next - 1}
}

// vacate has another task take the place of t.
func (t *task) vacate() {
	if p := t.entry.part(t.Part); p != nil && !t.IsReplaced {
		p.Vacant = append(p.Vacant, vacancy{t.Index, t.Try})
		t.IsReplaced = true
	}
}

// requestFor returns its request, cut down to that many of the tasks that it lacks.
func (e *entry) requestFor(tasks int) allocator.Request {
	request := e.Request
	if len(e.Parts) == 0 {
		request.Count = tasks
		return request
	}
	request.Parts = nil
	for i, p := range e.Parts {
		if p.Count = e.Roster[i].lacking(); p.Count > 0 {
			request.Parts = append(request.Parts, p)
		}
	}
	return request
}

// canGoOnWith reports whether a gang can run with only these tasks.
func (e *entry) canGoOnWith(staying []*task) bool {
	if len(staying) == 0 {
		return false
	}
	if e.MaxAway > 0 || e.getsReplacements() {
		return true
	}
	has := map[string]int{}
	for _, t := range staying {
		has[t.Part]++
	}
	return e.hasEnough(has)
}

func (e *entry) getsReplacements() bool { return e.ReplaceWithin > 0 && !e.IsAdopted }

// awaitsReplacement reports whether a gang runs with too few tasks. Its request is then the allocator's own.
func (e *entry) awaitsReplacement() bool {
	return e.getsReplacements() && e.isRunning() && !e.IsStopping && e.isShort()
}

// isShort reports whether a gang lacks tasks that it needs.
func (e *entry) isShort() bool {
	return slices.ContainsFunc(e.Roster, func(p part) bool { return p.Size-p.lacking() < p.Least })
}

// hasEndedShort reports whether the rest of a gang has succeeded before a
// task that it needs was replaced. That task's work is not done, so nor is the job.
func (e *entry) hasEndedShort() bool {
	return !e.isArray() && !e.isRunning() && e.Succeeded > 0 && e.isShort()
}

// hasEnough reports whether these numbers of tasks, by part, are what a gang needs.
func (e *entry) hasEnough(has map[string]int) bool {
	return !slices.ContainsFunc(e.Roster, func(p part) bool { return has[p.Name] < p.Least })
}
