package revocable

import (
	"fmt"
	"time"

	"github.com/allot/allot/resources"
)

// ErrInvalid is for a setting that a constructor refuses. It is the same value as [resources.ErrInvalid].
var ErrInvalid = resources.ErrInvalid

// check returns nil if ok, and otherwise an error that names the setting.
func check[T float64 | int | time.Duration](ok bool, name string, value T, want string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%w setting: %s is %v, want %s", ErrInvalid, name, value, want)
}

// Forecaster is an [Estimator] that predicts the peak use of an agent's firm
// work, for cpus and mem apart, and lends what is allocated beyond that peak.
// Its constructors differ in how they predict. The zero value is [NewPredictive]
// with default settings.
//
// Whatever the rule, its memory is bounded, and:
//
//   - it never lends what is in use now; use above an allocation counts against the others
//   - it lends nothing of an allocation whose use is unknown
//   - a sample with a repeated or earlier time is not learnt from, and can only lower the estimate
//   - after more than two hours without a measurement it keeps its history, but warms up again
//   - three samples in a row from over two hours ago mean a new clock, and it starts afresh
type Forecaster struct {
	settings settings
	clock    clock
	tracks   [kinds]track
}

// track is the state for one resource.
type track struct {
	watch watch
	model model
}

type watch struct {
	Measured      bool
	Since, Newest time.Duration // the ends of the latest run of measurements without a gap
	Peak          float64       // as last predicted
	Lent          resources.Scalar
}

// A model predicts one resource.
type model interface {
	// predict learns from a reading that is later than all before it, and returns the peak it expects.
	predict(reading) float64
	code(c *coder, newest time.Duration)
}

// reading sums the firm allocations whose use of a resource is known.
type reading struct {
	time            time.Duration
	allocated, used float64
	judged          float64 // the part of allocated that is old enough to lend
}

func read(s Sample, k kind, minAge time.Duration) reading {
	r := reading{time: s.Time}
	for _, a := range s.Allocations {
		used, known := k.used(a)
		if a.Revocable || !known {
			continue
		}
		r.allocated += k.of(a.Resources)
		r.used = min(r.used+used, maxAmount)
		if elapsed(a.Start, s.Time) >= minAge {
			r.judged += k.of(a.Resources)
		}
	}
	return r
}

func newForecaster(s settings) (*Forecaster, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	f := &Forecaster{settings: s}
	f.forget()
	return f, nil
}

// ready makes a zero Forecaster the default one.
func (f *Forecaster) ready() {
	if f.settings.Rule == noRule {
		f.settings = PredictiveConfig{}.settings()
		f.forget()
	}
}

func (f *Forecaster) forget() {
	for k := range kinds {
		f.tracks[k] = track{model: f.settings.newModel(k)}
	}
}

// Estimate learns from s, and returns the cpus and mem that can be lent.
func (f *Forecaster) Estimate(s Sample) resources.Quantities {
	f.ready()
	when := f.clock.advance(s.Time)
	if when == restarted {
		f.forget()
	}
	var estimate resources.Quantities
	for k := range kinds {
		t, r := &f.tracks[k], read(s, k, f.settings.MinAge)
		if when == repeated || when == late {
			t.lower(r)
		} else {
			t.learn(r, f.settings.warmUp())
		}
		estimate = estimate.With(k.name(), t.watch.Lent)
	}
	return estimate
}

func (t *track) learn(r reading, warmUp time.Duration) {
	w := &t.watch
	w.Lent = 0
	if r.allocated == 0 {
		return
	}
	if !w.Measured || elapsed(w.Newest, r.time) > maxGap {
		w.Since = r.time
	}
	w.Measured, w.Newest = true, r.time
	w.Peak = max(t.model.predict(r), r.used)
	if elapsed(w.Since, r.time) >= warmUp {
		w.Lent = scalarBelow(r.judged - w.Peak)
	}
}

// lower holds the last prediction against a reading that cannot be learnt from.
func (t *track) lower(r reading) {
	t.watch.Lent = min(t.watch.Lent, scalarBelow(r.judged-max(t.watch.Peak, r.used)))
}

// MarshalBinary saves the settings and all that has been learnt.
func (f *Forecaster) MarshalBinary() ([]byte, error) {
	f.ready()
	return save(savedForecaster, f.code)
}

// UnmarshalBinary makes f the forecaster that was saved, settings included.
// Its history is of use only if the clock of the samples goes on from where it was.
func (f *Forecaster) UnmarshalBinary(data []byte) error {
	var restored Forecaster
	if err := restore(data, savedForecaster, restored.code); err != nil {
		return err
	}
	*f = restored
	return nil
}

func (f *Forecaster) code(c *coder) {
	codeValue(c, &f.settings)
	c.require(f.settings.validate() == nil, "the settings are invalid")
	if c.err != nil {
		return
	}
	if c.reading {
		f.forget()
	}
	codeValue(c, &f.clock)
	for k := range kinds {
		t := &f.tracks[k]
		codeValue(c, &t.watch)
		c.require(t.watch.Lent >= 0 && t.watch.Peak >= 0, "an estimate is not an amount")
		t.model.code(c, f.clock.Newest)
	}
}
