package job

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/domain"
)

// ImagineRestart returns the request by which one replica of a set would start again, to ask where
// it would fit. It is not kept. It is nil unless the request that the replica came from is known.
func (all *Requests) ImagineRestart(al *books.Allocation) *Request {
	h, set := all.HistoryOf(al), all.Sets.Of(al)
	if h == nil || h.Spec == nil || h.Spec.HasParts() || set == nil || !al.Seat.WouldListen() {
		return nil
	}
	spec := *h.Spec
	spec.Count, spec.MinCount, spec.Gang = 1, 0, false
	namesEmptySet := func(rule domain.Rule) bool {
		return rule.Set != "" && all.Sets.byName.Get(owned{al.Seat.Framework, rule.Set}) == nil
	}
	spec.Rules = slices.DeleteFunc(slices.Clone(spec.Rules), namesEmptySet)
	r := all.unkept(&spec, al.Seat, false)
	r.History, r.set = h, set
	return r
}
