package allocator_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
)

var bookingSeeds = flag.Int("bookings.seeds", 24, "how many contended clusters TestPropertyBookingsStartOnTime plays")

// calendarHost runs a contended cluster minute by minute. It ends each recalled task a minute later, and requests its job again.
// A twin that is restored now and then gets the same events.
type calendarHost struct {
	t           *testing.T
	dice        *rand.Rand
	alloc, twin *allocator.Allocator
	jobs        map[allocator.RequestID]job
	tasks       map[allocator.AllocationID]calendarTask
	// failedAt is when an agent last failed. The bookings that had not begun by then are excused, if their notice had.
	failedAt time.Duration
	met      map[string]int
	serial   int
}

type calendarTask struct {
	job  allocator.RequestID
	ends time.Duration
}

var calendarRoles = []string{"eng/ann", "eng/bob", "ops"}

func TestPropertyBookingsStartOnTime(t *testing.T) {
	t.Parallel()
	met := map[string]int{}
	for seed := range *bookingSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := newCalendarHost(t, uint64(seed), met)
			for range 6 * 60 {
				h.playMinute()
			}
		})
	}
	t.Log(met)
	for what, floor := range map[string]int{"on time": 40, "recalled": 40, "refused": 40, "earliest": 20, "restored": 100} {
		assert.GreaterOrEqual(t, met[what], floor, what)
	}
}

func newCalendarHost(t *testing.T, seed uint64, met map[string]int) *calendarHost {
	h := &calendarHost{t: t, dice: rand.New(rand.NewPCG(seed, 23)), met: met, failedAt: -time.Hour}
	h.jobs, h.tasks = map[allocator.RequestID]job{}, map[allocator.AllocationID]calendarTask{}
	config := allocator.Batch()
	if seed%4 == 0 {
		config = allocator.Advised()
	}
	var err error
	h.alloc, err = allocator.New(config)
	require.NoError(t, err)
	h.restoreTwin()
	for i := range 6 {
		h.must(allocator.AddAgent{Agent: calendarAgent(i, seed%2 == 0)})
	}
	for _, role := range calendarRoles {
		framework := allocator.Framework{ID: allocator.FrameworkID(role), Roles: []string{role}, OnRequest: true}
		framework.Capabilities = allocator.Revocable
		h.must(allocator.AddFramework{Framework: framework})
	}
	if seed%3 > 0 {
		quotas := []quota.Quota{quotaFor("eng", "gpus:16", "gpus:20"), quotaFor("eng/ann", "gpus:8", ""), quotaFor("ops", "gpus:8", "")}
		h.must(allocator.SetQuota{Quotas: quotas})
	}
	return h
}

func calendarAgent(i int, hasDevices bool) allocator.Agent {
	total := "cpus:16;gpus:4"
	if hasDevices {
		total = "cpus:16;gpus[A100#0]:1;gpus[A100#1]:1;gpus[A100#2]:1;gpus[A100#3]:1"
	}
	rack := domain.MustParseAttributes(fmt.Sprint("rack:r", i%2))
	return allocator.Agent{ID: allocator.AgentID(fmt.Sprint("a", i)), Resources: res(total), Attributes: rack}
}

func (h *calendarHost) restoreTwin() {
	var err error
	h.twin, err = allocator.Restore(mustSnapshot(h.t, h.alloc), allocator.Config{})
	require.NoError(h.t, err)
	h.met["restored"]++
}

func (h *calendarHost) apply(event allocator.Event) error {
	err := h.alloc.Apply(event)
	require.Equal(h.t, fmt.Sprint(err), fmt.Sprint(h.twin.Apply(event)), "%+v at %v", event, h.alloc.Now())
	return err
}

func (h *calendarHost) must(event allocator.Event) { require.NoError(h.t, h.apply(event)) }

func (h *calendarHost) playMinute() {
	h.must(allocator.Advance{By: time.Minute})
	h.endTasks()
	switch roll := h.dice.IntN(120); {
	case roll < 18:
		h.submit()
	case roll < 24:
		h.book()
	case roll < 26:
		h.restoreTwin()
	case roll < 27:
		h.disturbAgent()
	}
	due := h.requestBooked()
	h.must(allocator.Allocate{})
	offers := h.alloc.Offers(allocator.Selector{})
	require.Equal(h.t, fmt.Sprint(offers), fmt.Sprint(h.twin.Offers(allocator.Selector{})), "at %v", h.alloc.Now())
	h.launch(offers, due)
	require.NoError(h.t, h.alloc.CheckInvariants(), "at %v", h.alloc.Now())
}

func (h *calendarHost) endTasks() {
	again := map[allocator.RequestID]bool{}
	for _, al := range h.alloc.Allocations(allocator.Selector{}) {
		task := h.tasks[al.ID]
		if al.Recalled == 0 && h.alloc.Now() < task.ends {
			continue
		}
		h.must(allocator.Release{Allocations: []allocator.AllocationID{al.ID}})
		if al.Recalled == allocator.Booked {
			h.met["recalled"]++
			assert.False(h.t, al.Protected, al.ID)
		}
		if al.Recalled != 0 && al.Booking == "" && !again[task.job] {
			again[task.job] = true
			h.must(h.jobs[task.job])
		}
	}
}

func (h *calendarHost) submit() {
	h.serial++
	role := calendarRoles[h.dice.IntN(len(calendarRoles))]
	j := job{ID: allocator.RequestID(fmt.Sprint("j", h.serial)), Framework: allocator.FrameworkID(role), Gang: true}
	j.Shape, j.Count = qty(fmt.Sprint("cpus:2;gpus:", 1<<h.dice.IntN(3))), 1+h.dice.IntN(2)
	j.Priority, j.TimeLimit = h.dice.IntN(2), time.Duration(h.dice.IntN(3))*time.Hour
	j.Protected = h.dice.IntN(5) == 0
	j.Revocable = !j.Protected && h.dice.IntN(4) > 0
	h.jobs[j.ID] = j
	h.must(j)
}

func (h *calendarHost) book() {
	h.serial++
	b := allocator.Booking{ID: allocator.BookingID(fmt.Sprint("b", h.serial)), Role: calendarRoles[h.dice.IntN(len(calendarRoles))]}
	b.Shape, b.Count = qty(fmt.Sprint("cpus:4;gpus:", 2+2*h.dice.IntN(2))), 1+h.dice.IntN(3)
	b.Start, b.Duration = h.alloc.Now()+time.Duration(h.dice.IntN(90))*time.Minute, time.Duration(20+h.dice.IntN(60))*time.Minute
	if h.dice.IntN(2) == 0 {
		b.Rules = []domain.Rule{inOneRack}
	}
	err := h.apply(b)
	if err == nil {
		return
	}
	var refused *allocator.BookingError
	require.ErrorAs(h.t, err, &refused)
	if h.met["refused"]++; refused.HasEarliest {
		h.met["earliest"]++
		b.Start = refused.Earliest
		h.must(b)
	}
}

// disturbAgent gives an agent a window, or has it fail and come back empty.
func (h *calendarHost) disturbAgent() {
	status := h.alloc.Agents()[h.dice.IntN(6)]
	h.failedAt = h.alloc.Now()
	if h.dice.IntN(2) == 0 {
		h.must(allocator.SetMaintenance{Agent: status.ID, Window: allocator.Window{Start: h.alloc.Now() + time.Hour, Duration: time.Hour}})
		return
	}
	h.must(allocator.RemoveAgent{Agent: status.ID})
	h.must(allocator.AddAgent{Agent: status.Agent})
}

// requestBooked asks for all the room of each booking that begins now. It returns how many tasks must start for each.
func (h *calendarHost) requestBooked() map[allocator.RequestID]int {
	due := map[allocator.RequestID]int{}
	for _, b := range h.alloc.Bookings() {
		if b.Start != h.alloc.Now() {
			continue
		}
		j := job{ID: allocator.RequestID(b.ID), Framework: allocator.FrameworkID(b.Role), Booking: b.ID, Gang: true}
		j.Shape, j.Count, j.Rules = b.Shape, b.Count, b.Rules
		h.jobs[j.ID] = j
		h.must(j)
		if !b.Short && h.failedAt < b.Start-b.Notice {
			due[j.ID] = b.Count
			h.met["on time"]++
		}
	}
	return due
}

func (h *calendarHost) launch(offers []allocator.Offer, due map[allocator.RequestID]int) {
	now := h.alloc.Now()
	ends := map[allocator.RequestID]time.Duration{}
	for _, o := range offers {
		accept := allocator.Accept{Offers: []allocator.OfferID{o.ID}, Refusal: allocator.NoFilter}
		for _, p := range o.Placements {
			h.serial++
			launch := p.Launch(allocator.AllocationID(fmt.Sprint(p.Request, "/", h.serial)))
			launch.Group = string(p.Request)
			accept.Operations = append(accept.Operations, launch)
			if ends[p.Request] == 0 {
				ends[p.Request] = now + min(time.Duration(10+h.dice.IntN(170))*time.Minute, cmp.Or(h.jobs[p.Request].TimeLimit, 3*time.Hour))
			}
			h.tasks[launch.ID] = calendarTask{p.Request, ends[p.Request]}
			due[p.Request]--
		}
		h.must(accept)
	}
	for id, missing := range due {
		require.LessOrEqual(h.t, missing, 0, "%s is late at %v: %+v\n%v", id, now, h.alloc.Bookings(), h.alloc.Waiting())
	}
}
