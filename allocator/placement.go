package allocator

import (
	"github.com/allot/allot/allocator/internal/books"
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

// placementStore gives the placements of many offers their memory in a few pieces.
type placementStore struct {
	unused []Placement
	shown  int
}

func (s *placementStore) show(placements []books.Placement) []Placement {
	const largestPiece = 64 // so that an offer which the host keeps does not keep much more alive
	count := len(placements)
	if len(s.unused) < count {
		s.unused = make([]Placement, max(count, min(s.shown, largestPiece)))
	}
	shown := s.unused[:count:count]
	s.unused, s.shown = s.unused[count:], s.shown+count
	for i := range placements {
		placed := &placements[i]
		shown[i] = Placement{RequestID(placed.Request.Key()), placed.Resources, placed.Part}
	}
	return shown
}
