// Package score measures estimators of revocable cpus on recorded usage.
//
// At each sample, L is the allocated cpus, E the estimate from the samples up
// to and including it, and P = L - E the predicted peak. O is the highest use
// of the next [Horizon] samples, at most L. Each agent is scored after its
// first [WarmUp] samples, and all agents are pooled.
package score

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

// At five minutes a sample, these are three days and an hour.
const (
	WarmUp  = 864
	Horizon = 12
)

// The causes of errors.
var (
	// ErrInvalid is for a table that cannot be read. It is the same value as [resources.ErrInvalid].
	ErrInvalid = resources.ErrInvalid
	// ErrTooShort is for usage in which no agent has enough samples to be scored.
	ErrTooShort = errors.New("too few samples to score")
)

// Result is an estimator's score.
type Result struct {
	// Reclaimed is sum(L - P) / sum(L - O): the part of what perfect foresight
	// could lend. It is 0 if there was nothing to lend.
	Reclaimed float64
	// Violations is the part of samples where O > P.
	Violations float64
	// Samples is how many were scored. One whose next hour is all unknown is not.
	Samples int
}

// Run scores a new estimator on each agent.
//
// A series does not tell tasks apart, so a rise in allocated cpus is shown to
// the estimator as a new task, a fall ends the newest, and use is shared in proportion.
func Run(agents []Series, newEstimator func() (revocable.Estimator, error)) (Result, error) {
	var t tally
	longest := 0
	for _, agent := range agents {
		estimator, err := newEstimator()
		if err != nil {
			return Result{}, err
		}
		t.addAgent(agent.Points, estimator)
		longest = max(longest, len(agent.Points))
	}
	if longest <= WarmUp+Horizon {
		return Result{}, fmt.Errorf("%w: an agent needs %d at distinct times, and the most that one has is %d",
			ErrTooShort, WarmUp+Horizon+1, longest)
	} else if t.samples == 0 {
		return Result{}, fmt.Errorf("%w: all use after the first %d is unknown", ErrTooShort, WarmUp)
	}
	result := Result{Violations: float64(t.violations) / float64(t.samples), Samples: t.samples}
	if t.lendable > 0 {
		result.Reclaimed = t.lent / t.lendable
	}
	return result, nil
}

type tally struct {
	lent, lendable      float64
	samples, violations int
}

func (t *tally) addAgent(points []Point, estimator revocable.Estimator) {
	var running tasks
	for i := 0; i+Horizon < len(points); i++ {
		p := points[i]
		lent := estimator.Estimate(running.sample(p)).Get("cpus")
		if i < WarmUp {
			continue
		}
		peak := math.NaN()
		for _, next := range points[i+1:][:Horizon] {
			peak = higher(peak, next.Used)
		}
		if math.IsNaN(peak) {
			continue
		}
		peak = min(peak, p.Allocated.Float64())
		t.samples++
		t.lent += lent.Float64()
		t.lendable += p.Allocated.Float64() - peak
		if peak > (p.Allocated - lent).Float64() {
			t.violations++
		}
	}
}

// tasks are the firm allocations that stand for an agent's allocated cpus, oldest first.
type tasks struct {
	list      []revocable.Allocation
	allocated resources.Scalar
	started   int
}

func (t *tasks) sample(p Point) revocable.Sample {
	t.resize(p.Allocated, p.Time)
	for i, a := range t.list {
		t.list[i].Used.CPUs = p.Used * (float64(a.Resources.Get("cpus")) / float64(t.allocated))
	}
	return revocable.Sample{Time: p.Time, Total: cpus(t.allocated), Allocations: t.list}
}

func (t *tasks) resize(allocated resources.Scalar, now time.Duration) {
	for t.allocated > allocated {
		newest := &t.list[len(t.list)-1]
		cut := min(newest.Resources.Get("cpus"), t.allocated-allocated)
		newest.Resources, t.allocated = newest.Resources.Sub(cpus(cut)), t.allocated-cut
		if newest.Resources.IsEmpty() {
			t.list = t.list[:len(t.list)-1]
		}
	}
	if allocated == t.allocated {
		return
	}
	// Keep the list short under steady growth, by letting the oldest task absorb the next.
	const maxTasks = 64
	if len(t.list) == maxTasks {
		t.list[1].Resources = t.list[1].Resources.Add(t.list[0].Resources)
		t.list = t.list[1:]
	}
	t.started++
	t.list = append(t.list, revocable.Allocation{
		ID:        "task-" + strconv.Itoa(t.started),
		Resources: cpus(allocated - t.allocated),
		Used:      revocable.UnknownUsage(),
		Start:     now,
	})
	t.allocated = allocated
}

func cpus(amount resources.Scalar) resources.Quantities {
	return resources.Quantities{}.With("cpus", amount)
}
