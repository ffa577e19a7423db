package report

import (
	"fmt"
	"strings"

	"github.com/allot/allot/benchmarks/sim"
)

func sizeName(size sim.SizeResult) string {
	if size.UpTo >= 1 {
		return "> 30%"
	}
	return fmt.Sprintf("≤ %.2g%%", 100*size.UpTo)
}

func sizeTable(r *sim.Result) table {
	header := []string{"job size", "jobs", "tasks", "never placed", "median wait", "99th", "worst", "largest job"}
	t := table{Header: header, Labels: 1}
	for _, size := range r.Sizes {
		row := []string{sizeName(size), count(size.Jobs), count(size.Tasks), count(size.Tasks - size.Placed)}
		row = append(row, waitCells(size.Wait, size.Placed)...)
		t.add(append(row, size.Largest)...)
	}
	return t
}

func (d *drawer) waitsBySize(r *sim.Result) chart {
	var all []series
	for i, name := range waitNames {
		all = append(all, series{Name: name, Color: []string{"#9ecae1", "#3f8fc5", "#08407a"}[i]})
	}
	var groups []string
	for _, size := range r.Sizes {
		groups = append(groups, sizeName(size))
		for i, seconds := range waitValues(size.Wait) {
			all[i].values = append(all[i].values, seconds)
		}
	}
	note := "A job's size is the dominant share of the cluster that it needs. " + waitNote
	return d.bars(chart{Title: "Waiting times by size of job", Note: note}, all, timeAxis(all), groups)
}

// longWait is one of the longest waits, in words.
type longWait struct {
	Figure, Job, Detail string
	Reasons             []string
}

func longWaits(r *sim.Result) []longWait {
	var waits []longWait
	for _, w := range r.LongestWaits {
		detail := fmt.Sprintf("(framework %s) needs %s, arrived at %s", w.Framework, w.Needs, duration(w.Arrival))
		if !w.Placed {
			detail += ", never placed"
		}
		waits = append(waits, longWait{Figure: duration(w.Wait), Job: w.Job, Detail: detail, Reasons: w.Reasons})
	}
	return waits
}

// waitsInText is how many of the longest waits the text has.
const waitsInText = 3

func writeLongWaits(text *strings.Builder, r *sim.Result) {
	waits := longWaits(r)
	if len(waits) > 0 {
		text.WriteString("\nlongest waits, with the allocator's reasons\n")
	}
	for _, w := range waits[:min(len(waits), waitsInText)] {
		fmt.Fprintf(text, "%s: %s %s\n", w.Figure, w.Job, w.Detail)
		for _, reason := range w.Reasons {
			fmt.Fprintf(text, "  - %s\n", reason)
		}
	}
}
