// Oversubscription simulates a day on a fully allocated cluster, with and without lending its slack to batch work.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/oversubscribe"
	"github.com/allot/allot/revocable"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// lendNothing turns oversubscription off.
func lendNothing(allocator.AgentID) revocable.Estimator { return revocable.None{} }

func run(out io.Writer) error {
	without, err := simulate(oversubscribe.Config{NewEstimator: lendNothing})
	if err != nil {
		return err
	}
	with, err := simulate(oversubscribe.Config{})
	if err != nil {
		return err
	}

	fmt.Fprintln(out, "hour  without  with  throttles  evictions  cpu use: # firm, + revocable")
	for i, h := range with.hours {
		bar := strings.Repeat("#", int(40*h.firm)) + strings.Repeat("+", int(40*h.revocable))
		fmt.Fprintf(out, "%4d %7.0f%% %4.0f%% %10d %10d  %s\n", i, 100*without.hours[i].use(), 100*h.use(), h.throttles, h.evictions, bar)
	}

	a, b := without.total(), with.total()
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nthe whole day\twithout\twith\n")
	fmt.Fprintf(table, "cpu use\t%.1f%%\t%.1f%%\n", 100*a.use(), 100*b.use())
	fmt.Fprintf(table, "batch tasks finished\t%d\t%d\n", a.finished, b.finished)
	fmt.Fprintf(table, "throttles set or changed\t%d\t%d\n", a.throttles, b.throttles)
	fmt.Fprintf(table, "evictions\t%d\t%d\n", a.evictions, b.evictions)
	fmt.Fprintf(table, "samples in which a service was short\t%d\t%d\n", a.short, b.short)
	fmt.Fprintf(table, "most of those in a row\t%d\t%d\n", without.longestShort, with.longestShort)
	return table.Flush()
}
