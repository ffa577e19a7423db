package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// draft tries operations on copies, so that nothing changes unless all succeed. It has no seat without an offer.
type draft struct {
	books.Acceptance
	state    *state
	oneOffer [1]*books.Offer          // is the room for Offers, as it is rare to join several
	named    resources.Resources      // the devices that launches to come name: see planDevices
	parts    []resources.Resources    // for launchTogether
	sharing  map[items.VolumeKey]bool // the shared volumes that launches so far have
}

// reset readies the draft for the next accept, which can then reuse its memory.
func (d *draft) reset() {
	clear(d.Launches)
	clear(d.parts)
	launches, parts := index.Trim(d.Launches[:0], 0), index.Trim(d.parts[:0], 0)
	*d = draft{}
	d.Launches, d.parts = launches, parts
}

func (d *draft) apply(op Operation) error {
	if isNil(op) {
		return check.Invalidf("operation", "it is nil")
	}
	return op.operate(d)
}

func (d *draft) take(what string, wanted resources.Resources) error {
	if !d.Left.Contains(wanted) {
		where := "left in the offer"
		if d.Seat == nil {
			where = "free"
		}
		return fmt.Errorf("%s: %.150q is %w: %.150q is %s", what, wanted.Sub(d.Left), ErrUnavailable, d.Left, where)
	}
	d.Left = d.Left.Sub(wanted)
	return nil
}

func (d *draft) convert(what string, c resources.Conversion, err error) error {
	if err == nil && d.state.config.StrictOperations {
		err = d.checkStrictly(c)
	}
	if err != nil {
		return check.Invalid(what, err)
	}
	if err := d.take(what, c.Takes); err != nil {
		return err
	}
	d.Left, d.Total, d.IsConverted = d.Left.Add(c.Gives), d.Total.Sub(c.Takes).Add(c.Gives), true
	return nil
}

// fewOperations is how many are simply applied one by one, each at a cost in proportion to the pool.
const fewOperations = 128

// applyAll applies operations in order.
func (d *draft) applyAll(ops []Operation) error {
	if d.launchTogether(ops) {
		return nil
	}
	var reaches []reach
	if len(ops) > fewOperations {
		reaches = list.Mapped(ops, reachOf)
	}
	for i := 0; i < len(ops); i++ {
		if reaches != nil {
			i += d.applyMany(ops[i:], reaches[i:])
		}
		if i == len(ops) {
			break
		}
		if err := d.apply(ops[i]); err != nil {
			return fmt.Errorf("operation %d: %w", i+1, err)
		}
	}
	return nil
}

// launchTogether takes the common case, valid launches and nothing else, without making a new
// pool for each. The draft must have no launches yet. It changes nothing if it reports false.
func (d *draft) launchTogether(ops []Operation) bool {
	if len(ops) == 0 || !d.Borrowed.IsEmpty() {
		return false
	}
	d.Launches = slices.Grow(d.Launches, len(ops))[:len(ops)]
	d.parts = d.parts[:0]
	for i, op := range ops {
		l, isLaunch := op.(Launch)
		l.copyTo(&d.Launches[i])
		if !isLaunch || d.state.Books.CheckLaunch(&d.Launches[i]) != nil {
			break
		}
		d.parts = append(d.parts, l.Resources)
	}
	if len(d.parts) == len(ops) && d.takeAll(d.parts) {
		return true
	}
	clear(d.Launches)
	d.Launches = d.Launches[:0]
	return false
}

// takeAll changes nothing if it reports false.
func (d *draft) takeAll(parts []resources.Resources) bool {
	if len(parts) > fewOperations {
		sum, disjoint := items.SumDisjoint(parts)
		if !disjoint {
			return false
		}
		parts = []resources.Resources{sum}
	}
	left, fits := d.Left.Take(parts...)
	if fits {
		d.Left = left
	}
	return fits
}
