package place

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// Task is what each task of a request needs.
type Task struct {
	// Part is empty unless its gang has unlike tasks.
	Part string
	// Shape has a count for ranges and sets. It includes the counts of Exact.
	Shape resources.Quantities
	// Revocable says that revocable resources will do.
	Revocable bool
	// Borrower, if set, is the task's role, and says that its room may have what is reserved to others. It takes as little of that as it can.
	Borrower string
	// Unmixed says that each name must be all firm, or all revocable or borrowed.
	Unmixed bool
	// Exact is the members and volumes that it must have, and no others in their place.
	Exact resources.Resources
	// Models, if there are any, are those that its devices must be of. It must then take a device.
	Models []string
	// Barred is the models that quota would never let it have, as quota names them.
	Barred []string
	// Device is the id of the device to take a fraction from, if that has room. Otherwise it is the tightest.
	Device string
	// Last may be nil.
	Last *LastPick
}

// Accepts reports whether an item is of use to the task, if it needs that name at all.
func (t *Task) Accepts(item resources.Resource) bool {
	switch {
	case item.IsRevocable() && !t.Revocable:
		return false
	case !item.IsDevice():
		return true
	}
	model := item.Device().Model
	if len(t.Models) > 0 && !slices.Contains(t.Models, model) {
		return false
	}
	return len(t.Barred) == 0 || !item.IsPlain() || !slices.Contains(t.Barred, vector.ModelName(item.Name(), model))
}

// usable returns the part of room that the task accepts.
func (t *Task) usable(room resources.Resources) resources.Resources {
	switch {
	case len(t.Models)+len(t.Barred) > 0:
		return room.Filter(t.Accepts)
	case t.Revocable:
		return room
	}
	return room.Firm()
}

// Pick returns the resources of one task out of room, and false if it does not fit.
func (t *Task) Pick(room resources.Resources) (resources.Resources, bool) {
	room = t.usable(room)
	if t.Device != "" {
		if picked, fits := t.pickUsable(room.Filter(t.isOnChosenDevice)); fits {
			return picked, true
		}
	}
	return t.pickUsable(room)
}

func (t *Task) isOnChosenDevice(item resources.Resource) bool {
	return !item.IsDevice() || item.Device().ID == t.Device || t.Shape.Get(item.Name()) >= resources.Unit
}

func (t *Task) pickUsable(room resources.Resources) (picked resources.Resources, fits bool) {
	room = t.withLeastLoan(t.unmixed(room))
	if t.Exact.IsEmpty() {
		picked, fits = t.Last.pick(room, &t.Shape)
	} else {
		picked, fits = t.pickWithExact(room)
	}
	if len(t.Models) > 0 && !picked.Has(resources.Resource.IsDevice) {
		return resources.Resources{}, false
	}
	return picked, fits
}

// unmixed leaves out the firm resources that the task would have to top up, if it may not.
func (t *Task) unmixed(room resources.Resources) resources.Resources {
	if !t.Unmixed {
		return room
	}
	firm := Task{Shape: t.Shape, Exact: t.Exact}
	lack := firm.Lack(room.Sub(t.Loan(room)))
	return room.Filter(func(item resources.Resource) bool {
		return item.IsRevocable() || t.borrows(item) || lack.Get(item.Name()) == 0
	})
}

func (t *Task) borrows(item resources.Resource) bool {
	return t.Borrower != "" && !item.AllocatableTo(t.Borrower)
}

// Loan returns the part of some resources that the task would have to borrow: other roles' reservations.
func (t *Task) Loan(r resources.Resources) resources.Resources {
	if t.Borrower == "" {
		return resources.Resources{}
	}
	return r.Filter(t.borrows)
}

// withLeastLoan leaves out the reservations of others that the task can do without, as their owners may recall it.
func (t *Task) withLeastLoan(room resources.Resources) resources.Resources {
	lendable := t.Loan(room)
	if lendable.IsEmpty() {
		return room
	}
	own := room.Sub(lendable)
	unaided := Task{Shape: t.Shape, Exact: t.Exact, Revocable: true}
	if loan, isEnough := lendable.Pick(unaided.Lack(own)); isEnough {
		return own.Add(loan)
	}
	return room
}

func (t *Task) pickWithExact(room resources.Resources) (resources.Resources, bool) {
	exact, missing := findExact(t.Exact, room)
	if !missing.IsEmpty() {
		return resources.Resources{}, false
	}
	rest, fits := room.Sub(exact).Pick(t.Shape.Sub(t.Exact.Counts()))
	if !fits {
		return resources.Resources{}, false
	}
	return rest.Add(exact), true
}

// Missing returns the part of Exact that room lacks.
func (t *Task) Missing(room resources.Resources) resources.Resources {
	_, missing := findExact(t.Exact, t.usable(room))
	return missing
}

// findExact returns wanted as room has it, and what it lacks of it. Port 80 is port 80
// whoever it is reserved to, so a member that is asked for plainly is found in any form.
func findExact(wanted, room resources.Resources) (found, missing resources.Resources) {
	if room.Contains(wanted) {
		return wanted, missing
	}
	found, missing = wanted.Intersect(room), wanted.Sub(room)
	for item := range room.All() {
		isOrdinary := item.Role() == "" && item.Provider() == "" && !item.IsRevocable()
		if item.Kind() == resources.ScalarKind || isOrdinary {
			continue
		}
		form := item.Spec()
		plain, _ := resources.New(resources.Spec{Name: form.Name, Ranges: form.Ranges, Set: form.Set}) // as item is valid
		for part := range missing.Intersect(plain).All() {
			members := part.Spec()
			form.Ranges, form.Set = members.Ranges, members.Set
			inForm, _ := resources.New(form) // likewise
			found = found.Add(inForm)
		}
		missing = missing.Sub(plain)
	}
	return found, missing
}

// Count returns how many tasks fit in room, but at most limit.
func (t *Task) Count(room resources.Resources, limit int) int {
	if room.IsEmpty() && !t.Shape.IsEmpty() {
		return 0
	}
	room = t.usable(room)
	if t.isPlain() && !room.Has(isLumpy) {
		return min(amounts.Quotient(room.Counts(), t.Shape), limit)
	}
	for count := range limit {
		picked, fits := t.pickUsable(room)
		if !fits {
			return count
		}
		room = room.Sub(UsedUp(picked))
	}
	return limit
}

// isPlain reports whether the shape says all that the task needs.
func (t *Task) isPlain() bool { return t.Exact.IsEmpty() && len(t.Models) == 0 && !t.Unmixed }

// isLumpy reports whether an item's amount alone does not say how many tasks it serves.
func isLumpy(item resources.Resource) bool {
	return item.IsIndivisible() || item.IsDevice() || item.Kind() != resources.ScalarKind
}

// UsedUp returns what a task leaves no other task: all that it has but shared volumes.
func UsedUp(task resources.Resources) resources.Resources {
	return task.Filter(func(item resources.Resource) bool { return !item.IsShared() })
}

// Lack returns what room lacks for the task, which is nothing only if it fits. Of a name that is there, but not
// in one piece, it lacks all. Of several whole devices, it lacks those that are not there.
func (t *Task) Lack(room resources.Resources) resources.Quantities {
	room = t.unmixed(t.usable(room))
	if t.isPlain() && !room.Has(isLumpy) {
		return t.Shape.Sub(room.Counts())
	}
	exact, missing := findExact(t.Exact, room)
	rest, shape := room.Sub(exact), t.Shape.Sub(t.Exact.Counts())
	lack := shape.Sub(rest.Counts())
	for name, amount := range shape.All() {
		hasDevices := rest.Has(func(item resources.Resource) bool { return item.IsDevice() && item.Name() == name })
		if lack.Get(name) == 0 || hasDevices {
			lack = lack.With(name, lackInPieces(rest, name, amount, hasDevices))
		}
	}
	lack = lack.Add(missing.Counts())
	if lack.IsEmpty() && len(t.Models) > 0 && t.Count(room, 1) == 0 {
		return t.Shape // there is enough, but none of it is a device
	}
	return lack
}

func lackInPieces(room resources.Resources, name string, amount resources.Scalar, hasDevices bool) resources.Scalar {
	if _, fits := room.Pick(resources.Quantities{}.With(name, amount)); fits {
		return 0
	}
	if !hasDevices || amount%resources.Unit != 0 {
		return amount
	}
	one := Task{Shape: resources.Quantities{}.With(name, resources.Unit), Revocable: true}
	whole := one.Count(room.Filter(resources.Resource.IsDevice), int(amount/resources.Unit))
	return max(amount-resources.Scalar(whole)*resources.Unit, resources.Unit)
}

// within cuts room so that one such task out of it stays within budget. A task takes either one indivisible
// disk or divisible ones, so each kind may have the whole budget. A smaller budget then never fits more.
func (t *Task) within(room resources.Resources, budget resources.Quantities) resources.Resources {
	if budget.Contains(room.PlainQuantities()) {
		return room
	}
	pieces := room.Filter(func(item resources.Resource) bool { return item.IsIndivisible() || item.IsDevice() })
	left := budget // for whole devices, of which a task takes several
	affordable := pieces.Filter(func(item resources.Resource) bool {
		switch want := t.Shape.Get(item.Name()); {
		case !item.IsPlain():
			return true
		case !item.IsDevice():
			return item.Amount() <= budget.Get(item.Name())
		case !t.Accepts(item):
			return false
		case want < resources.Unit:
			return budget.Contains(amounts.ChargeOf(item, min(want, item.Amount())))
		}
		charge := amounts.ChargeOf(item, item.Amount())
		if !left.Contains(charge) || !isWhole(item, pieces) {
			return false
		}
		left = left.Sub(charge)
		return true
	})
	return room.Sub(pieces).CutPlain(budget).Add(affordable)
}

// isWhole reports whether room has all of the device that item is part of.
func isWhole(item resources.Resource, room resources.Resources) bool {
	var sum resources.Scalar
	for other := range room.All() {
		if amounts.SameDevice(item, other) && !other.IsRevocable() {
			sum += other.Amount()
		}
	}
	return sum >= resources.Unit
}
