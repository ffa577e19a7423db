package allocator_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// deviceWorld makes random events for a small cluster with devices.
type deviceWorld struct {
	*rig
	random   *rand.Rand
	requests map[allocator.RequestID]allocator.Request
	serial   int
	met      map[string]int
}

func anyOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var (
	deviceAgents     = []allocator.AgentID{"a", "b", "c"}
	deviceRequesters = []allocator.FrameworkID{"f", "g"}
)

func (w *deviceWorld) agentNamed(id allocator.AgentID) allocator.Agent {
	total := res("cpus:16;ports:[80-82]")
	if w.random.IntN(8) == 0 {
		return allocator.Agent{ID: id, Resources: total.Add(res("gpus:2"))}
	}
	model := anyOf(w.random, "A100", "T4")
	for i := range 1 + w.random.IntN(4) {
		if w.random.IntN(6) == 0 {
			model = anyOf(w.random, "A100", "T4", "")
		}
		total = total.Add(res(fmt.Sprintf("gpus[%s#%d]:1", model, i)))
	}
	return allocator.Agent{ID: id, Resources: total}
}

func (w *deviceWorld) shape() string {
	return "cpus:1;gpus:" + anyOf(w.random, "0.25", "0.4", "0.5", "0.7", "1", "1", "2", "1.5")
}

func (w *deviceWorld) request() allocator.Request {
	w.serial++
	r := allocator.Request{
		ID: allocator.RequestID(fmt.Sprint("q", w.serial)), Framework: anyOf(w.random, deviceRequesters...), Shape: qty(w.shape()),
		Count: 1 + w.random.IntN(3), Gang: w.random.IntN(3) == 0, Revocable: w.random.IntN(3) == 0,
		Models:    anyOf(w.random, nil, nil, []string{"A100"}, []string{"T4"}, []string{"A100", "T4"}),
		Exact:     res(anyOf(w.random, "", "", "", "ports:[81]")),
		TimeLimit: anyOf(w.random, 0, time.Minute),
	}
	w.requests[r.ID] = r
	return r
}

func (w *deviceWorld) launch(used resources.Resources) allocator.Launch {
	w.serial++
	return allocator.Launch{ID: allocator.AllocationID(fmt.Sprint("t", w.serial)), Resources: used}
}

func (w *deviceWorld) answer(o allocator.Offer) allocator.Event {
	accept := allocator.Accept{Offers: []allocator.OfferID{o.ID}, Refusal: allocator.NoFilter}
	for _, p := range o.Placements {
		accept.Operations = append(accept.Operations, w.launch(anyOf(w.random, p.Resources, p.Resources.Pooled())))
	}
	if task, fits := anyOf(w.random, o.Resources.Firm(), o.Resources.Firm(), o.Resources.Revocable()).Pick(qty(w.shape())); fits && o.Placements == nil {
		var op allocator.Operation = w.launch(task.Pooled())
		reserved, err := task.Filter(resources.Resource.IsPlain).ReservedTo(resources.Reservation{Role: o.Role, Dynamic: true})
		if err == nil && w.random.IntN(8) == 0 {
			op = allocator.Reserve{Resources: reserved}
		}
		accept.Operations = append(accept.Operations, op)
	}
	return accept
}

func (w *deviceWorld) next() allocator.Event {
	random, agent := w.random, anyOf(w.random, deviceAgents...)
	offers, running := w.Offers(allocator.Selector{}), w.Allocations(allocator.Selector{})
	switch roll := random.IntN(100); {
	case roll < 25 && len(offers) > 0:
		return w.answer(anyOf(random, offers...))
	case roll < 40 && len(running) > 0:
		return allocator.Release{Allocations: []allocator.AllocationID{anyOf(random, running...).ID}}
	case roll < 50:
		if waiting := w.standing(anyOf(random, deviceRequesters...)).Waiting; len(waiting) > 2 {
			return allocator.CancelRequest{Framework: waiting[0].Framework, Request: waiting[0].ID}
		}
		return w.request()
	case roll < 55:
		task := allocator.Task{Agent: agent, Launch: w.launch(res(w.shape()))}
		return allocator.Claim{Framework: "plain", Tasks: []allocator.Task{task}, TakeOffered: random.IntN(2) == 0}
	case roll < 59:
		return allocator.SetDeviceFailed{Agent: agent, Name: "gpus", Device: fmt.Sprint(random.IntN(3)), Failed: random.IntN(3) == 0}
	case roll < 60:
		return allocator.UpdateAgent{Agent: w.agentNamed(agent)}
	case roll < 62:
		q := quotaFor(anyOf(random, "f", "g", "plain", "idle"), anyOf(random, "", "gpus:2", "gpus:1;gpus[A100]:1"), anyOf(random, "", "gpus[T4]:0", "gpus[A100]:1.5", "gpus:3"))
		return allocator.SetQuota{Quotas: []quota.Quota{q}, Force: true}
	case roll < 66:
		return allocator.Reclaim{}
	case roll < 69:
		return anyOf[allocator.Event](random, allocator.Suppress{Framework: "plain"}, allocator.Suppress{Framework: "plain"}, allocator.Revive{Framework: "plain"})
	case roll < 74:
		return allocator.Advance{By: anyOf(random, time.Second, time.Minute)}
	}
	return allocator.Allocate{}
}

// loadOn sums what offers and tasks have of each device of an agent, loans included.
func loadOn(status allocator.AgentStatus) map[string]resources.Scalar {
	load := map[string]resources.Scalar{}
	for item := range status.Offered.Add(status.Allocated).Filter(resources.Resource.IsDevice).All() {
		load[item.Device().ID] += item.Amount()
	}
	return load
}

func (w *deviceWorld) checkDevices() {
	for _, status := range w.Agents() {
		for id, load := range loadOn(status) {
			require.LessOrEqual(w.t, load, resources.Unit, "device %s of %s", id, status.ID)
		}
		for failed := range status.Failed.All() {
			w.met["failed device"]++
			require.False(w.t, status.Offered.Add(status.Free).Has(func(item resources.Resource) bool { return item.Device() == failed.Device() }))
		}
		if !status.HeldRoom.IsEmpty() {
			w.met["hold"]++
		}
	}
}

func (w *deviceWorld) checkPlacement(p allocator.Placement) {
	r := w.requests[p.Request]
	want := r.Shape.Get("gpus")
	require.Equal(w.t, r.Shape.Add(r.Exact.Counts()).String(), p.Resources.Counts().String())
	require.True(w.t, p.Resources.Contains(r.Exact))
	load := loadOn(allocator.AgentStatus{Offered: p.Resources})
	for _, amount := range load {
		require.Equal(w.t, min(want, resources.Unit), amount, "placement %v", p)
	}
	if len(r.Models) > 0 {
		require.NotEmpty(w.t, load)
		require.False(w.t, p.Resources.Has(func(item resources.Resource) bool {
			return item.IsDevice() && !slices.Contains(r.Models, item.Device().Model)
		}))
	}
	for name, holds := range map[string]bool{
		"fraction": len(load) == 1 && want < resources.Unit, "several devices": len(load) > 1, "model": len(r.Models) > 0,
		"port": !r.Exact.IsEmpty(), "loan": r.Revocable && !w.Headroom().Required.IsEmpty(), "gang": r.Gang && r.Count > 1,
	} {
		if holds {
			w.met[name]++
		}
	}
}

// overLimits returns how far each role is above its limits.
func (w *deviceWorld) overLimits() map[string]resources.Quantities {
	over := map[string]resources.Quantities{}
	for _, role := range w.Roles() {
		over[role.Role] = role.Limits.Excess(role.Consumed.Add(role.Offered))
	}
	return over
}

// step applies one event to the allocator and to a restored copy of it, which must agree.
func (w *deviceWorld) step() {
	t, event := w.t, w.next()
	snapshot, err := w.Snapshot()
	require.NoError(t, err)
	restored, err := allocator.Restore(snapshot, allocator.Config{})
	require.NoError(t, err)
	before := w.overLimits()

	w.made, w.told = nil, nil
	err = w.Apply(event)
	require.Equal(t, fmt.Sprint(err), fmt.Sprint(restored.Apply(event)))
	require.NoError(t, w.CheckInvariants(), "after %+v", event)
	require.Equal(t, fmt.Sprint(w.Offers(allocator.Selector{}), w.Allocations(allocator.Selector{})),
		fmt.Sprint(restored.Offers(allocator.Selector{}), restored.Allocations(allocator.Selector{})), "after %+v", event)
	w.checkDevices()
	for _, o := range w.made {
		for _, p := range o.Placements {
			w.checkPlacement(p)
		}
	}
	switch event.(type) {
	case allocator.Accept:
		require.NoError(t, err, "%+v", event)
	case allocator.Allocate, allocator.Claim:
		for role, over := range w.overLimits() {
			require.True(t, before[role].Contains(over), "%T took %s over its limit by %v", event, role, over)
		}
	case allocator.Reclaim:
		w.met["eviction"] += len(w.told)
	}
	if conflict := (*allocator.ConflictError)(nil); errors.As(err, &conflict) && conflict.Obstacle == allocator.NoDevice {
		w.met["claim with no device"]++
	}
}

func TestPropertyNoDeviceIsOverfilled(t *testing.T) {
	met := map[string]int{}
	for seed := range uint64(propSeeds(6)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			config := [...]allocator.Config{{}, allocator.Advised(), allocator.Batch()}[seed%3]
			config.LendIdle = seed%2 == 0
			config.StrictOperations = seed%5 == 0
			w := deviceWorld{rig: newRig(t, config), random: rand.New(rand.NewPCG(seed, 1)), requests: map[allocator.RequestID]allocator.Request{}, met: met}
			for _, id := range deviceAgents {
				w.ok(w.AddAgent(w.agentNamed(id)))
			}
			for _, id := range []allocator.FrameworkID{"f", "g", "plain"} {
				w.ok(w.AddFramework(allocator.Framework{ID: id, Roles: []string{string(id)}, OnRequest: id != "plain", Capabilities: allocator.Revocable | allocator.GPU}))
			}
			w.quota("idle", "gpus:2", "")
			for range 300 {
				w.step()
			}
		})
	}
	if testing.Short() {
		return // one seed need not meet every case
	}
	for _, name := range []string{"fraction", "several devices", "model", "port", "loan", "gang", "hold", "eviction", "failed device", "claim with no device"} {
		assert.GreaterOrEqual(t, met[name], 5, name)
	}
	t.Log(met)
}

// canPlace tries every way to put tasks on the free parts of devices.
func canPlace(free [][]resources.Scalar, want resources.Scalar, tasks int) bool {
	if tasks == 0 {
		return true
	}
	each := min(want, resources.Unit)
	for a, devices := range free {
		for chosen := 1; chosen < 1<<len(devices); chosen++ {
			left, taken := slices.Clone(devices), resources.Scalar(0)
			for i := range left {
				if chosen>>i&1 == 1 {
					left[i] -= each
					taken += each
				}
			}
			after := slices.Clone(free)
			after[a] = left
			if taken == want && slices.Min(left) >= 0 && canPlace(after, want, tasks-1) {
				return true
			}
		}
	}
	return false
}

func TestPropertyAGangIsPlacedIfDevicesHaveRoom(t *testing.T) {
	outcomes := map[bool]int{}
	seeds := propSeeds(300)
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 2))
		r := newRig(t, [...]allocator.Config{{}, allocator.Advised(), allocator.Batch()}[seed%3])
		models := anyOf(random, nil, []string{"A100"})
		free := make([][]resources.Scalar, len(deviceAgents))
		for a, id := range deviceAgents {
			var total resources.Resources
			var running []allocator.Allocation
			for i := range 3 {
				model, used := anyOf(random, "A100", "A100", "T4"), anyOf[resources.Scalar](random, 0, 0, 300, 600, 1000)
				device := fmt.Sprintf("gpus[%s#%d]:", model, i)
				total = total.Add(res(device + "1"))
				if used > 0 {
					running = append(running, runs(allocator.AllocationID(fmt.Sprint(id, i)), "g", "r", device+used.String()))
				}
				if models == nil || model == "A100" {
					free[a] = append(free[a], resources.Unit-used)
				}
			}
			r.agent(id, total.String(), running...)
		}
		want, tasks := anyOf[resources.Scalar](random, 400, 500, 700, 1000, 1500, 2000), 1+random.IntN(4)
		r.requester("f", "r")
		r.ok(r.Request(allocator.Request{ID: "q", Framework: "f", Shape: qty("gpus:" + want.String()), Models: models, Count: tasks, Gang: true}))
		fits := canPlace(free, want, tasks)
		require.Equal(t, fits, len(r.cycle()) > 0, "seed %d: %d of %v on %v", seed, tasks, want, free)
		outcomes[fits]++
	}
	assert.Greater(t, min(outcomes[true], outcomes[false]), seeds/4)
}
