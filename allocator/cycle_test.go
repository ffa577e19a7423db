package allocator_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

func TestLowestWeightedDominantShareGoesFirst(t *testing.T) {
	for name, c := range map[string]struct {
		exclude []string
		weights map[string]float64
		first   string
	}{
		"dominant name":  {first: "y"},
		"excluded name":  {exclude: []string{"gpus"}, first: "x"},
		"weight":         {weights: map[string]float64{"x": 2}, first: "x"},
		"parent weight":  {weights: map[string]float64{"y": 0.5}, first: "x"},
		"child's weight": {weights: map[string]float64{"y/child": 0.01}, first: "y"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, allocator.Config{FairnessExclude: c.exclude})
			r.agent("a", "cpus:10;gpus:2", runs("1", "x", "x", "cpus:1;gpus:1"), runs("2", "y", "y/child", "cpus:3"))
			r.framework("x", "x")
			r.framework("y", "y/child")
			for role, weight := range c.weights {
				r.ok(r.SetWeight(role, weight))
			}
			r.offer(c.first + " a cpus:6;gpus:1")
		})
	}
}

func TestEqualSharesGoByGrantsThenName(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:1")
	r.framework("z", "eng")
	r.framework("y", "eng/web")
	r.framework("x", "ops")
	for _, f := range []string{"z", "x", "y", "x", "z", "x"} {
		r.decline(allocator.NoFilter, r.offer(f+" a cpus:1"))
	}
}

func TestReservationsGoToTheirRoleAndItsDescendants(t *testing.T) {
	const refined = "cpus(reservations: [(STATIC,eng),(DYNAMIC,eng/web)]):4"
	for role, want := range map[string]string{
		"*": "cpus:1", "engine": "cpus:1", "eng": "cpus:1;cpus(eng):2", "eng/ci": "cpus:1;cpus(eng):2",
		"eng/web": "cpus:1;cpus(eng):2;" + refined, "eng/web/x": "cpus:1;cpus(eng):2;" + refined,
	} {
		r := newRig(t, allocator.Config{})
		r.agent("a", "cpus:1;cpus(eng):2;"+refined)
		r.framework("f", role)
		r.offer("f a " + want)
	}
}

func TestSpecialAgentsGoOnlyToFrameworksThatTakeThem(t *testing.T) {
	eu, us := domain.Domain{Region: "eu", Zone: "1"}, domain.Domain{Region: "us", Zone: "1"}
	for name, c := range map[string]struct {
		config  allocator.Config
		where   domain.Domain
		can     allocator.Capabilities
		test    domain.Constraints
		offered bool
	}{
		"gpus by default":    {offered: true},
		"gpus kept":          {config: allocator.Config{ReserveGPUAgents: true}},
		"gpus taken":         {config: allocator.Config{ReserveGPUAgents: true}, can: allocator.GPU, offered: true},
		"remote":             {config: allocator.Config{Domain: eu}, where: us},
		"remote and aware":   {config: allocator.Config{Domain: eu}, where: us, can: allocator.RegionAware, offered: true},
		"another zone":       {config: allocator.Config{Domain: eu}, where: domain.Domain{Region: "eu", Zone: "2"}, offered: true},
		"agent nowhere":      {config: allocator.Config{Domain: eu}, offered: true},
		"allocator nowhere":  {where: us, offered: true},
		"rack equals":        {test: constraintOn(t, domain.Attribute("rack"), domain.Equals, "r1"), offered: true},
		"second rack":        {test: constraintOn(t, domain.Attribute("rack"), domain.Equals, "r2")},
		"part of a hostname": {test: constraintOn(t, domain.Hostname, domain.Matches, "host")},
		"negation, missing":  {test: constraintOn(t, domain.Zone, domain.NotEquals, "1"), offered: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.config)
			site := domain.Site{Hostname: "host1", Attributes: domain.MustParseAttributes("rack:r1;rack:r2"), Domain: c.where}
			r.ok(r.AddAgent(allocator.Agent{ID: "a", Hostname: site.Hostname, Attributes: site.Attributes, Domain: site.Domain, Resources: res("cpus:1;gpus:1")}))
			r.ok(r.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, Capabilities: c.can, Constraints: map[string]domain.Constraints{"r": c.test}}))
			if c.offered {
				assert.Empty(t, cmp.Diff(site, r.offer("f a cpus:1;gpus:1").Site()))
			} else {
				r.offers()
			}
		})
	}
}

func TestMinimumOffer(t *testing.T) {
	for _, c := range []struct {
		global, own, total string
		offered            bool
	}{
		{"default", "", "ports:[1-9]", false},
		{"none", "", "ports:[1-9]", true},
		{"cpus:1;mem:32", "", "cpus:8;mem:31", false},
		{"cpus:1;mem:32|disk:1", "", "disk:1", true},
		{"ports:3", "", "cpus:1;ports:[1-2]", false},
		{"ports:3", "", "ports:[1-2,9]", true},
		{"cpus:8", "none", "cpus:1", true},
		{"none", "cpus:2", "cpus:1", false},
	} {
		r := newRig(t, allocator.Config{Minimum: resources.MustParseMinimum(c.global)})
		r.agent("a", c.total)
		f := allocator.Framework{ID: "f", Roles: []string{"r"}}
		if c.own != "" {
			f.Minimums = map[string]resources.Minimum{"r": resources.MustParseMinimum(c.own)}
		}
		r.ok(r.AddFramework(f))
		assert.Equal(t, c.offered, len(r.cycle()) == 1, "%+v", c)
	}
}

func TestLimitTakesIndivisibleDisksWholeAndLargestFirst(t *testing.T) {
	const big, small = "disk[MOUNT:/big]:60", "disk[MOUNT:/small]:30"
	for limit, want := range map[string]string{"disk:20": "disk:20", "disk:50": small + ";disk:20", "disk:70": big + ";disk:10", "disk:90": big + ";" + small} {
		r := newRig(t, allocator.Config{})
		r.agent("a", "disk:100;"+big+";"+small)
		r.quota("r", "", limit)
		r.framework("f", "r")
		r.offer("f a " + want)
	}
}

// visits returns the agents in the order in which one cycle gets to them: a new framework takes each.
func visits(t *testing.T, config allocator.Config, used ...int) (order string) {
	a, err := allocator.New(config)
	require.NoError(t, err)
	for i, n := range used {
		id := string(rune('a' + i))
		require.NoError(t, a.AddAgent(allocator.Agent{ID: allocator.AgentID(id), Resources: res("cpus:10")}, runs(allocator.AllocationID(id), "old", "old", fmt.Sprint("cpus:", n))))
		require.NoError(t, a.AddFramework(allocator.Framework{ID: allocator.FrameworkID(id), Roles: []string{id}}))
	}
	a.Allocate()
	require.NoError(t, a.CheckInvariants())
	for _, f := range a.Frameworks()[:len(used)] {
		order += string(a.Offers(allocator.Selector{Framework: f.ID})[0].Agent)
	}
	return order
}

func TestAgentOrders(t *testing.T) {
	used := []int{5, 1, 9, 5, 3}
	assert.Equal(t, "abcde", visits(t, allocator.Config{AgentOrder: allocator.IDOrder}, used...))
	assert.Equal(t, "cadeb", visits(t, allocator.Config{AgentOrder: allocator.FullestFirst}, used...))
	assert.Equal(t, "beadc", visits(t, allocator.Config{AgentOrder: allocator.EmptiestFirst}, used...))
	nearestToSix := func(load allocator.AgentLoad) float64 {
		return math.Abs(load.Free.Quantities().Get("cpus").Float64()-6) - 2
	}
	assert.Equal(t, "adebc", visits(t, allocator.Config{RankAgent: nearestToSix}, used...))
}

func TestRandomOrderIsEvenAndRepeatsForASeed(t *testing.T) {
	counts := map[string]int{}
	for seed := range uint64(600) {
		order := visits(t, allocator.Config{Seed: seed}, 1, 1, 1)
		require.Equal(t, order, visits(t, allocator.Config{Seed: seed}, 1, 1, 1))
		counts[order]++
	}
	require.Len(t, counts, 6)
	for order, n := range counts {
		assert.InDelta(t, 100, n, 35, order)
	}
}

func TestRandomOrderChangesFromCycleToCycle(t *testing.T) {
	r := newRig(t, allocator.Config{Seed: 1})
	r.agents(4, "cpus:1")
	r.quota("r", "", "cpus:1")
	r.framework("f", "r")
	first := map[allocator.AgentID]bool{}
	for range 50 {
		o := r.cycle()[0]
		first[o.Agent] = true
		r.decline(allocator.NoFilter, o)
	}
	assert.Len(t, first, 4)
}

func TestWeightedRandomPicksInProportionToWeight(t *testing.T) {
	r := newRig(t, allocator.Config{Fairness: allocator.WeightedRandom})
	r.agent("held", "cpus:1000", runs("t", "x", "x", "cpus:1000"))
	r.agents(20, "cpus:1")
	r.framework("x", "x")
	r.framework("y1", "y/1")
	r.framework("y2", "y/2")
	r.ok(r.SetWeight("x", 3))
	counts := map[allocator.FrameworkID]int{}
	for range 80 {
		var ids []allocator.OfferID
		for _, o := range r.cycle() {
			counts[o.Framework]++
			ids = append(ids, o.ID)
		}
		r.ok(r.Decline(allocator.NoFilter, ids...))
	}
	for f, want := range map[allocator.FrameworkID]int{"x": 1200, "y1": 200, "y2": 200} {
		assert.InDelta(t, want, counts[f], 60, f)
	}
}

func TestCustomShareRanksEveryLevel(t *testing.T) {
	mostHeldFirst := func(h allocator.Holder) float64 { return -h.Held.DominantShare(h.Total) }
	for _, roles := range [][2]string{{"x", "y"}, {"r", "r"}, {"r", "r/child"}} {
		r := newRig(t, allocator.Config{Share: mostHeldFirst})
		r.agent("a", "cpus:10", runs("1", "poor", roles[0], "cpus:1"), runs("2", "rich", roles[1], "cpus:2"))
		r.framework("poor", roles[0])
		r.framework("rich", roles[1])
		r.offer("rich a cpus:7")
	}
}

func TestPoliciesThatReturnNoNumberLoseNothing(t *testing.T) {
	for _, odd := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		r := newRig(t, allocator.Config{Share: func(allocator.Holder) float64 { return odd }, RankAgent: func(allocator.AgentLoad) float64 { return odd }})
		r.agents(5, "cpus:1")
		r.framework("f", "x")
		r.framework("g", "y")
		assert.Len(t, r.cycle(), 5)
	}
}

func TestMaxGrantCoversDivisibleScalarsOfItsNames(t *testing.T) {
	for name, c := range map[string]struct{ total, first, second string }{
		"reserved":    {"cpus(r):4", "cpus(r):2", "cpus(r):2"},
		"revocable":   {"cpus{REV}:4", "cpus{REV}:2", "cpus{REV}:2"},
		"other names": {"cpus:4;mem:64", "cpus:1;mem:64", "cpus:3"},
		"remainder":   {"cpus:2.5", "cpus:1.5", "cpus:1"},
		"indivisible": {"cpus:2;disk[MOUNT:/m]:50", "cpus:1;disk[MOUNT:/m]:50", "cpus:1"},
		"ranges":      {"cpus:2;ports:[1-10]", "cpus:1;ports:[1-10]", "cpus:1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, allocator.Config{MaxGrant: lim("cpus:1;disk:1")})
			r.agent("a", c.total)
			r.capable("f", "r", allocator.Revocable)
			r.capable("g", "r", allocator.Revocable)
			r.offers("f a "+c.first, "g a "+c.second)
		})
	}
}

func TestOwnMaxGrantReplacesTheAllocators(t *testing.T) {
	r := newRig(t, allocator.Config{MaxGrant: lim("cpus:1")})
	r.agent("a", "cpus:8")
	r.ok(r.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, MaxGrants: map[string]resources.Limits{"r": lim("cpus:6")}}))
	r.framework("g", "r")
	r.offers("f a cpus:6", "g a cpus:2")
}

func TestCappedGrantsObeyQuotaAndFilters(t *testing.T) {
	r := newRig(t, allocator.Config{MaxGrant: lim("cpus:1")})
	r.agent("a", "cpus:12")
	r.ok(r.SetQuota(quotaFor("x", "", "cpus:2.5"), quotaFor("y", "cpus:7", "cpus:7"), quotaFor("idle", "cpus:1", "")))
	r.framework("x", "x")
	r.framework("y", "y")
	r.decline(allocator.DefaultRefusal, r.offers("x a cpus:2.5", "y a cpus:7")...)
	r.offers()
}

func TestLoneFrameworkGetsAWholeAgentDespiteTheCap(t *testing.T) {
	const total = "cpus:7.5;mem:1000;ports:[1-10];nics:{a,b}"
	r := newRig(t, allocator.Config{MaxGrant: lim("cpus:1;mem:300"), CutRanges: true})
	r.agent("a", total)
	r.framework("f", "r")
	r.offer("f a " + total)
}

func TestCappedGrantsComeWithTheirPartOfThePorts(t *testing.T) {
	r := newRig(t, allocator.Config{MaxGrant: lim("cpus:1"), CutRanges: true})
	r.agent("a", "cpus:4;ports:[1-100]")
	r.framework("f", "x")
	r.framework("g", "y")
	offers := r.cycle()
	require.Len(t, offers, 2)
	for _, o := range offers {
		r.is("cpus:2;ports:50", o.Resources.Counts())
	}
}

func TestLendingIsBookedApartFromTheEstimate(t *testing.T) {
	r := newRig(t, allocator.Config{LendIdle: true})
	r.agent("a", "cpus:4;cpus{REV}:1")
	r.quota("prod", "cpus:4", "")
	r.framework("firm", "a")
	r.offers()
	r.capable("batch", "batch", allocator.Revocable)
	task, err := r.Allocation(r.take(r.offer("batch a cpus{REV}:5"))[0])
	require.NoError(t, err)
	assert.True(t, task.IsRevocable())
	r.is("cpus:4", task.Borrowed)
	r.is("", r.role("batch").Consumed)
	r.is("", r.status("a").Overcommitted)
	r.ok(r.SetRevocable("a", res("")))
	r.is("cpus:4", r.status("a").Lent)
	r.is("cpus{REV}:1", r.status("a").Overcommitted)
}

func TestOnlyAsManyLoansAreRecalledAsTheOwnerIsOwed(t *testing.T) {
	r := newRig(t, allocator.Config{LendIdle: true})
	r.agent("a", "cpus:4")
	r.ok(r.SetQuota(quotaFor("prod", "cpus:2", ""), quotaFor("idle", "cpus:2", "")))
	r.capable("batch", "batch", allocator.Revocable)
	r.ok(r.AddFramework(allocator.Framework{ID: "prod", Roles: []string{"prod"}, Suppressed: []string{"prod"}}))
	r.ok(r.Accept(r.offer("batch a cpus{REV}:4").ID, allocator.NoFilter,
		allocator.Launch{ID: "dear", Resources: res("cpus{REV}:2"), Priority: 1}, launchOf("cheap", "cpus{REV}:2")))
	r.ok(r.Revive("prod"))
	r.offers()
	r.wasTold(toldRecall("cheap", allocator.LoanRecalled))
	r.ok(r.Release("cheap"))
	r.take(r.offer("prod a cpus:2"))
	r.offers()
	r.wasTold()
}

func TestOwnerOnRequestWantsItsGuaranteeOnlyWhileItAsks(t *testing.T) {
	r := newRig(t, allocator.Config{LendIdle: true})
	r.agent("a", "cpus:4")
	r.quota("prod", "cpus:4", "")
	r.requester("prod", "prod")
	r.capable("batch", "batch", allocator.Revocable)
	task := r.take(r.offer("batch a cpus{REV}:4"))[0]
	r.ask("prod", "q", 1, "cpus:4")
	r.offers()
	r.wasTold(toldRecall(task, allocator.LoanRecalled))
	r.ok(r.Release(task))
	r.offer("prod a cpus:4")
}
