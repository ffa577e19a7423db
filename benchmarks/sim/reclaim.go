package sim

import "github.com/allot/allot/allocator"

// reclaim asks for room for the oldest job, if that has waited for ReclaimAfter, and plans
// the next look. The allocator decides whether the role deserves it, and recalls the victims.
func (f *framework) reclaim() {
	var oldest *job
	for _, l := range f.lines {
		if len(l.queue) > 0 && (oldest == nil || l.queue[0].serial < oldest.serial) {
			oldest = l.queue[0]
		}
	}
	if f.reclaiming = oldest != nil; !f.reclaiming {
		return
	}
	w := f.world
	if due := oldest.queuedAt + f.ReclaimAfter; due > w.now {
		w.after(due-w.now, f.reclaim)
		return
	}
	w.apply(allocator.Reclaim{Role: f.role(), Shape: oldest.Needs})
	w.after(f.ReclaimAfter, f.reclaim)
}
