package allocator

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/resources"
)

var plainSentences = [...]string{
	Paused:            "the allocator is paused",
	NoAgents:          "there are no agents",
	FrameworkInactive: "the framework is deactivated",
	NoRoles:           "the framework subscribes to no role",
	Suppressed:        "the framework has suppressed offers; Revive or Unsuppress ends that",
	NoRequests:        "the framework works on request, and has none waiting",
	AgentInactive:     "the agent is deactivated, draining or not on the allow-list",
	GPUAgent:          "the agent has gpus, and the framework lacks the capability gpu",
	NoListener:        "no framework in the role listens for offers, or has such a request waiting",
	HasItsDue:         "the tasks go beyond the role's guarantee, and it has at least half of its due",
	NoVictims:         "the tasks that may be evicted would not free enough",
	NotNeeded:         "the tasks fit in what is free or on offer",
	LeftUnused:        "the role has not used what was last freed for it; a launch or Revive ends that, and so does a request after a decline, or time after a timeout",
	AwaitsVictims:     "victims have been named, and their room is kept as they leave",
}

func describeUse(a *ledger.Account) string {
	var parts []string
	for _, part := range []struct {
		verb   string
		amount resources.Quantities
	}{
		{"consumes", a.Consumed()}, {"is offered", a.Charged(ledger.Offered)},
		{"has on loan", a.Charged(ledger.OnLoan)}, {"keeps for guarantees", a.Owed()},
	} {
		if !part.amount.IsEmpty() {
			parts = append(parts, part.verb+" "+part.amount.String())
		}
	}
	return cmp.Or(strings.Join(parts, " and "), "uses nothing")
}

func describeMinimum(m resources.Minimum) string {
	if m.IsDefault() {
		return "any scalar that is not a shared volume"
	}
	return m.String()
}

func describeMaintenance(reason Reason) string {
	text := fmt.Sprintf("%q would run into a maintenance window", reason.Request)
	if reason.Until == deadline.Never {
		return text + " whose end is not known"
	}
	return fmt.Sprintf("%s that ends at %v", text, reason.Until)
}

func describeNoDevice(reason Reason, r *job.Request) string {
	switch {
	case reason.Suggestion != "":
		return fmt.Sprintf("no agent has a device of model %q; did you mean %q?", reason.Name, reason.Suggestion)
	case reason.Name != "":
		return fmt.Sprintf("no agent has a device of model %q", reason.Name)
	}
	return "enough is free in all, but no device has room; " + describeNeed(r) + ", and a task takes whole devices or a fraction of one"
}

func describeNeed(r *job.Request) string {
	var needs []string
	for tasks := range r.Next {
		need := describeTask(tasks.AsGiven())
		if r.StartsAsGang() {
			need = fmt.Sprintf("%d of %s", tasks.AtOnce, need)
		}
		needs = append(needs, need)
	}
	need := strings.Join(needs, " and ")
	switch {
	case r.StartsAsGang():
		return fmt.Sprintf("%q needs %s at once", r.ID, need)
	case r.IsReplacing():
		return fmt.Sprintf("%q needs %s in place of a task that it has lost", r.ID, need)
	}
	return fmt.Sprintf("%q needs %s", r.ID, need)
}

func describeTask(part job.Part) string {
	need := part.Shape.String()
	if !part.Exact.IsEmpty() {
		need = strings.TrimPrefix(need+";"+part.Exact.String(), ";")
	}
	if len(part.Models) > 0 {
		need += " of model " + strings.Join(part.Models, " or ")
	}
	if part.Name != "" {
		need += fmt.Sprintf(" for %q", part.Name)
	}
	return need
}

// exactOf returns the ports, members and volumes that the tasks of a request's next start name.
func exactOf(r *job.Request) (exact resources.Resources) {
	for tasks := range r.Next {
		exact = exact.Add(tasks.Exact)
	}
	return exact
}

// describeBeyondGuarantee is given nil for the reason of a Reclaim.
func describeBeyondGuarantee(r *job.Request) string {
	if r == nil {
		return "the tasks are protected, and other protected tasks leave too little of the role's guarantee"
	}
	need, owner := describeNeed(r)+" and is protected, so it must fit in a guarantee", r.Role().Guarantor()
	if owner.Account.Quota().Guarantees.IsEmpty() {
		return fmt.Sprintf("%s, and %s has none", need, r.Role().Name)
	}
	guarantee := fmt.Sprintf("that of %s (%v)", owner.Name, owner.Account.Quota().Guarantees)
	if planner.ExceedsWholeGuarantee(r) {
		return fmt.Sprintf("%s; %s leaves it too little even if nothing runs", need, guarantee)
	}
	if used := owner.Account.Charged(ledger.Protected); !used.IsEmpty() {
		return fmt.Sprintf("%s; %s has too little left beside protected tasks of %v", need, guarantee, used)
	}
	return fmt.Sprintf("%s; %s is kept for protected requests that are ahead", need, guarantee)
}

// worded returns a reason with its text. The framework is nil for the reason of a Reclaim.
func (s *state) worded(fw *books.Framework, r Reason) Reason {
	r.Text = s.sentence(fw, r)
	return r
}

// sentence puts a reason into words.
func (s *state) sentence(fw *books.Framework, r Reason) string {
	other, request := s.Books.Roles.Get(r.OtherRole), s.Requests.Get(fw, string(r.Request))
	since, until := r.Since.Round(time.Millisecond), r.Until.Round(time.Millisecond)
	what := "something"
	if !r.Amount.IsEmpty() {
		what = r.Amount.String()
	}
	switch r.Obstacle {
	case Recovering:
		awaited, _ := s.Books.Admission.Recovery()
		return fmt.Sprintf("the allocator has %d of the %d agents that it waits for until %v", s.Books.Agents.Len(), awaited, until)
	case UnknownName:
		if r.Suggestion != "" {
			return fmt.Sprintf("no agent has a resource named %q; did you mean %q?", r.Name, r.Suggestion)
		}
		return fmt.Sprintf("no agent has a resource named %q", r.Name)
	case RemoteAgent:
		return fmt.Sprintf("the agent is outside region %q, and the framework is not region-aware", s.config.Domain.Region)
	case ConstraintFailed:
		return fmt.Sprintf("the agent fails the constraint %v", r.Test)
	case InUse:
		if r.Amount.IsEmpty() {
			return "nothing is free"
		}
		return what + " is allocated"
	case OnOffer:
		return fmt.Sprintf("%s is on offer to %s since %v", what, r.OtherFramework, since)
	case ReservedElsewhere:
		return fmt.Sprintf("%s is reserved to %s", what, r.OtherRole)
	case LacksCapability:
		return fmt.Sprintf("%s needs the capability %v", what, r.Capability)
	case AtLimit:
		limits, use := other.Account.Quota().Limits, describeUse(other.Account)
		return fmt.Sprintf("%s is beyond the limit of %s (%v), which %s", what, r.OtherRole, limits, use)
	case HeldForGuarantee:
		return fmt.Sprintf("%s is held back for the guarantee of %s, which lacks %v", what, r.OtherRole, other.Account.Owed())
	case HeldForOther:
		return fmt.Sprintf("%s is held for a task of %s, to be reviewed at %v", what, r.OtherRole, until)
	case BelowMinimum:
		st, _ := fw.FindSeat(r.Role) // which the reason is about
		minimum := describeMinimum(st.Subscription().Minimum)
		return fmt.Sprintf("what is left, %s in all, misses the minimum offer (%s)", what, minimum)
	case NoRequestFits:
		return "what is left fits no request; " + describeNeed(request)
	case Impossible:
		if request == nil {
			return "the tasks would not fit within the role's limits on the active agents, even if those were empty"
		}
		return describeNeed(request) +
			", which its limits, constraints and rules do not allow on the active agents, even if those were empty"
	case AwaitsRoom:
		return fmt.Sprintf("%s is held for %q as tasks end", what, r.Request)
	case HeldForBooking:
		return fmt.Sprintf("%s is kept for the booking %q of %s, which ends at %v", what, r.Name, r.OtherRole, until)
	case AwaitsBooking:
		if s.Books.Now() < r.Since {
			return fmt.Sprintf("its booking %q starts at %v", r.Name, since)
		}
		return fmt.Sprintf("too little is free of its booking %q, which ends at %v; %s", r.Name, until, describeNeed(request))
	case Maintenance:
		return describeMaintenance(r)
	case BeyondGuarantee:
		return describeBeyondGuarantee(request)
	case NoDevice:
		return describeNoDevice(r, request)
	case LacksExact:
		return fmt.Sprintf("%q names %v, which is not all free there", r.Request, exactOf(request))
	case BreaksRule:
		return fmt.Sprintf("%q must be %v, and the room that is left does not allow that", r.Request, r.Rule)
	case Recalled:
		return fmt.Sprintf("%s has been recalled from %s (%v), and is not released yet", what, r.OtherFramework, r.Cause)
	case Filtered:
		return fmt.Sprintf("the framework has refused what is left until %v; Revive ends that", until)
	case HadTurn:
		return fmt.Sprintf("the framework has had its turn, and %s has not", r.OtherFramework)
	case OthersAhead:
		return fmt.Sprintf("%s in %s is ahead in fair order", r.OtherFramework, r.OtherRole)
	}
	return plainSentences[r.Obstacle]
}
