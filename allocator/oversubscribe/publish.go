package oversubscribe

import (
	"errors"
	"fmt"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// publish brings an agent's revocable total in line with its latest estimate. It goes by the total
// that the allocator has, not by the last one it set, as the host may have updated the agent since.
func (l *Loop) publish(id allocator.AgentID) error {
	status, err := l.alloc.Agent(id)
	if err == nil {
		current := status.Resources.Revocable().Quantities()
		total := damp(current, l.estimateOf(id), status.Resources.Firm().Quantities(), l.config.Damping)
		if total.Equal(current) {
			return nil
		}
		err = l.setRevocable(id, total)
	}
	if err == nil || errors.Is(err, allocator.ErrUnknownAgent) { // a later sweep forgets it
		return nil
	}
	return errors.Join(fmt.Errorf("the estimate for agent %q: %w", id, err), l.alloc.SetRevocable(id, resources.Resources{}))
}

func (l *Loop) estimateOf(id allocator.AgentID) resources.Quantities {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ag := l.agents[id]; ag != nil {
		return ag.estimate
	}
	return resources.Quantities{}
}

func (l *Loop) setRevocable(id allocator.AgentID, total resources.Quantities) error {
	var specs []resources.Spec
	for name, amount := range total.All() {
		specs = append(specs, resources.Spec{Name: name, Scalar: amount, Revocable: true})
	}
	revocable, err := resources.New(specs...)
	if err != nil {
		return err
	}
	return l.alloc.SetRevocable(id, revocable)
}

// damp returns the total to lend. For each name, a change within the band is small: a small rise
// is ignored, and a small fall is overshot by half the band, so that the next few need no change.
// The band has a floor, or an estimate that hovers near zero would always change by a large part.
func damp(current, estimate, firm resources.Quantities, damping float64) (total resources.Quantities) {
	for name, want := range estimate.All() {
		have := current.Get(name)
		band := resources.Scalar(damping * float64(max(have, firm.Get(name)/10)))
		switch {
		case want >= have && want-have <= band:
			want = have
		case want < have && have-want <= band:
			want -= band / 2
		}
		total = total.With(name, want)
	}
	return total
}
