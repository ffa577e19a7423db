package planner

import (
	"github.com/allot/allot/allocator/internal/job"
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
	rival := o.rivalsOwn
	isContested := rival != nil && rival.Protected && rival.Role().Top == r.Role().Top
	return !isContested || o.Plans.Has(r)
}
