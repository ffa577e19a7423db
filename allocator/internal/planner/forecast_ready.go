package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// readiness says when a hold that began now would be ready. To choose its
// agents is most of what a forecast costs, so one choice answers for all seats that would make the same.
type readiness struct {
	*Planner
	forecast *Forecast
	known    map[readinessKey][]*likeReadiness
	areas    map[areasKey][]likeAreas
	// refusing is the agents on which any seat has a filter, or has had its turn.
	refusing []*books.Agent
	// hasRefused has the seats that have been looked for there.
	hasRefused map[*books.Seat]bool
}

type readinessKey struct {
	access
	size   place.Size
	atOnce int
	// quota is set only if it may come later for one model than for another.
	quota quotaKey
}

// likeReadiness holds for the requests with the needs and rules of a template, and as much quota to come.
type likeReadiness struct {
	template *job.Template
	budget   resources.Quantities
	// readyBy is a time by which it is ready. It may be so sooner, unless isSoonest is set.
	readyBy   time.Duration
	isSoonest bool
}

type areasKey struct {
	access
	level int
}

// likeAreas holds for the gangs with some rules.
type likeAreas struct {
	rules []domain.Rule
	areas []place.Area[*books.Agent]
}

func (rd *readiness) init(f *Forecast) {
	rd.Planner, rd.forecast = f.Planner, f
	rd.known, rd.areas = map[readinessKey][]*likeReadiness{}, map[areasKey][]likeAreas{}
	rd.hasRefused = map[*books.Seat]bool{}
	for ag := range f.books.Agents.Values() {
		if !ag.Refusals.IsEmpty() {
			rd.refusing = append(rd.refusing, ag)
		}
	}
}

// firstFrom returns the first time, from one on, at which the agents of a request are ready. It may be deadline.Never.
func (rd *readiness) firstFrom(from time.Duration, r *job.Request, k *Kind) time.Duration {
	if rd.books.Agents.AnyHasWindow() {
		return rd.choose(r, from) // as agents that are ready early may be closed by then
	}
	if k.readiness == nil {
		k.readiness = rd.likeOf(r)
	}
	like := k.readiness
	if like.readyBy > from && !like.isSoonest {
		if over, _ := r.Gathering(); over != "" && !r.HasParts() && !rd.isOneOff(r) && !hasQuotaByModel(r) {
			like.readyBy = rd.compareAreas(r, from)
			like.isSoonest = like.readyBy > from
		} else {
			like.readyBy, like.isSoonest = rd.choose(r, 0), true
		}
	}
	return max(from, like.readyBy)
}

func (rd *readiness) likeOf(r *job.Request) *likeReadiness {
	unknown := likeReadiness{template: r.Template, readyBy: deadline.Never}
	if rd.isOneOff(r) {
		return new(unknown)
	}
	key := readinessKey{access: rd.accessOf(r), size: *r.Lead().Size, atOnce: r.AtOnce()}
	if hasQuotaByModel(r) {
		key.quota = quotaKey{r.Role(), r.Reach()}
	}
	unknown.budget = rd.budgetToCome(r)
	for _, like := range rd.known[key] {
		if like.budget.Equal(unknown.budget) && r.HasSameNeeds(like.template) && slices.Equal(r.Rules, like.template.Rules) {
			return like
		}
	}
	like := new(unknown)
	rd.known[key] = appendRecent(rd.known[key], like)
	return like
}

func (rd *readiness) choose(r *job.Request, notBefore time.Duration) time.Duration {
	c := choiceOf(r)
	c.notBefore = notBefore
	blank := c
	switch {
	case !rd.Holds.choose(&c):
		return deadline.Never
	case hasQuotaByModel(r):
		rd.forecast.avoidLateModels(&c, blank)
		return rd.forecast.modelsReadyAt(&c)
	}
	return c.readyAt
}

// compareAreas is choose for a gang that is to be together. It looks at the same
// areas as Holds.chooseArea, but keeps them for the next gang, and stops at one that is ready soon enough.
func (rd *readiness) compareAreas(r *job.Request, soonEnough time.Duration) time.Duration {
	rules := r.RulesLater()
	_, widest := rules.Levels()
	readyAt, found := deadline.Never, 0
	for level := 0; level <= widest && found == 0; level++ {
		for _, area := range rd.roomiestFirst(r, rd.areasOf(r, rules, level)) {
			if c := choiceOf(r); rd.Holds.chooseAmong(&c, rules, area.Agents) {
				readyAt = min(readyAt, c.readyAt)
				found++
			}
			if found == areasCompared || readyAt <= soonEnough {
				break
			}
		}
	}
	return readyAt
}

func (rd *readiness) areasOf(r *job.Request, rules job.Rules, level int) []place.Area[*books.Agent] {
	key := areasKey{rd.accessOf(r), level}
	for _, like := range rd.areas[key] {
		if slices.Equal(like.rules, r.Rules) {
			return like.areas
		}
	}
	rules.Restart()
	areas := rules.Areas(level, rd.Agents.allowedFor(r), nil)
	rd.areas[key] = appendRecent(rd.areas[key], likeAreas{r.Rules, areas})
	return areas
}

// roomiestFirst returns copies of some areas, by how many tasks of a request may fit there now.
// They have only the agents that are still active, and on which a task may come to fit.
func (rd *readiness) roomiestFirst(r *job.Request, areas []place.Area[*books.Agent]) []place.Area[*books.Agent] {
	now, free, later := rd.books.Now(), place.Need{Size: *r.Lead().Size, Far: true}, new(choiceOf(r)).needLater()
	ranked := make([]place.Area[*books.Agent], len(areas))
	for i, area := range areas {
		ranked[i].Agents = make([]*books.Agent, 0, len(area.Agents))
		for _, ag := range area.Agents {
			if ag.Number != 0 && ag.IsActive() && rd.Agents.boundsLater(ag).MayFit(later, now) {
				ranked[i].Agents = append(ranked[i].Agents, ag)
				ranked[i].Slots += rd.Agents.boundsOf(ag).Slots(&free, now, r.AtOnce())
			}
		}
	}
	slices.SortStableFunc(ranked, func(a, b place.Area[*books.Agent]) int { return cmp.Compare(b.Slots, a.Slots) })
	return ranked
}

// isOneOff reports whether the choice for a request rests on its own guests, sets, filters or limits on loans.
func (rd *readiness) isOneOff(r *job.Request) bool {
	if _, isKnown := rd.hasRefused[r.Seat]; !isKnown {
		hasRefusalOn := func(ag *books.Agent) bool { return ag.Refusals.HasAnyOf(r.Seat) }
		rd.hasRefused[r.Seat] = slices.ContainsFunc(rd.refusing, hasRefusalOn)
	}
	// A request is like itself unless its rules count the other tasks of its set.
	namesOtherSet := slices.ContainsFunc(slices.Collect(r.EachRule), func(rule domain.Rule) bool { return rule.Set != "" })
	goesBySets := namesOtherSet || !r.NeedsAllOf(r)
	return rd.isUnlikeAnyOther(r) || goesBySets || rd.hasRefused[r.Seat] || rd.accessOf(r).mayBorrowReservations
}

// budgetToCome returns what the outlook allows a request's role, as far as that can matter to its next start.
func (rd *readiness) budgetToCome(r *job.Request) resources.Quantities {
	if rd.books.Ledger.IsEmpty() {
		return resources.Quantities{}
	}
	budget, needs := rd.outlook.budgetOf(r.Role(), r.Reach(), false), r.Needs()
	if needs.Get("disk") > 0 {
		return budget // a disk that cannot be divided is charged whole
	}
	for counted := range amounts.Models(*rd.books.Totals.Firm()).All() {
		name, _ := vector.SplitModel(counted)
		needs = needs.With(counted, needs.Get(name))
	}
	return budget.Min(needs)
}
