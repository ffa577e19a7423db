package promises

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/trace"
)

// The scripts in testdata are shrunk from random runs of commit c053537. They show their faults only while the
// allocator makes the choices that it made then, so each cause needs a test of its own too.

// A restored allocator makes the same offers and names the same victims.
func TestSharingRestoreChangesNothing(t *testing.T) {
	for _, name := range []string{"restored-offers-more", "restored-offers-less", "restored-evicts-others"} {
		if want, got := playScript(t, name, false), playScript(t, name, true); got != want {
			t.Errorf("%s: the original ends with\n%s\nand the restored one with\n%s", name, endOf(want), endOf(got))
		}
	}
}

// Two tasks are evicted for j226. They are requested again and restart at once, and j226 still waits.
func TestSharingVictimsBuyAStart(t *testing.T) {
	if log := playScript(t, "evicts-in-vain", false); strings.Contains(log, "reclaimed") && !strings.Contains(log, "j226") {
		t.Errorf("j226 gets no offer:\n%s", endOf(log))
	}
}

func endOf(log string) string { return log[max(0, len(log)-300):] }

// playScript returns what is offered and recalled under Batch(). A line is an event in JSON, or "at TIME", "cycle",
// "accept REQUEST...", "decline REQUEST", "release REQUEST AGENT" or "restore". Events that are refused are skipped.
func playScript(t *testing.T, name string, restores bool) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	script, err := os.ReadFile("testdata/" + name + ".txt")
	must(err)
	var log strings.Builder
	config := allocator.Batch()
	config.Observer = func(r allocator.Record) {
		for _, o := range r.Offers {
			fmt.Fprintln(&log, r.Time, "offer", o.Agent, o.Placements)
		}
		for _, recall := range r.Recalled {
			fmt.Fprintln(&log, r.Time, "recall", recall.Allocation.ID, recall.Cause)
		}
	}
	a, err := allocator.New(config)
	must(err)
	serial := 0
	for line := range strings.Lines(string(script)) {
		words := strings.Fields(line)
		isNamed := func(p allocator.Placement) bool { return slices.Contains(words[1:], string(p.Request)) }
		switch words[0] {
		case "at":
			at, err := time.ParseDuration(words[1])
			must(err)
			must(a.Advance(at - a.Now()))
		case "cycle":
			a.Allocate()
		case "restore":
			if restores {
				data, err := a.Snapshot()
				must(err)
				a, err = allocator.Restore(data, config)
				must(err)
			}
		case "accept", "decline":
			for _, o := range a.Offers(allocator.Selector{}) {
				if !slices.ContainsFunc(o.Placements, isNamed) {
					continue
				}
				var launches []allocator.Operation
				for _, p := range o.Placements {
					if serial++; words[0] == "accept" {
						launches = append(launches, p.Launch(allocator.AllocationID(fmt.Sprint(p.Request, ".", serial))))
					}
				}
				_ = a.Accept(o.ID, allocator.NoFilter, launches...)
			}
		case "release":
			for _, task := range a.Allocations(allocator.Selector{Agent: allocator.AgentID(words[2])}) {
				if strings.HasPrefix(string(task.ID), words[1]+".") {
					must(a.Release(task.ID))
					break
				}
			}
		default:
			event, err := trace.UnmarshalEvent([]byte(line))
			must(err)
			_ = a.Apply(event)
		}
	}
	return log.String()
}
