package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/oversubscribe"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// world is one run: the allocator, and all that is simulated around it.
type world struct {
	Scenario
	alloc *allocator.Allocator
	// err is the first failure, which ends the run.
	err error

	calendar       calendar
	now, nextCycle time.Duration
	// limit is Duration, or never.
	limit time.Duration
	// lastChange is when a task last started, or an awaited event came.
	lastChange, patience time.Duration

	agents      []*agent
	agentOf     map[allocator.AgentID]*agent
	capacity    resources.Quantities // of all agents
	frameworks  []*framework
	frameworkOf map[allocator.FrameworkID]*framework
	// claimers are the frameworks that work by claims.
	claimers []*framework
	jobs     []*job
	arrived  int
	// load is what counts toward maxLoad now.
	load int
	// newcomers are, under NoWait, the jobs that await their cycle.
	newcomers []*job
	news      news
	queue     queue
	bookings  bookings
	services  []*service
	// plugins are the schedulers of the user's own, and ownOffers their outstanding offers.
	plugins   []*plugin
	ownOffers map[allocator.OfferID]allocator.Offer
	// noticesNow counts the calls of those since time last passed.
	noticesNow int
	// loop is nil without oversubscription.
	loop *oversubscribe.Loop

	meter          *meter
	longWaits      longWaits
	nextHoldSample time.Duration
	placements     *placementLog
	tally          Result
	began          time.Time
	inAllocator    time.Duration
}

// news is what the allocator's callbacks have told. They only take note, so that
// the time spent in the allocator has none of the simulator's in it.
type news struct {
	offers [][]allocator.Offer
	losses []loss
	// notices are calls for the plug-ins.
	notices []func()
}

func newWorld(s Scenario) (*world, error) {
	if err := s.checkRunnable(); err != nil {
		return nil, err
	}
	if s.NoWait {
		s = s.withoutWaiting()
	}
	s = s.withPodRules()
	s = s.withModelsAsAttributes()
	w := &world{
		Scenario: s, began: time.Now(), nextCycle: never, limit: cmp.Or(s.Duration, never),
		agentOf:     map[allocator.AgentID]*agent{},
		frameworkOf: map[allocator.FrameworkID]*framework{},
		ownOffers:   map[allocator.OfferID]allocator.Offer{},
	}
	var err error
	if w.alloc, err = allocator.New(w.config()); err != nil {
		return nil, fmt.Errorf("%w scenario: %w", ErrInvalid, err)
	}
	w.Settings = w.alloc.Config()
	w.fail(w.openQueue())
	w.meter = newMeter(s)
	w.addAgents()
	w.capacity = w.total()
	w.addFrameworks()
	w.startSampling()
	w.planBookings()
	if w.err != nil {
		return nil, fmt.Errorf("%w scenario: %w", ErrInvalid, w.err)
	}
	if w.jobs, err = w.drawJobs(); err != nil {
		return nil, err
	}
	for _, j := range w.jobs {
		w.tally.Tasks += j.size
	}
	w.resumeJobs()
	w.addRoles()
	w.readNews()
	if w.err != nil {
		return nil, fmt.Errorf("%w scenario: %w", ErrInvalid, w.err)
	}
	w.patience = max(w.patience, w.findPatience())
	w.awaitArrival()
	return w, nil
}

func (w *world) config() allocator.Config {
	config := w.Settings
	config.Seed = cmp.Or(config.Seed, w.Seed)
	config.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) {
		w.news.offers = append(w.news.offers, offers)
	}
	config.OnRescind = func(offer allocator.Offer, _ allocator.Cause) {
		w.frameworkOf[offer.Framework].rescinded[offer.ID] = true
	}
	config.OnEnded = func(a allocator.Allocation, cause allocator.Cause) {
		tell := func() { w.queue.callbacks.OnEnded(a, cause) }
		w.news.losses = append(w.news.losses, loss{id: a.ID, cause: cause.String(), ended: true, tellQueue: tell})
	}
	config.OnRecall = func(a allocator.Allocation, cause allocator.Cause) {
		tell := func() { w.queue.callbacks.OnRecall(a, cause) }
		w.news.losses = append(w.news.losses, loss{id: a.ID, cause: cause.String(), tellQueue: tell})
	}
	config.OnInverseOffers, config.OnInverseRescind = nil, nil
	config.OnDrained = nil
	config.OnBooking = func(allocator.BookingStatus) { w.bookings.mayHaveMoved = true }
	if slices.ContainsFunc(w.Frameworks, func(f Framework) bool { return f.NewScheduler != nil }) {
		return w.withPlugins(config)
	}
	return config
}

func (w *world) addRoles() {
	for _, role := range w.Roles {
		if role.Weight != 0 {
			w.apply(allocator.SetWeight{Role: role.Name, Weight: role.Weight})
		}
	}
	quotas := w.quotas()
	if len(quotas) == 0 {
		return
	}
	err := w.alloc.SetQuota(quotas...)
	if errors.Is(err, quota.ErrUnsatisfiable) && w.isLive() {
		// A live cluster can be in that state, and what would follow is a fair question.
		w.Warnings = append(slices.Clip(w.Warnings), fmt.Sprintf("the quota is forced, which evicts nothing: %v", err))
		err = w.alloc.Apply(allocator.SetQuota{Quotas: quotas, Force: true})
	}
	w.fail(err)
}

func (s Scenario) quotas() []quota.Quota {
	var quotas []quota.Quota
	for _, role := range s.Roles {
		if role.hasQuota() {
			quotas = append(quotas, role.quota())
		}
	}
	return quotas
}

func (r Role) hasQuota() bool {
	return !r.Guarantees.IsEmpty() || !r.Limits.IsEmpty() || !r.Lends.IsEmpty()
}

func (r Role) quota() quota.Quota {
	return quota.Quota{Role: r.Name, Guarantees: r.Guarantees, Limits: r.Limits, Lends: r.Lends}
}

// readNews acts on what the callbacks have told.
func (w *world) readNews() {
	for w.deliverNotices(); len(w.news.losses) > 0 && w.err == nil; w.deliverNotices() {
		losses := w.news.losses
		w.news.losses = nil
		w.evict(losses)
	}
	for _, offers := range w.news.offers {
		w.frameworkOf[offers[0].Framework].receive(offers)
	}
	clear(w.news.offers)
	w.news.offers = w.news.offers[:0]
}

// after plans a step of routine, which does not keep a run going.
func (w *world) after(delay time.Duration, do func()) *event {
	return w.calendar.add(&event{at: w.now + delay, do: do})
}

// await plans an event that a run without a Duration waits for.
func (w *world) await(delay time.Duration, do func()) *event {
	return w.calendar.add(&event{at: w.now + delay, do: do, awaited: true})
}

// apply applies an event that the allocator has no reason to refuse.
func (w *world) apply(e allocator.Event) { w.timed(func() { w.fail(w.alloc.Apply(e)) }) }

// timed measures from began, which reads one clock where time.Now reads two.
func (w *world) timed(call func()) {
	before := time.Since(w.began)
	call()
	w.inAllocator += time.Since(w.began) - before
}

func (w *world) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}
