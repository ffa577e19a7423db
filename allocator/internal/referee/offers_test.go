package referee

import (
	"fmt"
	"slices"

	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

var (
	agentsHold       = newCheck("offers: no agent, device or port is given out twice", 1000)
	offersMatch      = newCheck("offers: a placement is what was asked for, where it may be", 1000)
	limitsHold       = newCheck("promise 12: use stays within limits", 100)
	firmBorrowsNone  = newCheck("offers: a firm request starts on nobody's guarantee", 20)
	reservationsHold = newCheck("offers: a firm request starts on nobody's reservation", 5)
	rulesHold        = newCheck("offers: placement rules hold", 50)
	spreadIsEven     = newCheck("offers: a task goes to the place with fewest of its set", 25)
	gangsStartWhole  = newCheck("promise 8: a gang is offered whole", 50)
	partsStartWhole  = newCheck("parts: all are offered at once, each with its minimum", 20)
	partRulesHold    = newCheck("parts: a part's own rules hold for its tasks", 10)
	partsGrowInOrder = newCheck("parts: a gang grows from the first part that has tasks waiting", 3)
)

// checkOffers judges the offers of one cycle, which are already on the books.
func (r *referee) checkOffers(o outcome) {
	offered := filter(o.offered, func(t *task) bool { return t.phase == onOffer })
	for _, t := range offered {
		fits := !r.holding(t).stray && slices.Min(r.free(t.agent, r.tasks)) >= 0
		r.judge(agentsHold, fits, "%v gets %v, which is not free", t, t.placement.Resources)
		r.judge(offersMatch, r.matchesRequest(t), "%v gets %v", t, t.placement.Resources)
		r.checkReservation(t)
		r.checkLimits(t)
		r.checkRules(t)
	}
	for _, j := range jobsOf(offered) {
		own := filter(offered, func(t *task) bool { return t.job == j })
		if j.Gang && !j.withdrawn {
			r.checkWhole(j, own)
		}
		if len(o.recalled) == 0 {
			r.checkSpread(j, own)
		}
		r.checkFirm(j, own)
	}
}

// jobsOf returns the jobs of some tasks, each once.
func jobsOf(tasks []*task) (jobs []*job) {
	for _, t := range tasks {
		if !slices.Contains(jobs, t.job) {
			jobs = append(jobs, t.job)
		}
	}
	return jobs
}

func (r *referee) matchesRequest(t *task) bool {
	p, h := t.part, r.holding(t)
	want, hasFirstPort, devices := p.Shape.withModel(t.agent.Model), false, 0
	for i, s := range r.layout(t.agent).slots {
		if h.pieces[i] > 0 && s.name == GPUs && s.id != "" {
			devices++
		}
		hasFirstPort = hasFirstPort || h.pieces[i] > 0 && s == slot{name: Ports, id: fmt.Sprint(firstPort)}
	}
	if p.NeedsFirstPort {
		want[Ports] += unit
	}
	isAsked := p.waiting >= 0 && h.Amounts == want && (hasFirstPort || !p.NeedsFirstPort)
	isInOnePiece := !t.agent.Devices || units(devices) < p.Shape[GPUs]+unit
	return isAsked && isInOnePiece && t.agent.admits(p)
}

// checkReservation makes sure that the firm tasks of others leave all of an agent's reservation.
func (r *referee) checkReservation(t *task) {
	if t.agent.Owner == "" || t.job.mayUseReservation(t.agent) {
		return
	}
	outsiders := filter(r.tasks, func(other *task) bool { return !other.job.mayUseReservation(t.agent) })
	ok := true
	for i, left := range r.free(t.agent, outsiders) {
		ok = ok && left >= r.layout(t.agent).reserved[i]
	}
	r.judge(reservationsHold, ok, "%v gets %v, which is reserved to %s", t, t.placement.Resources, t.agent.Owner)
}

func (r *referee) checkLimits(t *task) {
	h := r.holding(t)
	for _, level := range r.levels(t.job.Role) {
		if h.owner != "" && resources.RoleWithin(h.owner, level.Name) {
			continue // a role may use its own reservation, even beyond its limit
		}
		for n, limit := range level.Limit {
			if limit > 0 && h.Amounts[n] > 0 {
				use := r.use(level.Name, r.tasks)[n]
				r.judge(limitsHold, use <= limit,
					"with %v, %s uses %v of %v, over its limit of %v", t, level.Name, use, Name(n), limit)
			}
		}
	}
}

// checkFirm makes sure that every guarantee could still be delivered by recalling revocable tasks alone.
func (r *referee) checkFirm(j *job, offered []*task) {
	if j.Revocable || r.isBooked(j) || !r.features.Has(Guarantees) || r.features.Has(Reservations) {
		return
	}
	firm := filter(notLeaving(r.tasks), func(t *task) bool { return !t.job.Revocable })
	before, after := r.committed(Role{}, r.usageOf(without(firm, offered))), r.committed(Role{}, r.usageOf(firm))
	for _, n := range quotaNames {
		if after[n] > before[n] && r.hasQuotaOn(n) {
			r.judge(firmBorrowsNone, after[n] <= r.total()[n],
				"with %v, firm tasks and guarantees come to %v of %v, of %v", offered, after[n], n, r.total()[n])
		}
	}
}

func (r *referee) checkWhole(j *job, offered []*task) {
	if j.awaitsReplacement() {
		return
	}
	c, all := gangsStartWhole, slices.Concat(r.tasksOf(j, onOffer), r.tasksOf(j, running))
	if len(j.Parts) > 0 {
		c = partsStartWhole
	}
	r.judge(c, j.canGoOnWith(all), "%v is offered only %v", j, offered)
	for i, p := range j.parts {
		if hasGrown := len(p.among(offered)) > 0 && len(p.among(all)) > p.minimum(); hasGrown && i > 0 {
			isPassed := func(earlier *part) bool { return earlier.waiting > 0 }
			r.judge(partsGrowInOrder, !slices.ContainsFunc(j.parts[:i], isPassed),
				"%v grows by %v, while %v wait", j, p.among(offered), j.wantWaiting())
		}
	}
}

func (r *referee) checkRules(t *task) {
	for i, b := range t.part.bindings() {
		others := without(r.tasks, []*task{t})
		switch b.Kind {
		case domain.AtMost:
		case domain.Together:
			others = notLeaving(others)
		case domain.AwayFrom: // the other set may be placed later in the same cycle, as the rule does not bind it
			others = filter(others, func(other *task) bool { return other.phase == running })
		default:
			continue
		}
		c := rulesHold
		if i >= len(t.job.Rules) {
			c = partRulesHold
		}
		r.judge(c, b.allows(t.agent, others), "%v breaks the rule %q", t, b.Rule)
	}
}

// checkSpread looks for an agent that still has room, in a place that had fewer of the set than one that was chosen.
// Recalled tasks do not count. It passes over any case in which that room might not be the job's to take.
func (r *referee) checkSpread(j *job, offered []*task) {
	if j.ruleCount() != 1 || len(j.Parts) > 0 && len(j.Rules) > 0 { // a later part may have had no choice of place
		return
	}
	if r.features.Has(Reservations) || r.hasQuotaOn(A100s) || r.hasQuotaOn(T4s) {
		return
	}
	if r.features.Has(LostOffers) { // a framework that has not answered may be passed over on that agent
		return
	}
	if keepsRoom(r.statsBefore) || keepsRoom(r.alloc.Stats()) || r.statsBefore.Filters > 0 || r.bookingsBind(j) {
		return
	}
	staying := filter(r.tasks, func(t *task) bool { return t.phase != leaving || r.hasDroppedRecall(t) })
	for _, t := range offered {
		bindings := t.part.bindings()
		if len(bindings) == 0 || bindings[0].Kind != domain.Evenly {
			continue
		}
		b := bindings[0]
		for _, a := range r.agents {
			isLastResort := j.TimeLimit == 0 && a.hasWindowAhead(r.now)
			if a.placeOf(b.Rule) != t.agent.placeOf(b.Rule) && !isLastResort && r.hasRoom(a, r.tasks, t.part) {
				chosen, _ := b.around(t.agent, staying)
				other, _ := b.around(a, staying)
				r.judge(spreadIsEven, chosen-1 <= other,
					"%v makes %d in its place, and %s has room and %d in its", t, chosen, a.Name, other)
			}
		}
	}
}
