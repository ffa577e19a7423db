// Package reclaim decides when others are evicted, for whom, and on what ground. There are three
// occasions: the host asks (ask.go), a cycle recalls loans (loans.go), and the clock brings a look
// for automatic preemption (schedule.go, look.go).
//
// Each makes a scene, which is a copy of who has what. Package preempt searches that, and says who may go and who
// goes first. An eviction is what it finds for one start.
// This package then opens a plan for it, and recalls its victims.
//
// It owns when the next look comes and where it goes on, and a census by which a look picks its
// part of a large cluster.
//
// Invariants:
//   - A scene has a trial open on the ledger. Nothing else reads or changes the books until it is closed.
//   - No victim is recalled without a plan that keeps its room, unless it has hung and is only reminded.
//   - A plan that evicts has victims for all its room, unless replicas go one by one for it (one_by_one.go).
package reclaim

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/restraint"
	"github.com/allot/allot/allocator/internal/timeline"
)

// Reclaimer takes resources back. Make one with [New].
type Reclaimer struct {
	Census Census

	books     *books.Books
	requests  *job.Requests
	restraint *restraint.Restraint
	planner   *planner.Planner
	plans     *timeline.Timeline
	loans     loanRecall
	looks     looks
}

// New returns one that plans no look yet.
func New(b *books.Books, requests *job.Requests, restraints *restraint.Restraint, p *planner.Planner) *Reclaimer {
	rc := &Reclaimer{books: b, requests: requests, restraint: restraints, planner: p, plans: p.Plans}
	rc.loans = loanRecall{Reclaimer: rc, failures: planner.FailuresToFit(p.Plans)}
	rc.looks.ChangesAt = deadline.Never
	return rc
}
