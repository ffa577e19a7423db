package referee

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/allocator"
)

func (j *job) String() string { return j.Name + " of " + j.Role }

func (t *task) String() string {
	if t.id == "" {
		return fmt.Sprintf("%s(offered)@%s", t.job.Name, t.agent.Name)
	}
	return fmt.Sprintf("%s@%s", t.id, t.agent.Name)
}

func (r *referee) logScenario() {
	if r.log != nil {
		fmt.Fprint(r.log, r.scenario)
	}
}

// logOutcome writes a line for an event, unless it is a step of the clock or a cycle, and one for each of its results.
func logOutcome(log io.Writer, now time.Duration, o outcome) {
	line := func(format string, args ...any) { fmt.Fprintf(log, "%10v %s\n", now, fmt.Sprintf(format, args...)) }
	switch e := o.Event.(type) {
	case allocator.Advance, allocator.Allocate, allocator.AddFramework, allocator.SetWeight:
	case allocator.Request:
		text := fmt.Sprintf("%d x {%v}", e.Count, e.Shape)
		for _, p := range e.Parts {
			text += fmt.Sprintf(", %d x %s", p.Count, p.Name)
		}
		line("request %s of %s: %s", e.ID, e.Framework, strings.TrimPrefix(text, "0 x {}, "))
	case allocator.AcceptAll:
		line("launch %v", launchedBy(e))
	case allocator.Booking:
		line("book %s: %d x {%v} from %v for %v", e.ID, e.Count, e.Shape, e.Start-(o.Time-now), e.Duration)
	case allocator.AddAgent:
		line("add %s", e.Agent.ID)
	case allocator.SetQuota:
		line("set quota")
	default:
		line("%T%v", e, e)
	}
	if o.Err != nil {
		line("  refused: %v", o.Err)
	}
	for _, t := range o.offered {
		line("  offer #%d to %v on %s: %v%s",
			t.offer, t.job, t.agent.Name, t.placement.Resources, field("part", t.part.Name))
	}
	for _, r := range o.Rescinded {
		line("  rescind #%d: %v", r.Offer.ID, r.Cause)
	}
	for _, t := range o.recalled {
		line("  RECALL %v of %s: %v", t, t.job.Role, t.cause)
	}
	for _, e := range o.Recalled {
		if !slices.ContainsFunc(o.recalled, func(t *task) bool { return t.id == e.Allocation.ID }) {
			line("  recall %s, which ends or is leaving: %v", e.Allocation.ID, e.Cause)
		}
	}
	for _, e := range o.Ended {
		line("  end %s: %v", e.Allocation.ID, e.Cause)
	}
}

func launchedBy(e allocator.AcceptAll) (ids []allocator.AllocationID) {
	for _, accept := range e.Accepts {
		for _, operation := range accept.Operations {
			ids = append(ids, operation.(allocator.Launch).ID)
		}
	}
	return ids
}

// logState writes what runs and waits, with the allocator's own account of it.
func (r *referee) logState() {
	line := func(format string, args ...any) { fmt.Fprintf(r.log, "%10s | %s\n", "", fmt.Sprintf(format, args...)) }
	for _, a := range r.agents {
		status, _ := r.alloc.Agent(allocator.AgentID(a.Name)) // empty if it is gone
		here := filter(r.tasks, func(t *task) bool { return t.agent == a })
		line("%s: free {%v} held {%v} has %v", a.Name, status.Free.Quantities(), status.HeldRoom, here)
		if going := without(here, notLeaving(here)); len(going) > 0 {
			line("%s: %v are leaving", a.Name, going)
		}
	}
	for _, b := range r.bookings {
		line("%v: has %v, and %v wait", b, r.entry(b), r.waitingIn(b))
	}
	dues := r.alloc.Dues()
	for _, role := range r.roles {
		line("%s: use {%v} guarantee {%v} limit {%v} due {%v} past %.4f",
			role.Name, r.use(role.Name, r.tasks), role.Guarantee, role.Limit, dues[role.Name], r.status(role.Name).PastShare)
	}
	for _, j := range r.waiters() {
		var obstacles []string
		for _, reason := range r.explain(j).Reasons {
			obstacles = append(obstacles, reason.Obstacle.String())
		}
		line("%v: %v wait since %v: %s", j, j.wantWaiting(), j.since, strings.Join(slices.Compact(obstacles), ", "))
	}
}
