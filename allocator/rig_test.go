package allocator_test

import (
	"fmt"
	"slices"
	"strings"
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

// Short names for the parsers, as nearly every line of a scenario uses one.
var (
	res = resources.MustParse
	qty = resources.MustParseQuantities
	lim = resources.MustParseLimits
)

// rig is an allocator for scenarios. It notes every callback, and checks the invariants after every step.
type rig struct {
	*allocator.Allocator
	t *testing.T

	made     []allocator.Offer
	told     []string
	launched int
}

// newRig visits agents by id, unless config orders them some other way than at random.
func newRig(t *testing.T, config allocator.Config) *rig {
	t.Helper()
	if config.AgentOrder == allocator.RandomOrder && config.RankAgent == nil && config.Seed == 0 {
		config.AgentOrder = allocator.IDOrder
	}
	r := &rig{t: t}
	tell := func(format string, args ...any) { r.told = append(r.told, fmt.Sprintf(format, args...)) }
	config.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) { r.made = append(r.made, offers...) }
	config.OnRescind = func(o allocator.Offer, c allocator.Cause) { r.told = append(r.told, toldRescind(o, c)) }
	config.OnEnded = func(al allocator.Allocation, c allocator.Cause) { r.told = append(r.told, toldEnded(al.ID, c)) }
	config.OnRecall = func(al allocator.Allocation, c allocator.Cause) { r.told = append(r.told, toldRecall(al.ID, c)) }
	config.OnInverseOffers = func(f allocator.FrameworkID, offers []allocator.InverseOffer) {
		for _, o := range offers {
			tell("ask %s to leave %s", f, o.Agent)
		}
	}
	config.OnInverseRescind = func(o allocator.InverseOffer, _ allocator.Cause) {
		tell("stop asking %s to leave %s", o.Framework, o.Agent)
	}
	var err error
	r.Allocator, err = allocator.New(config)
	require.NoError(t, err)
	return r
}

func toldRescind(o allocator.Offer, c allocator.Cause) string {
	return fmt.Sprintf("rescind %d (%s): %v", o.ID, offerLine(o), c)
}
func toldEnded(id allocator.AllocationID, c allocator.Cause) string {
	return fmt.Sprintf("end %s: %v", id, c)
}
func toldRecall(id allocator.AllocationID, c allocator.Cause) string {
	return fmt.Sprintf("recall %s: %v", id, c)
}
func offerLine(o allocator.Offer) string {
	return fmt.Sprintf("%s %s %v", o.Framework, o.Agent, o.Resources)
}

// ok ends a step that must succeed.
func (r *rig) ok(err error) {
	r.t.Helper()
	require.NoError(r.t, err)
	require.NoError(r.t, r.CheckInvariants())
}

// refuses checks that call fails with target, mentions the thing at fault and changes nothing.
func (r *rig) refuses(target error, mention string, call func() error) {
	r.t.Helper()
	before, told := r.everything(), len(r.told)
	err := call()
	require.ErrorIs(r.t, err, target)
	assert.ErrorContains(r.t, err, mention)
	assert.Empty(r.t, cmp.Diff(before, r.everything()), "a refused call changed something")
	assert.Len(r.t, r.told, told, "a refused call ran a callback")
	assert.Less(r.t, len(err.Error()), 500, "the message quotes too much")
	r.ok(nil)
}

// refusesEvent is refuses for an event.
func (r *rig) refusesEvent(target error, mention string, event allocator.Event) {
	r.t.Helper()
	r.refuses(target, mention, func() error { return r.Apply(event) })
}

// readings is all that a host can read of an allocator.
type readings struct {
	Agents      []allocator.AgentStatus
	Frameworks  []allocator.FrameworkStatus
	Roles       []allocator.RoleStatus
	Offers      []allocator.Offer
	Allocations []allocator.Allocation
	Headroom    allocator.Headroom
	Stats       allocator.Stats
	Now         time.Duration
}

func (r *rig) everything() readings {
	all := allocator.Selector{}
	return readings{r.Agents(), r.Frameworks(), r.Roles(), r.Offers(all), r.Allocations(all), r.Headroom(), r.Stats(), r.Now()}
}

func (r *rig) agent(id allocator.AgentID, total string, running ...allocator.Allocation) {
	r.t.Helper()
	r.ok(r.AddAgent(allocator.Agent{ID: id, Resources: res(total)}, running...))
}

// agents adds n like agents, from a0 on.
func (r *rig) agents(n int, total string) {
	r.t.Helper()
	for i := range n {
		r.agent(allocator.AgentID(fmt.Sprint("a", i)), total)
	}
}

func (r *rig) framework(id allocator.FrameworkID, roles ...string) {
	r.t.Helper()
	r.ok(r.AddFramework(allocator.Framework{ID: id, Roles: roles}))
}

func (r *rig) capable(id allocator.FrameworkID, role string, capabilities allocator.Capabilities) {
	r.t.Helper()
	r.ok(r.AddFramework(allocator.Framework{ID: id, Roles: []string{role}, Capabilities: capabilities}))
}

// requester adds a framework that works on request.
func (r *rig) requester(id allocator.FrameworkID, role string) {
	r.t.Helper()
	r.ok(r.AddFramework(allocator.Framework{ID: id, Roles: []string{role}, OnRequest: true}))
}

func (r *rig) ask(f allocator.FrameworkID, id allocator.RequestID, count int, shape string) {
	r.t.Helper()
	r.ok(r.Request(allocator.Request{ID: id, Framework: f, Count: count, Shape: qty(shape)}))
}

func quotaFor(role, guarantees, limits string) quota.Quota {
	return quota.Quota{Role: role, Guarantees: qty(guarantees), Limits: lim(limits)}
}

// quota forces one role's quota, so that it may come before the agents.
func (r *rig) quota(role, guarantees, limits string) {
	r.t.Helper()
	r.ok(r.Apply(allocator.SetQuota{Quotas: []quota.Quota{quotaFor(role, guarantees, limits)}, Force: true}))
}

// runs describes an allocation that an agent reports.
func runs(id allocator.AllocationID, f allocator.FrameworkID, role, used string) allocator.Allocation {
	return allocator.Allocation{ID: id, Framework: f, Role: role, Resources: res(used)}
}

func launchOf(id allocator.AllocationID, used string) allocator.Launch {
	return allocator.Launch{ID: id, Resources: res(used)}
}

func taskOn(agent allocator.AgentID, id allocator.AllocationID, used string) allocator.Task {
	return allocator.Task{Agent: agent, Launch: launchOf(id, used)}
}

func claimOf(f allocator.FrameworkID, tasks ...allocator.Task) allocator.Claim {
	return allocator.Claim{Framework: f, Tasks: tasks}
}

// take accepts an offer with one task for each placement, or else one for all of it.
func (r *rig) take(o allocator.Offer) (ids []allocator.AllocationID) {
	r.t.Helper()
	placements := o.Placements
	if len(placements) == 0 {
		placements = []allocator.Placement{{Resources: o.Resources}}
	}
	var launches []allocator.Operation
	for _, p := range placements {
		r.launched++
		id := allocator.AllocationID(fmt.Sprint(o.Framework, "-", r.launched))
		ids, launches = append(ids, id), append(launches, allocator.Launch{ID: id, Resources: p.Resources})
	}
	r.ok(r.Accept(o.ID, allocator.NoFilter, launches...))
	return ids
}

func (r *rig) decline(refusal allocator.Refusal, offers ...allocator.Offer) {
	r.t.Helper()
	for _, o := range offers {
		r.ok(r.Decline(refusal, o.ID))
	}
}

// cycle runs one cycle and returns its offers.
func (r *rig) cycle() []allocator.Offer {
	r.t.Helper()
	r.made = nil
	n := r.Allocate()
	require.Len(r.t, r.made, n)
	r.ok(nil)
	return r.made
}

// tick runs a cycle a second later.
func (r *rig) tick() []allocator.Offer {
	r.t.Helper()
	r.ok(r.Advance(time.Second))
	return r.cycle()
}

// offers runs a cycle that must make just the wanted offers, each written as
// "framework agent resources". It returns them in the order of want.
func (r *rig) offers(want ...string) []allocator.Offer {
	r.t.Helper()
	made := r.cycle()
	var wanted, got []string
	for _, line := range want {
		parts := strings.SplitN(line, " ", 3)
		wanted = append(wanted, fmt.Sprint(parts[0], " ", parts[1], " ", res(parts[2])))
	}
	for _, o := range made {
		got = append(got, offerLine(o))
	}
	require.Equal(r.t, strings.Join(slices.Sorted(slices.Values(wanted)), " | "), strings.Join(slices.Sorted(slices.Values(got)), " | "))
	slices.SortStableFunc(made, func(a, b allocator.Offer) int {
		return slices.Index(wanted, offerLine(a)) - slices.Index(wanted, offerLine(b))
	})
	return made
}

// offer is offers for a single one.
func (r *rig) offer(want string) allocator.Offer {
	r.t.Helper()
	return r.offers(want)[0]
}

// wasTold checks the callbacks other than offers since the last check, in order.
func (r *rig) wasTold(want ...string) {
	r.t.Helper()
	assert.Equal(r.t, strings.Join(want, " | "), strings.Join(r.told, " | "))
	r.told = nil
}

// wasToldInAnyOrder is wasTold where the rules fix no order.
func (r *rig) wasToldInAnyOrder(want ...string) {
	r.t.Helper()
	slices.Sort(r.told)
	r.wasTold(slices.Sorted(slices.Values(want))...)
}

func (r *rig) status(id allocator.AgentID) allocator.AgentStatus {
	r.t.Helper()
	status, err := r.Agent(id)
	require.NoError(r.t, err)
	return status
}

func (r *rig) role(name string) allocator.RoleStatus {
	r.t.Helper()
	status, err := r.Role(name)
	require.NoError(r.t, err)
	return status
}

func (r *rig) standing(id allocator.FrameworkID) allocator.FrameworkStatus {
	r.t.Helper()
	status, err := r.Framework(id)
	require.NoError(r.t, err)
	return status
}

// is compares resources or quantities with their text.
func (r *rig) is(want string, got fmt.Stringer) {
	r.t.Helper()
	assert.Equal(r.t, res(want).String(), res(got.String()).String())
}

func constraintOn(t *testing.T, on domain.Subject, test domain.Predicate, value string) domain.Constraints {
	t.Helper()
	constraints, err := domain.NewConstraints([]domain.Test{{On: on, Test: test, Value: value}})
	require.NoError(t, err)
	return constraints
}

// dynamically returns the text of name:value with a dynamic reservation to role.
func dynamically(role, name, value string) string {
	return fmt.Sprintf("%s(reservations: [(DYNAMIC,%s)]):%s", name, role, value)
}

// everyOrder calls visit with each permutation of 0 to n-1.
func everyOrder(n int, visit func([]int)) {
	if n == 0 {
		visit(nil)
		return
	}
	everyOrder(n-1, func(shorter []int) {
		for i := range n {
			visit(slices.Insert(slices.Clone(shorter), i, n-1))
		}
	})
}
