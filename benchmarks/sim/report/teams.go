package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/allot/allot/benchmarks/sim"
)

const (
	// maxTeamCharts is how many teams get a chart of their own.
	maxTeamCharts = 24
	// stretches is how many columns the text has for use over time.
	stretches = 8
)

// teamTable has no rows if there are no teams.
func teamTable(r *sim.Result) table {
	t := table{Labels: 2, Header: []string{
		"team", "of", "guarantee", "allocated", "jobs", "mean wait",
		"mean delay", "99th delay", "worst delay", "job evictions", "work lost",
	}}
	for _, team := range r.Teams {
		t.add(
			team.Name, team.Resource, amount(team.Guarantee), amount(team.Allocated), count(team.Jobs),
			waitOf(team.Wait.Mean, team.Started), waitOf(team.Delay.Mean, team.Finished),
			waitOf(team.Delay.P99, team.Finished), waitOf(team.Delay.Worst, team.Finished),
			count(team.Evictions), finePercent(team.Lost),
		)
	}
	return t
}

// teamUseTable is for the text, in place of the charts. Each figure is a mean, up to the time at its head.
func teamUseTable(r *sim.Result) table {
	t := table{Header: []string{"allocated, up to", "guarantee"}, Labels: 1}
	steps := len(r.Timeline.Waiting)
	if steps == 0 {
		return t
	}
	width := (steps + stretches - 1) / stretches
	stretch := float64(float64(width) * r.Timeline.Step)
	for first := 0; first < steps; first += width {
		end := min(float64(float64(first)*r.Timeline.Step)+stretch, r.Duration)
		t.Header = append(t.Header, unitFor(r.Duration).format(end))
	}
	for _, team := range r.Teams {
		row := []string{team.Name, amount(team.Guarantee)}
		for _, mean := range stretchMeans(r, r.Timeline.Teams[team.Name].Allocated, width) {
			row = append(row, amount(mean))
		}
		t.add(row...)
	}
	return t
}

// stretchMeans returns the mean of each width steps of a timeline. The last step counts only up to the end of the run.
func stretchMeans(r *sim.Result, values []float64, width int) (means []float64) {
	left := r.Duration
	for steps := range slices.Chunk(values, width) {
		var sum, seconds float64
		for _, value := range steps {
			length := min(r.Timeline.Step, left)
			sum += float64(value * length)
			seconds += length
			left -= length
		}
		means = append(means, sum/max(seconds, math.SmallestNonzeroFloat64))
	}
	return means
}

// teamCharts is the part of the page that has a chart for each team.
type teamCharts struct {
	Note   string
	Table  table
	Charts []chart
}

// teams returns nil if there are none.
func (d *drawer) teams(r *sim.Result) *teamCharts {
	if len(r.Teams) == 0 {
		return nil
	}
	shown, note := largest(r.Teams, maxTeamCharts, func(team sim.TeamResult) float64 { return team.Allocated })
	part := &teamCharts{Table: teamTable(r)}
	part.Note = "A wait ends at a job's first launch. Its delay is all the time from arrival to end, less its run time."
	if note != "" {
		part.Note += " Not all have a chart." + note
	}
	if times := timeLabels(r); len(times) > 1 {
		for _, team := range shown {
			part.Charts = append(part.Charts, d.teamOverTime(team, r.Timeline.Teams[team.Name], times))
		}
	}
	return part
}

func (d *drawer) teamOverTime(team sim.TeamResult, use sim.TeamTimeline, times []string) chart {
	guarantee := series{Name: "guarantee", Color: "#1c2430", values: slices.Repeat([]float64{team.Guarantee}, len(times))}
	allocated := series{Name: "allocated", Color: palette[0], values: use.Allocated}
	// A long queue would flatten the rest, so what is wanted does not set the scale.
	scale := countAxis([]series{guarantee, allocated})
	wanted := series{Name: "wanted", Color: palette[1]}
	note := fmt.Sprintf("In %s.", team.Resource)
	for _, value := range use.Wanted {
		wanted.values = append(wanted.values, min(value, scale.top))
	}
	if most := slices.Max(use.Wanted); most > scale.top {
		note += fmt.Sprintf(" What it wants goes off the scale, up to %s.", amount(math.Ceil(most)))
	}
	lines := []series{guarantee, wanted, allocated}
	if team.Guarantee == 0 {
		lines = []series{wanted, allocated}
	}
	return d.lines(chart{Title: team.Name, Note: note}, lines, scale, times)
}
