package allocator_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/internal/eventgen"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

var (
	propEverything = eventgen.Scope{Extended: true}
	propContended  = eventgen.Scope{Extended: true, Contended: true}
)

func TestPropertyEveryEventIsSafe(t *testing.T) {
	t.Parallel()
	floors := propTally{caseOffer: 200, caseResized: 8, caseRefused: 200, caseDrained: 10, caseWindowDrains: 50}
	propRun{seeds: 30, events: 150, scope: propEverything, start: propNewHost, floors: floors}.check(t)
}

func TestPropertyEveryEventIsSafeWhenContended(t *testing.T) {
	t.Parallel()
	floors := propTally{
		caseVictims: 6, casePreempted: 3, caseRecalledLoan: 12, caseHeld: 200, caseWideGang: 12, caseBrokenGang: 3,
		caseDevice: 70, caseRule: 50, caseBudget: 1,
	}
	propRun{seeds: 80, events: 150, scope: propContended, start: propNewHost, floors: floors}.check(t)
}

// propHost judges each event by what a host can see before and after it.
type propHost struct {
	real   *allocator.Allocator
	config allocator.Config
	propWitness
	before propSight
	sets   propSets
}

// propSight is all that can be read of an allocator.
type propSight struct {
	snapshot    []byte
	agents      map[allocator.AgentID]allocator.AgentStatus
	frameworks  map[allocator.FrameworkID]allocator.FrameworkStatus
	roles       map[string]allocator.RoleStatus
	offers      map[allocator.OfferID]allocator.Offer
	allocations map[allocator.AllocationID]allocator.Allocation
	bookings    map[allocator.BookingID]allocator.BookingStatus
	shortfall   resources.Quantities
	lends       bool
}

func propIndex[K comparable, V any](list []V, key func(V) K) map[K]V {
	index := make(map[K]V, len(list))
	for _, element := range list {
		index[key(element)] = element
	}
	return index
}

func propSnapshot(a *allocator.Allocator) []byte {
	snapshot, err := a.Snapshot()
	if err != nil {
		panic(err)
	}
	return snapshot
}

func propLook(a *allocator.Allocator) propSight {
	all, headroom := allocator.Selector{}, a.Headroom()
	return propSight{
		snapshot:    propSnapshot(a),
		agents:      propIndex(a.Agents(), func(s allocator.AgentStatus) allocator.AgentID { return s.ID }),
		frameworks:  propIndex(a.Frameworks(), func(s allocator.FrameworkStatus) allocator.FrameworkID { return s.ID }),
		roles:       propIndex(a.Roles(), func(s allocator.RoleStatus) string { return s.Role }),
		offers:      propIndex(a.Offers(all), func(o allocator.Offer) allocator.OfferID { return o.ID }),
		allocations: propIndex(a.Allocations(all), func(al allocator.Allocation) allocator.AllocationID { return al.ID }),
		bookings:    propIndex(a.Bookings(), func(s allocator.BookingStatus) allocator.BookingID { return s.ID }),
		shortfall:   headroom.Required.Sub(headroom.Available),
		lends:       a.Config().LendIdle,
	}
}

func propNewHost(config allocator.Config) propSubject {
	h := &propHost{config: config}
	h.real = propNew(config, &h.record)
	h.before = propLook(h.real)
	return h
}

func (h *propHost) current() *allocator.Allocator { return h.real }

func (h *propHost) step(event allocator.Event) error {
	refusal := h.real.Apply(event)
	c := propChange{h.record, h.config, h.before, propLook(h.real)}
	h.before = c.after
	if err := h.real.CheckInvariants(); err != nil {
		return err
	}
	if reclaim, _ := event.(allocator.Reclaim); refusal != nil || reclaim.DryRun {
		return c.changedNothing()
	}
	h.sets.note(h.record)
	problems := []error{c.drainsKeepToBudgets(h.witness()), c.hostIsTold(), c.nothingIsHeldTwice(), c.noDeviceIsOverfilled(), c.loansAloneAreRecalled()}
	problems = append(problems, c.drainsFollowWindows(h.witness()))
	switch e := event.(type) {
	case allocator.Allocate:
		problems = append(problems, c.quotaHolds(), c.offersAreWanted(), c.requestsAreMet(), c.rulesAreObeyed(&h.sets, h.witness()))
	case allocator.Claim:
		problems = append(problems, c.quotaHolds(), c.claimIsAllowed(e))
	case allocator.UpdateAllocation:
		if e.Resources.Contains(c.before.allocations[e.ID].Resources) { // giving up room on an inactive agent costs headroom
			problems = append(problems, c.quotaHolds())
		}
	case allocator.Advance:
		problems = append(problems, c.victimsMayGo())
	case allocator.Operate:
		if _, reserves := e.Operation.(allocator.Reserve); reserves && h.config.StrictReservations {
			problems = append(problems, c.quotaHolds())
		}
	case allocator.SetQuota:
		problems = append(problems, c.noOfferIsOverLimit(e))
	case allocator.Reclaim:
		problems = append(problems, c.victimsMayGo(), propSame("ended", 0, len(c.Ended)))
	case allocator.ReregisterAgent:
		// A report is out of date once an allocation in it has been ended with its group.
		if !slices.ContainsFunc(c.Ended, func(e allocator.Ended) bool { return e.Cause == allocator.GroupEnded }) {
			err := h.real.Apply(e)
			problems = append(problems, err, propChange{h.record, h.config, c.after, propLook(h.real)}.changedNothing())
		}
	}
	return errors.Join(problems...)
}

// propChange is one event with what it changed.
type propChange struct {
	allocator.Record
	config        allocator.Config
	before, after propSight
}

func (c propChange) changedNothing() error {
	if len(c.Offers)+len(c.InverseOffers)+len(c.Rescinded)+len(c.Ended)+len(c.Recalled)+len(c.Drained) > 0 || !bytes.Equal(c.before.snapshot, c.after.snapshot) {
		return fmt.Errorf("a refused, repeated or dry event changed something: %s", propShow(c.Record))
	}
	return nil
}

// hostIsTold checks that a host who keeps its own books, from its calls and the callbacks, has them right.
func (c propChange) hostIsTold() error {
	offers, allocations := maps.Clone(c.before.offers), maps.Clone(c.before.allocations)
	for _, r := range c.Rescinded {
		if !offers[r.Offer.ID].Equal(r.Offer) {
			return fmt.Errorf("%v is rescinded, but was not outstanding as that", r.Offer)
		}
		delete(offers, r.Offer.ID)
	}
	for _, o := range c.Offers {
		offers[o.ID] = o
	}
	propWithOffers(c.Event, func(id allocator.OfferID) allocator.OfferID { delete(offers, id); return id })
	if !maps.EqualFunc(offers, c.after.offers, allocator.Offer.Equal) {
		return fmt.Errorf("the host knows of offers %v, but there are %v", offers, c.after.offers)
	}

	var started []allocator.Allocation
	switch e := c.Event.(type) {
	case allocator.AddAgent:
		started = e.Running
	case allocator.ReregisterAgent:
		started = e.Running
	case allocator.Claim:
		for _, task := range e.Tasks {
			started = append(started, allocator.Allocation{ID: task.ID, Resources: task.Resources})
		}
	case allocator.Accept:
		started = propLaunched(e)
	case allocator.AcceptAll:
		started = propLaunched(e.Accepts...)
	case allocator.UpdateAllocation:
		started = append(started, e.Allocation)
	case allocator.Release:
		maps.DeleteFunc(allocations, func(id allocator.AllocationID, _ allocator.Allocation) bool {
			return slices.Contains(e.Allocations, id)
		})
	}
	for _, al := range started {
		allocations[al.ID] = al
	}
	for _, ended := range c.Ended {
		if _, known := allocations[ended.Allocation.ID]; !known {
			return fmt.Errorf("%q is ended, but was not running", ended.Allocation.ID)
		}
		delete(allocations, ended.Allocation.ID)
	}
	if !maps.EqualFunc(allocations, c.after.allocations, func(a, b allocator.Allocation) bool {
		return a.Resources.Equal(b.Resources) || b.Resources.Has(resources.Resource.IsDevice) && !a.Resources.Has(resources.Resource.IsDevice) &&
			a.Resources.Counts().Equal(b.Resources.Counts()) // if it left the choice of devices open
	}) {
		return fmt.Errorf("the host knows of allocations %v, but there are %v", allocations, c.after.allocations)
	}
	return nil
}

func propLaunched(accepts ...allocator.Accept) (started []allocator.Allocation) {
	for _, accept := range accepts {
		for _, op := range accept.Operations {
			if l, launches := op.(allocator.Launch); launches {
				started = append(started, allocator.Allocation{ID: l.ID, Resources: l.Resources})
			}
		}
	}
	return started
}

// lentAsRevocable leaves out what only shows that a role is above its guarantee.
func (s propSight) lentAsRevocable(id allocator.AgentID) resources.Resources {
	lent := s.agents[id].Lent
	for _, al := range s.allocations {
		if al.Agent == id && al.Resources.Revocable().IsEmpty() {
			lent = lent.Sub(al.Borrowed)
		}
	}
	return lent
}

// excess returns what is held on an agent that it does not have, or has fewer times.
func (s propSight) excess(id allocator.AgentID) (excess resources.Resources) {
	lent := s.lentAsRevocable(id)
	left := s.agents[id].Resources.Sub(lent).Add(lent.AsRevocable())
	take := func(held resources.Resources) {
		excess = excess.Add(held.Sub(left))
		left = left.Sub(held.Filter(func(item resources.Resource) bool { return !item.IsShared() }))
	}
	for _, al := range s.allocations {
		if al.Agent == id {
			take(al.Resources)
		}
	}
	for _, o := range s.offers {
		if o.Agent == id {
			take(o.Resources)
		}
	}
	return excess.Add(s.agents[id].Lent.Sub(s.agents[id].Resources))
}

// nothingIsHeldTwice lets only an agent's own news overcommit it.
func (c propChange) nothingIsHeldTwice() error {
	switch c.Event.(type) {
	case allocator.AddAgent, allocator.UpdateAgent, allocator.ReregisterAgent, allocator.SetRevocable, allocator.UpdateProvider, allocator.RemoveProvider,
		allocator.SetDeviceFailed:
		return nil
	}
	for id := range c.after.agents {
		if now := c.after.excess(id); !now.IsEmpty() && !c.before.excess(id).Contains(now) {
			return fmt.Errorf("on %s, %q is held twice or is missing; before, it was %q", id, now, c.before.excess(id))
		}
	}
	return nil
}

func (s propSight) overLimit(role string, borrowed resources.Quantities) resources.Quantities {
	r := s.roles[role]
	return r.Limits.Excess(r.Consumed.Add(r.Offered).Add(r.Owed.Sub(borrowed)))
}

// mayBeBorrowedIn returns what a role and its descendants may have of each other's idle guarantees.
func (s propSight) mayBeBorrowedIn(role string) (sum resources.Quantities) {
	isWithin := func(other string) bool { return strings.HasPrefix(other+"/", role+"/") }
	for _, al := range s.allocations {
		if al.Recallable && isWithin(al.Role) {
			sum = sum.Add(al.Resources.Quantities())
		}
	}
	for _, o := range s.offers {
		if s.lends && len(o.Placements) > 0 && s.frameworks[o.Framework].Capabilities.Has(allocator.Revocable) && isWithin(o.Role) {
			sum = sum.Add(o.Resources.Quantities())
		}
	}
	return sum
}

// offeredAsBooked returns what a cycle has offered to requests in bookings, of the names that those have booked.
// That was promised, whatever has been guaranteed or has failed since.
func (c propChange) offeredAsBooked() (sum resources.Quantities) {
	for _, o := range c.Offers {
		for _, r := range c.before.frameworks[o.Framework].Waiting {
			isBooked := func(item resources.Resource) bool { return c.before.bookings[r.Booking].Shape.Get(item.Name()) > 0 }
			for _, p := range o.Placements {
				if p.Request == r.ID {
					sum = sum.Add(p.Resources.Filter(isBooked).Quantities())
				}
			}
		}
	}
	return sum
}

// quotaHolds counts what is owed below a limit as taken, so a grant cannot eat a sibling's guarantee either.
func (c propChange) quotaHolds() error {
	if !c.before.shortfall.Add(c.offeredAsBooked()).Contains(c.after.shortfall) {
		return fmt.Errorf("the headroom was short by %q, and now is by %q", c.before.shortfall, c.after.shortfall)
	}
	for role := range c.after.roles {
		// What may have been borrowed need not have been. If it is taken back, more is owed and nothing was granted.
		borrowed := c.before.mayBeBorrowedIn(role)
		was := c.before.overLimit(role, borrowed)
		is := c.after.overLimit(role, borrowed.Max(c.after.mayBeBorrowedIn(role)))
		if !was.Contains(is) {
			return fmt.Errorf("role %q was over its limit by %q, and now is by %q", role, was, is)
		}
	}
	return nil
}

// mayHave checks reservations, capabilities, regions and constraints.
func (c propChange) mayHave(id allocator.FrameworkID, role string, agent allocator.AgentID, r resources.Resources) error {
	fw, ag := c.before.frameworks[id], c.before.agents[agent]
	var needs allocator.Capabilities
	need := func(capability allocator.Capabilities, is bool) {
		if is {
			needs |= capability
		}
	}
	need(allocator.Revocable, r.Has(resources.Resource.IsRevocable))
	need(allocator.SharedVolumes, r.Has(resources.Resource.IsShared))
	need(allocator.GPU, c.config.ReserveGPUAgents && ag.Resources.Quantities().Get("gpus") > 0)
	need(allocator.RegionAware, ag.Domain.RemoteFrom(c.config.Domain) ||
		r.Has(func(item resources.Resource) bool { return ag.Providers[item.Provider()].RemoteFrom(c.config.Domain) }))
	if !fw.Active || !ag.Active || !slices.Contains(fw.Roles, role) || !fw.Capabilities.Has(needs) ||
		!fw.Constraints[role].Allows(propSite(ag)) || r.Has(func(item resources.Resource) bool { return !item.AllocatableTo(role) }) {
		return fmt.Errorf("%s in %s must not have %q on %s", id, role, r, agent)
	}
	return nil
}

func propSite(ag allocator.AgentStatus) domain.Site {
	return domain.Site{Hostname: ag.Hostname, Attributes: ag.Attributes, Domain: ag.Domain}
}

func (c propChange) claimIsAllowed(e allocator.Claim) (err error) {
	for _, task := range e.Tasks {
		err = errors.Join(err, c.mayHave(e.Framework, c.after.allocations[task.ID].Role, task.Agent, task.Resources))
	}
	if len(c.Rescinded) > 0 && !e.TakeOffered {
		return errors.New("a claim took an offer without asking to")
	}
	return err
}

func (c propChange) offersAreWanted() (err error) {
	for i, o := range c.Offers {
		fw := c.before.frameworks[o.Framework]
		minimum, own := fw.Minimums[o.Role]
		if !own {
			minimum = c.config.Minimum
		}
		second := slices.ContainsFunc(c.Offers[:i], func(other allocator.Offer) bool {
			return other.Framework == o.Framework && other.Role == o.Role && other.Agent == o.Agent
		})
		if second || slices.Contains(fw.Suppressed, o.Role) || !fw.OnRequest && !minimum.MetBy(o.Resources) {
			return fmt.Errorf("%v is a second offer, suppressed or below the minimum", o)
		}
		err = errors.Join(err, c.mayHave(o.Framework, o.Role, o.Agent, o.Resources))
	}
	return err
}

// requestsAreMet checks that offers on request are made of tasks that were asked for, and gangs are whole.
func (c propChange) requestsAreMet() error {
	if len(c.Rescinded) > 0 {
		return nil // the tasks of a recalled offer wait again, and may be placed in the same cycle
	}
	for id, fw := range c.before.frameworks {
		waiting := propIndex(fw.Waiting, func(r allocator.Request) allocator.RequestID { return r.ID })
		placed := map[allocator.RequestID]map[string]int{} // by part
		for _, o := range c.Offers {
			if o.Framework != id || !fw.OnRequest {
				continue
			}
			var sum resources.Resources
			for _, p := range o.Placements {
				r := waiting[p.Request]
				part, isAsked := propIndex(propPartsOf(r), func(part allocator.Part) string { return part.Name })[p.Part]
				isAllowed := r.Role == o.Role && r.Constraints.Allows(o.Site()) && part.Constraints.Allows(o.Site())
				if !isAsked || !isAllowed || !p.Resources.Counts().Contains(part.Shape) ||
					!r.Revocable && p.Resources.Has(resources.Resource.IsRevocable) {
					return fmt.Errorf("%q on %s does not suit %s", p.Resources, o.Agent, propShow(r))
				}
				if err := propSuits(part, p.Resources); err != nil {
					return err
				}
				if placed[r.ID] == nil {
					placed[r.ID] = map[string]int{}
				}
				placed[r.ID][p.Part]++
				sum = sum.Add(p.Resources)
			}
			if !sum.Equal(o.Resources) {
				return fmt.Errorf("%v has placements of %q", o, sum)
			}
		}
		for request, tasks := range placed {
			if r := waiting[request]; !c.before.isStartOf(r, tasks) {
				return fmt.Errorf("%v tasks are placed for %s", tasks, propShow(r))
			}
		}
	}
	return nil
}

// propPartsOf returns one part without a name for a request that has none.
func propPartsOf(r allocator.Request) []allocator.Part {
	if len(r.Parts) > 0 {
		return r.Parts
	}
	return []allocator.Part{{Shape: r.Shape, Models: r.Models, Exact: r.Exact, Count: r.Count, MinCount: r.MinCount}}
}

// propMayJoinOthers reports whether a request's tasks may be added to its gang later, to grow it or as replacements.
func propMayJoinOthers(r allocator.Request) bool {
	isElastic := slices.ContainsFunc(propPartsOf(r), func(p allocator.Part) bool { return p.MinCount > 0 })
	return isElastic || r.ReplaceWithin > 0
}

// isStartOf reports whether one cycle may place that many tasks of each part of a request.
func (s propSight) isStartOf(r allocator.Request, tasks map[string]int) bool {
	joinsOthers := propMayJoinOthers(r) && s.hasTasksOf(r)
	mustBeWhole := (r.Gang || len(r.Parts) > 0) && !joinsOthers
	return !slices.ContainsFunc(propPartsOf(r), func(p allocator.Part) bool {
		return tasks[p.Name] > p.Count || mustBeWhole && tasks[p.Name] < min(cmp.Or(p.MinCount, p.Count), p.Count)
	})
}

// hasTasksOf reports whether tasks of a gang run or are on offer.
func (s propSight) hasTasksOf(r allocator.Request) bool {
	for _, al := range s.allocations {
		if al.Framework == r.Framework && al.Group == string(r.ID) {
			return true
		}
	}
	for _, o := range s.offers {
		if o.Framework == r.Framework && slices.ContainsFunc(o.Placements, func(p allocator.Placement) bool { return p.Request == r.ID }) {
			return true
		}
	}
	return false
}

func (c propChange) noOfferIsOverLimit(e allocator.SetQuota) error {
	if e.KeepOffers {
		return propSame("rescinded", 0, len(c.Rescinded))
	}
	for _, o := range c.after.offers {
		for _, q := range e.Quotas {
			r := c.after.roles[q.Role]
			if over := q.Limits.Excess(r.Consumed.Add(r.Offered)); resources.RoleWithin(o.Role, q.Role) && !over.Min(o.Resources.PlainQuantities()).IsEmpty() {
				return fmt.Errorf("%v stays, though %q is over its limit by %q", o, q.Role, over)
			}
		}
	}
	return nil
}

func (c propChange) loansAloneAreRecalled() error {
	for _, recalled := range c.Recalled {
		al := recalled.Allocation
		cannotShowIt := al.Recallable && al.IsRevocable() // Borrowed would pass its revocable part off as a loan
		if recalled.Cause == allocator.LoanRecalled && al.Borrowed.IsEmpty() && al.Group == "" && !cannotShowIt {
			return fmt.Errorf("%q is recalled as a loan, but has borrowed nothing", al.ID)
		}
	}
	return nil
}

func (c propChange) victimsMayGo() error {
	for _, victim := range c.Recalled {
		if victim.Cause != allocator.Reclaimed && victim.Cause != allocator.Outranked {
			continue
		}
		if al := victim.Allocation; al.Group == "" && c.Time-al.Start < c.config.MinRunTime && c.before.allocations[al.ID].Recalled == 0 && al.TimeLimit == 0 {
			return fmt.Errorf("%q is recalled before it has run for %v", al.ID, c.config.MinRunTime)
		}
		if victim.Allocation.Protected {
			return fmt.Errorf("%q is protected, but is recalled", victim.Allocation.ID)
		}
	}
	return nil
}
