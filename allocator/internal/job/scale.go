package job

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
)

// This file gives a set the size that the host asks for, and chooses the tasks that are too many.

// Get returns a framework's set, or nil.
func (all *Sets) Get(fw *books.Framework, name string) *Set { return all.byName.Get(owned{fw, name}) }

// Scale recalls the tasks that run beyond a size, and withdraws those that are requested beyond it.
func (all *Sets) Scale(fw *books.Framework, name string, size int, requester Requester) error {
	if err := checkSize(name, size); err != nil {
		return err
	}
	surplus, err := all.Get(fw, name).surplus(size)
	if err != nil {
		return err
	}
	s := all.named(fw, name)
	books.RecallAll(surplus, books.HostRequest)
	s.trimRequests(size-s.running, requester)
	s.trimLeaving(size - s.running - s.waiting - s.offered)
	s.away = 0
	s.setLeastSize(size)
	return nil
}

func checkSize(name string, size int) error {
	if err := check.ID("set", name); err != nil {
		return err
	}
	if size < 0 || size > MaxCount {
		return check.Invalidf("size", "%d for set %q is not from 0 to %d", size, name, MaxCount)
	}
	return nil
}

func (s *Set) setLeastSize(size int) {
	s.leastSize = size
	if size > 0 {
		s.all.sized[s] = true
	} else {
		delete(s.all.sized, s)
	}
}

// FrameworkRemoved must be told of each, as a size keeps a set even when it has no tasks.
func (all *Sets) FrameworkRemoved(fw *books.Framework) {
	for _, s := range slices.Collect(maps.Keys(all.sized)) {
		if s.framework == fw {
			s.setLeastSize(0)
			s.Touch()
		}
	}
}

// noteSpread remembers what a request spreads its tasks over, as the request is gone by the time that the set shrinks.
func (s *Set) noteSpread(r *Request) {
	var subjects []domain.Subject
	for _, rule := range r.Rules {
		if rule.Kind == domain.Evenly || rule.Kind == domain.AtMost {
			subjects = append(subjects, rule.Over)
		}
	}
	if len(subjects) > 0 {
		s.spreadOver = subjects
	}
}

// surplus returns the tasks to stop so that no more than size run. It changes nothing.
func (s *Set) surplus(size int) ([]*books.Allocation, error) {
	if s == nil || s.running <= size {
		return nil, nil
	}
	tasks := slices.DeleteFunc(s.tasks(), func(al *books.Allocation) bool { return al.Recalled() != 0 })
	if size == 0 {
		return tasks, nil
	}
	s.sortForStopping(tasks)
	tasks = dispensable(tasks)
	if needed := s.running - len(tasks); size < needed {
		return nil, check.Invalidf("size",
			"%d for set %q is below the %d tasks that its gangs need", size, s.name, needed)
	}
	return tasks[:s.running-size], nil
}

// sortForStopping puts first the task that should go first. Each sort is stable, so the last one counts most.
func (s *Set) sortForStopping(tasks []*books.Allocation) {
	slices.SortFunc(tasks, books.LeastValuableFirst)
	sortByCrowding(tasks, domain.Hostname)
	sortByCrowding(tasks, domain.Zone)
	list.MoveToFront(tasks, func(al *books.Allocation) bool { return al.Terms().AwaitsReady })
	list.MoveToFront(tasks, func(al *books.Allocation) bool { return al.Agent.IsDraining() })
	for _, over := range slices.Backward(s.spreadOver) {
		sortByCrowding(tasks, over)
	}
}

// sortByCrowding orders tasks so that each is taken from a place that has most left. If one zone has three and another
// two, their tasks rank 3, 2, 1 and 2, 1, and the highest go first. Those that are in no such place go before all.
func sortByCrowding(tasks []*books.Allocation, over domain.Subject) {
	counts, ranks := map[place.Locus]int{}, make(map[*books.Allocation]int, len(tasks))
	for _, al := range slices.Backward(tasks) {
		ranks[al] = math.MaxInt
		if locus, has := al.Agent.AsHost().In(over); has {
			counts[locus]++
			ranks[al] = counts[locus]
		}
	}
	slices.SortStableFunc(tasks, func(a, b *books.Allocation) int { return cmp.Compare(ranks[b], ranks[a]) })
}

// dispensable returns, in order, as many of the tasks as the others can do without: of a gang, the spare ones.
func dispensable(tasks []*books.Allocation) (found []*books.Allocation) {
	type partOfGroup struct {
		group *books.Group
		part  string
	}
	spare := map[partOfGroup]int{}
	for _, al := range tasks {
		of := partOfGroup{al.Group(), al.Terms().Part}
		if _, isKnown := spare[of]; !isKnown {
			spare[of] = spareOf(of.group, of.part)
		}
		if spare[of] > 0 {
			spare[of]--
			found = append(found, al)
		}
	}
	return found
}

// spareOf returns how many tasks of a part may stop. The group is nil for tasks that are in none.
func spareOf(group *books.Group, part string) int {
	switch {
	case group == nil && part == "":
		return math.MaxInt
	case group == nil || group.Minimums() == nil:
		return 0
	}
	return group.SizeOf(part) - group.Minimums()[part]
}

// trimRequests leaves no more than that many single tasks requested, those of the oldest requests.
func (s *Set) trimRequests(wanted int, requester Requester) {
	if offers, tasks := s.offersOfSingleTasks(); tasks > wanted {
		books.RescindAll(offers, books.HostRequest)
	}
	_, onOffer := s.offersOfSingleTasks()
	wanted -= onOffer
	for _, r := range SortByArrival(slices.Collect(s.Requests())) {
		if r.Gang {
			continue
		}
		kept := min(r.Waiting(), wanted)
		wanted -= kept
		if kept+r.OnOffer() == 0 {
			requester.Cancel(r)
		} else if kept < r.Waiting() {
			requester.ChangeWaiting(r, func() { r.AddWaiting("", kept-r.Waiting()) })
		}
	}
}

// trimLeaving leaves no more than that many tasks with a recall that may pass, as when a drain is called off.
// The others are recalled for good.
func (s *Set) trimLeaving(wanted int) {
	mayStay := slices.DeleteFunc(s.tasks(), func(al *books.Allocation) bool { return !al.IsRecalledForNow() })
	if wanted = max(wanted, 0); len(mayStay) > wanted {
		books.RecallAll(mayStay[wanted:], books.HostRequest)
	}
}

// tasks returns all that run or are leaving, by id.
func (s *Set) tasks() []*books.Allocation {
	return s.onAgents(func(*books.Agent) bool { return true })
}

// offersOfSingleTasks returns the offers with tasks of the set that are in no gang, and how many such tasks they have.
func (s *Set) offersOfSingleTasks() (offers []*books.Offer, tasks int) {
	for at := range s.spots {
		if at.part != "" {
			continue
		}
		for o := range at.agent.Offers() {
			before := tasks
			for i := range o.Placements() {
				if r := Of(&o.Placements()[i]); r.set == s && !r.Gang {
					tasks++
				}
			}
			if tasks > before {
				offers = append(offers, o)
			}
		}
	}
	return offers, tasks
}
