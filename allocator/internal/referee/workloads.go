package referee

import (
	"slices"
	"time"

	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// workload is a way to fill a cluster with jobs.
type workload struct {
	addJobs         func(*generator)
	needs, excludes Features
	minAgents       int
	// oneAgent is for cases that any second agent would hide.
	oneAgent bool
}

const (
	upsets = Drains | Cancels | AgentFailures | QuotaUpdates | LostOffers | HungVictims | Replacements
	quotas = Guarantees | Limits | Reservations

	rackFeatures = Gangs | PlacementRules | ProtectedTasks | FirmRequests
)

var (
	contest  = workload{addJobs: (*generator).addContest}
	ranks    = workload{addJobs: (*generator).addRanks, needs: Priorities | ElasticGangs}
	stream   = workload{addJobs: (*generator).addStream, excludes: upsets}
	services = workload{addJobs: (*generator).addServices, needs: Drains | SlowAnswers | SlowVictims, minAgents: 4}
	outages  = workload{
		addJobs: (*generator).addContest, needs: AgentFailures | Guarantees | FirmRequests | Gangs, minAgents: 3,
	}
	slivers = workload{
		addJobs: (*generator).addSlivers, needs: Devices | Fractions | Limits,
		excludes: upsets | Guarantees | Reservations, oneAgent: true,
	}
	squeeze = workload{
		addJobs: (*generator).addSqueeze, needs: Gangs | ElasticGangs | Priorities, excludes: Reservations | Limits,
	}
	calendar = workload{
		addJobs: (*generator).addCalendar, needs: FirmRequests, excludes: upsets | Reservations, minAgents: 2,
	}
	racks = workload{
		addJobs: (*generator).addRacks, needs: rackFeatures, excludes: upsets | quotas, minAgents: 4,
	}
	ownRack = workload{
		addJobs: (*generator).addOwnRack, needs: rackFeatures | Guarantees | ScarceCPUs | Constraints,
		excludes: upsets | Limits | Reservations, minAgents: 4,
	}
	capped = workload{
		addJobs: (*generator).addCapped, needs: Guarantees | Limits | Gangs, excludes: upsets | Reservations, minAgents: 3,
	}

	marathons = workload{addJobs: (*generator).addMarathons, needs: Saves, excludes: TimeLimits}
	guests    = workload{addJobs: (*generator).addGuests, needs: Saves | ProtectedTasks, excludes: quotas | FirmRequests | HungVictims, oneAgent: true}
	pieces    = workload{addJobs: (*generator).addPieces, excludes: FirmRequests | upsets | Reservations | Limits, minAgents: 3}

	ensembles  = workload{addJobs: (*generator).addEnsembles, needs: Parts | Gangs, minAgents: 3}
	breakdowns = workload{addJobs: (*generator).addEnsembles, needs: Replacements | Gangs, minAgents: 3}
	scoped     = workload{addJobs: (*generator).addRanks, needs: Priorities | PriorityScopes}
	walled     = workload{
		addJobs: (*generator).addWalled, needs: Priorities | PriorityScopes | NestedRoles,
		excludes: Limits | Reservations,
	}
	assured = workload{
		addJobs: (*generator).addContest, needs: ProtectedRequests | Guarantees | FirmRequests, excludes: Reservations,
	}

	unowned = workload{
		addJobs: (*generator).addUnowned, needs: Guarantees | FirmRequests, excludes: upsets | Reservations,
	}

	replicas = workload{addJobs: (*generator).addReplicas, needs: Budgets | Priorities, minAgents: 2}
	crowds   = workload{
		addJobs: (*generator).addCrowds, needs: Budgets | Priorities, excludes: quotas | ProtectedTasks, minAgents: 3,
	}

	// workloads are taken in turn, by seed.
	workloads = []workload{
		unowned, services, ranks, contest, calendar, slivers, contest, squeeze, outages, contest, racks, ranks,
		contest, services, replicas, stream, slivers, crowds, capped, ranks, contest, ownRack, contest,
		marathons, pieces, pieces, guests, pieces, marathons,
		ensembles, breakdowns, scoped, assured, ensembles, breakdowns, scoped, walled,
	}

	rack = domain.Attribute("rack")
)

// addContest adds jobs that want two or three times the cluster. Many never end, so only evictions can make room.
func (g *generator) addContest() {
	endless := pick(g, 100, 70, 40)
	for wanted := g.total[GPUs] * pick[resources.Scalar](g, 3, 4, 6) / 2; wanted > 0; {
		j := g.anyJob()
		j.Arrives = g.duration(0, 180)
		if !g.chance(endless) {
			g.setRunTime(&j, g.duration(3, 90))
		} else if !j.Gang && j.Count > 1 && g.sometimes(Drains, 60) {
			j.MaxAway = g.between(1, 2)
		}
		g.add(j)
		wanted -= j.bulk()
	}
}

// bulk returns the GPUs that a job needs, with each task taken to need at least half of one.
func (j Job) bulk() (gpus resources.Scalar) {
	for _, p := range j.allParts() {
		gpus += max(p.Shape[GPUs], unit/2) * resources.Scalar(p.Count)
	}
	return gpus
}

// addEnsembles adds gangs that want about all of the cluster, and then other jobs that compete with them.
func (g *generator) addEnsembles() {
	for wanted := g.total[GPUs]; wanted > 0; {
		j := g.anyJob()
		if !j.Gang && g.Features.Has(Gangs) {
			continue
		}
		j.Arrives = g.duration(0, 30)
		if g.chance(40) {
			g.setRunTime(&j, g.duration(30, 180))
		}
		g.add(j)
		wanted -= j.bulk()
	}
	for range g.between(3, 6) {
		j := g.anyJob()
		j.Arrives = g.duration(5, 120)
		if g.chance(60) {
			g.setRunTime(&j, g.duration(3, 40))
		}
		g.add(j)
	}
}

// addRanks adds jobs whose tasks are all alike and never end, so that priorities and spare tasks decide who goes.
// They come one by one, which lets each eviction be judged by itself.
func (g *generator) addRanks() {
	var at time.Duration
	for wanted := 3 * g.gpuCount() / 2; wanted > 0; at += g.duration(5, 25) {
		j := g.plainJob(pick(g, g.leaves...))
		j.Arrives, j.Priority = at, g.between(0, 2)
		if g.sometimes(ElasticGangs, 25) {
			j.Gang, j.Count = true, g.between(2, 5)
			j.MinCount = g.between(1, j.Count-1)
		} else if g.sometimes(Gangs, 15) {
			j.Gang, j.Count = true, g.between(2, 3)
		}
		g.add(j)
		wanted -= j.Count
	}
}

// addWalled fills the cluster with tasks of one scope, of unlike priorities. Then come outsiders, one by one.
func (g *generator) addWalled() {
	if g.Features.Has(PriorityScopes) {
		g.Scopes = []string{"eng"}
	}
	for range g.gpuCount() {
		j := g.plainJob(pick(g, g.leaves[:2]...))
		j.Arrives, j.Priority = g.duration(0, 5), g.between(0, 2)
		g.add(j)
	}
	for i := range 3 {
		j := g.plainJob(g.leaves[len(g.leaves)-1])
		j.Arrives, j.Priority = time.Duration(i+1)*30*time.Minute, g.between(0, 2)
		g.add(j)
	}
}

// addStream adds small jobs that keep the cluster full for hours, and two large ones that they would starve.
// The large ones have short time limits, so that their delay in the queue is soon over.
func (g *generator) addStream() {
	role := pick(g, g.leaves...)
	for at := time.Duration(0); at < 4*time.Hour; at += g.duration(4, 10) {
		j := g.plainJob(role)
		j.Arrives, j.Count = at, g.gpuCount()/2+1
		g.setRunTime(&j, g.duration(10, 16))
		g.add(j)
	}
	for range 2 {
		j := g.largeJob(pick(g, g.leaves...))
		j.Arrives, j.TimeLimit, j.Runs = g.duration(20, 60), 15*time.Second, 15*time.Second
		g.add(j)
	}
}

// addCalendar adds small jobs of one role that run to their time limits, and large ones of a higher priority.
// The small ones cannot be evicted, or mostly not yet, so room is held for the large ones and backfilled.
func (g *generator) addCalendar() {
	role, areFirm := pick(g, g.leaves...), g.sometimes(FirmRequests, 70)
	for i := range 2 * g.gpuCount() {
		j := g.plainJob(role)
		j.Revocable = j.Revocable && !areFirm
		j.Count = pick(g, 1, 1, 2, 3)
		j.Gang = j.Count > 1 && g.sometimes(Gangs, 70)
		j.Arrives = time.Duration(i) * time.Second
		j.Runs = g.duration(2, pick(g, 10, 30, 120))
		j.TimeLimit, j.Protected = j.Runs, !j.Revocable
		g.add(j)
	}
	for i := range 3 {
		j := g.largeJob(role)
		j.Arrives = time.Duration(i)*time.Hour + g.duration(1, 5)
		j.Priority, j.TimeLimit, j.Runs = 1, 5*time.Minute, 5*time.Minute
		g.add(j)
	}
}

// addUnowned is addCalendar where only one GPU is guaranteed, so that firm requests start beyond their guarantee.
func (g *generator) addUnowned() {
	g.addCalendar()
	for i := range g.Roles {
		role := &g.Roles[i]
		role.Guarantee = Amounts{}
		if resources.RoleWithin(g.leaves[0], role.Name) {
			role.Guarantee[GPUs] = unit
		}
	}
}

// addRacks adds protected jobs that run to their time limits, and gangs of a higher priority that need one rack.
// Each gang must be held room in the rack that is ready first, and backfill must not delay it.
func (g *generator) addRacks() {
	role := pick(g, g.leaves...)
	for i := range 2 * g.gpuCount() {
		j := g.plainJob(role)
		j.Protected = g.Features.Has(ProtectedTasks)
		j.Revocable = !j.Protected
		j.Count = pick(g, 1, 2, 3)
		j.Gang = j.Count > 1 && g.chance(70)
		j.Arrives = time.Duration(i) * time.Second
		j.Runs = g.duration(5, 60)
		j.TimeLimit = j.Runs
		g.add(j)
	}
	for i := range 3 {
		j := g.plainJob(role)
		j.Gang, j.Count = true, g.between(2, 4)
		j.Rules = []domain.Rule{{Kind: domain.Together, Over: rack}}
		j.Arrives = time.Duration(i)*30*time.Minute + g.duration(1, 5)
		j.Priority, j.TimeLimit, j.Runs = 1, 5*time.Minute, 5*time.Minute
		g.add(j)
	}
}

// addOwnRack is addRacks for a role that is guaranteed the whole cluster, and wants only one rack of it.
// Backfill is then within a guarantee, as the hold is, and still must not delay it.
func (g *generator) addOwnRack() {
	g.addRacks()
	for i := range g.Jobs {
		g.Jobs[i].Rack = "r1"
	}
	g.Jobs = slices.Delete(g.Jobs, 0, g.gpuCount()) // one rack needs fewer to keep it full
	for i := range g.Roles {
		role := &g.Roles[i]
		role.Guarantee = Amounts{}
		if resources.RoleWithin(g.Jobs[0].Role, role.Name) {
			role.Guarantee = Amounts{CPUs: g.total[CPUs], GPUs: g.total[GPUs]}
		}
	}
}

// addCapped gives a role a limit that leaves agents idle, and fills it with borrowers that end before they may be evicted.
// A large job of a higher priority then starts only if quota is kept for it.
func (g *generator) addCapped() {
	role := &g.Roles[slices.IndexFunc(g.Roles, func(r Role) bool { return r.Name == g.leaves[0] })]
	role.Limit = Amounts{GPUs: max(role.Guarantee[GPUs], units(4))}
	for i := range 10 * int(role.Limit[GPUs]/unit) {
		j := g.plainJob(role.Name)
		j.Revocable = true
		j.Arrives = time.Duration(i) * time.Second
		j.Runs = g.duration(4, 9)
		j.TimeLimit = j.Runs
		g.add(j)
	}
	for i := range 2 {
		j := g.plainJob(role.Name)
		j.Gang, j.Count = true, g.between(3, 4)
		j.Arrives = time.Duration(i)*30*time.Minute + g.duration(2, 5)
		j.Priority, j.TimeLimit, j.Runs = 1, 5*time.Minute, 5*time.Minute
		g.add(j)
	}
}

// addSlivers adds jobs for parts of GPUs and for whole ones, which never end. Two roles get limits that leave GPUs idle
// and lie between whole numbers, so that their last tasks start only if budgets are counted exactly.
func (g *generator) addSlivers() {
	for i := range g.Roles {
		role := &g.Roles[i]
		if !slices.Contains(g.leaves[:2], role.Name) {
			continue
		}
		role.Limit = Amounts{GPUs: unit + pick(g, unit/2, unit*3/4)}
		areParts := pick(g, []bool{true, false}, []bool{true, false, false}, []bool{false, true, true})
		for turn, isPart := range areParts {
			j := g.plainJob(role.Name)
			j.Arrives = g.duration(20*turn, 20*turn+30)
			if isPart && g.Features.Has(Fractions) {
				j.Shape[GPUs] = pick(g, unit/4, unit/2)
			}
			g.add(j)
		}
	}
}

// addSqueeze fills the cluster with one elastic gang and then with single tasks of its role and priority.
// Then come gangs that need one task more than it can spare.
func (g *generator) addSqueeze() {
	role := pick(g, g.leaves...)
	gang := g.plainJob(role)
	gang.Gang, gang.Count = true, min(g.gpuCount()-1, 7)
	gang.MinCount = gang.Count - 1
	g.add(gang)
	for range g.gpuCount() - gang.Count {
		j := g.plainJob(role)
		j.Revocable = gang.Revocable
		j.Arrives = g.duration(1, 5)
		g.add(j)
	}
	for i := range 2 {
		j := g.plainJob(pick(g, role, pick(g, g.leaves...)))
		j.Gang, j.Count = true, 2
		j.Priority = pick(g, 0, 1, 1)
		j.Arrives = time.Duration(i+1) * time.Hour
		g.add(j)
	}
}

// addMarathons has one role fill the cluster with long jobs that save their work. Short ones come hours later.
func (g *generator) addMarathons() {
	role := g.leaves[0]
	for left := g.gpuCount(); left > 0; left -= 2 {
		j := g.plainJob(role)
		j.Shape[GPUs] = units(2)
		j.Arrives, j.Runs = g.duration(0, 20), g.duration(240, 600)
		g.add(j)
	}
	for range g.between(4, 10) {
		j := g.plainJob(pick(g, role, role, pick(g, g.leaves...)))
		j.Shape[GPUs] = units(pick(g, 1, 2, 2))
		j.Arrives, j.Runs = g.duration(150, 400), g.duration(5, 90)
		g.add(j)
	}
}

// addGuests fills one agent with protected jobs that end one by one, and has a job wait for all of it.
// Then come small ones that save their work, and so can run in the room that is held.
func (g *generator) addGuests() {
	role := g.leaves[0]
	for i := range g.gpuCount() {
		j := g.plainJob(role)
		j.Protected = g.Features.Has(ProtectedTasks)
		j.Revocable = !j.Protected
		j.Runs = time.Duration(i+2) * 90 * time.Second
		g.add(j)
	}
	large := g.plainJob(role)
	large.Shape[GPUs] = g.total[GPUs]
	large.Arrives, large.TimeLimit, large.Runs = 10*time.Second, time.Second, time.Second
	g.add(large)
	for range g.gpuCount() {
		j := g.plainJob(role)
		j.Arrives, j.Runs = g.duration(2, 4), g.duration(5, 90)
		g.add(j)
	}
}

// addPieces fills the cluster with small jobs, of which half end. Those that then come need the free GPUs in one place.
func (g *generator) addPieces() {
	for i := range g.gpuCount() {
		j := g.plainJob(pick(g, g.leaves...))
		j.Arrives = time.Duration(i) * time.Second
		if g.chance(50) {
			j.Runs = g.duration(2, 8)
		}
		g.add(j)
	}
	for range 2 {
		j := g.plainJob(pick(g, g.leaves...))
		j.Shape[GPUs] = units(pick(g, 3, 4))
		j.Arrives = g.duration(12, 40)
		g.add(j)
	}
}

// addServices adds replicas that are spread over racks and have a budget for drains, and leaves room to move them to.
func (g *generator) addServices() {
	for range 2 {
		j := g.plainJob(pick(g, g.leaves...))
		j.Count, j.MaxAway = g.between(3, 5), pick(g, 1, 2, 2)
		j.Rules = []domain.Rule{{Kind: domain.Evenly, Over: rack}}
		j.Arrives, j.Stops = g.duration(0, 5), g.duration(0, 5)
		j.Answers = pick(g, 0, 20*time.Second)
		g.add(j)
	}
}
