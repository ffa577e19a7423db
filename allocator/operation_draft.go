package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// draft tries operations on copies, so that nothing changes unless all succeed.
type draft struct {
	state    *state
	agent    *agent
	seat     *seat     // nil without an offer
	offers   []*offer  // being answered
	oneOffer [1]*offer // is the room for offers, as it is rare to join several

	offered   resources.Resources
	pool      resources.Resources // what is left to operate on
	borrowed  resources.Resources // the firm resources behind what is lent in pool
	total     resources.Resources
	named     resources.Resources // the devices that launches to come name: see planDevices
	converted bool
	launches  []draftLaunch
	parts     []resources.Resources // for launchTogether
	sharing   map[volumeKey]bool    // the shared volumes that launches so far have
}

// reset readies the draft for the next accept, which can then reuse its memory.
func (d *draft) reset() {
	clear(d.launches)
	clear(d.parts)
	*d = draft{launches: index.Trim(d.launches[:0], 0), parts: index.Trim(d.parts[:0], 0)}
}

type draftLaunch struct {
	Launch
	borrowed  resources.Resources
	placement *placement // that it completes, or nil
	likeness  queue.Likeness
	// isRecallable is set once it has its placement.
	isRecallable bool
}

func (d *draft) apply(op Operation) error {
	if isNil(op) {
		return invalidf("operation", "it is nil")
	}
	return op.operate(d)
}

func (d *draft) take(what string, wanted resources.Resources) error {
	if !d.pool.Contains(wanted) {
		where := "left in the offer"
		if d.seat == nil {
			where = "free"
		}
		return fmt.Errorf("%s: %.150q is %w: %.150q is %s", what, wanted.Sub(d.pool), ErrUnavailable, d.pool, where)
	}
	d.pool = d.pool.Sub(wanted)
	return nil
}

func (d *draft) convert(what string, c resources.Conversion, err error) error {
	if err == nil && d.state.config.StrictOperations {
		err = d.checkStrictly(c)
	}
	if err != nil {
		return invalid(what, err)
	}
	if err := d.take(what, c.Takes); err != nil {
		return err
	}
	d.pool, d.total, d.converted = d.pool.Add(c.Gives), d.total.Sub(c.Takes).Add(c.Gives), true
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
		reaches = mapped(ops, reachOf)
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
	if len(ops) == 0 || !d.borrowed.IsEmpty() {
		return false
	}
	d.launches = slices.Grow(d.launches, len(ops))[:len(ops)]
	d.parts = d.parts[:0]
	for i, op := range ops {
		l, isLaunch := &d.launches[i].Launch, false
		*l, isLaunch = op.(Launch)
		if !isLaunch || d.state.checkNewLaunch(l) != nil {
			break
		}
		d.parts = append(d.parts, l.Resources)
	}
	if len(d.parts) == len(ops) && d.takeAll(d.parts) {
		return true
	}
	clear(d.launches)
	d.launches = d.launches[:0]
	return false
}

// takeAll changes nothing if it reports false.
func (d *draft) takeAll(parts []resources.Resources) bool {
	if len(parts) > fewOperations {
		sum, disjoint := sumDisjoint(parts)
		if !disjoint {
			return false
		}
		parts = []resources.Resources{sum}
	}
	left, fits := d.pool.Take(parts...)
	if fits {
		d.pool = left
	}
	return fits
}
