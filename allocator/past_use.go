package allocator

import (
	"errors"
	"math"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/wire"
)

// Package fair counts past use. This file keeps its clock, and has its part of a snapshot.

// agePastUse must follow each move of the clock. A new order alone lets nobody start, so it calls for no cycle.
func (s *state) agePastUse() {
	if s.revocableOrder != nil {
		s.revocableOrder.SetNow(s.now)
	}
	if !s.order.SetNow(s.now) {
		return
	}
	s.planner.orderChanged()
	// A role outlives its frameworks until its past has faded, or one could shed it by starting another framework.
	for r := range s.roles.Values() {
		if !r.isUsed() {
			s.unused.roles = append(s.unused.roles, r)
		}
	}
}

// accruePastUse must precede any change to the cluster's total. Once at each moment is enough.
func (s *state) accruePastUse() {
	if s.config.HalfLife == 0 || s.accruedAt == s.now {
		return
	}
	s.accruedAt = s.now
	accrue := func(st *standing) {
		s.order.Accrue(&st.node)
		if st.revocable != nil {
			s.revocableOrder.Accrue(st.revocable)
		}
	}
	for r := range s.roles.Values() {
		accrue(&r.branch)
		accrue(&r.own)
		for st := range r.present.All() {
			accrue(&st.standing)
		}
	}
}

// beats are those of the two orders.
type beats struct{ firm, revocable fair.Beat }

func codeBeats(c *wire.Coder, b *beats) {
	for _, beat := range []*fair.Beat{&b.firm, &b.revocable} {
		if c.Version < 3 {
			beat.IsSet = true // ticks began with the clock
			continue
		}
		wire.Flags(c, &beat.IsSet)
		wire.Int(c, &beat.Lead)
	}
}

func (s *state) beats() beats {
	b := beats{firm: s.order.Beat()}
	if s.revocableOrder != nil {
		b.revocable = s.revocableOrder.Beat()
	}
	return b
}

func (b beats) rebuild(s *state) {
	s.order.SetBeat(b.firm)
	if s.revocableOrder != nil {
		s.revocableOrder.SetBeat(b.revocable)
	}
}

// pastUse is that of a standing, in each order.
type pastUse struct{ firm, revocable fair.Past }

func codePastUse(c *wire.Coder, use *pastUse) {
	for _, past := range []*fair.Past{&use.firm, &use.revocable} {
		wire.Float(c, &past.Share)
		wire.Int(c, &past.AsOf)
	}
}

func (st *standing) pastUse() pastUse {
	use := pastUse{firm: st.Past()}
	if st.revocable != nil {
		use.revocable = st.revocable.Past()
	}
	return use
}

func (use pastUse) rebuild(s *restoring, st *standing) error {
	for _, past := range []fair.Past{use.firm, use.revocable} {
		isAShare := past.Share >= 0 && !math.IsInf(past.Share, 1)
		if !isAShare || past.AsOf < 0 || past.AsOf > s.now {
			return errors.New("past use is out of range")
		}
	}
	if s.config.HalfLife == 0 {
		return nil
	}
	s.order.SetPast(&st.node, use.firm)
	if st.revocable != nil {
		s.revocableOrder.SetPast(st.revocable, use.revocable)
	}
	return nil
}
