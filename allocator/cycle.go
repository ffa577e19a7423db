package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/books"
)

// Allocate is the event of [Allocator.Allocate].
type Allocate struct{}

// Allocate runs one cycle now, and returns the number of offers that it made.
func (a *Allocator) Allocate() int {
	offers, _ := commitFor(a, Allocate{}, Allocate.run) // a cycle cannot fail
	return offers
}

func (e Allocate) apply(s *state) error {
	_, err := e.run(s)
	return err
}

func (Allocate) run(s *state) (offers int, _ error) {
	if s.BeginCycle() {
		began := time.Now() // for Stats alone: no decision reads the wall clock
		s.RunCycle()
		offers = s.sendOffers()
		s.cycles.countCycle(time.Since(began))
	}
	s.Books.EndCycle()
	return offers, nil
}

// sendOffers queues the cycle's offers, and returns their number.
func (s *state) sendOffers() int {
	made := make([]Offer, len(s.Books.Offers.Made()))
	var placements placementStore
	s.Books.DealOffers(func(at int, o *books.Offer) { made[at].describe(o, &placements) })
	s.tellOffers(made)
	return len(made)
}
