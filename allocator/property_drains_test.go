package allocator_test

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
)

// drainsFollowWindows checks that an agent drains while its window says so, and that the host hears when it is empty.
func (c propChange) drainsFollowWindows(witness *propWitness) error {
	isComplete := func(s allocator.AgentStatus) bool { return s.Draining && s.Allocated.IsEmpty() }
	for id, after := range c.after.agents {
		isTold := slices.Contains(c.Drained, id)
		isNews := isComplete(after) && !isComplete(c.before.agents[id])
		if isNews && !isTold || isTold && !isComplete(after) {
			return fmt.Errorf("%q is drained: %t, but the host is told so: %t", id, isComplete(after), isTold)
		}
		if isTold {
			witness.met(caseDrained)
		}
		w := after.Maintenance
		if w == nil || !w.Drains || c.Time < w.Start {
			continue
		}
		witness.met(caseWindowDrains)
		if isOver := w.Duration > 0 && c.Time >= w.Start+w.Duration; isOver || !after.Draining {
			return fmt.Errorf("at %v, %q has the window %v, and drains: %t", c.Time, id, *w, after.Draining)
		}
	}
	return nil
}
