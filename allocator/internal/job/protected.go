package job

import (
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// IsWithin reports whether its next start could be protected within some guarantees, on a model that it takes.
func (r *Request) IsWithin(left ledger.Protectable) bool {
	for tasks := range r.Next {
		if len(tasks.Models) > 1 && !tasks.haveModelsWithin(left) {
			return false
		}
	}
	return left.Covers(r.Claim())
}

// haveModelsWithin is for tasks that list several models. Together those must have enough.
func (t Tasks) haveModelsWithin(left ledger.Protectable) bool {
	inCluster := t.request.all.books.Totals.Firm()
	for name, needed := range t.Charge().All() {
		var isOfDevices bool
		var within resources.Scalar
		for _, model := range t.Models {
			if counted := vector.ModelName(name, model); inCluster.Get(counted) > 0 {
				isOfDevices = true
				within += left.CutModels(resources.Quantities{}.With(counted, needed)).Get(counted)
			}
		}
		if isOfDevices && within < needed {
			return false
		}
	}
	return true
}
