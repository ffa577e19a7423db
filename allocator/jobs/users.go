package jobs

import (
	"cmp"
	"fmt"

	"github.com/google/btree"
)

// users has those with unfinished jobs, if there is a cap.
type users map[string]*user

// user counts one user's jobs. Those that run or ask for room are together at most Config.MaxRunning, so the
// allocator never holds room or evicts for a job that could not start.
type user struct {
	running, blocked int
	asking, capped   *btree.BTreeG[*entry]
}

// turn is how a job is counted for its user.
type turn struct {
	standing standing
	priority int // that it is sorted by
}

type standing uint8

const (
	uncounted standing = iota
	blocked            // by a hold, a leader or the time
	capped
	asking
	running
)

func (t turn) isCapped() bool { return t.standing == capped }

func goesFirst(a, b *entry) bool {
	return cmp.Or(cmp.Compare(b.turn.priority, a.turn.priority), cmp.Compare(a.Serial, b.Serial)) < 0
}

func (all users) named(name string) *user {
	if all[name] == nil {
		all[name] = &user{asking: btree.NewG(16, goesFirst), capped: btree.NewG(16, goesFirst)}
	}
	return all[name]
}

func (u *user) waiting() int { return u.blocked + u.asking.Len() + u.capped.Len() }

func (q *Queue) checkRoomFor(name string) error {
	if u, most := q.users[name], q.config.MaxWaiting; u != nil && most > 0 && u.waiting() >= most {
		return fmt.Errorf("%w: user %.80q has %d that wait, and may have %d", ErrTooMany, name, u.waiting(), most)
	}
	return nil
}

// takeTurn counts a job anew, and decides which of its user's jobs ask for room.
func (q *Queue) takeTurn(e *entry) {
	if e.User == "" || q.config.MaxRunning == 0 && q.config.MaxWaiting == 0 {
		return
	}
	u := q.users.named(e.User)
	switch {
	case e.IsFinished:
		u.move(e, uncounted)
	case e.isRunning():
		u.move(e, running)
	case !e.isReady(q.now):
		u.move(e, blocked)
	default:
		u.move(e, asking)
	}
	if q.config.MaxRunning > 0 {
		for moved := u.rebalance(q.config.MaxRunning); moved != nil; moved = u.rebalance(q.config.MaxRunning) {
			q.watchRequest(moved)
		}
	}
	if u.running+u.waiting() == 0 {
		delete(q.users, e.User)
	}
}

// rebalance moves one job between asking and capped, and returns it. It returns nil if all are where they belong.
func (u *user) rebalance(most int) *entry {
	free := most - u.running - u.asking.Len()
	last, anyAsks := u.asking.Max()
	first, anyIsCapped := u.capped.Min()
	switch {
	case anyIsCapped && free > 0:
		u.move(first, asking)
		return first
	case anyAsks && (free < 0 || anyIsCapped && goesFirst(first, last)):
		u.move(last, capped)
		return last
	}
	return nil
}

func (u *user) move(e *entry, to standing) {
	switch e.turn.standing {
	case blocked:
		u.blocked--
	case capped:
		u.capped.Delete(e)
	case asking:
		u.asking.Delete(e)
	case running:
		u.running--
	}
	e.turn = turn{to, e.Priority}
	switch to {
	case blocked:
		u.blocked++
	case capped:
		u.capped.ReplaceOrInsert(e)
	case asking:
		u.asking.ReplaceOrInsert(e)
	case running:
		u.running++
	}
}
