package main

import (
	"errors"
	"log"
	"time"

	"github.com/allot/allot/allocator"
)

// tick is the step of the allocator's clock, and the least time between two cycles.
const tick = 20 * time.Millisecond

// leadWhenElected runs until the replica stops. Raft keeps the news of an election until it is read, so none is missed.
func (r *replica) leadWhenElected() {
	for {
		select {
		case <-r.running.Done():
			return
		case elected := <-r.raft.LeaderCh():
			if !elected {
				continue
			}
			if err := r.lead(); !errors.Is(err, errNoVerdict) {
				log.Printf("%s cannot lead: %v", r.id, err)
			}
		}
	}
}

// lead stands in for Allocator.Run: it puts time and cycles into the log, until its term ends.
// The clock goes on from where the last leader left it, so the replicas' own clocks need not agree.
func (r *replica) lead() error {
	term := r.raft.CurrentTerm()
	if err := r.takeOver(); err != nil {
		return err
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for last := time.Now(); ; {
		<-ticker.C
		if r.raft.CurrentTerm() != term {
			return errNoVerdict // another replica may have led in between
		}
		step := time.Since(last)
		last = last.Add(step)
		if err := r.submitAndDeliver(allocator.Advance{By: step}); err != nil {
			return err
		}
		if due, found := r.state().NextDue(); found && due <= r.state().Now() {
			if err := r.submitAndDeliver(allocator.Allocate{}); err != nil {
				return err
			}
		}
	}
}

// takeOver rescinds the outstanding offers, as nobody knows which of them the last leader delivered.
func (r *replica) takeOver() error {
	if err := r.catchUp(); err != nil {
		return err
	}
	for _, offer := range r.state().Offers(allocator.Selector{}) {
		err := r.submitAndDeliver(allocator.Rescind{Offers: []allocator.OfferID{offer.ID}})
		if err != nil && !errors.Is(err, allocator.ErrUnknownOffer) { // its answer may come first
			return err
		}
	}
	return nil
}

func (r *replica) submitAndDeliver(event allocator.Event) error {
	record, err := r.submit(event)
	if err == nil {
		r.deliver(r.running, r.id, record)
	}
	return err
}
