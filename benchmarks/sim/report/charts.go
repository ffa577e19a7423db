package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/allot/allot/benchmarks/sim"
)

func (d *drawer) runCharts(r *sim.Result) []chart {
	var all []chart
	if times := timeLabels(r); len(times) > 1 {
		all = append(all, d.utilisationOverTime(r, times), d.sharesOverTime(r, times), d.waitingOverTime(r, times))
	}
	if r.Placed > r.RunningAtStart {
		all = append(all, d.waitsByRole(r), d.waitsBySize(r))
	}
	return all
}

// timeLabels spreads the run over the points, so that the axis starts at zero and ends with the run.
func timeLabels(r *sim.Result) []string {
	labels, u := make([]string, len(r.Timeline.Waiting)), unitFor(r.Duration)
	for i := range labels {
		at := r.Duration * float64(i) / float64(max(len(labels)-1, 1))
		if r.Duration >= 12*u.seconds {
			at = math.Round(at/u.seconds) * u.seconds
		}
		labels[i] = u.format(at)
	}
	return labels
}

// largest returns the items with the largest sizes, in their order, and a note if that leaves any out.
func largest[T any](items []T, most int, size func(T) float64) ([]T, string) {
	if len(items) <= most {
		return items, ""
	}
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(size(items[b]), size(items[a])) })
	var kept []T
	for _, i := range slices.Sorted(slices.Values(order[:most])) {
		kept = append(kept, items[i])
	}
	return kept, fmt.Sprintf(" The largest %d of %d.", most, len(items))
}

func busiestResources(r *sim.Result) ([]sim.ResourceResult, string) {
	return largest(r.Resources, maxSeries-2, func(use sim.ResourceResult) float64 { return use.Utilisation })
}

func largestRoles(r *sim.Result) ([]sim.RoleResult, string) {
	return largest(r.Roles, maxSeries, func(role sim.RoleResult) float64 { return role.Entitlement })
}

func (d *drawer) utilisationOverTime(r *sim.Result, times []string) chart {
	shown, note := busiestResources(r)
	var all []series
	add := func(name string, values []float64) {
		all = append(all, series{Name: name, Color: palette[len(all)], values: values})
	}
	for _, use := range shown {
		add(use.Name, r.Timeline.Utilisation[use.Name])
	}
	cpus := resourceOf(r, "cpus")
	if cpus.Revocable > 0 {
		add("revocable cpus", r.Timeline.Revocable["cpus"])
	}
	if cpus.Used > 0 {
		add("cpus really used", r.Timeline.Used["cpus"])
	}
	return d.lines(chart{Title: "Utilisation", Note: "What tasks hold, of the agents that are up." + note}, all, percentAxis(all), times)
}

func (d *drawer) sharesOverTime(r *sim.Result, times []string) chart {
	shown, note := largestRoles(r)
	var entitlements, shares []series
	for i, role := range shown {
		entitlements = append(entitlements, series{Color: palette[i], values: r.Timeline.Entitlement[role.Name], faint: true})
		shares = append(shares, series{Name: role.Name, Color: palette[i], values: r.Timeline.Share[role.Name]})
	}
	all := slices.Concat(entitlements, shares)
	return d.lines(chart{Title: "Role shares", Note: "Each role's dominant share, and its entitlement in a faint line." + note}, all, percentAxis(all), times)
}

func (d *drawer) waitingOverTime(r *sim.Result, times []string) chart {
	all := []series{{Name: "all roles", Color: palette[0], values: r.Timeline.Waiting}}
	return d.lines(chart{Title: "Waiting tasks", Note: "Tasks that have arrived, or been evicted, and are not running."}, all, countAxis(all), times)
}

const waitNote = "From arrival to first launch, of the jobs placed. The scale is about logarithmic."

var waitNames = []string{"median", "99th percentile", "worst"}

func waitValues(w sim.Waits) []float64 { return []float64{w.Median, w.P99, w.Worst} }

func (d *drawer) waitsByRole(r *sim.Result) chart {
	shown, note := largestRoles(r)
	var all []series
	for i, role := range shown {
		all = append(all, series{Name: role.Name, Color: palette[i], values: waitValues(role.Wait)})
	}
	return d.bars(chart{Title: "Waiting times", Note: waitNote + note}, all, timeAxis(all), waitNames)
}

// comparisonCharts give each run one colour throughout. Past the palette's end, colours repeat.
func (d *drawer) comparisonCharts(results []*sim.Result) []chart {
	compare := func(c chart, groups []string, scale func([]series) axis, values func(*sim.Result) []float64) chart {
		var all []series
		for i, r := range results {
			all = append(all, series{Name: runName(r, i), Color: palette[i%maxSeries], values: values(r)})
		}
		return d.bars(c, all, scale(all), groups)
	}
	shown, note := busiestResources(results[0])
	var names []string
	for _, use := range shown {
		names = append(names, use.Name)
	}
	byResource := func(figure func(sim.ResourceResult) float64) func(*sim.Result) []float64 {
		return func(r *sim.Result) (values []float64) {
			for _, name := range names {
				values = append(values, figure(resourceOf(r, name)))
			}
			return values
		}
	}
	return []chart{
		compare(chart{Title: "Utilisation", Note: "What tasks hold, as a mean over time." + note}, names, percentAxis,
			byResource(func(use sim.ResourceResult) float64 { return use.Utilisation })),
		compare(chart{Title: "Stranded resources", Note: "Free on agents with no room for any task that needs them." + note}, names, percentAxis,
			byResource(func(use sim.ResourceResult) float64 { return use.Stranded })),
		compare(chart{Title: "Waiting times", Note: waitNote}, waitNames, timeAxis,
			func(r *sim.Result) []float64 { return waitValues(r.Wait) }),
		compare(chart{Title: "Tasks that lost out", Note: "A task counts each time that it is evicted."}, []string{"never placed", "evicted"}, countAxis,
			func(r *sim.Result) []float64 { return []float64{float64(r.NeverPlaced), float64(r.Evictions)} }),
	}
}
