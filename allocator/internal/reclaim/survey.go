package reclaim

import (
	"math"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/preempt"
)

// survey is what a look knows without a scene. It saves making one where nobody could be evicted.
type survey struct {
	*Reclaimer
	// lowest has the lowest of listed.outrankedAbove for each role with tasks that could be victims, now or once they
	// have aged. It is the highest number for one that has only offers.
	lowest map[*books.Role]int
	// lowestIn has the lowest of those for each scope.
	lowestIn map[books.Scope]int
	// peers are those of the request that they were last asked for.
	peers peers
	// changesAt is when the clock alone may next change what a look finds.
	changesAt time.Duration
}

// peers are the tasks of one role and priority that save their work.
type peers struct {
	role     *books.Role
	priority int
	count    int
	// aged has those that are old enough to go, and have had more than a little.
	aged []preempt.Progress
	// inVain is the last waiter that may displace none of them, or nil.
	inVain *preempt.Waiter
}

func newSurvey(rc *Reclaimer) *survey {
	b := rc.books
	rc.Census.start(b)
	v := &survey{Reclaimer: rc, lowest: map[*books.Role]int{}, changesAt: deadline.Never}
	for r := range b.Roles.Values() {
		for st := range r.Seats() {
			if st.HasOffers() {
				v.lowest[r] = math.MaxInt
			}
		}
		for first := range rc.Census.tasksOf(r) {
			v.lowest[r] = first.outrankedAbove
			break
		}
	}
	v.lowestIn = make(map[books.Scope]int, len(v.lowest))
	for r, lowest := range v.lowest {
		if known, isKnown := v.lowestIn[r.Scope]; !isKnown || lowest < known {
			v.lowestIn[r.Scope] = lowest
		}
	}
	if wait := b.Order.NextTick(); wait > 0 && len(v.lowest) > 0 && b.Roles.Len() > 1 {
		v.changesAt = b.In(wait) // dues follow past use
	}
	return v
}

// hasWaited reports whether a request may have victims named, and otherwise notes when it may.
func (v *survey) hasWaited(r *job.Request) bool {
	return v.hasCome(max(deadline.After(r.Queued, v.books.Settings.PreemptAfter), r.RestsUntil))
}

// hasCome reports whether a time has, and otherwise has a look come then.
func (v *survey) hasCome(at time.Duration) bool {
	if at > v.books.Now() {
		v.changesAt = min(v.changesAt, at)
	}
	return at <= v.books.Now()
}

// groundsOf returns those of a role's standing on which the settings let a request take victims,
// and there could be any.
func (v *survey) groundsOf(r *job.Request) (grounds preempt.Grounds) {
	settings := &v.books.Settings
	_, hasOwn := v.lowest[r.Role()]
	hasOthers := len(v.lowest) > 1 || !hasOwn
	if settings.PreemptForGuarantee && hasOthers {
		grounds |= preempt.ForGuarantee
	}
	if settings.PreemptForFairShare && hasOthers {
		grounds |= preempt.ForFairShare
	}
	lowest, hasAny := v.lowestIn[r.Role().Scope]
	outranksAny := hasAny && lowest < r.Priority && !r.IsGrowing()
	if settings.PreemptForPriority && outranksAny {
		grounds |= preempt.ForPriority
	}
	if settings.LendIdle && grounds != 0 {
		grounds |= preempt.ForLoan // which alone needs no look
	}
	return grounds
}

// hasVictimsOutside reports false if no task or offer outside a scope could be one.
func (v *survey) hasVictimsOutside(scope books.Scope) bool {
	_, hasOwn := v.lowestIn[scope]
	return len(v.lowestIn) > 1 || len(v.lowestIn) == 1 && !hasOwn
}

// mayDisplace reports false if a request may displace no task now.
func (v *survey) mayDisplace(r *job.Request, waiter *preempt.Waiter) bool {
	if !v.hasPeers(r) {
		return false
	}
	v.retry(r)
	if !v.isSmall() {
		return true
	}
	peers := v.peersOf(r)
	if peers.inVain != nil && peers.inVain.Size == waiter.Size && peers.inVain.HasClaimOf(waiter) {
		return false
	}
	for i := range peers.aged {
		if waiter.MayDisplace(&peers.aged[i]) {
			return true
		}
	}
	peers.inVain = new(*waiter)
	return false
}

// hasPeers reports false if no task of a request's role and priority saves its work, so that no
// wait lets it displace any.
func (v *survey) hasPeers(r *job.Request) bool {
	if !v.books.Settings.PreemptForPriority || !v.books.Settings.ShortestFirst || !v.requests.HasSavers() {
		return false
	}
	return !v.isSmall() || v.peersOf(r).count > 0
}

// peersOf gives each task the service of its group, and only its own loss.
func (v *survey) peersOf(r *job.Request) *peers {
	if v.peers.role == r.Role() && v.peers.priority == r.Priority {
		return &v.peers
	}
	v.peers = peers{role: r.Role(), priority: r.Priority, aged: v.peers.aged[:0]}
	for entry := range v.Census.tasksOf(r.Role()) {
		al := entry.task
		if !al.Saves() || al.Terms().Priority != r.Priority {
			continue
		}
		v.peers.count++
		if al.Group() == nil && v.books.Since(al.Start()) < v.books.Settings.MinRunTime {
			continue
		}
		progress, _ := v.progressOf([]*books.Allocation{al})
		if g := al.Group(); g != nil {
			progress.Service.Had *= float64(g.Size())
		}
		if !progress.Service.IsLittle() {
			v.peers.aged = append(v.peers.aged, progress)
		}
	}
	return &v.peers
}
