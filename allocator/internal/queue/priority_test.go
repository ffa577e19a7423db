package queue_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/resources"
)

// picky lets the summaries promise more than Try keeps, and notes what it is asked.
type picky struct {
	seeker
	wants map[*request]bool
	tried []*request
}

func (s *picky) Try(r *request) bool {
	s.tried = append(s.tried, r)
	return s.wants[r] && s.accepts(r)
}

func TestInAScopeASearchGoesByPriorityAndThenByHolder(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	priorities := []int{math.MinInt, -1, 0, 1, 2, 3, math.MaxInt}
	isScope := func(h *holder) bool { return h.parent == nil && h.key.Name != "0" }
	positionOf := func(r *request) queue.Position {
		if !isScope(r.seat.parent) {
			return r.position()
		}
		return slices.Insert(r.position(), 1, queue.PriorityKey(r.wait.Priority))
	}
	inOrder := func(a, b *request) int { return positionOf(a).Compare(positionOf(b)) }
	finds := 0
	for round := range 300 {
		q := &queue.Queue[*holder, *request]{KeyOf: func(h *holder) tree.Key { return h.key }, IsScope: isScope}
		s := &picky{seeker: seeker{room: place.SizeOf(cpus(5))}, wants: map[*request]bool{}}
		var requests []*request
		for i := range 3 {
			role := &holder{quota: cpus(1)}
			role.key.Major, role.key.Name = random.Uint64N(3), fmt.Sprint(i)
			role.in = q.NewHolder(role, nil)
			for j := range 5 {
				seat := &holder{parent: role, quota: cpus(1)}
				seat.key.Major, seat.key.Name = random.Uint64N(3), fmt.Sprint(j)
				seat.in = q.NewHolder(seat, role.in)
				for range random.IntN(6) {
					r := &request{seat: seat}
					r.wait.Size, r.wait.Tasks = place.SizeOf(cpus(1+random.IntN(8))), 1+random.Int32N(2)
					if isScope(role) {
						r.wait.Priority = priorities[random.IntN(len(priorities))]
					}
					r.key = queue.PriorityKey(r.wait.Priority)
					r.key.Serial = uint64(len(requests))
					r.entry = q.Add(seat.in, r, r.key, r.wait)
					requests, s.wants[r] = append(requests, r), random.IntN(3) == 0
				}
			}
		}
		slices.SortFunc(requests, inOrder)
		search := queue.Search[*holder, *request, resources.Quantities]{
			Seeker: s, States: queue.StatesOf(queue.Untried), Remember: round%2 == 0,
		}
		// Each is taken out once it is found, as in a cycle. Some searches stop at a rival.
		for range 20 {
			var ahead queue.Position
			if random.IntN(2) == 0 {
				ahead = positionOf(requests[random.IntN(len(requests))])
			}
			first := slices.IndexFunc(requests, func(r *request) bool { return s.wants[r] && s.accepts(r) })
			isToBeFound := first >= 0 && (ahead == nil || positionOf(requests[first]).Compare(ahead) < 0)
			s.tried = nil
			got, found := search.First(q, cpus(1), ahead)
			require.Equal(t, isToBeFound, found, "round %d", round)
			require.True(t, slices.IsSortedFunc(s.tried, inOrder))
			require.Len(t, slices.Compact(slices.Clone(s.tried)), len(s.tried))
			if found {
				require.Same(t, requests[first], got)
				q.Remove(got.entry)
				requests = slices.Delete(requests, first, first+1)
				finds++
			}
		}
	}
	assert.Greater(t, finds, 1500)
}
