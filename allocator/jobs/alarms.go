package jobs

import (
	"cmp"
	"math"
	"time"

	"github.com/google/btree"
)

const never time.Duration = math.MaxInt64

// after returns a time that is d later, or never if the clock does not go that far.
func after(t, d time.Duration) time.Duration { return t + min(d, never-t) }

// alarm is something to do under the lock, at a time on the allocator's clock. The zero value is none.
type alarm struct {
	at     time.Duration
	serial uint64
	ring   func()
}

type alarms struct {
	byTime *btree.BTreeG[alarm]
	last   uint64
	// wakeAt is the earliest time for which Config.After has been called, and that has yet to come.
	wakeAt time.Duration
	// moved tells Run that there is an earlier alarm.
	moved chan struct{}
}

func newAlarms() alarms {
	isEarlier := func(a, b alarm) bool { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.serial, b.serial)) < 0 }
	return alarms{byTime: btree.NewG(16, isEarlier), wakeAt: never, moved: make(chan struct{}, 1)}
}

func (a *alarms) next() time.Duration {
	if first, found := a.byTime.Min(); found {
		return first.at
	}
	return never
}

func (q *Queue) setAlarm(at time.Duration, ring func()) alarm {
	q.alarms.last++
	set := alarm{at, q.alarms.last, ring}
	q.alarms.byTime.ReplaceOrInsert(set)
	q.askToBeWoken()
	return set
}

func (q *Queue) askToBeWoken() {
	at := q.alarms.next()
	if at >= q.alarms.wakeAt {
		return
	}
	q.alarms.wakeAt = at
	select {
	case q.alarms.moved <- struct{}{}:
	default:
	}
	if q.config.After != nil {
		q.later(func() { q.config.After(max(at-q.alloc.Now(), 0), func() { q.ringAlarms(at) }) })
	}
}

// ringAlarms is for a queue that is ready. It rings those that are due, and returns the
// time of the next. WokenFor is the time that the caller has been asked to wait for, if any.
func (q *Queue) ringAlarms(wokenFor time.Duration) (next time.Duration) {
	_ = q.transact(func() error {
		for q.alarms.byTime.Len() > 0 && q.alarms.next() <= q.now {
			due, _ := q.alarms.byTime.DeleteMin()
			due.ring()
		}
		if q.alarms.wakeAt <= max(q.now, wokenFor) {
			q.alarms.wakeAt = never
		}
		q.askToBeWoken()
		return nil
	})
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.alarms.next()
}

// watchNotBefore keeps an alarm for a job for as long as its time has not come.
func (q *Queue) watchNotBefore(e *entry) {
	var at time.Duration
	if !e.IsFinished && e.NotBefore > q.now {
		at = e.NotBefore
	}
	if at == e.alarm.at {
		return
	}
	q.alarms.byTime.Delete(e.alarm)
	e.alarm = alarm{}
	if at > 0 {
		e.alarm = q.setAlarm(at, func() { q.settle(e) })
	}
}
