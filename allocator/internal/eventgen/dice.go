package eventgen

import (
	"math/rand/v2"
	"slices"
)

// Dice is where every choice comes from.
type Dice interface {
	// IntN returns a number from 0 up to, but not including, n.
	IntN(n int) int
}

// Seeded returns dice that a seed decides.
func Seeded(seed uint64) Dice { return rand.New(rand.NewPCG(seed, 1)) }

// Bytes is dice that spend one byte on each choice, so that a fuzzer steers them. Without bytes they roll 0.
type Bytes []byte

// IntN spends the next byte.
func (b *Bytes) IntN(n int) int {
	if len(*b) == 0 {
		return 0
	}
	roll := int((*b)[0])
	*b = (*b)[1:]
	return roll % n
}

func oneIn(d Dice, n int) bool { return d.IntN(n) == n-1 }

// oneOf returns the zero value if there are no choices.
func oneOf[T any](d Dice, choices ...T) (chosen T) {
	if len(choices) == 0 {
		return chosen
	}
	return choices[d.IntN(len(choices))]
}

// someOf returns up to most different choices.
func someOf[T any](d Dice, most int, choices ...T) (chosen []T) {
	left := slices.Clone(choices)
	for n := min(d.IntN(most+1), len(left)); n > 0; n-- {
		i := d.IntN(len(left))
		chosen, left = append(chosen, left[i]), slices.Delete(left, i, i+1)
	}
	return chosen
}
