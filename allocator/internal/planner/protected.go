package planner

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
)

// IsBarredByGuarantee reports whether a request is protected, and its next start would go beyond its role's guarantee.
func (p *Planner) IsBarredByGuarantee(r *job.Request) bool {
	return p.Plans.IsBeyondGuarantee(r, timeline.NextStart)
}

// ExceedsWholeGuarantee reports whether that would be so even if nothing ran.
func ExceedsWholeGuarantee(r *job.Request) bool {
	return r.Protected && !r.IsWithin(r.Role().Account.ProtectableIfEmpty())
}

// waitsOnlyForGuarantee reports whether a hold would gain a protected request nothing against the rival. One
// that is beyond its guarantee needs a single hold, and only against those that could use that guarantee up again.
func (o *overtaking) waitsOnlyForGuarantee(r *job.Request) bool {
	if !o.Plans.IsBeyondGuarantee(r, timeline.FurtherHold) {
		return false
	}
	isContested := o.isRivalProtected() && o.rivalsOwn.Role().Top == r.Role().Top
	return !isContested || o.Plans.Has(r)
}

func (o *overtaking) isRivalProtected() bool { return o.rivalsOwn != nil && o.rivalsOwn.Protected }

// noteRole is for each holder that a search enters.
func (b *quotaBound) noteRole(s *books.Standing) {
	if s.Kind() == fair.Own {
		b.role = s.Value.Role
	}
}

// barsProtected lets a search pass over a backlog of protected requests while their guarantee is used up.
func (b *quotaBound) barsProtected(need *queue.Need, plans *timeline.Timeline) bool {
	if !need.AreProtected || b.role == nil {
		return false
	}
	if b.ceiling == nil {
		b.ceiling = plans.CeilingFor(b.role)
	}
	return b.ceiling.Bars(need.Quota)
}
