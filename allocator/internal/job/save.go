package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Image is what the package keeps beside the requests themselves. Package snapshot has the format of all images.
type Image struct {
	LastSerial                          uint64
	RunTimes                            []queue.RunTime
	Sets                                []SetImage
	HasPriorities, HasMovers, HasSavers bool
	Histories                           []Record
	Gangs                               []GangImage
}

// GangImage is a running gang that may have tasks replaced. Its spec has its name.
type GangImage struct {
	Framework, Role string
	Spec            Spec
	Losses          []Loss
}

// SetImage is what does not follow from the tasks of a set. One with nothing of the kind has no image.
type SetImage struct {
	Framework, Name string
	Away, LeastSize int
	SpreadOver      []domain.Subject
}

// Save returns that image.
func (all *Requests) Save() Image {
	im := Image{LastSerial: all.lastSerial, RunTimes: all.runTimes.All()}
	im.HasPriorities, im.HasMovers, im.HasSavers = all.hasPriorities, all.hasMovers, all.hasSavers
	for s := range all.Sets.byName.Values() {
		if s.away > 0 || s.leastSize > 0 || len(s.spreadOver) > 0 {
			im.Sets = append(im.Sets, SetImage{s.framework.ID, s.name, s.away, s.leastSize, slices.Clone(s.spreadOver)})
		}
	}
	for h := range all.histories.bySerial.Values() {
		record := h.Record
		if h.Spec != nil {
			record.Spec = new(h.Spec.AsGiven())
		}
		im.Histories = append(im.Histories, record)
	}
	for _, g := range slices.SortedFunc(all.Gangs.byName.Values(), byName) {
		role := g.framework.Group(g.name).Staying()[0].Seat.Role.Name
		im.Gangs = append(im.Gangs, GangImage{g.framework.ID, role, g.spec.AsGiven(), slices.Clone(g.losses)})
	}
	slices.SortFunc(im.Sets, func(a, b SetImage) int {
		return cmp.Or(cmp.Compare(a.Framework, b.Framework), cmp.Compare(a.Name, b.Name))
	})
	return im
}

// Restore must come after all requests and tasks, each of which has counted itself as a replacement in its set.
func (all *Requests) Restore(im *Image) error {
	if im.LastSerial > check.MaxCounter {
		return errors.New("the counters of requests are out of range")
	}
	all.lastSerial = im.LastSerial
	if err := all.restoreHistories(im.Histories); err != nil {
		return err
	}
	if err := all.Gangs.restore(im.Gangs); err != nil {
		return err
	}
	all.hasPriorities = all.hasPriorities || im.HasPriorities
	all.hasMovers = all.hasMovers || im.HasMovers
	all.hasSavers = all.hasSavers || im.HasSavers
	for _, learnt := range im.RunTimes {
		all.runTimes.Learn(learnt.Of, learnt.Expected)
	}
	for r := range all.Values() {
		if r.IsOver() {
			return errors.New("a request has no tasks")
		}
	}
	return all.Sets.restore(im.Sets)
}

func (all *Sets) restore(images []SetImage) error {
	for _, s := range all.touched {
		s.away = 0
	}
	for i := range images {
		if err := all.restoreSet(&images[i]); err != nil {
			return fmt.Errorf("set %.80q of framework %.80q: %w", images[i].Name, images[i].Framework, err)
		}
	}
	for _, s := range all.touched {
		s.moves, s.isTouched = moves{}, false
	}
	all.touched = nil
	return nil
}

func (all *Sets) restoreSet(im *SetImage) error {
	fw := all.books.Frameworks.Get(im.Framework)
	if im.LeastSize != 0 && fw != nil && fw.IsRegistered() {
		if err := checkSize(im.Name, im.LeastSize); err != nil {
			return err
		}
		all.named(fw, im.Name).setLeastSize(im.LeastSize)
	}
	s := all.Get(fw, im.Name)
	if s == nil || im.Away < 0 || im.Away > 1<<40 {
		return fmt.Errorf("it cannot have %d tasks away", im.Away)
	}
	s.away = im.Away
	if len(im.SpreadOver) > 0 { // else it keeps what its requests say, which is all that version 2 knows
		s.spreadOver = slices.Clone(im.SpreadOver)
	}
	return nil
}

func (gs *Gangs) restore(images []GangImage) error {
	gs.byName, gs.touched = index.Map[owned, Gang]{}, nil
	for _, im := range images {
		fw := gs.all.books.Frameworks.Get(im.Framework)
		if fw == nil || !fw.Group(im.Spec.ID).IsStaying() || gs.byName.Get(owned{fw, im.Spec.ID}) != nil {
			return fmt.Errorf("gang %.80q is given twice, or does not run", im.Spec.ID)
		}
		g := gs.named(fw, im.Spec.ID)
		var err error
		if g.spec, err = im.Spec.restored(im.Role); err != nil {
			return err
		}
		g.losses = slices.Clone(im.Losses)
		g.watchLosses()
	}
	return nil
}

// restored returns a stored spec in the form that is kept. It leaves the stored one as it is.
func (s *Spec) restored(role string) (*Spec, error) {
	if err := s.Check("request", role); err != nil {
		return nil, err
	}
	kept := *s
	kept.Parts = slices.Clone(s.Parts)
	kept.normalize()
	return &kept, nil
}

// restoreHistories gives each request and task its history. Where a snapshot has none, a request begins one.
func (all *Requests) restoreHistories(records []Record) error {
	bySerial := map[uint64]*History{}
	for _, record := range records {
		if err := all.restoreHistory(record, bySerial); err != nil {
			return fmt.Errorf("the history of job %.80q: %w", record.ID, err)
		}
	}
	for r := range all.withCancelled() {
		r.History = bySerial[r.Serial]
		if r.History == nil && !r.isCancelled {
			r.History = &History{Record: Record{Name: r.name(), Age: r.Age, Tasks: max(r.Unlaunched(), 1)}}
			bySerial[r.Serial] = r.History
		}
		if r.History != nil {
			r.History.requests++
		}
	}
	for _, serial := range slices.Sorted(maps.Keys(bySerial)) {
		all.histories.bySerial.Append(serial, bySerial[serial])
	}
	for al := range all.books.Allocations.Values() {
		if h := all.HistoryOf(al); h != nil {
			h.running++
		} else if al.Run().Job != 0 {
			return fmt.Errorf("allocation %.80q is of a job that has no history", al.ID)
		}
	}
	for _, record := range records {
		if !bySerial[record.Serial].isUsed() {
			return fmt.Errorf("job %.80q has a history, but no request or task", record.ID)
		}
	}
	return nil
}

func (all *Requests) restoreHistory(record Record, bySerial map[uint64]*History) error {
	hs, now := &all.histories, all.books.Now()
	isNew := bySerial[record.Serial] == nil && (record.Missing == 0 || hs.remembered.Get(record.Name) == nil)
	hasSerial := 0 < record.Serial && record.Serial <= all.lastSerial
	hasCounts := record.Tasks > 0 && record.Served >= 0 && min(record.Interruptions, record.Missing) >= 0
	hasTimes := min(record.Arrived, record.ServedAsOf, record.InterruptedAt) >= 0 && record.ServedAsOf <= now
	if !isNew || !hasSerial || !hasCounts || !hasTimes {
		return errors.New("it is given twice, or is out of range")
	}
	if record.Spec != nil {
		var err error
		if record.Spec, err = record.Spec.restored(record.Role); err != nil {
			return err
		}
	}
	h := &History{Record: record}
	bySerial[h.Serial] = h
	if h.Missing > 0 {
		hs.setMissing(h, h.Missing)
	}
	return nil
}

// withCancelled returns the requests that are kept, and those that have been cancelled with tasks on offer.
func (all *Requests) withCancelled() map[*Request]bool {
	found := map[*Request]bool{}
	for r := range all.Values() {
		found[r] = true
	}
	for o := range all.books.Offers.Values() {
		for i := range o.Placements() {
			found[Of(&o.Placements()[i])] = true
		}
	}
	return found
}

// RequestImage is a request. Its Count is the tasks that wait, or else Waiting has those of each part.
type RequestImage struct {
	Spec
	Age
	Queued, RestsUntil         time.Duration
	HeldSince                  uint64
	Expected                   int
	Role                       string
	HasLaunched, IsReplacement bool
	Waiting                    []int
	Replacing                  []string
}

// Save returns its image.
func (r *Request) Save() RequestImage {
	im := RequestImage{Spec: r.Spec().AsGiven(), Role: r.Role().Name, HasLaunched: r.HasLaunched()}
	im.Age, im.Queued, im.RestsUntil = r.Age, r.Queued, r.RestsUntil
	im.Expected, im.HeldSince = r.expected, r.HeldSince
	im.IsReplacement, im.Replacing = r.isReplacement, slices.Clone(r.replacing)
	im.Waiting = list.Mapped(r.progress, func(p partProgress) int { return p.waiting })
	if !r.HasParts() {
		im.Count = r.Waiting()
	}
	return im
}

// RestoreRequest keeps a request of a framework, with the tasks that wait. The caller checks that its serial is its own.
func (all *Requests) RestoreRequest(fw *books.Framework, im *RequestImage) (*Request, error) {
	st, err := fw.FindSeat(im.Role)
	if err != nil {
		return nil, err
	}
	spec, err := im.restored(im.Role)
	if err = cmp.Or(checkOnRequest(st), err); err != nil {
		return nil, err
	}
	if min(im.Arrived, im.Queued) < 0 || im.Expected < 0 || im.Expected > MaxCount || all.Get(fw, im.ID) != nil {
		return nil, fmt.Errorf("request %q is given twice, or is out of order", im.ID)
	}
	r := all.unkept(spec, st, im.HasLaunched)
	if !r.restoreWaiting(im) {
		return nil, fmt.Errorf("request %q has counts that do not agree", im.ID)
	}
	r.Number, r.Age, r.Queued = all.Numbers.Take(), im.Age, im.Queued
	r.HeldSince, r.RestsUntil = im.HeldSince, im.RestsUntil
	r.SetExpected(im.Expected)
	all.Keep(r)
	return r, nil
}

func (r *Request) restoreWaiting(im *RequestImage) (isValid bool) {
	if len(im.Waiting) != len(r.Parts) || r.HasParts() && im.Expected != 0 && im.Expected != r.Count {
		return false
	}
	r.AddWaiting("", im.Count)
	for i, tasks := range im.Waiting {
		r.AddWaiting(r.Parts[i].Name, min(tasks, MaxCount))
	}
	r.isReplacement, r.replacing = im.IsReplacement, slices.Clone(im.Replacing)
	return r.partsAddUp() && !slices.ContainsFunc(r.replacing, r.lacksPart)
}

// PlacementImage is a task on offer.
type PlacementImage struct {
	Request, Part                       string
	Resources                           resources.Resources
	IsCancelled, IsBought, IsRecallable bool
	GuestOf                             uint64
	// The rest is what a launch takes from a request that has been cancelled, and so has no image.
	Serial              uint64
	Terms               books.Terms
	IsGang, IsProtected bool
}

// SavePlacement returns the image of one.
func SavePlacement(placed books.Placement) PlacementImage {
	r := Of(&placed)
	return PlacementImage{
		Request: r.ID, Part: placed.Part, Resources: placed.Resources, GuestOf: placed.GuestOf,
		IsCancelled: r.isCancelled, IsBought: placed.IsBought, IsRecallable: placed.IsRecallable,
		Serial: r.Serial, Terms: r.termsOf(placed.Part), IsGang: r.Gang, IsProtected: r.Protected,
	}
}

// RequestOf returns the request that a stored placement of a seat is for.
func (all *Requests) RequestOf(im *PlacementImage, st *books.Seat) (*Request, error) {
	if !im.IsCancelled {
		if r := all.Get(st.Framework, im.Request); r != nil && r.Seat == st && !r.lacksPart(im.Part) {
			return r, nil
		}
		return nil, fmt.Errorf("%w %.80q", check.ErrUnknownRequest, im.Request)
	}
	r := all.unkept(&Spec{im.Request, Template{Gang: im.IsGang, Protected: im.IsProtected, Terms: im.Terms}}, st, false)
	r.isCancelled, r.Serial = true, im.Serial
	isNegative := r.CheckSaving() != nil || min(r.TimeLimit, r.ReplaceWithin) < 0 || min(r.MinCount, r.MaxAway) < 0
	if isNegative || r.MaxAway > 0 && r.Set == "" {
		return nil, fmt.Errorf("request %.80q has a limit or a count that is out of range", r.ID)
	}
	if r.Set != "" {
		r.set = all.Sets.named(st.Framework, r.Set)
	}
	return r, nil
}
