package filter

// Seat is the small number that stands for one framework in one role.
type Seat uint32

// A set of seats has a word of bits for each 64 neighbours.
func (seat Seat) wordNumber() Seat { return seat / 64 }
func (seat Seat) bit() uint64      { return 1 << (seat % 64) }

// Seats is a set of them. The zero value is empty. It gives no memory back until it is set to that.
type Seats struct{ words []seatsWord }

type seatsWord struct {
	number  Seat
	members uint64
}

// Has reports whether a seat is a member.
func (s *Seats) Has(seat Seat) bool {
	w := s.word(seat)
	return w != nil && w.members&seat.bit() != 0
}

// Add makes a seat a member.
func (s *Seats) Add(seat Seat) {
	if w := s.word(seat); w != nil {
		w.members |= seat.bit()
	} else {
		s.words = append(s.words, seatsWord{seat.wordNumber(), seat.bit()})
	}
}

// Remove is for a member.
func (s *Seats) Remove(seat Seat) { s.word(seat).members &^= seat.bit() }

func (s *Seats) word(seat Seat) *seatsWord {
	for i := range s.words {
		if s.words[i].number == seat.wordNumber() {
			return &s.words[i]
		}
	}
	return nil
}
