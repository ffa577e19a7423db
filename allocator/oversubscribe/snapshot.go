package oversubscribe

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/sealed"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

var format = sealed.Format{Kind: "loop", Version: 1}

// savedLoop is the body of a snapshot, as JSON. Its times are on the loop's own clock.
type savedLoop struct {
	Now       time.Duration   `json:"now"`
	Offset    time.Duration   `json:"offset"`
	Agents    []savedAgent    `json:"agents"` // longest unchecked first
	Evictions []savedEviction `json:"evictions"`
	Orders    []order         `json:"orders"`
}

type savedAgent struct {
	ID         allocator.AgentID                     `json:"id"`
	Estimator  []byte                                `json:"estimator"`
	Controller []byte                                `json:"controller"`
	Used       map[allocator.AllocationID][2]float64 `json:"used"`
	Load       [2]float64                            `json:"load"`
	Heard      time.Duration                         `json:"heard"`
	Checked    time.Duration                         `json:"checked"`
	Estimate   map[string]resources.Scalar           `json:"estimate"`
	Throttles  map[allocator.AllocationID]throttle   `json:"throttles"`
}

type savedEviction struct {
	Of   incarnation   `json:"of"`
	Told time.Duration `json:"told"`
}

// Snapshot saves what the loop has learnt, its throttles and the corrections that it has yet to
// report. An estimator or controller is saved if it is both an [encoding.BinaryMarshaler]
// and an [encoding.BinaryUnmarshaler]. Any other is taken to have no state.
func (l *Loop) Snapshot() ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	saved := savedLoop{Now: l.now(), Offset: l.offset}
	for place := l.byCheck.Front(); place != nil; place = place.Next() {
		ag, err := place.Value.(*agent).save()
		if err != nil {
			return nil, fmt.Errorf("agent %q: %w", ag.ID, err)
		}
		saved.Agents = append(saved.Agents, ag)
	}
	for of, told := range l.evictions {
		if saved.Now-told < l.config.Repeat {
			saved.Evictions = append(saved.Evictions, savedEviction{of, told})
		}
	}
	slices.SortFunc(saved.Evictions, func(a, b savedEviction) int {
		return cmp.Or(cmp.Compare(a.Of.ID, b.Of.ID), cmp.Compare(a.Of.Agent, b.Of.Agent), cmp.Compare(a.Of.Start, b.Of.Start))
	})
	for _, e := range l.queue {
		if e.publish == "" {
			saved.Orders = append(saved.Orders, e.order)
		}
	}
	body, err := json.Marshal(saved)
	if err != nil {
		return nil, err
	}
	return format.Seal(body), nil
}

func (ag *agent) save() (saved savedAgent, err error) {
	saved = savedAgent{
		ID: ag.id, Heard: ag.heard, Checked: ag.checked, Estimate: maps.Collect(ag.estimate.All()), Throttles: ag.throttles,
		Used: map[allocator.AllocationID][2]float64{}, Load: [2]float64{finite(ag.last.Load5), finite(ag.last.Load15)},
	}
	for id, used := range ag.last.Used {
		saved.Used[id] = [2]float64{finite(used.CPUs), finite(used.Mem)}
	}
	if saved.Estimator, err = savePart(ag.estimator); err == nil {
		saved.Controller, err = savePart(ag.controller)
	}
	return saved, err
}

// finite returns a measurement that JSON can hold. A negative one is as unknown as NaN.
func finite(x float64) float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return -1
	}
	return x
}

// Restore returns the loop that a snapshot was made of. The settings come from config, whose
// estimators and controllers must be of the kinds that were saved. Bad data gets
// [allocator.ErrDamaged] or [allocator.ErrVersion].
//
// The allocator may be restored or new. If its clock is behind the snapshot's, the loop goes on
// as if no time had passed. Restore calls no callback and does not change the allocator.
func Restore(alloc *allocator.Allocator, snapshot []byte, config Config) (*Loop, error) {
	l, err := New(alloc, config)
	if err != nil {
		return nil, err
	}
	body, err := format.Open(snapshot)
	if err != nil {
		return nil, err
	}
	var saved savedLoop
	if err := json.Unmarshal(body, &saved); err != nil {
		return nil, sealed.Damagedf("%v", err)
	}
	if err := saved.validate(); err != nil {
		return nil, err
	}
	l.offset = max(saved.Offset, saved.Now-alloc.Now())
	for _, ag := range saved.Agents {
		if err := l.add(ag.ID).restore(ag); err != nil {
			return nil, fmt.Errorf("agent %.80q: %w", ag.ID, err)
		}
	}
	for _, e := range saved.Evictions {
		l.evictions[e.Of] = e.Told
	}
	for _, o := range saved.Orders {
		l.queue = append(l.queue, effect{order: o})
	}
	return l, nil
}

func (s savedLoop) validate() error {
	inOrder := func(times ...time.Duration) bool { return slices.IsSorted(times) }
	if !inOrder(0, s.Offset, s.Now) {
		return sealed.Damagedf("its clock is invalid")
	}
	seen, checked := map[allocator.AgentID]bool{}, time.Duration(0)
	for _, ag := range s.Agents {
		if ag.ID == "" || seen[ag.ID] {
			return sealed.Damagedf("agent %.80q is unnamed or given twice", ag.ID)
		}
		if !inOrder(0, ag.Heard, ag.Checked) || !inOrder(checked, ag.Checked, s.Now) {
			return sealed.Damagedf("the times of agent %.80q are out of order", ag.ID)
		}
		for id, t := range ag.Throttles {
			if t.CPUs <= 0 {
				return sealed.Damagedf("the throttle of %.80q is not above zero", id)
			}
		}
		seen[ag.ID], checked = true, ag.Checked
	}
	for _, e := range s.Evictions {
		if !inOrder(0, e.Told, s.Now) {
			return sealed.Damagedf("the eviction of %.80q has an invalid time", e.Of.ID)
		}
	}
	for _, o := range s.Orders {
		if valid := o.Action == revocable.Evict || o.Action == revocable.Unthrottle || o.Action == revocable.Throttle && o.CPUs > 0; !valid {
			return sealed.Damagedf("the correction of %.80q is invalid", o.To.ID)
		}
	}
	return nil
}

func (ag *agent) restore(saved savedAgent) error {
	ag.heard, ag.checked = saved.Heard, saved.Checked
	ag.last = Sample{Agent: ag.id, Used: map[allocator.AllocationID]revocable.Usage{}, Load5: saved.Load[0], Load15: saved.Load[1]}
	for id, used := range saved.Used {
		ag.last.Used[id] = revocable.Usage{CPUs: used[0], Mem: used[1]}
	}
	for name, amount := range saved.Estimate {
		ag.estimate = ag.estimate.With(name, amount)
	}
	maps.Copy(ag.throttles, saved.Throttles)
	if err := restorePart(ag.estimator, saved.Estimator); err != nil {
		return fmt.Errorf("estimator: %w", err)
	}
	if err := restorePart(ag.controller, saved.Controller); err != nil {
		return fmt.Errorf("controller: %w", err)
	}
	return nil
}

// stateful is an estimator or controller that can be saved.
type stateful interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// savePart returns nil only for a part that has no state.
func savePart(part any) ([]byte, error) {
	s, ok := part.(stateful)
	if !ok {
		return nil, nil
	}
	data, err := s.MarshalBinary()
	return append([]byte{}, data...), err
}

func restorePart(part any, data []byte) error {
	if data == nil {
		return nil
	}
	if s, ok := part.(stateful); ok {
		return s.UnmarshalBinary(data)
	}
	return sealed.Damagedf("it is of another kind: a %T has no state to restore", part)
}
