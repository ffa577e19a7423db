package report

import (
	"bytes"
	_ "embed" // for the page
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/allot/allot/benchmarks/sim"
)

//go:embed page.html
var pageText string

// maxRowsInFull is the most rows of a table that the page shows at once. A longer one scrolls within its card.
const maxRowsInFull = 100

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"indented": func(label string) bool { return strings.HasPrefix(label, " ") },
	"isLong":   func(t table) bool { return len(t.Rows) > maxRowsInFull },
	// A list of amounts may wrap between two, and never within a number.
	"amounts": func(cell string) []string { return strings.SplitAfter(cell, ";") },
}).Parse(pageText))

type page struct {
	Title, Subtitle string
	Warnings        []string
	// Comparison is nil for a single run.
	Comparison *section
	Runs       []section
}

type section struct {
	Name   string
	Tiles  []tile
	Charts []chart
	// Sizes stands beside the chart of the same figures.
	Sizes table
	// Teams and Picture are nil for a comparison.
	Teams   *teamCharts
	Picture *picture
	// Bookings and Services follow the picture, with a sentence for each booking that was refused.
	Bookings, Services table
	Refusals           []string
	LongWaits          []longWait
	Tables             []table
}

// tile is a headline figure.
type tile struct{ Figure, Label string }

// HTML writes one page, which needs no script and no other file: a result with
// its charts, or a comparison of several of one scenario and then each of them.
func HTML(w io.Writer, results ...*sim.Result) error {
	if err := check(results); err != nil {
		return err
	}
	p := page{Title: title(results[0]), Subtitle: subtitle(results[0]), Warnings: Warnings(results...)}
	var d drawer
	if len(results) > 1 {
		p.Comparison = &section{Charts: d.comparisonCharts(results), Tables: []table{figures(results)}}
	}
	for i, r := range results {
		run := section{
			Name: runName(r, i), Tiles: tiles(r), Charts: d.runCharts(r), Sizes: sizeTable(r),
			Teams: d.teams(r), Picture: agentsOverTime(r), LongWaits: longWaits(r), Tables: runTables(r),
			Bookings: bookingTable(r), Services: serviceTable(r), Refusals: refusals(r),
		}
		if len(results) == 1 {
			run.Tables = append(run.Tables, figures(results))
		}
		p.Runs = append(p.Runs, run)
	}
	if d.err != nil {
		return fmt.Errorf("draw a chart: %w", d.err)
	}
	var out bytes.Buffer
	if err := pageTemplate.Execute(&out, p); err != nil {
		return err
	}
	_, err := out.WriteTo(w)
	return err
}

func tiles(r *sim.Result) []tile {
	tiles := []tile{{count(r.Placed), "placed, of " + count(r.Tasks)}}
	var busiest sim.ResourceResult
	for _, use := range r.Resources {
		if use.Utilisation >= busiest.Utilisation {
			busiest = use
		}
	}
	// Only a workload with offers has declines, and only one whose jobs end a slowdown.
	cost := tile{fmt.Sprintf("%.2f", r.DeclinesPerLaunch), "declines a launch"}
	if r.Declines == 0 && r.Slowdown > 0 {
		cost = tile{slowdown(r.Slowdown), "bounded slowdown"}
	}
	return append(tiles,
		tile{percent(busiest.Utilisation), busiest.Name + " utilisation"},
		tile{waitOf(r.Wait.Median, waited(r)), "median wait"},
		tile{waitOf(r.Wait.P99, waited(r)), "99th percentile wait"},
		cost,
		tile{count(r.Evictions), "evictions"},
	)
}
