package revocable

import (
	"encoding"
	"fmt"

	"github.com/allot/allot/resources"
)

// Estimator says how much one agent can lend.
type Estimator interface {
	// Estimate takes the agent's next sample and returns its revocable total,
	// which includes whatever is lent already.
	Estimate(Sample) resources.Quantities
}

// None lends nothing and corrects nothing. It is both an [Estimator] and a [Controller].
type None struct{}

// Estimate returns no resources.
func (None) Estimate(Sample) resources.Quantities { return resources.Quantities{} }

// Correct returns no corrections.
func (None) Correct(Sample) []Correction { return nil }

// Fixed lends the same whatever is used, as the estimator that Mesos ships does.
type Fixed struct {
	Amount resources.Quantities
}

// Estimate returns the fixed amount.
func (f Fixed) Estimate(Sample) resources.Quantities { return f.Amount }

// MostCareful lends, of each resource, the least that any of its estimators
// does. With no estimators, or a nil one, it lends nothing.
type MostCareful []Estimator

// Estimate shows the sample to every estimator, and returns the smallest amounts.
func (m MostCareful) Estimate(s Sample) resources.Quantities {
	var least resources.Quantities
	for i, part := range m {
		var estimate resources.Quantities
		if part != nil {
			estimate = part.Estimate(s)
		}
		if i == 0 {
			least = estimate
		}
		least = least.Min(estimate)
	}
	return least
}

type savable interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// MarshalBinary saves the estimators that are both an [encoding.BinaryMarshaler]
// and an [encoding.BinaryUnmarshaler]. The others are taken to have no state.
func (m MostCareful) MarshalBinary() ([]byte, error) {
	parts, err := m.saveParts()
	if err != nil {
		return nil, err
	}
	return save(savedMostCareful, parts.code)
}

// UnmarshalBinary restores each estimator in place, so m must be made up like
// the one that was saved. After an error all are as they were.
func (m MostCareful) UnmarshalBinary(data []byte) error {
	var parts savedParts
	if err := restore(data, savedMostCareful, parts.code); err != nil {
		return err
	}
	if len(parts) != len(m) {
		return fmt.Errorf("%w: it is of another kind: it holds %d estimators, not %d", ErrDamaged, len(parts), len(m))
	}
	before, err := m.saveParts()
	if err != nil {
		return err
	}
	if err = m.restoreParts(parts); err != nil {
		if undoErr := m.restoreParts(before); undoErr != nil {
			return fmt.Errorf("%w; and undoing that: %w", err, undoErr)
		}
	}
	return err
}

// savedParts has an empty entry for each estimator without state.
type savedParts [][]byte

func (p *savedParts) code(c *coder) {
	codeEach(c, (*[][]byte)(p), func(part *[]byte) { codeList(c, part) })
}

func (m MostCareful) saveParts() (savedParts, error) {
	parts := make(savedParts, len(m))
	for i, part := range m {
		if stateful, ok := part.(savable); ok {
			var err error
			if parts[i], err = stateful.MarshalBinary(); err != nil {
				return nil, fmt.Errorf("estimator %d: %w", i, err)
			}
		}
	}
	return parts, nil
}

func (m MostCareful) restoreParts(parts savedParts) error {
	for i, part := range m {
		if stateful, ok := part.(savable); ok {
			if err := stateful.UnmarshalBinary(parts[i]); err != nil {
				return fmt.Errorf("estimator %d: %w", i, err)
			}
		} else if len(parts[i]) > 0 {
			return fmt.Errorf("estimator %d: %w: it is of another kind: a %T has no state to restore", i, ErrDamaged, part)
		}
	}
	return nil
}
