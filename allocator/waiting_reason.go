package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// diagnosis finds the main reason why each request of a listing waits. It must be asked in the order of the listing.
// Where Explain asks every agent, it asks the indexes once for each kind of request, and an inquiry only for
// particulars.
type diagnosis struct {
	*state
	forecast *planner.Forecast
	rounds   []*planner.Round
	findings map[*planner.Kind]*finding
	// firstForRoom has the first request so far that waits for room of each size. FirstToFit is the first that fits now.
	firstForRoom map[roomWanted]*rival
	firstToFit   *rival
	// guaranteed is kept from one inquiry to the next.
	guaranteed []*books.Role
}

// finding is what holds for a kind of request.
type finding struct {
	// reason is why one does not start, unless it fits now. It has no text if it names the request.
	reason Reason
	// mayFit is false if none can fit now.
	mayFit bool
}

type roomWanted struct {
	class  *queue.Class[*job.Request]
	size   place.Size
	atOnce int
}

// rival is a request that others wait behind.
type rival struct {
	request *job.Request
	reason  Reason
}

func newDiagnosis(s *state) *diagnosis {
	d := &diagnosis{
		state: s, forecast: s.Planner.NewForecast(),
		findings: map[*planner.Kind]*finding{}, firstForRoom: map[roomWanted]*rival{},
	}
	for _, stage := range s.Cycle.Stages() {
		d.rounds = append(d.rounds, stage.SecondRounds...)
	}
	return d
}

// whyUnheard reports whether no cycle would look at a request, and why.
func (d *diagnosis) whyUnheard(r *job.Request) (reason Reason, isUnheard bool) {
	switch {
	case !r.Seat.Framework.IsActive():
		reason.Obstacle = FrameworkInactive
	case !d.Books.Admission.IsOpen():
		reason = d.whyClosed()
	case d.Books.Agents.Len() == 0:
		reason.Obstacle = NoAgents
	case !r.Seat.WouldListen():
		reason = Reason{Obstacle: Suppressed, Role: r.Role().Name}
	default:
		return reason, false
	}
	return d.worded(r.Seat.Framework, reason), true
}

// mainReason is for a request whose start has been estimated.
func (d *diagnosis) mainReason(w *WaitingRequest, r *job.Request, kind *planner.Kind) Reason {
	reason := d.ownReason(r, kind)
	var ahead *rival
	switch reason.Obstacle {
	case 0:
		if d.firstToFit == nil || r.GoesBefore(d.firstToFit.request) {
			d.firstToFit = newRival(r)
		} else if !w.HasStart || w.Start > d.Books.Now() {
			ahead = d.firstToFit
		}
	case InUse:
		ahead = d.queueForRoom(r)
	case AwaitsRoom:
		d.queueForRoom(r)
	default:
	}
	if ahead != nil {
		reason = ahead.reason
	}
	reason.Role = r.Role().Name
	if reason.Text == "" {
		reason.Request = w.Request
		reason = d.worded(r.Seat.Framework, reason)
	}
	return reason
}

func newRival(r *job.Request) *rival {
	framework, role := FrameworkID(r.Seat.Framework.ID), r.Role().Name
	owner := string(framework)
	if owner != role {
		owner += " in " + role
	}
	text := fmt.Sprintf("%q of %s is ahead in fair order", r.ID, owner)
	return &rival{r, Reason{Obstacle: OthersAhead, OtherFramework: framework, OtherRole: role, Text: text}}
}

// queueForRoom notes that a request waits for room. It returns one ahead that waits for the same, or nil.
func (d *diagnosis) queueForRoom(r *job.Request) *rival {
	wanted := roomWanted{r.Class, *r.Lead().Size, r.AtOnce()}
	first := d.firstForRoom[wanted]
	if first != nil && r.HasSameNeeds(first.request.Template) && !r.GoesBefore(first.request) {
		return first
	}
	d.firstForRoom[wanted] = newRival(r)
	return nil
}

// ownReason leaves aside who else waits.
func (d *diagnosis) ownReason(r *job.Request, kind *planner.Kind) Reason {
	if b := d.Plans.Calendar.OfRequest(r); b != nil {
		if reason, spots := d.whyBookedWaits(r, b); spots == nil {
			return reason
		}
		return fitsNow
	}
	if d.Planner.IsBarredByGuarantee(r) && (d.Planner.Possible.Has(r) || planner.ExceedsWholeGuarantee(r)) {
		return Reason{Obstacle: BeyondGuarantee, Amount: r.Claim()}
	}
	hasPlan := d.Plans.Has(r) && d.Planner.Possible.Has(r)
	found := d.findings[kind]
	if found == nil && !hasPlan {
		found = d.find(r)
		d.findings[kind] = found
	}
	switch {
	case (hasPlan || found.mayFit) && d.Planner.FitsNow(r, kind, d.rounds):
		return fitsNow
	case hasPlan:
		return awaited(d.Plans.Of(r))
	}
	return found.reason
}

// awaited is the reason of a request with plans.
func awaited(plans []*timeline.Plan) Reason {
	reason, plan := Reason{Obstacle: AwaitsRoom}, plans[0]
	if i := slices.IndexFunc(plans, func(pl *timeline.Plan) bool { return pl.Evicts }); i >= 0 {
		reason.Obstacle, plan = AwaitsVictims, plans[i]
	}
	reason.Until = plan.NextReview()
	for _, plot := range plan.Plots() {
		reason.Amount = reason.Amount.Add(plot.Room().Quantities())
	}
	return reason
}

// find is for a request with no plan.
func (d *diagnosis) find(r *job.Request) *finding {
	found := &finding{}
	if d.Planner.Possible.Has(r) {
		spots := d.Planner.FreeSpots(r, func(job.Tasks, *books.Agent) bool { return false })
		found.reason, found.mayFit = d.whatWithholds(r, spots), spots != nil
	} else {
		found.reason = d.whyImpossible(r)
	}
	if found.reason.Text == "" && found.reason.Request == "" {
		found.reason = d.worded(r.Seat.Framework, found.reason)
	}
	return found
}

// inquire returns the reasons that some questions about a request turn up.
func (d *diagnosis) inquire(r *job.Request, ask func(*inquiry)) []Reason {
	x := &inquiry{state: d.state, reasonAt: map[reasonKey]int{}, only: r, guaranteed: d.guaranteed}
	ask(x)
	d.guaranteed = x.guaranteed
	for i := range x.result.Reasons {
		x.result.Reasons[i].Agents = nil
	}
	return x.result.Reasons
}

func (d *diagnosis) whyImpossible(r *job.Request) Reason {
	var unknownModels []Reason
	for _, reason := range d.inquire(r, func(x *inquiry) { x.noteUnknownNames(r.Seat) }) {
		if reason.Obstacle == NoDevice {
			unknownModels = append(unknownModels, reason)
		} else if r.Needs().Get(reason.Name) > 0 {
			return reason
		}
	}
	for tasks := range r.Next {
		isUnlisted := func(unknown Reason) bool { return !slices.Contains(tasks.Models, unknown.Name) }
		listed := slices.DeleteFunc(slices.Clone(unknownModels), isUnlisted)
		if len(listed) > 0 && len(listed) == len(tasks.Models) {
			return listed[0]
		}
	}
	return Reason{Obstacle: Impossible, Request: RequestID(r.ID)}
}

// whatWithholds says why a request would not start in the spots that are free for it, of which there may be none.
// A limit comes before a lack of room, as no other role's task that ends would help.
func (d *diagnosis) whatWithholds(r *job.Request, spots []planner.Spot) Reason {
	byQuota := d.whatQuotaWithholds(r, spots)
	switch {
	case len(byQuota) > 0 && byQuota[0].Obstacle == AtLimit:
		return byQuota[0]
	case spots == nil:
		return Reason{Obstacle: InUse, Text: "too little is free on the agents that it may use"}
	}
	isClosed := func(_ job.Tasks, ag *books.Agent) bool {
		_, isClosed := d.whyClosedTo(r, ag)
		return isClosed
	}
	if i := slices.IndexFunc(spots, func(spot planner.Spot) bool { return isClosed(job.Tasks{}, spot.Agent) }); i >= 0 {
		reason, _ := d.whyClosedTo(r, spots[i].Agent)
		if spots = d.Planner.FreeSpots(r, isClosed); spots == nil {
			return reason
		}
	}
	switch {
	case len(byQuota) > 0:
		return byQuota[0]
	case r.AwaitsFirstLaunch():
		return Reason{Obstacle: OnOffer, Text: "it grows once its tasks that are on offer have been launched"}
	}
	isRefused := func(tasks job.Tasks, ag *books.Agent) bool {
		return ag.Refusals.CoverTask(r.Seat, tasks.Shape) || isClosed(tasks, ag)
	}
	if i := slices.IndexFunc(spots, func(spot planner.Spot) bool { return isRefused(r.TasksOf(spot.Part), spot.Agent) }); i >= 0 {
		refused := spots[i]
		if spots = d.Planner.FreeSpots(r, isRefused); spots == nil {
			until := refused.Agent.Refusals.Until(r.Seat, refused.Resources)
			return Reason{Obstacle: Filtered, Amount: refused.Resources.Quantities(), Until: until}
		}
	}
	if !d.Planner.RulesAllowFreeRoom(r, isRefused) {
		return d.brokenRule(r, spots)
	}
	kept := slices.IndexFunc(spots, func(spot planner.Spot) bool { return d.Plans.KeepsRoomOn(spot.Agent) })
	if reason := d.whyKept(spots[max(kept, 0)].Agent, new(timeline.ForRequest(r)), r.Charge()); reason.Obstacle != 0 {
		return reason
	}
	// Each obstacle alone leaves it some room, but not the same.
	return Reason{Obstacle: NoRequestFits, Request: RequestID(r.ID)}
}

// whatQuotaWithholds returns the limits that stand in the way, nearest first, and then a guarantee that does.
func (d *diagnosis) whatQuotaWithholds(r *job.Request, spots []planner.Spot) []Reason {
	if d.Books.Ledger.IsEmpty() {
		return nil
	}
	var charge, loan resources.Quantities
	if spots == nil {
		charge = r.Claim()
	}
	task := r.Lead().BorrowingTask(r.TakesRevocable())
	for _, spot := range spots {
		charge = charge.Add(spot.Resources.PlainQuantities())
		loan = loan.Add(amounts.WithModels(task.Loan(spot.Resources)))
	}
	return d.inquire(r, func(x *inquiry) {
		x.noteLimitsAndGuarantees(r.Seat, nil, charge)
		if !loan.IsEmpty() {
			x.noteLimitsOnLoan(r.Seat, nil, charge.Add(loan))
		}
	})
}

// brokenRule is for a request whose rules allow it none of the free room.
func (d *diagnosis) brokenRule(r *job.Request, spots []planner.Spot) Reason {
	broken := d.inquire(r, func(x *inquiry) {
		for _, spot := range spots {
			x.noteRules(r, r.TasksOf(spot.Part), spot.Agent, spot.Resources)
		}
	})
	if len(broken) == 0 {
		return Reason{Obstacle: BreaksRule, Rule: slices.Collect(r.EachRule)[0], Request: RequestID(r.ID)}
	}
	return broken[0]
}

var fitsNow = Reason{Text: "it fits, and waits for the next cycle"}
