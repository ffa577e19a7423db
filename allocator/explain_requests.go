package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// requestOf returns the request that a seat's reasons are about: the one in question, or else its first. It may be nil.
func (x *inquiry) requestOf(st *seat) *request {
	if x.only != nil {
		return x.only
	}
	return st.firstRequest()
}

// shapesOf returns those of the request in question, or else of the seat's first few.
func (x *inquiry) shapesOf(st *seat) (shapes []resources.Quantities) {
	if x.only != nil {
		return append(shapes, x.only.Shape)
	}
	for r := range st.waitingRequests {
		shapes = append(shapes, r.Shape)
		if len(shapes) == maxTries {
			break
		}
	}
	return shapes
}

// noteOffersFor is for a request whose tasks are all on offer.
func (x *inquiry) noteOffersFor(r *request) {
	for _, o := range sortOffers(collect(&r.seat.offers)) {
		for _, placed := range o.placements {
			if placed.request == r {
				x.note(r.seat, o.agent, Reason{Obstacle: OnOffer, Amount: placed.resources.Quantities(), OtherFramework: o.owner(), Since: o.madeAt})
			}
		}
	}
}

// examineRequest notes what holds for a waiting request on every agent.
func (x *inquiry) examineRequest(r *request) {
	p, st := &x.planner, r.seat
	if r == x.only {
		x.result.Place = r.entries[firmLine].Place() + 1
		if start := p.estimateStart(r); start != place.Never {
			x.result.Start, x.result.HasStart = start, true
		}
	}
	if !p.isPossible(r) {
		x.note(st, nil, Reason{Obstacle: Impossible, Request: r.ID})
	}
	if charge := p.chargeOf(r); r.StartsAsGang() && !x.ledger.IsEmpty() {
		x.noteLimitsAndGuarantees(st, nil, charge.Min(x.ledger.Available()))
	}
	for _, pl := range r.plans {
		obstacle := AwaitsRoom
		if pl.evicts {
			obstacle = AwaitsVictims
		}
		for _, pt := range pl.parts {
			x.note(st, pt.agent, Reason{Obstacle: obstacle, Request: r.ID, Amount: pt.room.Quantities(), Until: pl.review.At()})
		}
	}
}

// examineForRequests is the rest of examineAgent for a seat that works on request.
func (x *inquiry) examineForRequests(st *seat, ag *agent, usable resources.Resources) {
	for i, in := range x.stages {
		for _, round := range in.secondRounds {
			if r := x.probe.firstOf(st, x.only, ag, round); r != nil {
				x.noteOpening(st, ag, i, Opening{Request: r.ID, Resources: x.probe.task}, ag.hadTurn(st))
				return
			}
		}
	}
	var refused resources.Resources
	r := x.requestOf(st)
	x.noteRules(r, ag, usable)
	task := r.task(r.takesRevocable())
	if picked, fits := task.Pick(usable); fits && r.allows(ag) && ag.refusesTask(st, r.Shape) {
		refused = picked
	}
	x.noteWithheld(st, ag, usable, refused)
}

// notePieces says where the amounts that are free would do for a request, but the pieces do not.
func (x *inquiry) notePieces(r *request, ag *agent, free resources.Resources) {
	task := r.task(r.takesRevocable())
	if missing := task.Missing(free); !missing.IsEmpty() {
		x.note(r.seat, ag, Reason{Obstacle: LacksExact, Request: r.ID})
	}
	task.Exact = resources.Resources{}
	task.Shape = r.public().Shape
	if (ag.hasDevices || len(r.Models) > 0) && task.Count(free, 1) == 0 {
		pooled := place.Task{Shape: task.Shape, Revocable: task.Revocable}
		if pooled.Count(free.Pooled(), 1) > 0 {
			x.note(r.seat, ag, Reason{Obstacle: NoDevice, Amount: free.Filter(resources.Resource.IsDevice).Quantities(), Request: r.ID})
		}
	}
}

// noteUnknownModels notes those of a request's models that no agent has.
func (x *inquiry) noteUnknownModels(r *request) {
	var known []string
	for counted := range amounts.Models(x.exposure).All() {
		_, model := vector.SplitModel(counted)
		known = append(known, model)
	}
	for _, model := range r.Models {
		if slices.Contains(known, model) {
			continue
		}
		reason := Reason{Obstacle: NoDevice, Name: model, Request: r.ID}
		if near, found := resources.NearMiss(model, known...); found && slices.Contains(known, near) {
			reason.Suggestion = near
		}
		x.note(r.seat, nil, reason)
	}
}

// noteRules is for a request that does not start on an agent. If a task would fit there, it names the rule that bars the agent.
// If none does and the request is a gang, it names those that its tasks must obey together.
func (x *inquiry) noteRules(r *request, ag *agent, usable resources.Resources) {
	task := r.task(r.takesRevocable())
	if len(r.Rules) == 0 || !r.allows(ag) || task.Count(usable, 1) == 0 {
		return
	}
	if rule, isBroken := r.rulesForStart(nil).Broken(ag.asHost()); isBroken {
		x.note(r.seat, ag, Reason{Obstacle: BreaksRule, Request: r.ID, Rule: rule})
		return
	}
	for _, rule := range r.Rules {
		if r.AtOnce() > 1 && (rule.Kind == domain.Together || rule.Kind == domain.AtMost) {
			x.note(r.seat, ag, Reason{Obstacle: BreaksRule, Request: r.ID, Rule: rule})
		}
	}
}

// maxTries is how many requests Explain tries on one agent, among those that are not too large for it.
const maxTries = 64

// probe finds the first request that would fit on one agent. It is the cycle's search, but grants and remembers nothing.
type probe struct {
	serving
	agent   *agent
	classes uint64 // that allow the agent
	tries   int
	task    resources.Resources // of the request last found
	// gangs has those that have been tried on all agents, with whether they fit.
	gangs map[triedGang]bool
}

type triedGang struct {
	request *request
	round   round
}

func (pr *probe) init(p *planner) {
	pr.planner = p
	pr.search.Seeker = pr
	pr.search.States = queue.StatesOf(queue.Untried, queue.NoRoom)
	pr.gangs = map[triedGang]bool{}
}

// begin reports false if no request need be tried.
func (pr *probe) begin(ag *agent, in *round) bool {
	p := pr.planner
	if p.lines[in.line].Len() == 0 || ag.free.IsEmpty() {
		return false
	}
	pr.agent, pr.round = ag, *in
	pr.tries = 0
	pr.classes = p.classes.BitsOf(&ag.host.site)
	p.redraw()
	return true
}

// firstOf looks among a seat's requests, or only at one if that is not nil.
func (pr *probe) firstOf(st *seat, only *request, ag *agent, in *round) *request {
	p := pr.planner
	if !pr.begin(ag, in) {
		return nil
	}
	if only != nil {
		if only.entries[in.line] == nil || !pr.Try(only) {
			return nil
		}
		return only
	}
	var allowed quotaBound
	pr.Enter(&st.role.own, &allowed)
	if r, found := pr.search.FirstWithin(&p.lines[in.line], p.holderIn(&st.standing, in.line), allowed, nil); found {
		return r
	}
	return pr.firstListed(func(r *request) bool { return r.seat == st }, nil)
}

// firstAheadOf looks among all requests that are ahead of a rival, which may be nil.
func (pr *probe) firstAheadOf(rival *seat, ag *agent, in *round) *request {
	p := pr.planner
	if !pr.begin(ag, in) {
		return nil
	}
	var ahead queue.Position
	if rival != nil {
		ahead = p.positionOf(&rival.standing, nil, in.line, nil)
	}
	r, found := pr.search.First(&p.lines[in.line], pr.boundAtTop(), ahead)
	if found {
		ahead = p.positionOf(&r.seat.standing, r, in.line, nil)
	}
	return cmp.Or(pr.firstListed(func(*request) bool { return true }, ahead), r)
}

// firstListed looks among the requests that no search finds for want of a class bit.
func (pr *probe) firstListed(isWanted func(*request) bool, ahead queue.Position) (first *request) {
	p, line := pr.planner, pr.round.line
	p.classes.EachListed(&pr.agent.host.site, func(r *request) {
		if r.entries[line] == nil || !isWanted(r) {
			return
		}
		position := p.positionOf(&r.seat.standing, r, line, nil)
		if (ahead == nil || position.Compare(ahead) < 0) && pr.fits(r) {
			first, ahead = r, position
		}
	})
	return first
}

// Admits implements queue.Seeker.
func (pr *probe) Admits(_ queue.State, need *queue.Need, a *quotaBound) bool {
	p := pr.planner
	if pr.tries >= maxTries || need.Classes&pr.classes == 0 || !p.agents.BoundsOf(&pr.agent.view.now).MayFit(&need.Need, p.state.now) {
		return false
	}
	return pr.serving.Admits(queue.Untried, need, a)
}

// Try implements queue.Seeker.
func (pr *probe) Try(r *request) bool {
	pr.tries++
	return pr.fits(r)
}

func (pr *probe) fits(r *request) bool {
	a := &pr.attempt
	if !a.begin(pr.planner, r, pr.round) {
		return false
	}
	if key := (triedGang{r, pr.round}); r.StartsAsGang() {
		fits, isKnown := pr.gangs[key]
		if !isKnown {
			fits = a.fits()
			pr.gangs[key] = fits
		}
		if !fits {
			return false
		}
	}
	if !a.fitsOn(pr.agent) {
		return false
	}
	pr.task = a.Spots[0].Resources
	return true
}
