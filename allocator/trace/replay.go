package trace

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/input"
)

// Options are the ways to vary a [Replay]. The zero value streams the trace and checks its expectations.
type Options struct {
	// Preload decodes the whole trace before the first event, so that reading does not
	// disturb the times in the [Result]. It takes up to 2 million events in 512 MiB of text.
	Preload bool
	// CheckInvariants calls [allocator.Allocator.CheckInvariants] after every event.
	CheckInvariants bool

	// Share and RankAgent are the policy functions of [allocator.Config], which a
	// trace cannot hold. A trace that was recorded with one needs it again.
	Share     func(allocator.Holder) float64
	RankAgent func(allocator.AgentLoad) float64
	// Observer is [allocator.Config.Observer] for the allocator of the replay.
	Observer func(allocator.Record)
}

// Result is how far a [Replay] came.
type Result struct {
	// Allocator is as the last event left it. It is nil if the trace could not be started.
	Allocator *allocator.Allocator
	// Events counts the events that were applied, Cycles those that were cycles, and Offers what they offered.
	Events, Cycles, Offers int
	// CycleTime is the wall-clock time inside cycles, with the delivery of their offers,
	// and EventTime that inside all other events. Reading and checking count toward neither.
	CycleTime, EventTime time.Duration
	// NearMisses are the resource names that look misspelled.
	NearMisses []NearMiss
}

// Replay applies a trace, plain or gzipped, to a new allocator. It stops at the first
// line that is invalid, that the allocator refuses, or whose expectations are not met,
// and returns a [*LineError] for it along with the result up to there.
func Replay(r io.Reader, options Options) (Result, error) {
	d, err := newDecoder(r)
	if err != nil {
		return Result{}, err
	}
	p, err := newPlayer(d.header, options)
	if err != nil {
		return Result{}, &LineError{d.lines.number, err}
	}
	steps := d.steps()
	if options.Preload {
		steps = preload(d)
	}
	err = p.playAll(steps)
	p.result.NearMisses = d.coder.names.nearMisses()
	return p.result, err
}

const (
	maxPreloadEvents = 2_000_000
	maxPreloadSize   = 512 << 20
	maxPreloadItems  = 5 * maxItems
)

// preload reads every step, and leaves no garbage of that for the timed calls to collect.
func preload(d *decoder) iter.Seq2[*step, error] {
	var steps []*step
	items := 0
	for s, err := range d.steps() {
		if items += d.coder.items; err == nil && (len(steps) == maxPreloadEvents || d.lines.size > maxPreloadSize || items > maxPreloadItems) {
			err = &LineError{s.line, fmt.Errorf("%w to read ahead: the most is %d events, with %d items in their lists, in 512 MiB",
				ErrTooLarge, maxPreloadEvents, maxPreloadItems)}
		}
		if err != nil {
			return func(yield func(*step, error) bool) { yield(nil, err) }
		}
		steps = append(steps, s)
	}
	d.coder.known, d.lines.buffer = spellings{}, nil
	runtime.GC()
	return func(yield func(*step, error) bool) {
		for _, s := range steps {
			if !yield(s, nil) {
				return
			}
		}
	}
}

// player feeds steps to an allocator and checks what comes back.
type player struct {
	options    Options
	config     allocator.Config
	exhaustive bool
	result     Result
	epoch      time.Time

	got delivery
	// ids and labels map outstanding offers both ways.
	ids    map[string]allocator.OfferID
	labels map[allocator.OfferID]string
}

// delivery is what the callbacks were handed during one event.
type delivery struct {
	offers          [][]allocator.Offer
	inverseOffers   []allocator.InverseOffer
	rescinded       []allocator.OfferID
	ended, recalled []allocator.AllocationID
}

func (d *delivery) reset() {
	clear(d.offers)
	*d = delivery{d.offers[:0], d.inverseOffers[:0], d.rescinded[:0], d.ended[:0], d.recalled[:0]}
}

func newPlayer(h header, options Options) (p *player, err error) {
	switch {
	case h.ownShare && options.Share == nil:
		return nil, invalid("replay", errors.New("the trace was recorded with a Share function, and none is given"))
	case h.ownRankAgent && options.RankAgent == nil:
		return nil, invalid("replay", errors.New("the trace was recorded with a RankAgent function, and none is given"))
	}
	p = &player{
		options: options, config: h.config, exhaustive: h.exhaustive, epoch: time.Now(),
		ids: map[string]allocator.OfferID{}, labels: map[allocator.OfferID]string{},
	}
	c, got := &p.config, &p.got
	c.Share, c.RankAgent, c.Observer = options.Share, options.RankAgent, options.Observer
	c.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) { got.offers = append(got.offers, offers) }
	c.OnInverseOffers = func(_ allocator.FrameworkID, offers []allocator.InverseOffer) {
		got.inverseOffers = append(got.inverseOffers, offers...)
	}
	c.OnRescind = func(o allocator.Offer, _ allocator.Cause) { got.rescinded = append(got.rescinded, o.ID) }
	c.OnEnded = func(a allocator.Allocation, _ allocator.Cause) { got.ended = append(got.ended, a.ID) }
	c.OnRecall = func(a allocator.Allocation, _ allocator.Cause) { got.recalled = append(got.recalled, a.ID) }
	if p.result.Allocator, err = allocator.New(p.config); err != nil {
		return nil, fmt.Errorf("configure: %w", err)
	}
	return p, nil
}

func (p *player) playAll(steps iter.Seq2[*step, error]) error {
	for s, err := range steps {
		if err != nil {
			return err
		}
		if err := p.play(s); err != nil {
			return &LineError{s.line, fmt.Errorf("%s: %w", s.op, err)}
		}
	}
	return nil
}

func (p *player) play(s *step) error {
	for i, label := range s.named.labels {
		id, outstanding := p.ids[label]
		if !outstanding {
			return unknownLabel(label)
		}
		s.named.ids[i] = id
	}
	if err := p.apply(s); err != nil {
		return err
	}
	if err := p.check(s.wanted()); err != nil {
		return err
	}
	for _, ids := range [][]allocator.OfferID{s.named.ids, p.got.rescinded} {
		for _, id := range ids {
			delete(p.ids, p.labels[id])
			delete(p.labels, id)
		}
	}
	p.got.reset()
	if p.options.CheckInvariants {
		if err := p.result.Allocator.CheckInvariants(); err != nil {
			return fmt.Errorf("broken invariants: %w", err)
		}
	}
	return nil
}

func unknownLabel(label string) error {
	return fmt.Errorf("%w: none that is outstanding has the label %s", allocator.ErrUnknownOffer, input.Quote(label))
}

// apply is the only timed part of a replay. Times since an epoch read one clock, where time.Now reads two.
func (p *player) apply(s *step) error {
	r := &p.result
	if s.isCycle() {
		start := time.Since(p.epoch)
		r.Offers += r.Allocator.Allocate()
		r.CycleTime += time.Since(p.epoch) - start
		r.Cycles++
	} else {
		start := time.Since(p.epoch)
		err := r.Allocator.Apply(s.event)
		r.EventTime += time.Since(p.epoch) - start
		if err != nil {
			return err
		}
	}
	r.Events++
	return nil
}
