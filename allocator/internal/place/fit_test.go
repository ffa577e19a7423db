package place_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

var (
	res = resources.MustParse
	qty = resources.MustParseQuantities
)

func TestCountIsHowOftenPickSucceeds(t *testing.T) {
	for _, c := range []struct {
		room string
		task place.Task
		want int
	}{
		{"cpus:7;mem:9", place.Task{Shape: qty("cpus:2;mem:1")}, 3},
		{"cpus:3;cpus{REV}:3", place.Task{Shape: qty("cpus:2")}, 1},
		{"cpus:3;cpus{REV}:3", place.Task{Shape: qty("cpus:2"), Revocable: true}, 3},
		{"cpus:9;ports:[1-5]", place.Task{Shape: qty("cpus:1;ports:2")}, 2},
		{"cpus:9;ports:[1-5]", place.Task{Shape: qty("cpus:1;ports:1"), Exact: res("ports:[3-3]")}, 1},
		{"disk[MOUNT:/a]:9;disk[MOUNT:/b]:1", place.Task{Shape: qty("disk:2")}, 1},
		{"gpus[A#0]:1;gpus[A#1]:1", place.Task{Shape: qty("gpus:0.6")}, 2},
		{"gpus[A#0]:0.5;gpus[A#1]:0.5", place.Task{Shape: qty("gpus:1")}, 0},
		{"gpus[A#0]:1;gpus[B#1]:1;gpus[B#2]:1", place.Task{Shape: qty("gpus:1"), Models: []string{"B"}}, 2},
		{"gpus:4", place.Task{Shape: qty("gpus:1"), Models: []string{"B"}}, 0},
	} {
		room, picks := res(c.room), 0
		assert.Equal(t, c.want, c.task.Count(room, 10), c.room)
		assert.Equal(t, min(c.want, 1), c.task.Count(room, 1), c.room)
		for picked, fits := c.task.Pick(room); fits; picked, fits = c.task.Pick(room) {
			size, need := place.SizeOfRoom(room), c.task.Size()
			require.True(t, room.Contains(picked) && picked.Counts().Contains(c.task.Shape), "%v out of %v", picked, room)
			require.True(t, c.task.Lack(room).IsEmpty() && size.Contains(&need), "%v fits in %v", picked, room)
			room = room.Sub(picked)
			picks++
		}
		assert.Equal(t, c.want, picks, c.room)
		assert.False(t, c.task.Lack(room).IsEmpty(), "what is left of %s", c.room)
	}
}

func cpus(n int) resources.Quantities {
	return resources.Quantities{}.With("cpus", resources.Scalar(n)*resources.Unit)
}

func cpuRoom(n int) resources.Resources { return res(cpus(n).String()) }

// With one name, the tasks that fit are those that the agents have room for, as far as the budget goes.
func TestFittingStaysWithinRoomAndBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	boundByBudget := 0
	for range 1000 {
		size, budget := 1+random.IntN(3), random.IntN(12)
		f := place.Fitting[int]{Task: &place.Task{Shape: cpus(size)}, Tasks: 1 + random.IntN(6), Budget: place.Budget{Bounded: true, Amount: cpus(budget)}}
		slots := 0
		for agent := range 3 {
			free, before := random.IntN(7), len(f.Spots)
			f.Fill(agent, cpuRoom(free))
			require.LessOrEqual(t, len(f.Spots)-before, free/size)
			slots += free / size
		}
		want := min(f.Tasks, slots, budget/size)
		require.Len(t, f.Spots, want)
		require.Equal(t, want == f.Tasks, f.IsComplete())
		for _, spot := range f.Spots {
			require.Equal(t, cpus(size).String(), spot.Resources.Quantities().String())
		}
		if want < min(f.Tasks, slots) {
			boundByBudget++
		}
	}
	assert.Greater(t, boundByBudget, 100)
}

func TestTasksBorrowAsLittleAsTheyCanAndStayWithinLimits(t *testing.T) {
	f := place.Fitting[int]{
		Task: &place.Task{Shape: cpus(2), Borrower: "lab"}, Tasks: 9,
		Budget: place.Budget{Bounded: true, Amount: cpus(3), Limits: resources.MustParseLimits("cpus:7")},
	}
	f.Fill(0, res("cpus:9;cpus(prod):9"))
	var tasks []string
	for _, spot := range f.Spots {
		tasks = append(tasks, spot.Resources.String())
	}
	assert.Equal(t, []string{"cpus:2", "cpus:1;cpus(prod):1", "cpus(prod):2"}, tasks)
}

func TestAWholeDeviceStandsForAnyOtherOfItsModel(t *testing.T) {
	kept := place.Keep(res("gpus[A#0]:1;gpus[A#1]:1;gpus[A#2]:0.5"))
	for room, left := range map[string]string{
		"gpus[A#3]:1;gpus[A#4]:1;gpus[A#5]:1":   "gpus[A#5]:1",
		"gpus[A#0]:1;gpus[A#4]:1;gpus[A#5]:1":   "gpus[A#5]:1",
		"gpus[A#3]:0.5;gpus[A#4]:1;gpus[B#5]:1": "gpus[A#3]:0.5;gpus[B#5]:1",
		"gpus[A#2]:1;gpus[A#3]:1":               "gpus[A#2]:0.5",
	} {
		assert.Equal(t, left, kept.Leaves(res(room)).String(), room)
	}
	twice := place.Keep(res("gpus[A#0]:1")).Plus(place.Keep(res("gpus[A#0]:1")))
	assert.Equal(t, "gpus[A#3]:1", twice.Leaves(res("gpus[A#1]:1;gpus[A#2]:1;gpus[A#3]:1")).String(), "two plans keep one device")
}

func TestKeptRoomIsByAmountOrExact(t *testing.T) {
	kept := place.Keep(res("cpus:2;cpus(a):1;disk[MOUNT:/a]:5;gpus[A#1]:1;ports:[1-2]"))
	assert.Equal(t, "cpus:2", kept.Plain.String())
	assert.Equal(t, "cpus:2;disk:5;gpus:1;gpus[A]:1", kept.Charge().String())

	room := res("cpus:3;cpus(a):1;disk[MOUNT:/a]:5;disk[MOUNT:/b]:5;gpus[A#0]:1;gpus[A#1]:1;ports:[1-3]")
	assert.True(t, kept.IsIn(room))
	assert.False(t, kept.IsIn(room.Sub(res("cpus:2"))))
	assert.False(t, kept.IsIn(room.Sub(res("disk[MOUNT:/a]:5"))), "another disk will not do")
	assert.Equal(t, "cpus:1;disk[MOUNT:/b]:5;gpus[A#0]:1;ports:[3-3]", kept.Leaves(room).String())
	assert.True(t, kept.Plus(place.Keep(res("mem:1"))).Minus(kept).Equal(place.Keep(res("mem:1"))))
	assert.Equal(t, "cpus:1;ports:1", place.Keep(res("cpus:2;ports:[1-2]")).WithoutTask(qty("cpus:1;ports:1")).Counts().String())
}

// The model moves the clock on until the tasks fit.
func TestNearestIsReadyAsSoonAsTheTasksFit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	const last = 9 * time.Second
	later := 0
	for range 1000 {
		size := 1 + random.IntN(4)
		nearest := place.Nearest[int]{Task: &place.Task{Shape: cpus(size)}, Tasks: 1 + random.IntN(4), Young: time.Second}
		var outlooks []place.Outlook
		for agent := range 3 {
			outlook := place.Outlook{Free: cpuRoom(random.IntN(3)), Discount: 1}
			for range random.IntN(4) {
				end := time.Duration(1+random.IntN(9)) * time.Second
				outlook.Running = append(outlook.Running, place.Running{Resources: cpuRoom(1 + random.IntN(3)), End: end})
			}
			nearest.Consider(agent, &outlook)
			outlooks = append(outlooks, outlook)
		}
		fitOn := func(agent int, at time.Duration) int {
			free := outlooks[agent].Free
			for _, task := range outlooks[agent].Running {
				if task.End <= at {
					free = free.Add(task.Resources)
				}
			}
			return int(free.Quantities().Get("cpus")/resources.Unit) / size
		}
		var want time.Duration
		for want <= last && fitOn(0, want)+fitOn(1, want)+fitOn(2, want) < nearest.Tasks {
			want += time.Second
		}
		require.Equal(t, want <= last, nearest.HasEnough())
		if want > last {
			continue
		}
		choices, readyAt := nearest.Choose()
		require.Equal(t, want, readyAt)
		tasks := 0
		for _, choice := range choices {
			require.LessOrEqual(t, choice.Tasks, fitOn(choice.Agent, readyAt))
			require.Equal(t, cpus(size*choice.Tasks).String(), choice.Room.Counts().String())
			tasks += choice.Tasks
		}
		require.Equal(t, nearest.Tasks, tasks)
		if readyAt > 0 {
			later++
		}
	}
	assert.Greater(t, later, 200)
}

func TestAGangLooksPastTheAgentsOfAModelThatALimitRulesOut(t *testing.T) {
	rooms := []string{"gpus[A#0]:1", "gpus[A#0]:1", "gpus[B#0]:1"}
	gang := place.Gang[int]{Parts: []place.Part[int]{{
		Task: &place.Task{Shape: qty("gpus:1")}, Tasks: 1,
		Agents: slices.Values([]int{0, 1, 2}), RoomOn: func(agent int) resources.Resources { return res(rooms[agent]) },
	}}}
	gang.Budget.Limits = resources.MustParseLimits("gpus[A]:0")
	spots, fits := gang.Fit()
	require.True(t, fits)
	assert.Equal(t, 2, spots[0].Agent)
}
