package sim

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/allot/allot/allocator"
)

// Options change how a run is watched, and never its result. The zero value works.
type Options struct {
	// OnProgress is called every few steps, which can be thousands of times a second.
	OnProgress func(Progress)
	// CheckInvariants has the allocator check its books after every step, which is slow.
	CheckInvariants bool
	// Placements, if set, gets a CSV table with the columns task, agent, devices, start and end: a row for
	// each launch of a task, written when it ends. Times are seconds on the clock of [Scenario.Origin].
	// The end is empty for a task that outlasts the run. It is for [Run] alone.
	Placements io.Writer
}

// Progress says how far a run has come.
type Progress struct {
	// Variant is the name of the run, in a comparison.
	Variant string
	// Now is the virtual time.
	Now time.Duration
	// Done is an estimate, from 0 to 1.
	Done          float64
	Placed, Tasks int
}

// Run plays a scenario. It fails with [ErrInvalid] if the scenario is unsound, and with ctx's error if that ends first.
func Run(ctx context.Context, scenario Scenario, options Options) (*Result, error) {
	return run(ctx, scenario, "", options)
}

// Compare plays a scenario once for each of its Variants, or of [StandardVariants] if it has none.
func Compare(ctx context.Context, scenario Scenario, options Options) ([]*Result, error) {
	if options.Placements != nil {
		return nil, fmt.Errorf("%w options: placements are of one run, not of a comparison", ErrInvalid)
	}
	if len(scenario.Variants) == 0 {
		scenario.Variants = StandardVariants()
	}
	if err := scenario.check(); err != nil {
		return nil, err
	}
	var results []*Result
	for _, variant := range scenario.Variants {
		changed := scenario.With(variant)
		changed.Variants = nil
		result, err := run(ctx, changed, variant.Name, options)
		if err != nil {
			return nil, fmt.Errorf("with %q: %w", variant.Name, err)
		}
		results = append(results, result)
	}
	return results, nil
}

// StandardVariants returns the default rules, the same with each other agent order, [allocator.Advised] and [allocator.Batch].
func StandardVariants() []Variant {
	variants := []Variant{{Name: "default", Settings: &allocator.Config{}}}
	for _, order := range []allocator.AgentOrder{allocator.IDOrder, allocator.FullestFirst, allocator.EmptiestFirst} {
		variants = append(variants, Variant{Name: order.String() + " order", Settings: &allocator.Config{AgentOrder: order}})
	}
	return append(variants,
		Variant{Name: "advised", Settings: new(allocator.Advised())},
		Variant{Name: "batch", Settings: new(allocator.Batch())},
	)
}

// stepsPerLook is how often a run looks at its context and reports progress.
const stepsPerLook = 16

func run(ctx context.Context, scenario Scenario, variant string, options Options) (*Result, error) {
	began := time.Now()
	w, err := newWorld(scenario)
	if err != nil {
		return nil, err
	}
	w.placements = newPlacementLog(options.Placements, w.Origin)
	for steps := 0; w.err == nil && w.step(); steps++ {
		if options.CheckInvariants {
			w.fail(w.alloc.CheckInvariants())
		}
		if steps%stepsPerLook == 0 {
			w.fail(ctx.Err())
			if options.OnProgress != nil {
				options.OnProgress(w.progress(variant))
			}
		}
	}
	if w.err != nil {
		return nil, fmt.Errorf("at %v of virtual time: %w", w.now, w.err)
	}
	for _, j := range w.jobs {
		if j.isRunning() {
			w.placements.add(j, j.tasks, never)
			j.conclude(w.now)
		}
	}
	if err := w.placements.flush(); err != nil {
		return nil, err
	}
	result := w.result()
	result.Variant, result.Timing.Wall = variant, time.Since(began).Seconds()
	return result, nil
}

// step moves to the next time at which anything happens, and does all of it. It reports false at the end.
// Cycles come as under [allocator.Allocator.Run]: CycleGap after the first event that calls for one.
func (w *world) step() bool {
	w.timed(func() {
		if due, found := w.alloc.NextDue(); found && due <= maxTime {
			w.nextCycle = min(w.nextCycle, due+w.Settings.CycleGap)
		}
	})
	next, end := min(w.calendar.next(), w.nextCycle), w.end()
	if next > end {
		w.moveTo(end)
		return false
	}
	w.moveTo(next)
	for w.calendar.next() == w.now && w.err == nil {
		e := w.calendar.pop()
		if e.awaited {
			w.lastChange = w.now
		}
		e.do()
		w.readNews()
	}
	if w.nextCycle == w.now {
		w.nextCycle = never
		w.apply(allocator.Allocate{})
		w.judgeNewcomers()
		w.readNews()
	}
	return true
}

// end returns when the run ends, as far as can be told now.
func (w *world) end() time.Duration {
	switch {
	case w.Duration > 0:
		return w.Duration
	case w.tally.Finished+w.tally.OutOfTime+w.tally.TooLarge+w.tally.Dropped == w.tally.Tasks && w.arrived == len(w.jobs):
		return w.now
	case w.calendar.awaited > 0:
		return never
	}
	return w.lastChange + w.patience
}

// findPatience returns how long nothing must have happened before waiting tasks are given up.
// It outlasts every timer that could stand between a task and an agent with room for it.
func (w *world) findPatience() time.Duration {
	var round, holds float64
	var replacement time.Duration
	for _, f := range w.frameworks {
		for i := range f.Tasks {
			replacement = max(replacement, f.Tasks[i].ReplaceWithin)
		}
		round += f.ThinkTime.long().Seconds() + w.Settings.CycleGap.Seconds()
		if f.mayRequest() && !w.Settings.NoHolds {
			holds = w.Settings.HoldTimeout.Seconds()
		}
	}
	if s := w.Settings; s.PreemptForGuarantee || s.PreemptForFairShare || s.PreemptForPriority {
		holds += (s.PreemptAfter + s.MinRunTime).Seconds()
	}
	refusal := w.Settings.Interval
	for _, f := range w.frameworks {
		refusal = max(refusal, f.refusal().Duration())
	}
	return replacement + max(time.Minute, scale(time.Second, 2*(round+holds+refusal.Seconds())))
}

func (w *world) moveTo(at time.Duration) {
	if at > maxTime {
		w.fail(fmt.Errorf("%w scenario: it runs for more than 50 years; give it a duration", ErrInvalid))
	} else if at > w.now {
		w.inquire(at)
		w.sampleHolds(at)
		w.followBookings()
		w.meter.pass(at - w.now)
		w.noticesNow = 0
		w.apply(allocator.Advance{By: at - w.now})
		w.now = at
		w.readNews()
	}
}

func (w *world) progress(variant string) Progress {
	p := Progress{Variant: variant, Now: w.now, Placed: w.tally.Placed, Tasks: w.tally.Tasks}
	if p.Done = float64(p.Placed) / float64(max(p.Tasks, 1)); w.Duration > 0 {
		p.Done = float64(w.now) / float64(w.Duration)
	}
	return p
}
