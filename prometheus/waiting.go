package allotprom

import (
	"strings"

	"github.com/allot/allot/allocator"
)

// usualReasons have a series even while no request waits for them, so that a busy queue's series have no gaps.
var usualReasons = []allocator.Obstacle{
	0, allocator.Impossible, allocator.AtLimit, allocator.HeldForGuarantee, allocator.HeldForOther, allocator.InUse,
	allocator.OthersAhead, allocator.AwaitsRoom, allocator.AwaitsVictims, allocator.BreaksRule,
	allocator.BeyondGuarantee,
	allocator.Maintenance,
	allocator.HeldForBooking,
	allocator.AwaitsBooking,
}

func (s scrape) sendReasons(waiting []allocator.WaitingRequest) {
	counts := map[allocator.Obstacle]int{}
	for _, reason := range usualReasons {
		counts[reason] = 0
	}
	for i := range waiting {
		counts[waiting[i].Reason.Obstacle]++
	}
	for reason, count := range counts {
		s.send(waitingByReason, float64(count), strings.ReplaceAll(reason.String(), " ", "_"))
	}
}
