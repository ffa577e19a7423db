package allocator

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/wire"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// This file is the planner's part of a snapshot: its images, their format, and the way there and back.

type plannerImage struct {
	lastPlan, placed uint64
	patience         queue.Patience
	withdrawn        []OfferID
	runTimes         []queue.RunTime
	sets             []setImage
	packing          pack.Learnt
}

func codePlanner(c *wire.Coder, p *plannerImage) {
	wire.Uint(c, &p.lastPlan)
	wire.Uint(c, &p.placed)
	wire.Flags(c, &p.patience.HasStalled)
	wire.Int(c, &p.patience.Cutoff)
	wire.Int(c, &p.patience.Longest)
	wire.Int(c, &p.patience.SeenAt)
	wire.List(c, &p.withdrawn, wire.Uint)
	wire.List(c, &p.sets, codeSet)
	wire.List(c, &p.runTimes, func(c *wire.Coder, t *queue.RunTime) {
		wire.Uint(c, &t.Of)
		wire.Int(c, &t.Expected)
	})
	codePacking(c, &p.packing)
}

func (p *planner) image() plannerImage {
	return plannerImage{p.plans.lastSerial, p.placed, p.patience, slices.Clone(p.withdrawn), p.runTimes.All(), p.setImages(), p.agents.Packing.Learnt()}
}

// rebuildPlanner must come before anything is booked, so that each booking is judged by the patience.
func (im *image) rebuildPlanner(s *restoring) error {
	p, saved := &s.planner, &im.planner
	isCutoffAhead := saved.patience.HasStalled && saved.patience.Cutoff >= s.now
	if saved.lastPlan > maxCounter || !slices.IsSorted(saved.withdrawn) || isCutoffAhead {
		return errors.New("the planner's counters are out of range")
	}
	p.lastSerial, p.placed = im.lastRequest, saved.placed
	p.plans.lastSerial = saved.lastPlan
	p.patience, p.withdrawn = saved.patience, saved.withdrawn
	for _, learnt := range saved.runTimes {
		p.runTimes.Learn(learnt.Of, learnt.Expected)
	}
	if s.config.packs() && len(saved.packing.Mix) > 0 {
		p.start()
		if err := p.agents.Packing.Restore(saved.packing); err != nil {
			return err
		}
	}
	if p.patience.HasStalled {
		p.start()
	}
	return nil
}

type requestImage struct {
	Request // whose Count is the tasks that wait
	job.Age
	hasLaunched bool
}

func codeRequest(c *wire.Coder, r *requestImage) {
	wire.String(c, &r.ID)
	wire.Name(c, &r.Role)
	wire.Text(c, &r.Shape)
	wire.Int(c, &r.Count)
	codeConstraints(c, &r.Constraints)
	wire.Flags(c, &r.Gang, &r.Revocable)
	wire.Uint(c, &r.Serial)
	if c.Version == 1 {
		// Version 1 has a rest between holds, which no longer exists. And it does not say whether
		// a gang on offer has launched a task, so its other offers are never withdrawn.
		var restEnds, pause time.Duration
		var heldInVain []AgentID
		wire.Int(c, &restEnds)
		wire.Int(c, &pause)
		wire.List(c, &heldInVain, wire.String)
		r.hasLaunched = true
		return
	}
	wire.Int(c, &r.Priority)
	wire.Int(c, &r.TimeLimit)
	wire.Int(c, &r.Arrived)
	wire.Int(c, &r.Delay)
	wire.Int(c, &r.MinCount)
	wire.Name(c, &r.Kind)
	wire.Flags(c, &r.hasLaunched)
	wire.List(c, &r.Models, wire.Name)
	wire.Resources(c, &r.Exact)
	wire.Name(c, &r.Set)
	wire.Int(c, &r.MaxAway)
	wire.List(c, &r.Rules, func(c *wire.Coder, rule *domain.Rule) {
		wire.Name(c, &rule.Kind)
		wire.Name(c, &rule.Over)
		wire.Int(c, &rule.Count)
		wire.Name(c, &rule.Set)
	})
}

func (r *request) image() requestImage {
	im := requestImage{Request: r.public(), Age: r.Age, hasLaunched: r.HasLaunched()}
	im.Count = r.Waiting()
	return im
}

func (im *requestImage) rebuild(s *restoring, st *seat) {
	p := &s.planner
	p.start()
	r := newRequest(im.Request, st, im.hasLaunched)
	r.Age = im.Age
	p.register(r)
	p.setWaiting(r, im.Count)
}

type placementImage struct {
	request             RequestID
	resources           resources.Resources
	cancelled, isBought bool
	isRecallable        bool
	// terms is what a launch takes from a request that has been cancelled, and so has no image.
	terms Request
}

func codePlacement(c *wire.Coder, p *placementImage) {
	wire.String(c, &p.request)
	wire.Resources(c, &p.resources)
	wire.Flags(c, &p.cancelled, &p.isBought)
	if c.Version >= 2 && p.cancelled {
		wire.Int(c, &p.terms.Priority)
		wire.Int(c, &p.terms.TimeLimit)
		wire.Int(c, &p.terms.MinCount)
		wire.Flags(c, &p.terms.Gang)
		wire.Name(c, &p.terms.Set)
		wire.Int(c, &p.terms.MaxAway)
	}
	if c.Version >= 3 {
		wire.Flags(c, &p.isRecallable)
	}
}

func (p placement) image() placementImage {
	r := p.request
	return placementImage{r.ID, p.resources, r.cancelled, p.isBought, p.isRecallable, r.Request}
}

func (im *placementImage) rebuild(s *restoring, o *offer) error {
	r := o.seat.framework.requests.Get(im.request)
	if im.cancelled {
		r = newRequest(im.terms, o.seat, false)
		r.ID, r.cancelled = im.request, true
		isNegative := r.TimeLimit < 0 || r.MinCount < 0 || r.MaxAway < 0
		if isNegative || r.MaxAway > 0 && r.Set == "" {
			return fmt.Errorf("request %.80q has a limit or a count that is out of range", r.ID)
		}
		if r.Set != "" {
			r.set = s.planner.setNamed(o.seat.framework, r.Set)
		}
	} else if r == nil || r.seat != o.seat {
		return fmt.Errorf("%w %.80q", ErrUnknownRequest, im.request)
	}
	isRecallable := im.isRecallable
	if s.isBeforeVersion3 {
		isLoan := o.loan != nil && im.resources.Has(resources.Resource.IsRevocable)
		isRecallable = isLoan || r.isRecallable()
	}
	s.planner.addPlacement(o, placement{request: r, resources: im.resources, isBought: im.isBought, isRecallable: isRecallable})
	if r.IsElastic() && !r.cancelled {
		s.planner.setWaiting(r, r.Waiting()) // with a task on offer, it is growing
	}
	return nil
}

// planImage names a framework and a request unless it is for a role.
type planImage struct {
	planTerms
	role      string
	framework FrameworkID
	request   RequestID
	reviewAt  time.Duration
	parts     []partImage
	victims   []AllocationID
}

type partImage struct {
	agent AgentID
	tasks int // zero in version 1
	room  place.Kept
}

func codePlan(c *wire.Coder, pl *planImage) {
	wire.Name(c, &pl.role)
	wire.Name(c, &pl.framework)
	wire.String(c, &pl.request)
	wire.Flags(c, &pl.opensWhole, &pl.evicts, &pl.isAssured, &pl.isRevocable, &pl.isStale)
	wire.Int(c, &pl.reviewAt)
	wire.List(c, &pl.parts, codePart)
	if c.Version == 1 {
		// Version 1 has holds for requests, and for the roles that a Reclaim has served.
		pl.evicts = pl.framework == ""
		pl.readyAt = place.Never
		return
	}
	wire.Uint(c, &pl.serial)
	wire.Int(c, &pl.began)
	wire.Int(c, &pl.readyAt)
	wire.Float(c, &pl.lack)
	wire.List(c, &pl.victims, wire.String)
	if c.Version >= 3 {
		wire.Flags(c, &pl.awaitsAge)
	}
}

func codePart(c *wire.Coder, pt *partImage) {
	wire.String(c, &pt.agent)
	wire.Text(c, &pt.room.Plain)
	wire.Resources(c, &pt.room.Exact)
	if c.Version >= 2 {
		wire.Int(c, &pt.tasks)
	}
}

func (pl *plan) image() planImage {
	im := planImage{planTerms: pl.planTerms, role: pl.role.name, reviewAt: pl.review.At()}
	if r := pl.request; r != nil {
		im.framework, im.request = r.Framework, r.ID
	}
	im.parts = mapped(pl.parts, func(pt *part) partImage { return partImage{pt.agent.id, pt.tasks, pt.room} })
	im.victims = mapped(pl.victims, func(al *allocation) AllocationID { return al.id })
	return im
}

func (im *image) rebuildPlans(s *restoring) error {
	p := &s.planner
	var last uint64
	for saved := range im.plans.All() {
		p.start()
		if saved.serial == 0 {
			p.plans.lastSerial++
			saved.serial, saved.began = p.plans.lastSerial, s.now
		}
		if saved.serial <= last || saved.serial > p.plans.lastSerial || saved.began < 0 || saved.began > s.now {
			return errors.New("a plan is out of order")
		}
		last = saved.serial
		if err := saved.rebuild(s); err != nil {
			return fmt.Errorf("a plan for role %.80q %w", saved.role, err)
		}
	}
	for _, pl := range listOf(p.plans.holds) {
		p.seatChanged(pl.request.seat) // as its younger requests may pass the hold
	}
	if p.patience.HasStalled {
		p.findLasting()
	}
	return nil
}

func (im *planImage) rebuild(s *restoring) error {
	p := &s.planner
	pl := &plan{planTerms: im.planTerms, role: s.roles.Get(im.role)}
	if fw := s.frameworks.Get(im.framework); fw != nil {
		pl.request = fw.requests.Get(im.request)
	}
	if pl.role == nil || (pl.request == nil) != (im.framework == "") || !pl.hasVacancy() {
		return errors.New("has nobody to serve")
	}
	isEmptyHold := !pl.evicts && len(im.parts) == 0
	hasTermsOfAHold := pl.isStale || pl.awaitsAge || pl.readyAt != place.Never
	if isEmptyHold || pl.evicts && hasTermsOfAHold {
		return errors.New("is not of any kind")
	}
	p.addPlan(pl, im.reviewAt)
	if pl.isStale {
		p.plans.stale = append(p.plans.stale, pl)
	}
	for _, saved := range im.parts {
		ag := s.agents.Get(saved.agent)
		isVacant := ag != nil && ag.active && pl.partOn(ag) == nil
		if !isVacant || saved.tasks < 0 || saved.tasks > maxRequestCount {
			return fmt.Errorf("cannot have room on agent %.80q", saved.agent)
		}
		if saved.tasks == 0 && pl.request != nil {
			saved.tasks = min(amounts.Quotient(saved.room.Counts(), pl.request.Shape), pl.request.AtOnce())
		}
		p.keep(pl, ag, max(saved.tasks, 1), saved.room)
	}
	for _, id := range im.victims {
		al := s.allocations.Get(id)
		if al == nil || al.victimOf != nil || !pl.evicts {
			return fmt.Errorf("cannot wait for allocation %.80q", id)
		}
		p.waitFor(pl, al)
	}
	return nil
}

// hasVacancy reports whether the plan's request or role can have one more.
func (pl *plan) hasVacancy() bool {
	r := pl.request
	if r == nil {
		return pl.evicts && pl.role.plan == nil
	}
	return r.seat.role == pl.role && r.seat.wouldListen() && len(r.plans) < r.Starts()
}
