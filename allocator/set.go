package allocator

import "slices"

// SetStatus is a set as it stands: see [Request.Set]. Size less Ready is how many of its tasks are away.
type SetStatus struct {
	// Size is how many tasks it should have: those that run, and those that are requested or have yet to be replaced.
	// It is at least what [Allocator.Scale] has last said.
	Size int
	// Running is those that are launched and not recalled. Ready leaves out of them each that AwaitsReady.
	Running, Ready int
	// Requested is those that wait or are on offer.
	Requested int
}

// Set returns the status of one of a framework's sets. That is all zero for a set that has no tasks and no size.
func (a *Allocator) Set(framework FrameworkID, name string) (SetStatus, error) {
	s := a.read()
	defer a.mu.Unlock()
	fw, err := s.findFramework(framework)
	if err != nil {
		return SetStatus{}, err
	}
	set := s.Requests.Sets.Get(fw, name)
	if set == nil {
		return SetStatus{}, nil
	}
	running, unready := set.Running()
	waiting, onOffer := set.Requested()
	return SetStatus{
		Size: running + set.Missing(), Running: running, Ready: running - unready, Requested: waiting + onOffer,
	}, nil
}

// Scale is the event of [Allocator.Scale].
type Scale struct {
	Framework FrameworkID
	Set       string
	Size      int
}

// Scale says how many tasks a set should have. Any that it lacks, now or later, count as away. The host requests them.
//
// If it has too many, requested tasks are withdrawn first, and their offers rescinded. Then running ones are recalled,
// from the places that have most, so that the spread stays even. The cause of both is [HostRequest].
//
// A gang's request is left alone, and it gives up only tasks above its MinCount. A size that would take more
// is refused, unless it is zero.
func (a *Allocator) Scale(framework FrameworkID, set string, size int) error {
	return commit(a, Scale{framework, set, size})
}

func (e Scale) apply(s *state) error {
	fw, err := s.findFramework(e.Framework)
	if err != nil {
		return err
	}
	return s.Planner.Scale(fw, e.Set, e.Size)
}

// ReportReady is the event of [Allocator.ReportReady].
type ReportReady struct{ Allocations []AllocationID }

// ReportReady says that tasks with [Request.AwaitsReady] have begun to serve, so that they are no longer away.
// Tasks that have ended, or await nothing, are skipped.
func (a *Allocator) ReportReady(ids ...AllocationID) error { return commit(a, ReportReady{ids}) }

func (e ReportReady) clone() Event { return ReportReady{slices.Clone(e.Allocations)} }

func (e ReportReady) apply(s *state) error {
	for _, id := range e.Allocations {
		if al := s.Books.Allocations.Get(string(id)); al != nil {
			al.NoteReady()
		}
	}
	return nil
}
