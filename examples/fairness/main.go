// Fairness plugs in a policy of its own: teams get equal spending, not equal dominant shares.
// It runs the same cluster under both, and prints who gets what.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// prices are cents an hour.
var prices = map[string]float64{"cpus": 4, "gpus": 100}

func cost(held resources.Quantities) (cents float64) {
	for name, amount := range held.All() {
		cents += prices[name] * amount.Float64()
	}
	return cents
}

// bySpending is the policy: among siblings, whoever spends least for their weight goes first.
func bySpending(holder allocator.Holder) float64 { return cost(holder.Held) / holder.Weight }

// share lets two greedy teams fill one machine, and prints the result.
func share(out io.Writer, config allocator.Config) error {
	alloc, err := allocator.New(config)
	if err != nil {
		return err
	}
	if err := alloc.AddAgent(allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:64;gpus:8")}); err != nil {
		return err
	}
	teams := []struct{ name, task string }{{"training", "cpus:4;gpus:1"}, {"web", "cpus:4"}}
	for _, team := range teams {
		id := allocator.FrameworkID(team.name)
		if err := errors.Join(
			alloc.AddFramework(allocator.Framework{ID: id, Roles: []string{team.name}, OnRequest: true}),
			alloc.Request(allocator.Request{ID: "all", Framework: id, Shape: resources.MustParseQuantities(team.task), Count: 100}),
		); err != nil {
			return err
		}
	}
	alloc.Allocate()
	for _, role := range alloc.Roles() {
		fmt.Fprintf(out, "  %-8s %-14v $%.2f an hour\n", role.Role, role.Held, cost(role.Held)/100)
	}
	return nil
}

func run(out io.Writer) error {
	fmt.Fprintln(out, "By dominant share:")
	if err := share(out, allocator.Config{}); err != nil {
		return err
	}
	fmt.Fprintln(out, "By spending:")
	return share(out, allocator.Config{Share: bySpending})
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
