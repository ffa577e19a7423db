package place

import "github.com/allot/allot/resources"

// LastPick lets like tasks share one value for their resources, which is quicker to make, compare and sum.
// It never changes what a task gets. The zero value remembers nothing, and neither does nil.
type LastPick struct {
	shape resources.Quantities
	// picked is plain amounts, of which a task takes just as much wherever it finds them.
	picked resources.Resources
}

// pick is room.Pick(shape).
func (last *LastPick) pick(room resources.Resources, shape *resources.Quantities) (resources.Resources, bool) {
	if last == nil || hasChoice(room) {
		return room.Pick(*shape)
	}
	if !last.picked.IsEmpty() && last.shape.Equal(*shape) && room.Contains(last.picked) {
		return last.picked, true
	}
	picked, fits := room.Pick(*shape)
	if fits && !picked.Has(isLumpy) {
		last.shape, last.picked = *shape, picked
	}
	return picked, fits
}

// hasChoice reports whether room has several items of one name.
func hasChoice(room resources.Resources) bool {
	var previous string
	for item := range room.All() {
		if item.Name() == previous {
			return true
		}
		previous = item.Name()
	}
	return false
}
