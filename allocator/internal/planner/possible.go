package planner

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Possible remembers which requests could run at all.
//
// Invariant: a request stays possible while its witnesses stay as they are: the agents that its tasks were fitted on.
// So a change to any other agent puts only the impossible requests in doubt.
type Possible struct {
	*Planner
	now       moment
	known     index.Beside[verdict]
	witnesses index.Beside[witness]
	// ofKinds has the verdicts of this moment for the kinds of request that they have been reached for.
	ofKinds map[kind][]likeVerdict
}

// moment counts changes. A new era puts all verdicts in doubt. The zero value is before the first.
type moment struct{ era, agentChanges uint64 }

// witness says which verdicts rest on an agent. Listed requests may have every agent as their witnesses,
// but a site finds them. Any others are forgotten all together, which is seldom, as they share a few.
type witness struct {
	forListedAt    domain.Site
	forOthersInEra uint64
}

// kind is the part of what a verdict rests on that a map can go by.
type kind struct {
	seat        *books.Seat
	class       *queue.Class[*job.Request]
	size        place.Size
	atOnce      int
	isRevocable bool
}

// likeVerdict holds for the requests of one kind that have the needs and rules of a template.
type likeVerdict struct {
	template   *job.Template
	isPossible bool
}

// mostKinds bounds that memory. It starts anew when it is full.
const mostKinds = 4096

type verdict struct {
	isPossible bool
	reachedAt  moment
}

func (v *verdict) holdsAt(now moment) bool {
	return v.reachedAt == now || v.isPossible && v.reachedAt.era == now.era
}

func (ps *Possible) init(p *Planner) {
	ps.Planner, ps.now.era = p, 1
	ps.known.Follow(&p.requests.Numbers)
}

func (ps *Possible) forgetAll() {
	ps.now.era++
	ps.ofKinds = nil
}

func (ps *Possible) forget(r *job.Request) {
	*ps.known.At(r.Number) = verdict{}
	ps.Lines.forgetDemand(r.Seat)
}

// agentChanged is for one that could hold other tasks than before, were it empty.
func (ps *Possible) agentChanged(ag *books.Agent) {
	was := ps.witnesses.Get(ag.Number)
	if was.forOthersInEra == ps.now.era {
		ps.forgetAll()
		return
	}
	ps.now.agentChanges++
	ps.ofKinds = nil
	ps.requests.Classes.EachListed(&was.forListedAt, ps.forget)
}

// noteWitnesses is for the spots that show a request to be possible.
func (ps *Possible) noteWitnesses(r *job.Request, spots []Spot) {
	for _, spot := range spots {
		if w := ps.witnesses.At(spot.Agent.Number); isListed(r) {
			w.forListedAt = *spot.Agent.Site()
		} else {
			w.forOthersInEra = ps.now.era
		}
	}
}

// Has reports whether a request could run on the active agents were they empty, within its constraints and limits.
func (ps *Possible) Has(r *job.Request) bool {
	if ExceedsWholeGuarantee(r) {
		return false
	}
	if r.IsBooked() {
		return false // it asks nothing of the room that others share
	}
	if r.Number == 0 {
		return ps.fitsEmptyCluster(r)
	}
	v := ps.known.At(r.Number)
	if !v.holdsAt(ps.now) {
		*v = verdict{ps.judgeByKind(r), ps.now}
	}
	return v.isPossible
}

func (ps *Possible) judgeByKind(r *job.Request) bool {
	if r.IsPartlyServed() {
		return ps.fitsEmptyCluster(r)
	}
	k := kind{r.Seat, r.Class, *r.Lead().Size, r.AtOnce(), r.Revocable}
	for i := range ps.ofKinds[k] {
		if known := &ps.ofKinds[k][i]; r.HasSameNeeds(known.template) && slices.Equal(r.Rules, known.template.Rules) {
			return known.isPossible
		}
	}
	if ps.ofKinds == nil || len(ps.ofKinds) == mostKinds {
		ps.ofKinds = map[kind][]likeVerdict{}
	}
	const mostOfAKind = 4
	isPossible, known := ps.fitsEmptyCluster(r), ps.ofKinds[k]
	ps.ofKinds[k] = append(known[max(len(known)-mostOfAKind+1, 0):], likeVerdict{r.Template, isPossible})
	return isPossible
}

type fitting = place.Fitting[*books.Agent]

func (ps *Possible) fitsEmptyCluster(r *job.Request) bool {
	b := ps.books
	lead := r.Lead()
	var budget place.Budget
	var limits resources.Limits
	for above := r.Role(); above != nil; above = above.Parent {
		limits = limits.Min(above.Account.Quota().Limits.Sub(above.Account.Charged(ledger.Reserved)))
	}
	if !limits.IsEmpty() {
		budget = place.Budget{Bounded: true, Amount: limits.Clamp(b.Totals.Exposure()), Limits: limits}
		if !r.TakesRevocable() && !ps.reserved.isInTree(r.Role()) && !budget.Amount.Contains(r.Charge()) {
			return false
		}
	}
	need := place.Need{Size: *lead.Size, Tasks: int32(lead.AtOnce), Far: true}
	if !r.AgentsIn(ps.Agents.later.read()).MayFit(&need, b.Now()) {
		return false
	}
	gang := gangIn(ps.Agents.later.read(), r, func(_ job.Tasks, ag *books.Agent) resources.Resources { return ag.Total() })
	gang.Budget, gang.Rules = budget, r.RulesIfEmpty()
	fits := func() bool {
		if budget.Bounded && r.AtOnce() > 1 && ps.reserved.isInTree(r.Role()) {
			for i, part := range gang.Parts {
				gang.Parts[i].Agents = slices.Values(ps.reserved.cheapestFirst(part.Agents, r.Role()))
			}
		}
		spots, fits := gang.Fit()
		ps.noteWitnesses(r, spots)
		return fits
	}
	over, isRequired := r.Gathering()
	// The index does not know an agent without a hostname as a host.
	if !isRequired || r.HasParts() || over == domain.Hostname {
		return fits()
	}
	// The index has the agents by area, and most often the first area will do.
	return ps.Agents.later.read().AnyWhere(over, func(area place.Agents[*books.Agent]) bool {
		gang.Parts[0].Agents = lead.EachAllowed(area, &need)
		return area.MayFit(&need, b.Now()) && fits()
	})
}

// couldServe reports whether the tasks of a plan that is in doubt could still use its room.
func (ps *Possible) couldServe(pl *timeline.Plan) bool {
	r := pl.Request
	if slices.ContainsFunc(pl.Plots(), func(pt *timeline.Plot) bool { return !pt.Agent.IsActive() }) {
		return false
	}
	if r == nil {
		return ps.Lines.Listens(pl.Role) && pl.Role.Account.Quota().Limits.Excess(pl.Charge()).IsEmpty()
	}
	if !r.Seat.WouldListen() || pl.IsRevocable && !r.TakesRevocable() {
		return false
	}
	if ExceedsWholeGuarantee(r) || pl.Evicts && ps.IsBarredByGuarantee(r) {
		return false
	}
	// The victims that a hold waits for to age may be what its rules object to.
	if !pl.AwaitsAge && !pl.ObeysRules() {
		return false
	}
	if !pl.HeedsWindows() || !ps.Plans.Calendar.FitsBesideBookings(pl) {
		return false
	}
	task := r.Lead().BorrowingTask(pl.IsRevocable)
	for _, pt := range pl.Plots() {
		if ag := pt.Agent; !pt.IsAllowed() || !pt.Room().IsIn(r.Seat.UsableFor(&task, ag, ag.Total())) {
			return false
		}
	}
	return pl.IsRevocable || ps.quotaCouldAllow(pl.Role, pl.Charge(), r.IsRecallable())
}

// quotaCouldAllow reports whether limits and others' guarantees would let a role have that much in an empty cluster.
func (ps *Possible) quotaCouldAllow(r *books.Role, charge resources.Quantities, mayBorrow bool) bool {
	for above := r; above != nil; above = above.Parent {
		if !above.Account.Quota().Limits.Excess(charge).IsEmpty() {
			return false
		}
	}
	root := r.Tree()
	guaranteed, own := ps.books.Ledger.Guaranteed(), root.Account.Quota().Guarantees
	if root != r.Top {
		guaranteed = resources.Quantities{}
		for sibling := range root.Parent.Children() {
			guaranteed = guaranteed.Add(sibling.Account.Quota().Guarantees)
		}
	}
	return mayBorrow || ps.books.Totals.Firm().Sub(guaranteed.Sub(own)).Max(own).Contains(charge)
}
