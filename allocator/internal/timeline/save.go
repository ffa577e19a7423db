package timeline

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
)

// PlanImage is a plan as plain data. It names a framework and a request unless it is for a role.
// Package snapshot has its format.
type PlanImage struct {
	Traits
	Role, Framework, Request string
	ReviewAt                 time.Duration
	Plots                    []PlotImage
	Victims                  []string
}

// PlotImage is a plot as plain data.
type PlotImage struct {
	Agent string
	// Tasks is zero if the format does not have it.
	Tasks int
	Room  place.Kept
	Parts []string
}

// Save returns its image.
func (pl *Plan) Save() PlanImage {
	im := PlanImage{Traits: pl.Traits, Role: pl.Role.Name, ReviewAt: pl.review.At()}
	if r := pl.Request; r != nil {
		im.Framework, im.Request = r.Seat.Framework.ID, r.ID
	}
	im.Plots = list.Mapped(pl.plots, func(pt *Plot) PlotImage {
		return PlotImage{pt.Agent.ID, pt.tasks, pt.room, pt.parts}
	})
	im.Victims = list.Mapped(pl.victims, (*books.Allocation).Key)
	return im
}

// Restore adds plans, oldest first, to a timeline that has none. One with no serial gets the next.
func (tl *Timeline) Restore(lastSerial uint64, plans iter.Seq[*PlanImage], requests *job.Requests) error {
	if lastSerial > check.MaxCounter {
		return errors.New("the count of plans is out of range")
	}
	tl.lastSerial = lastSerial
	var previous uint64
	for im := range plans {
		if im.Serial == 0 {
			tl.lastSerial++
			im.Serial, im.Began = tl.lastSerial, tl.books.Now()
		}
		hasSerialInOrder := previous < im.Serial && im.Serial <= tl.lastSerial
		if !hasSerialInOrder || im.Began < 0 || im.Began > tl.books.Now() {
			return errors.New("a plan is out of order")
		}
		previous = im.Serial
		pl := &Plan{Traits: im.Traits, Role: tl.books.Roles.Get(im.Role), timeline: tl}
		pl.Request = requests.Get(tl.books.Frameworks.Get(im.Framework), im.Request)
		if err := pl.restore(im); err != nil {
			return fmt.Errorf("a plan for role %.80q %w", im.Role, err)
		}
	}
	return nil
}

func (pl *Plan) restore(im *PlanImage) error {
	tl := pl.timeline
	if pl.Role == nil || (pl.Request == nil) != (im.Framework == "") || !pl.hasVacancy() {
		return errors.New("has nobody to serve")
	}
	isEmptyHold := !pl.Evicts && len(im.Plots) == 0
	hasTraitsOfAHold := pl.IsStale || pl.AwaitsAge || pl.HasTime()
	if isEmptyHold || pl.Evicts && hasTraitsOfAHold {
		return errors.New("is not of any kind")
	}
	pl.add(im.ReviewAt)
	if pl.IsStale {
		tl.stale = append(tl.stale, pl)
	}
	for _, saved := range im.Plots {
		ag := tl.books.Agents.Get(saved.Agent)
		isVacant := ag != nil && ag.IsActive() && pl.PlotOn(ag) == nil
		if !isVacant || saved.Tasks < 0 || saved.Tasks > job.MaxCount {
			return fmt.Errorf("cannot have room on agent %.80q", saved.Agent)
		}
		if saved.Tasks == 0 && pl.Request != nil {
			saved.Tasks = min(amounts.Quotient(saved.Room.Counts(), pl.Request.Lead().Shape), pl.Request.AtOnce())
		}
		pl.Keep(place.Choice[*books.Agent]{Agent: ag, Tasks: max(saved.Tasks, 1), Room: saved.Room, Parts: saved.Parts})
	}
	for _, id := range im.Victims {
		al := tl.books.Allocations.Get(id)
		if al == nil || al.IsAwaited() || !pl.Evicts {
			return fmt.Errorf("cannot wait for allocation %.80q", id)
		}
		pl.WaitFor(al)
	}
	return nil
}

// hasVacancy reports whether the plan's request or role can have one more.
func (pl *Plan) hasVacancy() bool {
	r := pl.Request
	if r == nil {
		return pl.Evicts && pl.timeline.OfRole(pl.Role) == nil
	}
	return r.Role() == pl.Role && r.Seat.WouldListen() && len(pl.timeline.Of(r)) < r.MostPlans()
}

// DropDoubts is for the end of a restore, which has had every plan doubted where the first allocator doubted none.
func (tl *Timeline) DropDoubts() {
	for _, pl := range tl.inDoubt {
		pl.isInDoubt = false
	}
	tl.inDoubt, tl.areAllInDoubt = nil, false
}
