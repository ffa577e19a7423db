package ledger

import (
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// Covers reports whether a charge would stay within the guarantee of the role, or of an ancestor
// below stop, which may be nil. A guarantee says nothing of the names that it lacks, so the charge
// must have one of its names, and is judged on those alone.
func (a *Account) Covers(charge resources.Quantities, stop *Account) bool {
	return a.covers(charge, stop, (*Account).addUnused)
}

// CoversBesideKept is Covers for what plans leave of the guarantees.
func (a *Account) CoversBesideKept(charge resources.Quantities) bool {
	return a.covers(charge, nil, (*Account).addUnkept)
}

func (a *Account) covers(charge resources.Quantities, stop *Account, addUnused func(*Account, *vector.Vector)) bool {
	var unused vector.Vector
	for q := a; q != stop; q = q.parent {
		if !q.hasGuarantee {
			continue
		}
		addUnused(q, &unused)
		guarded := vector.Vector(charge)
		guarded.KeepNamesOf(&q.guarantee)
		usable := withoutOtherModels(unused, vectorOf(&charge))
		if !guarded.IsEmpty() && usable.Contains(&guarded) {
			return true
		}
	}
	return false
}

// Guarded returns the part of a charge that every guarantee which could cover it judges. It is empty if none could.
func (a *Account) Guarded(charge resources.Quantities) resources.Quantities {
	// A parent has all the names that its children have, so the nearest has fewest.
	for q := a; q != nil; q = q.parent {
		if q.guarantee.Overlaps(vectorOf(&charge)) {
			vectorOf(&charge).KeepNamesOf(&q.guarantee)
			return charge
		}
	}
	return resources.Quantities{}
}
