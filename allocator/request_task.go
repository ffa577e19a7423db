package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// This file is what a request asks of each task beyond amounts: models, and particular members and volumes.
//
// Once a request is taken in, its Shape includes the counts of its Exact, so that
// all that goes by amounts, such as the indexes, need not know of the difference.

// maxModels is the most models that a request may list.
const maxModels = 64

func (e Request) clone() Event {
	e.Models = slices.Clone(e.Models)
	e.Rules = slices.Clone(e.Rules)
	return e
}

// takeIn turns a checked request into the form that the planner keeps.
func (e *Request) takeIn() {
	e.takeInRules()
	if !e.Exact.IsEmpty() {
		e.Shape = e.Shape.Add(e.Exact.Counts())
	}
	if len(e.Models) > 0 {
		e.Models = slices.Compact(slices.Sorted(slices.Values(e.Models)))
	}
}

// public undoes takeIn.
func (r *request) public() Request {
	public := r.Request
	public.Shape = r.Shape.Sub(r.Exact.Counts())
	public.Models = slices.Clone(r.Models)
	public.Rules = slices.Clone(r.Rules)
	return public
}

func (e *Request) checkTask(role string) error {
	if len(e.Models) > maxModels {
		return fmt.Errorf("%q lists %d models, which is more than %d", e.ID, len(e.Models), maxModels)
	}
	for _, model := range e.Models {
		if err := resources.ValidateModel(model); err != nil {
			return err
		}
	}
	for name := range amounts.InPlace(&e.Shape).Custom() {
		if vector.IsModel(name) {
			return fmt.Errorf("%q has %.80q in its shape; list the model in Models", e.ID, name)
		}
	}
	if e.Exact.IsEmpty() {
		return checkQuantities(e.Shape)
	}
	for item := range e.Exact.All() {
		if !hasMembers(item) && !isVolume(item) {
			return fmt.Errorf("%q has %q in Exact, which is for ranges, sets and volumes; put amounts in Shape", e.ID, item)
		}
		if !item.AllocatableTo(role) {
			return fmt.Errorf("%q names %q, which is reserved to %q and so not for role %q", e.ID, item, item.Role(), role)
		}
	}
	if err := checkCopies(e.Exact); err != nil {
		return err
	}
	return checkQuantities(e.Shape.Add(e.Exact.Counts()))
}

// hasSameNeeds reports whether the tasks of two requests need the same resources.
func (e *Request) hasSameNeeds(other *Request) bool {
	return e.Shape.Equal(other.Shape) && e.Exact.Equal(other.Exact) && slices.Equal(e.Models, other.Models)
}

// task returns what each of its tasks needs.
func (r *request) task(revocable bool) place.Task {
	return place.Task{Shape: r.Shape, Revocable: revocable, Exact: r.Exact, Models: r.Models, Unmixed: revocable && r.isUnmixed}
}

// borrowingTask is task with all that it could ever have: others' reservations too, if it is recallable.
func (r *request) borrowingTask(revocable bool) place.Task {
	task := r.task(revocable)
	if r.isRecallable() {
		task.Borrower, task.Unmixed = r.seat.role.name, r.isUnmixed
	}
	return task
}

// modelsBeyond returns the cluster's models of which a budget has too little for a task. A search for room
// asks quota only once it has chosen, so it would fail on such a model where another would have done.
func (p *planner) modelsBeyond(budget, shape resources.Quantities) (barred []string) {
	if p.state.ledger.IsEmpty() {
		return nil
	}
	for counted := range amounts.InPlace(&p.state.firmTotal).Custom() {
		name, model := vector.SplitModel(counted)
		if model != "" && budget.Get(counted) < shape.Get(name) && budget.Get(counted) < budget.Get(name) {
			barred = append(barred, counted)
		}
	}
	return barred
}

// modelsBeyondGuarantee returns the models that a request's guarantee does not cover, as all that is left of it is for others.
func (p *planner) modelsBeyondGuarantee(r *request) (barred []string) {
	if p.state.deviceAgents == 0 || amounts.Models(r.seat.role.account.Unmet()).IsEmpty() {
		return nil
	}
	for counted, amount := range amounts.Models(p.state.firmTotal).All() {
		claim := amounts.OfModels(p.chargeOf(r), resources.Quantities{}.With(counted, amount))
		if !r.seat.role.account.Covers(claim, nil) {
			barred = append(barred, counted)
		}
	}
	return barred
}

// modelOf returns something under quota's name for the one model that a request takes, or else nothing.
func (p *planner) modelOf(r *request) (model resources.Quantities) {
	if len(r.Models) != 1 {
		return model
	}
	for name := range r.Shape.All() {
		counted := vector.ModelName(name, r.Models[0])
		model = model.With(counted, min(p.state.firmTotal.Get(counted), 1))
	}
	return model
}

// claimOf is chargeOf for asking whether a guarantee covers it, which may depend on the model.
func (p *planner) claimOf(r *request) resources.Quantities {
	return amounts.OfModels(p.chargeOf(r), p.modelOf(r))
}
