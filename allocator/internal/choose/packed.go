package choose

import (
	"iter"
	"time"

	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/resources"
)

const (
	// fewAgents is how many are cheaper to value one by one than to wait for until one of them comes up in packing order.
	fewAgents = 32
	// mostPassedOver is how many agents that the tasks may not use are tried in packing order, before those that they may are valued.
	mostPassedOver = 512
)

// packs reports false if there are no prices yet, or if a rule to be together or to spread chooses the agents.
func (s search[A]) packs() bool {
	rulesChoose := s.Rules.Gathers() || s.area != nil || s.spreads()
	return s.MayPack && s.chooser.Packing.HasPrices() && !rulesChoose
}

func (s search[A]) shape() pack.Shape {
	return pack.Shape{Amounts: s.Task.Shape, Models: s.Task.Models}
}

// fillPacked puts all the tasks where they strand least and reports true, or places none. It can fail where
// they would fit, as packing knows only the room that is open to all, and leaves some of that unused.
func (s search[A]) fillPacked() bool {
	packing, start := &s.chooser.Packing, s.progress()
	wanted := s.Tasks - start.spots
	horizon := pack.Horizon{Up: s.endOf(s.Need.RunsFor), Unbooked: s.endOf(s.Need.UnbookedFor)}
	isNarrowed := s.Among != s.chooser.Free.All() || !s.Task.Exact.IsEmpty() || s.hasRules()
	if !isNarrowed {
		packing.Each(s.shape(), wanted, horizon, s.fillChoice)
		if isComplete := s.keepIfComplete(start); isComplete || horizon == (pack.Horizon{}) {
			return isComplete
		}
	}
	var first []*pack.Member[A]
	s.Among.Each(&s.Need, s.Now, 0, func(agent A) bool {
		first = append(first, s.chooser.MemberOf(agent).packing)
		return len(first) < fewAgents
	})
	if isNarrowed && len(first) == fewAgents {
		var tried int
		packing.Each(s.shape(), wanted, horizon, func(choice pack.Choice[A]) bool {
			tried++
			return s.fillChoice(choice) && tried < len(s.Spots)+mostPassedOver
		})
	}
	if s.keepIfComplete(start) {
		return true
	}
	packing.EachOf(first, s.shape(), wanted, s.fillChoice)
	return s.keepIfComplete(start)
}

// endOf returns when a span that begins now would end, or zero if it is empty.
func (s search[A]) endOf(span time.Duration) time.Duration {
	if span == 0 {
		return 0
	}
	return deadline.After(s.Now, span)
}

// MeasureRoom describes free resources for packing, which counts only firm ones.
func MeasureRoom(free resources.Resources, room *pack.Room) {
	free = free.Firm()
	room.Amounts = free.Counts()
	for _, device := range devicesOf(free) {
		room.AddDevice(device)
	}
}

// devicesOf yields the id and the free part of each device in firm room. A device may be in several items.
func devicesOf(room resources.Resources) iter.Seq2[string, pack.Device] {
	return func(yield func(string, pack.Device) bool) {
		var id string
		var device pack.Device
		for item := range room.All() {
			if !item.IsDevice() || item.IsRevocable() {
				continue
			}
			if next := item.Device(); next.ID != id || next.Model != device.Model || item.Name() != device.Name {
				if id != "" && !yield(id, device) {
					return
				}
				id, device = next.ID, pack.Device{Name: item.Name(), Model: next.Model}
			}
			device.Free += item.Amount()
		}
		if id != "" {
			yield(id, device)
		}
	}
}

// deviceLike returns the id of the first device in room that is like one, or nothing.
func deviceLike(like pack.Device, room resources.Resources) string {
	if like.Free == 0 {
		return ""
	}
	for id, device := range devicesOf(room) {
		if device == like {
			return id
		}
	}
	return ""
}
