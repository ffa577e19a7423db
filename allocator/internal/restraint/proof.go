package restraint

import (
	"time"

	"github.com/allot/allot/allocator/internal/books"
)

// longestPause is the most that a role waits for evictions to resume after an offer has gone unanswered.
const longestPause = 24 * time.Hour

// proof keeps others from being evicted for a role that does not use what they lose.
type proof struct {
	// isOwed says that resources were taken back for the role, and it has shown no use for any since.
	isOwed bool
	// pause ends that by itself, if the offer may just have been lost.
	// Each since the role's last launch is twice as long.
	pause  books.Timer
	pauses int
	work   *books.Work
}

// Ring implements books.Alarm.
func (p *proof) Ring() {
	p.isOwed = false
	p.work.Changed = true
}

func (x *Restraint) proofOf(r *books.Role) *proof { return x.proofs.At(r.Number()) }

// OwesProof reports whether a role must show a use for resources before more are taken back for it.
func (x *Restraint) OwesProof(r *books.Role) bool { return x.proofOf(r).isOwed }

// AskProof makes that so.
func (x *Restraint) AskProof(r *books.Role) { x.proofOf(r).isOwed = true }

// Prove notes that a role has shown such a use.
func (x *Restraint) Prove(r *books.Role) {
	if p := x.proofOf(r); p.isOwed {
		x.books.Alarms.Stop(&p.pause)
		p.isOwed = false
		x.books.Work.Changed = true
	}
}

// ProveByRequest leaves a pause to run out, as a host that has stopped answering offers may well go on submitting.
func (x *Restraint) ProveByRequest(r *books.Role) {
	if !x.proofOf(r).pause.IsSet() {
		x.Prove(r)
	}
}

// ProveByLaunch also forgets the offers that it has not answered.
func (x *Restraint) ProveByLaunch(r *books.Role) {
	if p := x.proofs.Get(r.Number()); p.isOwed || p.pauses > 0 {
		x.Prove(r)
		x.proofOf(r).pauses = 0
	}
}

// Pause is for a role that has not answered an offer which others were evicted for.
func (x *Restraint) Pause(r *books.Role) {
	p := x.proofOf(r)
	if p.pause.IsSet() {
		return // one of the same cycle has just timed out
	}
	length := x.books.Settings.HoldTimeout
	for i := 0; i < p.pauses && length < longestPause; i++ {
		length = min(2*length, longestPause)
	}
	p.isOwed = true
	p.pauses++
	x.pauseUntil(p, x.books.In(length))
}

func (x *Restraint) pauseUntil(p *proof, at time.Duration) {
	p.work = &x.books.Work
	x.books.Alarms.Set(&p.pause, at, p)
}
