package referee

import (
	"flag"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/allot/allot/allocator"
)

var (
	seedCount = flag.Int("referee.seeds", 0, "how many seeds to play, in place of the default")
	firstSeed = flag.Uint64("referee.from", 1, "the first seed")
	oneSeed   = flag.Uint64("referee.seed", 0, "play this seed alone, and print its scenario and every event")
)

// effort is how many seeds a test plays, unless a flag says otherwise.
type effort struct{ short, full int }

var (
	promiseEffort  = effort{short: 150, full: 450}
	calendarEffort = effort{short: 60, full: 200}
	policyEffort   = effort{short: 40, full: 150}
	twinEffort     = effort{short: 20, full: 100}
)

// seeds returns those that the flags ask for, and where to log them, if anywhere.
func (e effort) seeds() (list []uint64, log io.Writer) {
	if *oneSeed != 0 {
		return []uint64{*oneSeed}, os.Stdout
	}
	count := e.full
	if *seedCount > 0 {
		count = *seedCount
	} else if testing.Short() {
		count = e.short
	}
	for i := range uint64(count) {
		list = append(list, *firstSeed+i)
	}
	return list, nil
}

func TestPromises(t *testing.T) {
	t.Parallel()
	playPromises(t, Generate, allocator.Batch(), promiseChecks, promiseEffort)
}

func TestCalendar(t *testing.T) {
	t.Parallel()
	playPromises(t, GenerateCalendar, allocator.Batch(), calendarChecks, calendarEffort)
}

// playPromises fails for any fault, and if one of some checks meets too few cases.
func playPromises(t *testing.T, scenarioOf func(uint64) Scenario, config allocator.Config, checks []*check, e effort) {
	list, log := e.seeds()
	playSeeds(t, list, scenarioOf, config, log).report(t, checks, len(list), e)
}

func playSeeds(t *testing.T, seeds []uint64, scenarioOf func(uint64) Scenario, config allocator.Config, log io.Writer) *tally {
	verdicts := newTally()
	for _, seed := range seeds {
		r, err := newReferee(seed, scenarioOf(seed), config, verdicts, log)
		if err != nil {
			t.Fatal(err)
		}
		r.play()
	}
	return verdicts
}

func TestPlayIsRepeatable(t *testing.T) {
	play := func() (events string) {
		config := allocator.Batch()
		config.Observer = func(r allocator.Record) { events += fmt.Sprintln(r.Time, r.Offers) }
		a, err := Play(Generate(1), config)
		if err != nil {
			t.Fatal(err)
		}
		if a.Stats().Launches == 0 {
			t.Fatal("nothing was launched")
		}
		return events
	}
	if first, second := play(), play(); first != second {
		t.Error("two plays of one scenario differ")
	}
}
