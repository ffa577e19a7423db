package referee

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

// Here one gang of parts comes to a cluster where nothing else waits or ends. The promises then leave no choice,
// so the referee's search over all agents, devices and victims must agree with the allocator both ways.

var (
	startsIfItFits    = &check{"small gangs: one that fits starts at once", 12}
	waitsIfNoFit      = &check{"small gangs: one that does not fit gets no offer", 30}
	waitsForRule      = &check{"small gangs: one that only its rules keep waiting gets no offer", 2}
	waitsForLimit     = &check{"small gangs: one that only a limit keeps waiting gets no offer", 1}
	possibleIsSaid    = &check{"small gangs: one that fits the empty cluster is not called impossible", 15}
	impossibleIsSaid  = &check{"small gangs: one that does not fit the empty cluster is called impossible", 10}
	victimsAreNamed   = &check{"small gangs: victims are named if some would do, and it then starts", 10}
	noVictimsInVain   = &check{"small gangs: no victims are named if none would do", 10}
	everyVictimCounts = &check{"small gangs: none of several victims could be spared", 5}

	smallGangChecks = []*check{
		startsIfItFits, waitsIfNoFit, waitsForRule, waitsForLimit, possibleIsSaid, impossibleIsSaid,
		victimsAreNamed, noVictimsInVain, everyVictimCounts,
	}
	smallGangEffort = effort{short: 300, full: 1500}
)

const (
	// gangArrives is when all that runs is old enough to be evicted.
	gangArrives = 20 * time.Minute
	// evictionTime is enough for victims to be named and to leave.
	evictionTime = 3 * time.Minute
)

func TestSmallGangsAgainstBruteForce(t *testing.T) {
	t.Parallel()
	list, log := smallGangEffort.seeds()
	verdicts := newTally()
	for _, seed := range list {
		r, err := newReferee(seed, smallGangScenario(seed), allocator.Batch(), verdicts, log)
		if err != nil {
			t.Fatal(err)
		}
		r.playSmallGang()
	}
	verdicts.report(t, smallGangChecks, len(list), smallGangEffort)
}

// smallGangScenario has the gang as its last job. Its ground to evict is its priority, or else its role's guarantee.
func smallGangScenario(seed uint64) Scenario {
	const (
		always = Parts | Gangs | Priorities
		often  = ScarceCPUs | Devices | Models | Fractions | PortNeeds | Constraints | PlacementRules | Limits |
			ElasticGangs | ProtectedTasks | FirmRequests
	)
	g := &generator{random: rand.New(rand.NewPCG(seed, 2))}
	g.CPUName = "cpus"
	g.Features = always | often&Features(g.random.Uint32()|g.random.Uint32())
	if g.Features.Has(Models) {
		g.Features |= Devices
	}
	g.addAgents(g.between(2, mostAgents))
	g.addRoles()
	owner, other := g.leaves[0], pick(g, g.leaves[:2]...)
	g.addFillers(other)
	if other != owner {
		g.guaranteeAll(owner)
	}
	g.addSmallGang(owner)
	return g.Scenario
}

// addFillers leaves the cluster full in places. What has not started before the gang comes is cancelled.
func (g *generator) addFillers(role string) {
	for range g.between(2, 10) {
		j := g.plainJob(role)
		j.Shape, j.Rack = g.anyShape(), pick(g, "", "r1", "r2")
		j.Arrives = g.duration(0, 1)
		j.NeedsFirstPort = j.Shape[Ports] == 0 && g.sometimes(PortNeeds, 15)
		j.Protected = !j.Revocable && g.sometimes(ProtectedTasks, 40)
		if g.chance(15) {
			j.Gang, j.Count = true, 2
		} else if g.chance(15) {
			j.Runs = 2 * time.Minute
		}
		g.add(j)
		name := g.Jobs[len(g.Jobs)-1].Name
		g.Mishaps = append(g.Mishaps, Mishap{At: 5 * time.Minute, Kind: JobCancelled, Subject: name})
	}
}

// guaranteeAll gives a role the whole cluster, up to its limit, once the others have started.
func (g *generator) guaranteeAll(owner string) {
	g.Features |= Guarantees
	roles := slices.Clone(g.Roles)
	role := &roles[slices.IndexFunc(roles, func(r Role) bool { return r.Name == owner })]
	role.Guarantee = g.total
	for n, limit := range role.Limit {
		if limit > 0 {
			role.Guarantee[n] = min(role.Guarantee[n], limit)
		}
	}
	if role.Guarantee[A100s]+role.Guarantee[T4s] > role.Guarantee[GPUs] {
		role.Guarantee[A100s], role.Guarantee[T4s] = 0, 0
	}
	g.Mishaps = append(g.Mishaps, Mishap{At: gangArrives - time.Minute, Kind: QuotaChanges, Roles: roles})
}

func (g *generator) addSmallGang(role string) {
	j := g.plainJob(role)
	j.Arrives, j.Priority = gangArrives, 1
	if g.sometimes(ElasticGangs, 30) {
		j.MinCount = 1
	}
	g.giveParts(&j)
	if g.sometimes(Constraints, 10) {
		j.Rack = "r1"
	}
	for _, rule := range []domain.Rule{
		{Kind: domain.AtMost, Count: g.between(1, 3)},
		{Kind: domain.AtMost, Over: rack, Count: g.between(2, 4)},
		{Kind: pick(g, domain.Together, domain.Together, domain.PreferTogether, domain.Evenly), Over: rack},
	} {
		if g.sometimes(PlacementRules, 25) {
			j.Rules = append(j.Rules, rule)
		}
	}
	g.add(j)
}

func (r *referee) playSmallGang() {
	defer r.notePanic()
	r.logScenario()
	r.setUp()
	r.runUntil(gangArrives - time.Second)
	present := slices.Clone(r.tasks)
	r.runUntil(gangArrives)
	if r.err == nil {
		gang := r.jobs[len(r.jobs)-1]
		if r.checkStart(gang, present) {
			r.checkImpossible(gang)
			r.checkVictims(gang, present)
		}
		r.checkBooks()
	}
	r.judge(acceptsEvents, r.err == nil, "%v", r.err)
}

func (h *host) runUntil(end time.Duration) {
	for h.err == nil && h.now < end {
		h.step(min(end, h.nextTimer()))
	}
}

// checkStart is called after the gang's first cycle, and reports whether it rightly waits.
func (r *referee) checkStart(gang *job, present []*task) bool {
	unstarted := newJob(gang.Job)
	hasOffers, fits := r.count(gang, onOffer) > 0, r.canStartSomehow(unstarted, present)
	unruled := newJob(gang.Job)
	unruled.Rules = nil
	for _, p := range unruled.parts {
		p.Rules = nil
	}
	c := waitsIfNoFit
	switch {
	case fits:
		c = startsIfItFits
	case slices.ContainsFunc(r.starts(unstarted), func(s start) bool { return r.fits(s, present) }):
		c = waitsForLimit
	case r.canStartSomehow(unruled, present):
		c = waitsForRule
	}
	r.judge(c, hasOffers == fits, "%v is offered %v, beside %v", gang, r.tasksOf(gang, onOffer), present)
	return !hasOffers && !fits
}

func (r *referee) checkImpossible(gang *job) {
	c := impossibleIsSaid
	if r.canStartSomehow(gang, nil) {
		c = possibleIsSaid
	}
	why := r.explain(gang)
	r.judge(c, why.Has(allocator.Impossible) == (c == impossibleIsSaid), "%v", why)
}

// checkVictims plays on until the first victims have been named and have left.
func (r *referee) checkVictims(gang *job, present []*task) {
	unstarted := newJob(gang.Job)
	r.runUntil(gangArrives + evictionTime)
	var victims []*task
	if len(r.evictions.open) > 0 {
		victims = r.evictions.open[0].victims
	}
	if slices.ContainsFunc(present, func(t *task) bool { return t.cause == allocator.Moved }) {
		return // it may have made room that no eviction could
	}
	protected := filter(present, func(t *task) bool { return t.job.Protected })
	if !r.canStartSomehow(unstarted, protected) {
		r.judge(noVictimsInVain, len(victims) == 0, "%v are recalled", victims)
		return
	}
	remaining := without(present, victims)
	hasStarted := r.count(gang, running) > 0 && r.canStartSomehow(unstarted, remaining)
	r.judge(victimsAreNamed, hasStarted, "%v has %v, and %v were recalled", gang, r.tasksOf(gang, running), victims)
	if jobs := jobsOf(victims); len(jobs) > 1 {
		for _, j := range jobs {
			own := filter(victims, func(t *task) bool { return t.job == j })
			r.judge(everyVictimCounts, !r.canStartSomehow(unstarted, slices.Concat(remaining, own)),
				"%v were recalled, and %v could have stayed", victims, own)
		}
	}
}
