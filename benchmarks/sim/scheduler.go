package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/input"
)

// Scheduler is a scheduler of your own, for [Framework.NewScheduler]. It finds room for jobs by offers, requests
// or claims. The simulator runs what it launches, and releases that when it ends or is recalled.
//
// The methods have only the allocator's types, so the same value can serve package alloctest and a live allocator.
// All calls come from the goroutine of the run, one at a time.
type Scheduler interface {
	// Callbacks returns config with the scheduler's callbacks. They hear of its own framework
	// only, but the Observer sees every event, such as each Release. Nothing else in config is used.
	Callbacks(config allocator.Config) allocator.Config
	// Submit is told of a job that has arrived, or has been evicted and comes again: under a new id, unless
	// [Framework.KeepIDs] is set. The job is ready for [allocator.Allocator.Request]. The id of each launch must be
	// the job's, or that and a slash and any text. A gang starts when all of its Count tasks are launched.
	Submit(job allocator.Request) error
}

// Host is what a run gives to a [Scheduler].
type Host struct {
	// Allocator is the run's. Leave its clock, cycles and agents to the simulator.
	Allocator *allocator.Allocator
	// Framework is what the scheduler must register. It may change all but the id and the roles.
	Framework allocator.Framework
	// After calls f when d of virtual time has passed.
	After func(d time.Duration, f func())
	// Fail ends the run with an error, unless that is nil.
	Fail func(error)
}

// ownMode is the mode of a framework that has a [Scheduler].
const ownMode Mode = "own"

// plugin is a framework's [Scheduler].
type plugin struct {
	*framework
	scheduler Scheduler
	callbacks allocator.Config
	// launching has the jobs of which only some tasks are launched.
	launching map[*job]*placed
}

func (f *framework) plugIn() {
	w := f.world
	p := &plugin{framework: f, launching: map[*job]*placed{}}
	f.plugin = p
	w.plugins = append(w.plugins, p)
	scheduler, err := f.NewScheduler(Host{Allocator: w.alloc, Framework: f.description(), After: p.after, Fail: p.fail})
	if err != nil {
		p.fail(err)
		return
	}
	if _, err := w.alloc.Framework(f.id); err != nil || scheduler == nil {
		p.fail(errors.New("NewScheduler must register Host.Framework, and return a scheduler"))
		return
	}
	p.scheduler = scheduler
	p.callbacks = scheduler.Callbacks(allocator.Config{})
}

func (p *plugin) fail(err error) {
	if err != nil {
		p.world.fail(fmt.Errorf("the scheduler of %s: %w", input.Quote(p.Name), err))
	}
}

func (p *plugin) after(d time.Duration, f func()) {
	if err := checkDuration(d); err != nil || f == nil {
		p.fail(fmt.Errorf("%w timer: it needs a function, and a delay from zero to 50 years", ErrInvalid))
		return
	}
	w := p.world
	w.patience = max(w.patience, 2*d) // it may be waiting for that time to launch
	w.after(d, func() { w.notify(f) })
}

// notify queues a call of some scheduler for readNews.
func (w *world) notify(call func()) { w.news.notices = append(w.news.notices, call) }

// deliverNotices makes the queued calls, and those that they bring about.
func (w *world) deliverNotices() {
	for len(w.news.notices) > 0 && w.err == nil {
		call := w.news.notices[0]
		w.news.notices = w.news.notices[1:]
		call()
		w.noticesNow++
		if w.noticesNow > 1_000_000+100*w.tally.Tasks {
			w.fail(errors.New("time cannot pass: a scheduler keeps acting with no delay"))
		}
	}
}

func (p *plugin) submit(j *job) {
	request := j.request()
	p.world.notify(func() { p.fail(p.scheduler.Submit(request)) })
}

// tell queues the call of a callback, which may be nil.
func tell[A, B any](p *plugin, callback func(A, B), a A, b B) {
	if callback != nil {
		p.world.notify(func() { callback(a, b) })
	}
}

// withPlugins returns config with callbacks that go to a framework's own scheduler, if it has one.
func (w *world) withPlugins(scripted allocator.Config) allocator.Config {
	config := scripted
	// pluginOf reports false for a framework that some scheduler has made up, which ends the run once it is observed.
	pluginOf := func(id allocator.FrameworkID) (*plugin, bool) {
		if f := w.frameworkOf[id]; f != nil {
			return f.plugin, true
		}
		return nil, false
	}
	config.OnOffers = func(id allocator.FrameworkID, offers []allocator.Offer) {
		if p, known := pluginOf(id); p != nil {
			tell(p, p.callbacks.OnOffers, id, offers)
		} else if known {
			scripted.OnOffers(id, offers)
		}
	}
	config.OnRescind = func(offer allocator.Offer, cause allocator.Cause) {
		if p, known := pluginOf(offer.Framework); p != nil {
			tell(p, p.callbacks.OnRescind, offer, cause)
		} else if known {
			scripted.OnRescind(offer, cause)
		}
	}
	config.OnEnded = func(a allocator.Allocation, cause allocator.Cause) {
		scripted.OnEnded(a, cause)
		if p, _ := pluginOf(a.Framework); p != nil {
			tell(p, p.callbacks.OnEnded, a, cause)
		}
	}
	config.OnRecall = func(a allocator.Allocation, cause allocator.Cause) {
		scripted.OnRecall(a, cause)
		if p, _ := pluginOf(a.Framework); p != nil {
			tell(p, p.callbacks.OnRecall, a, cause)
		}
	}
	config.Observer = func(record allocator.Record) {
		if scripted.Observer != nil {
			scripted.Observer(record)
		}
		w.notify(func() { w.observe(record) })
	}
	return config
}
