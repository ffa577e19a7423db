package promises

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
)

// letBorrow has idle guarantees lent, and most jobs take loans.
func (sc *scenario) letBorrow(random *rand.Rand) {
	sc.lends = true
	for i := range sc.jobs {
		sc.jobs[i].borrow = random.IntN(4) > 0
	}
}

// lendingCluster has guarantees from the start, which the first to come borrow. Its tasks never end.
func lendingCluster(random *rand.Rand) scenario {
	g := newGenerator(random)
	g.addServices(g.IntN(4), 1)
	g.addFiller().at = time.Minute
	g.addServices(2+g.IntN(6), 20)
	g.addQuotas()
	g.letBorrow(random)
	return g.scenario
}

// churningLendingCluster is a lendingCluster in which other tasks come and go.
func churningLendingCluster(random *rand.Rand) scenario {
	sc := lendingCluster(random)
	sc.letSomeEnd(random)
	return sc
}

// checkRecallsBuyStarts looks at loans alone. Each cycle that recalls
// some must be followed, by the time that they have left, by the start of a request within its guarantee.
func checkRecallsBuyStarts(t *testing.T, sc scenario, met tally) (*host, error) {
	type recall struct {
		victims []*task
		owners  map[*request]int // how many tasks of each waited
	}
	h := sc.open(t)
	var breach error
	var open []*recall
	var latest *recall
	h.onRecall = func(k *task) {
		if k.recalled != allocator.LoanRecalled {
			return
		}
		if latest == nil {
			latest = &recall{owners: map[*request]int{}}
			for _, r := range h.waiting {
				if h.isGuaranteedAbove(sc.quotas, r) {
					latest.owners[r] = r.waiting
				}
			}
			open = append(open, latest)
		}
		latest.victims = append(latest.victims, k)
		if !k.mayBorrow && breach == nil {
			breach = fmt.Errorf("at %v %s is recalled as a loan, and never agreed to that", h.a.Now(), k.allocation)
		}
	}
	h.afterCycle = func() {
		latest = nil
		open = slices.DeleteFunc(open, func(c *recall) bool {
			for r, waited := range c.owners {
				if r.waiting < waited {
					met["a recall bought a start"]++
					return true
				}
			}
			// A plan may count on loans that were on their way back already.
			isLeaving := func(k *task) bool { return k.recalled != 0 }
			if !slices.ContainsFunc(h.tasks, isLeaving) && breach == nil {
				breach = fmt.Errorf("at %v %s has left, and none of the %d requests within a guarantee has started", h.a.Now(), c.victims[0].allocation, len(c.owners))
			}
			return false
		})
	}
	for h.a.Now() < time.Hour && breach == nil {
		h.run(time.Minute)
	}
	return h, breach
}

func TestRecallsBuyStarts(t *testing.T) {
	t.Parallel()
	p := property{generate: churningLendingCluster, check: checkRecallsBuyStarts}
	floors := tally{"a recall bought a start": 10}
	p.test(t, plainPresets, 30, floors)
	p.test(t, batchPresets, 20, floors)
}

// checkLoansFollowDemand looks once all has settled. No borrower waits that fits in what is free, and no
// request waits within its guarantee that would start if other roles' loans were back.
func checkLoansFollowDemand(t *testing.T, sc scenario, met tally) (*host, error) {
	h := sc.open(t)
	h.onLaunch = func(k *task) {
		if k.gang && k.mayBorrow && hasNoGuarantee(sc.quotas, k.role) {
			met["a gang's task ran on a loan"]++
		}
	}
	h.run(4 * time.Hour) // by when holds have backed off
	for _, r := range h.waiting {
		if r.borrow && !h.isLimited(sc, r) && h.slots(r, anyTask) >= r.atOnce() {
			return h, fmt.Errorf("%s would borrow, and fits in what is free\n%s", r.id, h.why(r.submitted))
		}
		stays := func(k *task) bool { return !k.mayBorrow || k.role == r.role || !hasNoGuarantee(sc.quotas, k.role) }
		if h.isGuaranteed(sc.quotas, r) && inNamesOf(r.needs, quotaOf(sc.quotas, r.role).Guarantees).Equal(r.needs) && h.couldStart(sc.quotas, r, stays) {
			return h, fmt.Errorf("%s is within its guarantee, and only loans are in its way\n%s", r.id, h.why(r.submitted))
		}
	}
	if h.evicted() > 0 {
		met["loans were recalled"]++
	}
	return h, nil
}

func hasNoGuarantee(quotas []quota.Quota, role string) bool {
	return !slices.ContainsFunc(pathOf(role), func(above string) bool { return !quotaOf(quotas, above).Guarantees.IsEmpty() })
}

// isLimited reports whether a limit has a say. Only idle guarantees are lent, so it may then keep a borrower from what is free.
func (h *host) isLimited(sc scenario, r *request) bool {
	return slices.ContainsFunc(pathOf(r.role), func(role string) bool { return !quotaOf(sc.quotas, role).Limits.IsEmpty() })
}

func TestLoansFollowDemand(t *testing.T) {
	t.Parallel()
	p := property{generate: lendingCluster, check: checkLoansFollowDemand}
	floors := tally{"a gang's task ran on a loan": 5, "loans were recalled": 10}
	p.test(t, plainPresets, 40, floors)
	p.test(t, batchPresets, 30, floors)
}

func TestItSettlesWithLoans(t *testing.T) {
	t.Parallel()
	p := property{generate: lendingCluster, check: checkItSettles}
	floors := tally{"evictions stopped": 10}
	p.test(t, plainPresets, 30, floors)
	p.test(t, batchPresets, 20, floors)
}

func TestGuaranteesAreDeliveredWithLoans(t *testing.T) {
	t.Parallel()
	p := property{generate: lendingCluster, check: checkGuaranteesAreDelivered}
	floors := tally{"a guarantee was delivered": 12}
	p.test(t, plainPresets, 30, floors)
	p.test(t, batchPresets, 20, floors)
}

func TestNobodyStarvesWithLoans(t *testing.T) {
	t.Parallel()
	generate := func(random *rand.Rand) scenario {
		sc := busyCluster(random)
		sc.letBorrow(random)
		return sc
	}
	p := property{generate: generate, check: checkNobodyStarves}
	p.test(t, plainPresets, 10, tally{"a long wait ended": 40, "a gang's long wait ended": 8})
}

// ownedCluster is borrowed to the brim, and then one start of its owner comes.
func ownedCluster(random *rand.Rand) scenario {
	g := newGenerator(random)
	g.addServices(g.IntN(6), 1)
	g.addFiller().at = time.Minute
	g.lends = true
	g.quotas = append(g.quotas, q("owner", g.amounts(g.total, 4*g.total), ""))
	for i := range g.jobs {
		g.jobs[i].borrow = true
	}
	owner := g.job(1)
	owner.role, owner.framework = "owner", ""
	owner.at = 10 * time.Minute
	if !owner.gang {
		owner.count = 1
	}
	g.jobs = append(g.jobs, owner)
	return g.scenario
}

// checkOnlyWhatIsNeededIsRecalled also wants no second recall while the first is on its way.
func checkOnlyWhatIsNeededIsRecalled(t *testing.T, sc scenario, met tally) (*host, error) {
	h := sc.open(t)
	var victims []*task
	h.onRecall = func(k *task) {
		if k.recalled == allocator.LoanRecalled { // as the borrowers then share anew what is left
			victims = append(victims, k)
		}
	}
	h.run(10 * time.Minute)
	at := slices.IndexFunc(h.waiting, func(r *request) bool { return r.role == "owner" })
	if at < 0 || len(sc.quotas) == 0 {
		return h, nil
	}
	owner, named := h.waiting[at], len(victims)
	if h.slots(owner, noTask) < owner.atOnce() {
		if h.run(10 * time.Minute); len(victims) > 0 {
			return h, fmt.Errorf("%d loans were recalled for a request that is not possible", len(victims))
		}
		return h, nil
	}
	if spare := h.spareVictim(sc, owner, owner.atOnce(), victims); spare != nil {
		return h, fmt.Errorf("%s would fit without recalling %s", owner.id, spare.allocation)
	}
	h.run(10 * time.Minute)
	if len(victims) > named || owner.waiting > 0 {
		return h, fmt.Errorf("%d loans were recalled and then %d more, and %d tasks of the owner wait", named, len(victims)-named, owner.waiting)
	}
	if named > 1 {
		met["several recalled, none to spare"]++
	}
	return h, nil
}

func TestOnlyWhatIsNeededIsRecalled(t *testing.T) {
	t.Parallel()
	p := property{generate: ownedCluster, check: checkOnlyWhatIsNeededIsRecalled}
	floors := tally{"several recalled, none to spare": 15}
	p.test(t, plainPresets, 40, floors)
	p.test(t, batchPresets, 40, floors)
}

// checkPlainOwnerGetsAllBack has a framework that takes plain offers join a role whose guarantee is the whole cluster.
func checkPlainOwnerGetsAllBack(t *testing.T, sc scenario, met tally) (*host, error) {
	h := sc.open(t)
	h.run(5 * time.Minute)
	loans := len(h.tasks)
	h.must(h.a.AddFramework(allocator.Framework{ID: "plain", Roles: []string{"owner"}}))
	h.run(4 * time.Minute)
	if len(sc.quotas) > 0 && (len(h.tasks) > 0 || h.evicted() != loans) {
		return h, fmt.Errorf("of %d loans %d were recalled, and %d tasks run", loans, h.evicted(), len(h.tasks))
	}
	met["loans went back"] += loans
	return h, nil
}

func TestPlainOwnerGetsAllBack(t *testing.T) {
	t.Parallel()
	p := property{generate: ownedCluster, check: checkPlainOwnerGetsAllBack}
	floors := tally{"loans went back": 80}
	p.test(t, plainPresets, 10, floors)
	p.test(t, batchPresets, 10, floors)
}
