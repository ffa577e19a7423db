package job

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
)

// A gang with a ReplaceWithin outlives the loss of a task: see books.Allocation.IsReplacedAfter. This file remembers such
// losses, and ends each event by making the gang's request agree with them. So no other code need say what a loss leads to.

// Gangs is those that run and may have tasks replaced. Each has the name of its group, which is that of its request.
type Gangs struct {
	all     *Requests
	byName  index.Map[owned, Gang]
	lacking map[*Gang]bool // those with losses
	touched []*Gang        // by the event in progress
}

// Gang is one of them.
type Gang struct {
	owned
	gangs *Gangs
	// spec is that of its first request. It is nil if that is not known, and no task can then be replaced.
	spec *Spec
	// losses are those that no launch has made up for, oldest first.
	losses    []Loss
	deadline  books.Timer
	isTouched bool
}

// Loss is a task that a gang lacks.
type Loss struct {
	Part string
	// Until is when its replacement must have been launched by.
	Until time.Duration
}

// Requester changes requests as the planner must know of.
type Requester interface {
	// ChangeWaiting calls change, which changes what waits of a request.
	ChangeWaiting(r *Request, change func())
	Cancel(*Request)
}

func (gs *Gangs) named(fw *books.Framework, name string) *Gang {
	key := owned{fw, name}
	if gs.byName.Get(key) == nil {
		gs.byName.Put(key, &Gang{owned: key, gangs: gs})
	}
	return gs.byName.Get(key)
}

// begin is for the first launch of a gang.
func (gs *Gangs) begin(r *Request) {
	if r.ReplaceWithin == 0 && gs.byName.Len() == 0 {
		return
	}
	g := gs.named(r.Seat.Framework, r.ID)
	g.spec, g.losses = nil, nil
	if r.ReplaceWithin > 0 && !r.isCancelled {
		g.spec = r.Spec()
		if !r.HasParts() {
			g.spec.Count = 1 // which is all that is asked for at a time, and a restored request knows no more
		}
	}
	g.touch()
}

// touch has the gang with that name, if there is one, looked at when the event ends.
func (gs *Gangs) touch(fw *books.Framework, name string) {
	if gs.byName.Len() > 0 {
		gs.byName.Get(owned{fw, name}).touch()
	}
}

func (g *Gang) touch() {
	if g != nil && !g.isTouched {
		g.isTouched = true
		g.gangs.touched = append(g.gangs.touched, g)
	}
}

// Ring implements books.Alarm.
func (g *Gang) Ring() { g.touch() }

// taskLeaving is for a task that no longer stays, for a cause that is zero if the host has ended it.
func (gs *Gangs) taskLeaving(al *books.Allocation, cause books.Cause) {
	group, terms := al.Group(), al.Terms()
	if group == nil {
		return
	}
	gs.touch(al.Seat.Framework, group.Name())
	if !al.IsReplacedAfter(cause) {
		return
	}
	g := gs.named(al.Seat.Framework, group.Name())
	g.touch()
	isSpare := terms.MinCount > 0 && group.SizeOf(terms.Part)+g.lacks(terms.Part) >= terms.MinCount
	if !isSpare {
		g.losses = append(g.losses, Loss{terms.Part, gs.all.books.In(terms.ReplaceWithin)})
	}
}

// taskLaunched makes up for the oldest loss of the task's part.
func (gs *Gangs) taskLaunched(al *books.Allocation) {
	if len(gs.lacking) == 0 {
		return
	}
	g := gs.byName.Get(owned{al.Seat.Framework, al.Group().Name()})
	if g == nil {
		return
	}
	if i := slices.IndexFunc(g.losses, func(l Loss) bool { return l.Part == al.Terms().Part }); i >= 0 {
		g.losses = slices.Delete(g.losses, i, i+1)
		gs.all.books.Counts.Replacements++
		g.touch()
	}
}

func (g *Gang) lacks(part string) int {
	return countOfPart(list.Mapped(g.losses, func(l Loss) string { return l.Part }), part)
}

func countOfPart(parts []string, part string) (count int) {
	for _, name := range parts {
		if name == part {
			count++
		}
	}
	return count
}

// addOtherParts is for a request that would grow a gang. It gets the parts that it does not list, with no tasks, in case those are lost.
func (gs *Gangs) addOtherParts(spec *Spec, fw *books.Framework) {
	g := gs.byName.Get(owned{fw, spec.ID})
	if g == nil || g.spec == nil || !spec.HasParts() {
		return
	}
	for _, part := range g.spec.Parts {
		if spec.indexOf(part.Name) < 0 && len(spec.Parts) < place.MaxParts {
			part.Count, part.MinCount = 0, part.LeastCount()
			spec.Parts = append(spec.Parts, part)
		}
	}
	spec.Set = cmp.Or(spec.Set, g.spec.Set)
	spec.sumParts()
}

// StopReplacing is for a request that the host withdraws. A gang that lacks a task then ends.
func (gs *Gangs) StopReplacing(r *Request) {
	if g := gs.byName.Get(owned{r.Seat.Framework, r.ID}); g != nil && len(g.losses) > 0 {
		g.spec = nil
		g.touch()
	}
}

// Replacing returns the requests with a replacement waiting, the most urgent first.
func (gs *Gangs) Replacing() (requests []*Request) {
	if len(gs.lacking) == 0 {
		return nil
	}
	byUrgency := func(a, b *Gang) int { return cmp.Or(cmp.Compare(a.deadline.At(), b.deadline.At()), byName(a, b)) }
	for _, g := range slices.SortedFunc(maps.Keys(gs.lacking), byUrgency) {
		if r := gs.all.Get(g.framework, g.name); r != nil && r.IsReplacing() {
			requests = append(requests, r)
		}
	}
	return requests
}

// Lacking returns how many tasks have been lost, and have yet to be replaced.
func (gs *Gangs) Lacking() (tasks int) {
	for g := range gs.lacking {
		tasks += len(g.losses)
	}
	return tasks
}

func byName(a, b *Gang) int {
	return cmp.Or(cmp.Compare(a.framework.ID, b.framework.ID), cmp.Compare(a.name, b.name))
}

// HasChanged reports whether Settle has anything to do.
func (gs *Gangs) HasChanged() bool { return len(gs.touched) > 0 }

// Settle ends each event. It has a task wait for each loss, and ends the gangs that cannot have one.
func (gs *Gangs) Settle(requester Requester) {
	touched := gs.touched
	gs.touched = nil
	slices.SortFunc(touched, byName)
	for _, g := range touched {
		g.settle(requester) // during which it counts as touched, so that it is not listed again
		g.isTouched = false
		g.watchLosses()
	}
}

func (g *Gang) settle(requester Requester) {
	all := g.gangs.all
	r, group := all.Get(g.framework, g.name), g.framework.Group(g.name)
	isWhole := len(g.losses) == 0
	switch {
	case !group.IsStaying() || isWhole && g.spec == nil:
		g.end(r, requester)
	case !isWhole && !g.mayBeReplacedBy(r, group.Staying()[0].Seat):
		books.RecallAll(group.Staying(), books.NotReplaced)
		all.books.Counts.GangsNotReplaced++
		g.end(r, requester)
	case r == nil && !isWhole:
		g.askFor(g.newRequest(group.Staying()[0]), requester)
	case r != nil && r.HasLaunched() && (!isWhole || r.IsReplacing()):
		g.askFor(r, requester)
	}
}

// mayBeReplacedBy is for the request that has the gang's id, or nil. One that has launched nothing is another gang's.
func (g *Gang) mayBeReplacedBy(r *Request, st *books.Seat) bool {
	isLate := func(l Loss) bool { return l.Until <= g.gangs.all.books.Now() }
	if g.spec == nil || slices.ContainsFunc(g.losses, isLate) || !st.IsSubscribed() || !st.Subscription().OnRequest {
		return false
	}
	template := &g.spec.Template
	if r != nil {
		template = r.Template
	}
	isUnknown := func(l Loss) bool { return template.lacksPart(l.Part) }
	return (r == nil || r.HasLaunched() && r.Seat == st) && !slices.ContainsFunc(g.losses, isUnknown)
}

// newRequest returns one with no tasks yet, and the priority that the gang has now.
func (g *Gang) newRequest(member *books.Allocation) *Request {
	all, spec := g.gangs.all, *g.spec
	spec.Priority = member.Terms().Priority
	r := all.unkept(&spec, member.Seat, true)
	r.Number = all.Numbers.Take()
	all.GiveHistory(r, nil)
	all.Keep(r)
	return r
}

// askFor has a task wait for each loss that none is on offer for. Those that an elastic gang waits for anyway will do.
func (g *Gang) askFor(r *Request, requester Requester) {
	var replacing []string
	seen := map[string]int{}
	for _, loss := range g.losses {
		if seen[loss.Part]++; seen[loss.Part] > r.onOfferOf(loss.Part) {
			replacing = append(replacing, loss.Part)
		}
	}
	if r.isReplacement && slices.Equal(replacing, r.replacing) {
		return
	}
	requester.ChangeWaiting(r, func() {
		r.isReplacement, r.replacing = true, replacing
		for part := range r.EachPart {
			r.AddWaiting(part.Name, max(countOfPart(replacing, part.Name)-r.WaitingOf(part.Name), 0))
		}
	})
	g.gangs.all.histories.stopRemembering(r.History) // as the host is not to request them
}

// end forgets the gang, and withdraws its replacements: from their offers too, as they would run alone.
func (g *Gang) end(r *Request, requester Requester) {
	g.losses = nil
	g.gangs.byName.Delete(g.owned)
	if r == nil || !r.isReplacement || g.framework.Group(g.name).IsStaying() {
		return
	}
	offers := r.outstandingOffers()
	if !r.isCancelled {
		requester.Cancel(r)
	}
	withdraw(offers)
}

// watchLosses must follow any change to them.
func (g *Gang) watchLosses() {
	gs := g.gangs
	if len(g.losses) == 0 {
		delete(gs.lacking, g)
		gs.all.books.Alarms.Stop(&g.deadline)
		return
	}
	gs.lacking[g] = true
	first := slices.MinFunc(g.losses, func(a, b Loss) int { return cmp.Compare(a.Until, b.Until) })
	gs.all.books.Alarms.Set(&g.deadline, first.Until, g)
}
