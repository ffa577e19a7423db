package books

import (
	"slices"
)

// A task that has been recalled is leaving, and plans count on its room before they name any more victims. One that is
// still there after Settings.DepartureTimeout has hung. Nothing counts on it then, and other victims are named in its place.

// Recalled returns why the host has been asked to end it, or zero.
func (al *Allocation) Recalled() Cause { return al.recalled }

// IsRecalledForNow reports whether it has a recall that may yet be taken back.
func (al *Allocation) IsRecalledForNow() bool { return al.recalled != 0 && !al.recalled.isForGood() }

// IsLeaving reports whether plans can count on its room. One that waits for it does so until it gives up.
func (al *Allocation) IsLeaving() bool { return al.recalled != 0 && (!al.isHung || al.isAwaited) }

// IsHung reports whether it has once stayed too long after a recall.
func (al *Allocation) IsHung() bool { return al.isHung }

// IsAway reports whether its set does without it already: it is recalled, has hung, or is not yet ready.
func (al *Allocation) IsAway() bool { return al.recalled != 0 || al.isHung || al.terms.AwaitsReady }

// IsEvicted reports whether it has been recalled to make room.
func (al *Allocation) IsEvicted() bool { return slices.Contains(EvictionCauses[:], al.recalled) }

// IsBeyondReminding reports whether an eviction would tell the host nothing new of it.
func (al *Allocation) IsBeyondReminding() bool { return al.IsEvicted() || al.recalled.isForGood() }

// IsAwaited reports whether a plan waits for it to end.
func (al *Allocation) IsAwaited() bool { return al.isAwaited }

// SetAwaited is for the package that keeps plans.
func (al *Allocation) SetAwaited(isAwaited bool) {
	al.isAwaited = isAwaited
	al.updateLeaving()
}

// RecallAll asks the host to end allocations and the rest of their groups, unless it has been asked for that cause.
// A recall that is for good keeps its cause, as it would otherwise pass when the later one does.
func RecallAll(tasks []*Allocation, cause Cause) {
	recall := func(al *Allocation, told Cause) {
		if al.recalled == cause || al.recalled.isForGood() {
			return
		}
		if al.member != nil {
			al.tellIfLastOfGang()
		}
		al.setRecalled(cause)
		b := al.Agent.books
		b.Counts.Recalls++
		b.notifier.Recalled(al, told)
	}
	for _, al := range SortByID(tasks) {
		recall(al, cause)
	}
	// A loan must come back even from a protected group, but the rest of that stays.
	for _, al := range RestOfGroups(slices.DeleteFunc(tasks, (*Allocation).MustStay), cause) {
		recall(al, GroupEnded)
	}
}

// GiveUpRecall is for a victim that has not left. It may be recalled again, but still counts as hung.
func (al *Allocation) GiveUpRecall() { al.dropRecall() }

// takeBackRecall is for a cause that has passed.
func (al *Allocation) takeBackRecall() {
	al.isHung = false
	al.dropRecall()
}

// dropRecall leaves it recalled if it is on a failed device, which a recall for another cause has stood for.
func (al *Allocation) dropRecall() {
	if al.isOnFailedDevice() {
		RecallAll([]*Allocation{al}, DeviceFailed)
	} else {
		al.setRecalled(0)
	}
}

// setRecalled takes a cause of zero for a recall that no longer stands.
func (al *Allocation) setRecalled(cause Cause) {
	was := al.recalled
	al.recalled = cause
	if al.member != nil {
		al.member.staying -= cause.Leaving() - was.Leaving()
	}
	al.Agent.books.watcher.RecallChanged(al, was)
	al.watchTimeLimit()
	al.Seat.Role.debtorsChanged()
	al.updateLeaving()
}

// updateLeaving must follow any change to what IsLeaving goes by.
func (al *Allocation) updateLeaving() {
	b := al.Agent.books
	switch {
	case !al.IsLeaving():
		al.forgetDeparture()
	case b.Allocations.leaving[al] == nil:
		hangs := &Timer{}
		b.Allocations.leaving[al] = hangs
		if !al.isHung {
			b.Alarms.Set(hangs, b.In(b.Settings.DepartureTimeout()), (*hanging)(al))
		}
	}
	b.watcher.LeavingChanged(al)
	if b.Lending.IsAnyOut() || b.Settings.Preempts() {
		b.Work.Changed = true // what is leaving counts before anything more is recalled
	}
}

func (al *Allocation) forgetDeparture() {
	b := al.Agent.books
	if hangs := b.Allocations.leaving[al]; hangs != nil {
		b.Alarms.Stop(hangs)
		delete(b.Allocations.leaving, al)
	}
}

// hanging is the alarm of a task that has not left in time.
type hanging Allocation

// Ring implements Alarm.
func (h *hanging) Ring() {
	h.isHung = true
	(*Allocation)(h).updateLeaving()
}
