package allocator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
)

// drainWaits puts into words what drains wait for. One serves a whole listing, so that each set is looked into once.
type drainWaits struct {
	allocator *Allocator
	diagnosis *diagnosis // nil until a request's reason is needed
	whyAway   map[*job.Set]string
}

func (a *Allocator) newDrainWaits() *drainWaits { return &drainWaits{allocator: a} }

// of returns [AgentStatus.DrainWaitsFor].
func (w *drainWaits) of(ag *books.Agent) map[AllocationID]string {
	if !ag.IsDraining() || !ag.HasAllocations() {
		return nil
	}
	waits := map[AllocationID]string{}
	for al := range ag.Allocations() {
		waits[AllocationID(al.ID)] = w.whyStill(al)
	}
	return waits
}

func (w *drainWaits) whyStill(al *books.Allocation) string {
	set := w.allocator.state.Requests.Sets.Of(al)
	switch {
	case al.Recalled() != 0:
		return "it is recalled, and has not been released"
	case al.IsProtected():
		return "it is protected"
	case al.MustStay():
		return "another task of its group is protected"
	case al.Terms().MaxAway == 0:
		return "it is no longer recalled; drain the agent again"
	}
	if w.whyAway == nil {
		w.whyAway = map[*job.Set]string{}
	}
	if w.whyAway[set] == "" {
		w.whyAway[set] = w.describeAway(set)
	}
	return fmt.Sprintf("set %q has a MaxAway of %d, and %s", al.Terms().Set, al.Terms().MaxAway, w.whyAway[set])
}

func (w *drainWaits) describeAway(set *job.Set) string {
	_, unready := set.Running()
	waiting, onOffer := set.Requested()
	var clauses []string
	note := func(tasks int, state string) {
		if tasks > 0 {
			clauses = append(clauses, fmt.Sprint(tasks, " ", state))
		}
	}
	note(unready, "not ready")
	note(onOffer, "on offer")
	note(set.Missing()-waiting-onOffer, "not requested")
	note(waiting, "waiting"+w.whyWaiting(set))
	return fmt.Sprintf("%d away: %s", set.Away(), strings.Join(clauses, ", "))
}

// whyWaiting returns the reason of the set's oldest request that waits, in brackets, or else nothing.
func (w *drainWaits) whyWaiting(set *job.Set) string {
	requests := job.SortByArrival(slices.Collect(set.Requests()))
	first := slices.IndexFunc(requests, func(r *job.Request) bool { return r.Waiting() > 0 })
	if first < 0 || w.allocator.halt.err() != nil {
		return ""
	}
	if w.diagnosis == nil {
		w.diagnosis = newDiagnosis(w.allocator.state)
	}
	d, r := w.diagnosis, requests[first]
	reason, isUnheard := d.whyUnheard(r)
	if !isUnheard {
		reason = d.ownReason(r, d.forecast.KindOf(r))
	}
	if reason.Text == "" {
		reason.Role, reason.Request = r.Role().Name, RequestID(r.ID)
		reason = d.worded(r.Seat.Framework, reason)
	}
	return " (" + reason.Text + ")"
}
