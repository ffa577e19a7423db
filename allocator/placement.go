package allocator

import (
	"github.com/allot/allot/resources"
)

// Placement is the part of an offer that is meant for one task of a request.
type Placement struct {
	Request   RequestID
	Resources resources.Resources
	// Part is that of the task, if the request has [Request.Parts].
	Part string
}

// Launch returns the launch that fills the placement.
func (p Placement) Launch(id AllocationID) Launch {
	return Launch{ID: id, Resources: p.Resources, Request: p.Request, Part: p.Part}
}
