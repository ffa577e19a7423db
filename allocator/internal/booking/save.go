package booking

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/domain"
)

// Image is a booking as plain data. Package snapshot has its format.
type Image struct {
	timeline.BookingSpec
	timeline.BookingState
	Rooms []timeline.PlotImage
}

// Save returns all bookings, by start.
func (d *Desk) Save() []Image {
	return list.Mapped(d.calendar.All(), func(b *timeline.Booking) Image {
		im := Image{BookingSpec: b.BookingSpec, BookingState: b.BookingState}
		im.Spec = b.AsGiven()
		for _, room := range b.Rooms() {
			im.Rooms = append(im.Rooms, timeline.PlotImage{Agent: room.Agent.ID, Tasks: room.Tasks, Room: room.Room})
		}
		return im
	})
}

// Restore comes after the agents and requests, and before the plans.
func (d *Desk) Restore(images []Image) error {
	for _, im := range images {
		if err := d.restore(im); err != nil {
			return fmt.Errorf("booking %.80q: %w", im.ID, err)
		}
	}
	return nil
}

// FinishRestore drops what the restore has touched, as the first allocator had settled all.
func (d *Desk) FinishRestore() {
	clear(d.touched)
	d.requests.TakeChangedBookings()
}

func (d *Desk) restore(im Image) error {
	if err := Validate(&im.BookingSpec); err != nil {
		return err
	}
	if d.calendar.Get(im.ID) != nil || im.End <= d.books.Now() {
		return errors.New("it is given twice, or is over")
	}
	var rooms []place.Choice[*books.Agent]
	for _, saved := range im.Rooms {
		ag := d.books.Agents.Get(saved.Agent)
		if ag == nil || saved.Tasks <= 0 || saved.Tasks > im.Count {
			return fmt.Errorf("it cannot have room on agent %.80q", saved.Agent)
		}
		rooms = append(rooms, place.Choice[*books.Agent]{Agent: ag, Tasks: saved.Tasks, Room: saved.Room})
	}
	im.TakeInAlone()
	d.planner.Start()
	b := &timeline.Booking{BookingSpec: im.BookingSpec, BookingState: im.BookingState}
	d.add(b)
	d.calendar.Move(b, place.Merge(rooms))
	d.watch(b)
	return nil
}

// Validate returns an error for a booking that no cluster would accept.
func Validate(spec *timeline.BookingSpec) error {
	if err := cmp.Or(check.ID("booking", spec.ID), check.Role(spec.Role)); err != nil {
		return err
	}
	namesSet := func(rule domain.Rule) bool { return rule.Set != "" }
	switch {
	case spec.Start < 0 || spec.Notice < 0:
		return check.Invalidf("booking", "%q has a negative Start or Notice", spec.ID)
	case spec.End <= spec.Start || spec.End == deadline.Never:
		return check.Invalidf("booking",
			"%q needs a Duration that is above zero, and ends before the clock does", spec.ID)
	case spec.HasParts() || slices.ContainsFunc(spec.Rules, namesSet):
		return check.Invalidf("booking", "%q has a rule that names a set, whose tasks may be anywhere by then", spec.ID)
	}
	return spec.Check("booking", spec.Role)
}

// Audit checks that each booking has its room, or is known to be short.
func (d *Desk) Audit(a *check.Audit) {
	for _, b := range d.calendar.All() {
		var tasks int
		for _, room := range b.Rooms() {
			tasks += room.Tasks
		}
		where := "booking " + b.ID
		a.Require(b.Timer.IsSet(), where, "it would never end")
		hasRoom := tasks == b.Count && d.searchFor(b).stillHasRoom()
		a.Require(b.IsShort || hasRoom, where, "it lacks room, and nobody has been told")
	}
}
