package sim

import (
	"math"
	"slices"
	"time"

	"github.com/allot/allot/resources"
)

// result completes the tally of a run that has ended.
func (w *world) result() *Result {
	r, stats := w.tally, w.alloc.Stats()
	r.Scenario, r.Seed, r.Duration, r.Agents = w.Name, w.Seed, w.now.Seconds(), len(w.agents)
	r.NeverPlaced, r.Running, r.LostWork = r.Tasks-r.Placed, len(w.running), rounded(r.LostWork)
	r.Cycles, r.Offers, r.Declines, r.Rescinds, r.Launches = stats.BusyCycles, stats.Offers, stats.Declines, stats.Rescinds, stats.Launches
	r.DeclinesPerLaunch = rounded(float64(r.Declines) / float64(max(r.Launches, 1)))
	r.Timing = Timing{Allocator: w.inAllocator.Seconds(), Cycles: stats.CycleTime.Seconds(), LongestCycle: stats.LongestCycleTime.Seconds()}

	w.meter.refresh()
	r.Frameworks = w.frameworkResults()
	r.Resources, r.Roles, r.Timeline = w.resourceResults(), w.roleResults(r.Frameworks), w.meter.timeline()
	var waits []time.Duration
	for _, f := range w.frameworks {
		waits = append(waits, f.waits...)
	}
	r.Wait, r.Warnings = summarise(waits), w.warnings()
	return &r
}

func (w *world) frameworkResults() []FrameworkResult {
	tasks, running := map[*framework]int{}, map[*framework]int{}
	for _, j := range w.jobs {
		tasks[j.line.framework] += j.size
		running[j.line.framework] += len(j.tasks)
	}
	var results []FrameworkResult
	for _, f := range w.frameworks {
		results = append(results, FrameworkResult{
			Name: f.Name, Role: f.role(), Mode: f.Mode,
			Tasks: tasks[f], Placed: len(f.waits), Running: running[f], Evictions: f.evictions, Wait: summarise(f.waits),
		})
	}
	return results
}

func (w *world) resourceResults() []ResourceResult {
	var total resources.Quantities
	for _, ag := range w.agents {
		total = total.Add(ag.total)
	}
	var results []ResourceResult
	m := w.meter
	for i, name := range m.names {
		mean := func(level int) float64 { return rounded(m.history.mean(resourceLevel(i, level))) }
		results = append(results, ResourceResult{
			Name: name, Total: total.Get(name).Float64(),
			Utilisation: mean(allocatedLevel), PeakUtilisation: rounded(m.peaks[i]),
			Revocable: mean(revocableLevel), Used: mean(usedLevel), Stranded: mean(strandedLevel),
			AllocatedAtEnd: m.allocated.Get(name).Float64(), StrandedAtEnd: m.stranded.Get(name).Float64(),
		})
	}
	return results
}

func (w *world) roleResults(frameworks []FrameworkResult) []RoleResult {
	tasks, waits := map[*roleLoad]int{}, map[*roleLoad][]time.Duration{}
	for i, f := range w.frameworks {
		for r := f.load; r.parent != nil; r = r.parent {
			tasks[r], waits[r] = tasks[r]+frameworks[i].Tasks, append(waits[r], f.waits...)
		}
	}
	var results []RoleResult
	m := w.meter
	for i, r := range m.roles {
		results = append(results, RoleResult{
			Name: r.Name, Weight: r.Weight,
			Share: rounded(m.history.mean(m.shareLevel(i))), Entitlement: rounded(m.history.mean(m.shareLevel(i) + 1)),
			Tasks: tasks[r], Placed: len(waits[r]), Wait: summarise(waits[r]),
		})
	}
	return results
}

func (m *meter) timeline() Timeline {
	type byName = map[string][]float64
	h := &m.history
	t := Timeline{
		Step: h.width.Seconds(), Waiting: h.series(waitingLevel),
		Utilisation: byName{}, Revocable: byName{}, Used: byName{}, Share: byName{}, Entitlement: byName{},
	}
	for i, name := range m.names {
		t.Utilisation[name] = h.series(resourceLevel(i, allocatedLevel))
		t.Revocable[name] = h.series(resourceLevel(i, revocableLevel))
		t.Used[name] = h.series(resourceLevel(i, usedLevel))
	}
	for i, r := range m.roles {
		t.Share[r.Name], t.Entitlement[r.Name] = h.series(m.shareLevel(i)), h.series(m.shareLevel(i)+1)
	}
	return t
}

// summarise sorts waits.
func summarise(waits []time.Duration) Waits {
	if len(waits) == 0 {
		return Waits{}
	}
	slices.Sort(waits)
	sum := 0.0
	for _, wait := range waits {
		sum += wait.Seconds()
	}
	percentile := func(p int) float64 { return rounded(waits[(p*len(waits)+99)/100-1].Seconds()) }
	return Waits{Mean: rounded(sum / float64(len(waits))), Median: percentile(50), P99: percentile(99), Worst: percentile(100)}
}

// rounded drops the digits that are only the noise of floating point.
func rounded(x float64) float64 { return math.Round(x*1e6) / 1e6 }
