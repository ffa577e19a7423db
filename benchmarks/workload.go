// Package benchmarks generates workloads that measure an allocator's speed.
//
// A [Workload] builds a cluster of a given size and plays its frameworks for some
// cycles. Run one under your own [allocator.Config] from a benchmark function:
//
//	func BenchmarkMine(b *testing.B) {
//		for _, w := range benchmarks.Standard() {
//			b.Run(w.Name(), func(b *testing.B) { w.Benchmark(b, myConfig) })
//		}
//	}
//
// Workloads are seeded, so the same size and settings give the same offers.
package benchmarks

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
)

// Workload is a cluster, and what its frameworks do with their offers. Make one
// with a function of this package. It can be run any number of times.
type Workload struct {
	shape string
	sizes []size
	play  func(*driver)
}

// size is a parameter of a workload.
type size struct {
	name  string
	value int
}

// Standard returns each shape at the size of the project's published figures, and
// Steady at a tenth of its agents too.
func Standard() []Workload {
	return []Workload{
		Mixed(1500, 8000),
		Launch(80, 554),
		Roles(2000, 1000),
		Quota(3000, 3000),
		Labels(2000, 200),
		Decline(1000, 100),
		Steady(2000, 500, 200),
		Steady(20_000, 500, 200),
		Large(50_000, 6000),
	}
}

// Name returns the shape and sizes as benchstat reads them, such as "quota/agents=3000/roles=3000".
func (w Workload) Name() string {
	parts := []string{w.shape}
	for _, s := range w.sizes {
		parts = append(parts, fmt.Sprintf("%s=%d", s.name, s.value))
	}
	return strings.Join(parts, "/")
}

// Result is what one run of a workload did and cost.
type Result struct {
	// Cycles counts the calls of Allocate, and Offers what they made.
	Cycles, Offers int
	// CycleTime is the time inside Allocate, with the callbacks that it ran.
	CycleTime time.Duration
	// EventTime is the time inside all other calls, those that build the cluster too.
	EventTime time.Duration
	// Allocator is the allocator as the workload left it.
	Allocator *allocator.Allocator
}

// Run plays the workload once on a new allocator. The callbacks of config are called,
// but it is the workload that answers offers. A size below 1 is an [allocator.ErrInvalid].
func (w Workload) Run(config allocator.Config) (Result, error) {
	if w.play == nil {
		return Result{}, fmt.Errorf("%w workload: the zero value has no shape", allocator.ErrInvalid)
	}
	for _, s := range w.sizes {
		if s.value < 1 {
			return Result{}, fmt.Errorf("%w workload %s: %s must be at least 1", allocator.ErrInvalid, w.Name(), s.name)
		}
	}
	d, err := newDriver(config)
	if err == nil {
		w.play(d)
		err = d.err
	}
	if err != nil {
		return Result{}, fmt.Errorf("workload %s: %w", w.Name(), err)
	}
	return d.Result, nil
}

// Benchmark runs the workload as often as b asks, and reports:
//
//   - ns/offer: the time inside Allocate, for each offer that it made
//   - cycle-ns/op and event-ns/op: the time of one run inside Allocate, and inside all other calls
//   - ns/op: their sum, which leaves out the time that generating the workload takes
//   - offers/op: the offers of one run
func (w Workload) Benchmark(b *testing.B, config allocator.Config) {
	b.Helper()
	var sum Result
	for b.Loop() {
		result, err := w.Run(config)
		if err != nil {
			b.Fatal(err)
		}
		sum.Offers += result.Offers
		sum.CycleTime += result.CycleTime
		sum.EventTime += result.EventTime
	}
	sum.report(b)
}

// report takes r as the sum over all of b's iterations.
func (r Result) report(b *testing.B) {
	runs := float64(b.N)
	b.ReportMetric(float64(r.CycleTime+r.EventTime)/runs, "ns/op")
	b.ReportMetric(float64(r.CycleTime)/runs, "cycle-ns/op")
	b.ReportMetric(float64(r.EventTime)/runs, "event-ns/op")
	b.ReportMetric(float64(r.Offers)/runs, "offers/op")
	if r.Offers > 0 {
		b.ReportMetric(float64(r.CycleTime)/float64(r.Offers), "ns/offer")
	}
}
