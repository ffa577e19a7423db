package referee

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

var (
	snapshotsOpen  = newCheck("promise 18: a snapshot can be restored", 100)
	restoredAgrees = newCheck("promise 18: a restored allocator makes the same offers and names the same victims", 500)
	restoredHolds  = newCheck("promise 18: a restored allocator holds the same room", 500)
)

// restoredCopy is an allocator that was restored from a snapshot, and has had every event since.
type restoredCopy struct {
	alloc  *allocator.Allocator // or nil
	since  time.Duration
	record allocator.Record
}

// maybeRestore now and then replaces the copy. It does so most often when there is most to forget:
// just after a mishap, and while victims are leaving.
func (r *referee) maybeRestore() {
	oneIn := 120
	if isUpset(outcome{Record: r.record}) {
		oneIn = 2
	} else if len(notLeaving(r.tasks)) < len(r.tasks) && r.now == r.lastChange {
		oneIn = 25
	}
	if r.random.IntN(oneIn) > 0 {
		return
	}
	c := &r.restored
	data, err := r.alloc.Snapshot()
	if err == nil {
		c.since = r.now
		c.alloc, err = allocator.Restore(data, allocator.Config{
			Policy:   r.config.Policy,
			Observer: func(record allocator.Record) { c.record = record },
		})
	}
	r.judge(snapshotsOpen, err == nil, "%v", err)
}

func (r *referee) checkRestored(original allocator.Record) {
	c := &r.restored
	if c.alloc == nil {
		return
	}
	_ = c.alloc.Apply(original.Event) // an error is in the record
	want, got := results(original), results(c.record)
	if want != "" || got != "" {
		r.judge(restoredAgrees, got == want,
			"the original has [%s], and one restored at %v has [%s]", want, c.since, got)
	}
	if got != want {
		c.alloc = nil
		return
	}
	if _, isCycle := original.Event.(allocator.Allocate); isCycle {
		r.checkRestoredHolds()
	}
}

// checkRestoredHolds finds a difference in plans, which would show in offers only if the right job came.
func (r *referee) checkRestoredHolds() {
	c := &r.restored
	if !keepsRoom(r.alloc.Stats()) && !keepsRoom(c.alloc.Stats()) {
		return
	}
	for _, a := range r.agents {
		want, got := heldRoom(r.alloc, a), heldRoom(c.alloc, a)
		isSame := got.Equal(want)
		r.judge(restoredHolds, isSame,
			"the original holds {%v} on %s, and one restored at %v holds {%v}", want, a.Name, c.since, got)
		if !isSame {
			c.alloc = nil
			return
		}
	}
}

func heldRoom(alloc *allocator.Allocator, a *agent) resources.Quantities {
	status, _ := alloc.Agent(allocator.AgentID(a.Name)) // empty if it is gone
	return status.HeldRoom
}

// results returns all that an event has brought about, as text.
func results(record allocator.Record) (text string) {
	if record.Err != nil {
		text = record.Err.Error()
	}
	for _, o := range record.Offers {
		text += fmt.Sprintf(" offer #%d on %s %v", o.ID, o.Agent, o.Placements)
	}
	for _, r := range record.Rescinded {
		text += fmt.Sprintf(" rescind #%d (%v)", r.Offer.ID, r.Cause)
	}
	for _, r := range record.Recalled {
		text += fmt.Sprintf(" recall %s (%v)", r.Allocation.ID, r.Cause)
	}
	for _, e := range record.Ended {
		text += fmt.Sprintf(" end %s (%v)", e.Allocation.ID, e.Cause)
	}
	return text
}
