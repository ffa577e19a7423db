package referee

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/allot/allot/allocator"
)

var (
	acceptsEvents = newCheck("books: the allocator takes every event of a proper host", 100)
	booksAgree    = newCheck("books: the allocator's agree with the host's, and with themselves", 90)
)

// referee watches a host play one seed.
type referee struct {
	*host
	seed     uint64
	features Features
	config   allocator.Config
	verdicts *tally
	log      io.Writer // or nil
	random   *rand.Rand

	layouts  map[*agent]layout
	holdings map[*task]holding

	restored  restoredCopy
	evictions evictionHistory
	past      pastUse
	heads     map[*job]*head
	// statsBefore is from just before the latest cycle.
	statsBefore allocator.Stats
}

func newReferee(seed uint64, config allocator.Config, verdicts *tally, log io.Writer) (*referee, error) {
	s := Generate(seed)
	h, err := newHost(s, config)
	if err != nil {
		return nil, err
	}
	r := &referee{
		host: h, seed: seed, features: s.Features, config: config, verdicts: verdicts, log: log,
		random:  rand.New(rand.NewPCG(seed, 1)),
		past:    pastUse{shares: map[string]float64{}},
		layouts: map[*agent]layout{}, holdings: map[*task]holding{}, heads: map[*job]*head{},
	}
	h.before, h.after = r.beforeEvent, r.afterEvent
	return r, nil
}

func (r *referee) play() {
	if r.log != nil {
		fmt.Fprint(r.log, r.scenario)
	}
	r.setUp()
	settled := r.playToTheEnd()
	r.judge(acceptsEvents, r.err == nil, "%v", r.err)
	if r.err == nil {
		r.checkEvictionsEnd(settled)
		r.checkBooks()
	}
	if settled {
		r.checkPastUse()
		r.checkDues()
	}
}

func (r *referee) beforeEvent(event allocator.Event) {
	r.maybeRestore()
	switch event.(type) {
	case allocator.Advance:
		r.countPastUse()
	case allocator.Allocate:
		r.statsBefore = r.alloc.Stats()
		r.checkWaits()
	}
}

func (r *referee) afterEvent(o outcome) {
	if r.log != nil {
		logOutcome(r.log, r.now, o)
	}
	r.checkRestored(o.Record)
	r.checkOffers(o)
	r.checkRecalls(o)
	r.followEvictions(o)
	r.endWaits(o)
}

// judge counts a case of a check, and a fault unless ok.
func (r *referee) judge(c *check, ok bool, format string, args ...any) {
	r.verdicts.cases[c]++
	if ok {
		return
	}
	text := fmt.Sprintf(format, args...)
	r.verdicts.addFault(c, fault{r.seed, r.now, text})
	if r.log != nil {
		fmt.Fprintf(r.log, "%10v FAULT %s: %s\n", r.now, c.name, text)
		r.logState()
	}
}

func (r *referee) checkBooks() {
	err := r.alloc.CheckInvariants()
	for _, j := range r.jobs {
		if got := r.waitingAtAllocator(j); got != j.waiting && err == nil {
			err = fmt.Errorf("%d tasks of %v wait, want %d", got, j, j.waiting)
		}
	}
	r.judge(booksAgree, err == nil, "%v", err)
}

func keepsRoom(stats allocator.Stats) bool { return stats.Holds+stats.Reclaims > 0 }

func (r *referee) waiters() []*job { return filter(r.jobs, func(j *job) bool { return j.waiting > 0 }) }

func (r *referee) age(t *task) time.Duration { return r.now - t.started }

// grows reports whether what a job waits for is more tasks for an elastic gang that has started.
func (r *referee) grows(j *job) bool {
	return j.MinCount > 0 && r.count(j, running)+r.count(j, onOffer) > 0
}

// nextStart returns how many tasks of a waiting job must fit at once.
func (r *referee) nextStart(j *job) int {
	switch {
	case !j.Gang || r.grows(j):
		return 1
	case j.MinCount > 0:
		return j.MinCount
	}
	return j.Count
}

// fewestTasks returns how many tasks a job can go on with.
func (j *job) fewestTasks() int {
	if !j.Gang {
		return 1
	}
	if j.MinCount > 0 {
		return j.MinCount
	}
	return j.Count
}
