package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// loses checks that a claim fails with a conflict on agent, and changes nothing. It returns what was short.
func (r *rig) loses(claim allocator.Claim, agent allocator.AgentID, obstacle allocator.Obstacle) (short resources.Resources) {
	r.t.Helper()
	var conflict *allocator.ConflictError
	r.refusesEvent(allocator.ErrUnavailable, string(agent), claim)
	require.ErrorAs(r.t, r.Claim(claim), &conflict)
	assert.ErrorContains(r.t, conflict, conflict.Short.String())
	assert.Equal(r.t, fmt.Sprint(agent, ": ", obstacle), fmt.Sprint(conflict.Agent, ": ", conflict.Obstacle))
	return conflict.Short
}

func (r *rig) view(f allocator.FrameworkID) allocator.View {
	r.t.Helper()
	view, err := r.View(f, "")
	require.NoError(r.t, err)
	return view
}

func TestFirstClaimWinsAndTheLoserLearnsWhatWasShort(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agents(2, "cpus:4;mem:8;ports:[1-4]")
	r.framework("f", "x")
	r.framework("g", "y")
	assert.Empty(t, cmp.Diff(r.view("f"), r.view("g")))
	r.ok(r.Claim(claimOf("f", taskOn("a1", "won", "cpus:3;ports:[1-2]"))))
	assert.InDelta(t, 3.0/8, r.standing("f").Share, 0)

	short := r.loses(claimOf("g", taskOn("a0", "1", "cpus:4"), taskOn("a1", "2", "cpus:3;mem:8;ports:[2-3]")), "a1", allocator.InUse)
	r.is("cpus:2;ports:[2]", short)
	r.is("cpus:1", r.loses(claimOf("g", taskOn("a0", "1", "cpus:3"), taskOn("a0", "2", "cpus:2")), "a0", allocator.InUse))
	r.ok(r.Claim(claimOf("g", taskOn("a0", "1", "cpus:4"), taskOn("a1", "2", "cpus:1"))))
	assert.Len(t, r.Allocations(allocator.Selector{Framework: "g"}), 2)
}

func TestClaimsAndViewsObeyTheRulesOfOffers(t *testing.T) {
	agent := func(total, region string) allocator.Event {
		return allocator.UpdateAgent{Agent: allocator.Agent{ID: "a", Resources: res(total), Domain: domain.Domain{Region: region}}}
	}
	setQuota := func(q quota.Quota) allocator.Event { return allocator.SetQuota{Quotas: []quota.Quota{q}} }
	picky := allocator.Framework{ID: "f", Roles: []string{"eng/web"}, Constraints: map[string]domain.Constraints{"eng/web": constraintOn(t, domain.Zone, domain.Exists, "")}}
	for _, c := range []struct {
		obstacle allocator.Obstacle
		event    allocator.Event
		wanted   string
		agent    allocator.AgentID
	}{
		{allocator.Paused, allocator.Pause{}, "cpus:3", ""},
		{allocator.Recovering, allocator.Recover{ExpectedAgents: 9}, "cpus:3", ""},
		{allocator.FrameworkInactive, allocator.DeactivateFramework{Framework: "f"}, "cpus:3", ""},
		{allocator.AgentInactive, allocator.DeactivateAgent{Agent: "a"}, "cpus:3", "a"},
		{allocator.AgentInactive, allocator.Drain{Agent: "a"}, "cpus:3", "a"},
		{allocator.RemoteAgent, agent("cpus:4", "us"), "cpus:3", "a"},
		{allocator.GPUAgent, agent("cpus:4;gpus:1", ""), "cpus:3", "a"},
		{allocator.ConstraintFailed, allocator.UpdateFramework{Framework: picky}, "cpus:3", "a"},
		{allocator.OnOffer, allocator.Allocate{}, "cpus:3", "a"},
		{allocator.ReservedElsewhere, agent("cpus(ops):4", ""), "cpus(ops):3", "a"},
		{allocator.LacksCapability, agent("cpus{REV}:4", ""), "cpus{REV}:3", "a"},
		{allocator.LacksCapability, agent("disk(eng)[v:data]<SHARED>:4", ""), "disk(eng)[v:data]<SHARED>:4", "a"},
		{allocator.AtLimit, setQuota(quotaFor("eng", "", "cpus:2.999")), "cpus:3", "a"},
		{allocator.HeldForGuarantee, setQuota(quotaFor("ops", "cpus:1.001", "")), "cpus:3", "a"},
	} {
		t.Run(c.obstacle.String(), func(t *testing.T) {
			r := newRig(t, allocator.Config{ReserveGPUAgents: true, Domain: domain.Domain{Region: "eu"}})
			r.agent("a", "cpus:4")
			r.framework("f", "eng/web")
			r.framework("first", "a")
			r.ok(r.Apply(c.event))
			r.loses(claimOf("f", taskOn("a", "t", c.wanted)), c.agent, c.obstacle)
			view := r.view("f")
			for _, agent := range view.Agents {
				assert.False(t, agent.Free.CutPlain(view.Budget).Contains(res(c.wanted)), "the view promises %v", agent.Free)
			}
		})
	}
}

func TestClaimsBudgetSpansItsAgents(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agents(2, "cpus:4;cpus(r):1")
	r.ok(r.SetQuota(quotaFor("r", "cpus:5", ""), quotaFor("idle", "cpus:3", "")))
	r.framework("f", "r")
	r.is("cpus:5", r.view("f").Budget) // 3 of its guarantee, and 2 of surplus
	r.loses(claimOf("f", taskOn("a0", "1", "cpus:3"), taskOn("a1", "2", "cpus:3")), "a1", allocator.HeldForGuarantee)
	r.ok(r.Claim(claimOf("f", taskOn("a0", "1", "cpus:3;cpus(r):1"), taskOn("a1", "2", "cpus:2;cpus(r):1"))))
}

func TestClaimIgnoresFiltersAndSuppression(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:4")
	r.framework("f", "r")
	r.decline(allocator.RefuseFor(time.Hour), r.offer("f a cpus:4"))
	r.ok(r.Suppress("f"))
	r.ok(r.Claim(claimOf("f", allocator.Task{Agent: "a", Launch: allocator.Launch{ID: "t", Resources: r.view("f").Agents[0].Free}})))
	r.is("cpus:4", r.role("r").Consumed)
}

func TestClaimCannotTakeHeldRoom(t *testing.T) {
	heldRig(t).loses(claimOf("small", taskOn("a0", "t", "cpus:1")), "a0", allocator.HeldForOther)
}

func TestClaimMayTakeWhatIsOfferedToAHigherShare(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:4")
	r.agent("b", "cpus:4")
	r.framework("rich", "rich")
	offers := r.offers("rich a cpus:4", "rich b cpus:4")
	r.agent("c", "cpus:2")
	r.framework("poor", "poor")
	r.is("cpus:4", r.view("poor").Agents[0].Offered)
	taking := func(tasks ...allocator.Task) allocator.Claim {
		return allocator.Claim{Framework: "poor", Tasks: tasks, TakeOffered: true}
	}

	r.loses(claimOf("poor", taskOn("a", "1", "cpus:4")), "a", allocator.OnOffer)
	r.loses(taking(taskOn("a", "1", "cpus:4"), taskOn("c", "2", "cpus:3")), "c", allocator.InUse)
	r.ok(r.Claim(taking(taskOn("c", "1", "cpus:2"))))
	r.wasTold()
	r.ok(r.Claim(taking(taskOn("a", "2", "cpus:3"))))
	r.wasTold(toldRescind(offers[0], allocator.Claimed))
	r.is("cpus:1", r.status("a").Free)
	r.loses(taking(taskOn("b", "3", "cpus:1")), "b", allocator.OnOffer) // 5 against 4 by now
}

func TestClaimRescindsOnlyTheOffersThatItNeeds(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:4;mem:4", runs("t", "rich", "rich", "mem:4"))
	r.framework("rich", "rich")
	cpus := r.offer("rich a cpus:4")
	r.ok(r.Release("t"))
	r.offer("rich a mem:4")
	r.framework("poor", "poor")
	r.ok(r.Claim(allocator.Claim{Framework: "poor", Tasks: []allocator.Task{taskOn("a", "u", "cpus:1")}, TakeOffered: true}))
	r.wasTold(toldRescind(cpus, allocator.Claimed))
}

func TestFrameworkWithSeveralRolesMustNameOne(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:4")
	r.framework("f", "x", "y")
	claim := claimOf("f", taskOn("a", "t", "cpus:1"))
	r.refusesEvent(allocator.ErrNotSubscribed, "must be named", claim)
	claim.Role = "y"
	r.ok(r.Claim(claim))
	r.is("cpus:1", r.role("y").Consumed)
}
