package queue_test

import (
	"fmt"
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

// holder is a role or a seat.
type holder struct {
	key    tree.Key
	parent *holder
	in     *queue.Holder[*holder, *request]
	// quota is the most that a request below it may need.
	quota resources.Quantities
}

type request struct {
	seat  *holder
	key   tree.Key
	wait  queue.Wait
	entry *queue.Entry[*holder, *request]
}

func (r *request) position() queue.Position {
	position := queue.Position{r.key}
	for h := r.seat; h != nil; h = h.parent {
		position = slices.Insert(position, 0, h.key)
	}
	return position
}

func cpus(n int) resources.Quantities {
	return resources.Quantities{}.With("cpus", resources.Scalar(n))
}

// seeker takes requests that fit its room and their holders' quota.
type seeker struct {
	state queue.State
	room  place.Size
	tries int
}

func (*seeker) Enter(h *holder, allowance *resources.Quantities) bool {
	*allowance = allowance.Min(h.quota)
	return true
}

func (s *seeker) Admits(_ queue.State, need *queue.Need, allowance *resources.Quantities) bool {
	return s.room.Contains(&need.Size) && allowance.Contains(need.Quota)
}

func (s *seeker) Try(r *request) bool {
	s.tries++
	return s.accepts(r)
}

func (s *seeker) accepts(r *request) bool {
	isInState := r.wait.State == s.state || s.state == queue.Unplanned && r.wait.WantsHold
	hasQuota := r.seat.quota.Min(r.seat.parent.quota).Contains(r.wait.Quota)
	return isInState && hasQuota && s.room.Contains(&r.wait.Size)
}

func TestSearchAgreesWithAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	q := &queue.Queue[*holder, *request]{
		KeyOf: func(h *holder) tree.Key { return h.key },
		Gate: func(h *holder, _ queue.State, least resources.Quantities) (resources.Quantities, bool) {
			return least, h.quota.Contains(least)
		},
	}
	var holders, seats []*holder
	for i := range 4 {
		role := &holder{key: tree.Key{Name: fmt.Sprint(i)}}
		role.in = q.NewHolder(role, nil)
		holders = append(holders, role)
		for j := range 3 {
			seat := &holder{key: tree.Key{Name: fmt.Sprint(j)}, parent: role}
			seat.in = q.NewHolder(seat, role.in)
			holders, seats = append(holders, seat), append(seats, seat)
		}
	}
	someWait := func() (w queue.Wait) {
		w.State = []queue.State{queue.Untried, queue.NoRoom, queue.Parked}[random.IntN(3)]
		w.WantsHold = random.IntN(2) == 0
		w.Size, w.Quota = place.SizeOf(cpus(1+random.IntN(8))), cpus(random.IntN(8))
		w.Tasks = 1 + random.Int32N(2)
		return w
	}
	var requests []*request
	finds := 0
	for step := range 4000 {
		h := holders[random.IntN(len(holders))]
		switch roll := random.IntN(8); {
		case len(requests) == 0 || roll < 3 && len(requests) < 40:
			r := &request{seat: seats[random.IntN(len(seats))], key: tree.Key{Major: random.Uint64N(3), Serial: uint64(step)}, wait: someWait()}
			r.entry = q.Add(r.seat.in, r, r.key, r.wait)
			requests = append(requests, r)
		case roll < 4:
			i := random.IntN(len(requests))
			q.Remove(requests[i].entry)
			requests = slices.Delete(requests, i, i+1)
		case roll == 4:
			r := requests[random.IntN(len(requests))]
			r.wait = someWait()
			r.entry.SetWait(r.wait)
		case roll == 5:
			h.key.Major, h.quota = random.Uint64N(4), cpus(random.IntN(10))
			q.Reorder()
		default:
			h.key.Major, h.quota = random.Uint64N(4), cpus(random.IntN(10))
			h.in.Changed()
		}
		require.Equal(t, len(requests), q.Len())
		if len(requests) == 0 {
			continue
		}
		slices.SortFunc(requests, func(a, b *request) int { return a.position().Compare(b.position()) })
		require.Same(t, requests[0], q.First())

		s := &seeker{state: queue.State(random.IntN(3)), room: place.SizeOf(cpus(random.IntN(9)))}
		search := queue.Search[*holder, *request, resources.Quantities]{Seeker: s, States: queue.StatesOf(s.state)}
		// The rival is nobody, a role, a seat or a request.
		rival := requests[random.IntN(len(requests))]
		ahead := rival.position()[:random.IntN(4)]
		var want *request
		if i := slices.IndexFunc(requests, s.accepts); i >= 0 && (len(ahead) == 0 || requests[i].position().Compare(ahead) < 0) {
			want = requests[i]
			finds++
		}
		got, found := search.First(q, cpus(100), ahead)
		require.True(t, want == got && found == (want != nil), "step %d: want %v, got %v", step, want, got)

		ofSeat := slices.DeleteFunc(slices.Clone(requests), func(r *request) bool { return r.seat != rival.seat })
		require.True(t, slices.Equal(ofSeat, slices.Collect(rival.seat.in.Requests)))
		require.Equal(t, slices.Index(ofSeat, rival), rival.entry.Place())
	}
	assert.Greater(t, finds, 1000)
}

func TestASearchRemembersWhatFailedUntilRetry(t *testing.T) {
	q := &queue.Queue[*holder, *request]{KeyOf: func(h *holder) tree.Key { return h.key }}
	seat := &holder{quota: cpus(1), parent: &holder{}} // a parent outside the queue, so that only Try knows of its quota
	seat.in = q.NewHolder(seat, nil)
	for serial := range uint64(20) {
		r := &request{seat: seat, wait: queue.Wait{Need: queue.Need{Quota: cpus(1)}}}
		q.Add(seat.in, r, tree.Key{Serial: serial}, r.wait)
	}
	s := &seeker{}
	search := queue.Search[*holder, *request, resources.Quantities]{Seeker: s, States: queue.StatesOf(queue.Untried), Remember: true}
	search.First(q, cpus(1), nil)
	search.First(q, cpus(1), nil)
	assert.Equal(t, 20, s.tries)
	q.Retry()
	search.First(q, cpus(1), nil)
	assert.Equal(t, 40, s.tries)
}
