// Package restraint owns what keeps a role from having others evicted again and again: the proof that it owes
// once it has left unused what was freed for it, and the count of how often it has lost tasks and taken others.
//
// It reads roles and sets alarms. It evicts nobody, and only says when a role must not.
//
// Invariant: a pause runs only while its role owes a proof.
package restraint

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
)

// Restraint is that of all roles. Make one with [New].
type Restraint struct {
	books  *books.Books
	proofs index.Beside[proof]
	churn  map[*books.Role]Churn
}

// New returns one that restrains nobody.
func New(b *books.Books) *Restraint {
	x := &Restraint{books: b, churn: map[*books.Role]Churn{}}
	x.proofs.Follow(&b.Roles.Standings)
	return x
}

// RoleDropped must be told of each role that goes.
func (x *Restraint) RoleDropped(r *books.Role) {
	x.books.Alarms.Stop(&x.proofOf(r).pause)
	delete(x.churn, r)
}

// Image is how one role is restrained. Package snapshot has its format.
type Image struct {
	OwesProof bool
	Pauses    int
	// PauseEnds is zero unless a pause runs.
	PauseEnds time.Duration
	Churn     Churn
}

// Save returns the image of a role.
func (x *Restraint) Save(r *books.Role) Image {
	p := x.proofOf(r)
	return Image{p.isOwed, p.pauses, p.pause.AtOrZero(), x.churn[r]}
}

// Restore must come after all that would make it forget churn.
func (x *Restraint) Restore(r *books.Role, im *Image) error {
	if im.Pauses < 0 || im.PauseEnds != 0 && !im.OwesProof {
		return fmt.Errorf("the pause in evictions for role %.80q is out of range", r.Name)
	}
	x.setChurn(r, im.Churn)
	p := x.proofOf(r)
	p.isOwed, p.pauses = im.OwesProof, im.Pauses
	if im.PauseEnds != 0 {
		x.pauseUntil(p, im.PauseEnds)
	}
	return nil
}
