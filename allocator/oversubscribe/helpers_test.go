package oversubscribe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

const machine = "cpus:16;mem:16000"

type usage = map[allocator.AllocationID]revocable.Usage

// script is an estimator and a controller that says what the test has set.
type script struct {
	estimate    resources.Quantities
	corrections []revocable.Correction
	seen        revocable.Sample
}

func (s *script) Estimate(revocable.Sample) resources.Quantities { return s.estimate }

func (s *script) Correct(sample revocable.Sample) []revocable.Correction {
	s.seen = sample
	return s.corrections
}

func (s *script) config() Config {
	return Config{
		NewEstimator:  func(allocator.AgentID) revocable.Estimator { return s },
		NewController: func(allocator.AgentID) revocable.Controller { return s },
	}
}

func lending(amount string) *script { return &script{estimate: resources.MustParseQuantities(amount)} }

// host is an allocator with a loop, and the corrections that it has not looked at yet.
type host struct {
	testing.TB
	alloc *allocator.Allocator
	loop  *Loop
	told  []string
	react func(Correction)
}

func newHost(t testing.TB, settings allocator.Config, config Config) *host {
	h := &host{TB: t}
	var err error
	h.alloc, err = allocator.New(settings)
	require.NoError(t, err)
	h.loop, err = New(h.alloc, h.listen(config))
	require.NoError(t, err)
	return h
}

func (h *host) listen(config Config) Config {
	config.OnCorrection = func(c Correction) {
		if h.told = append(h.told, c.String()); h.react != nil {
			h.react(c)
		}
	}
	return config
}

func firm(id allocator.AllocationID, amount string) allocator.Allocation {
	return allocator.Allocation{ID: id, Framework: "web", Role: "web", Resources: resources.MustParse(amount)}
}

func borrower(id allocator.AllocationID, amount string) allocator.Allocation {
	return allocator.Allocation{ID: id, Framework: "batch", Role: "batch", Resources: resources.MustParse(amount).AsRevocable()}
}

func grouped(framework allocator.FrameworkID, a allocator.Allocation) allocator.Allocation {
	a.Framework, a.Group = framework, "g"
	return a
}

func (h *host) addAgent(id allocator.AgentID, running ...allocator.Allocation) {
	h.Helper()
	require.NoError(h, h.alloc.AddAgent(allocator.Agent{ID: id, Resources: resources.MustParse(machine)}, running...))
}

func (h *host) addBatch() {
	h.Helper()
	require.NoError(h, h.alloc.AddFramework(allocator.Framework{ID: "batch", Roles: []string{"batch"}, Capabilities: allocator.Revocable}))
}

func (h *host) advance(by time.Duration) { require.NoError(h, h.alloc.Advance(by)) }

// observe returns the corrections since it was last called.
func (h *host) observe(id allocator.AgentID, used usage) []string {
	h.Helper()
	require.NoError(h, h.loop.Observe(Sample{Agent: id, Used: used}))
	require.NoError(h, h.alloc.CheckInvariants())
	told := h.told
	h.told = nil
	return told
}

// watch sends the same sample every five minutes, for long enough that the default estimator lends.
func (h *host) watch(id allocator.AgentID, used usage) {
	h.Helper()
	for range 36 {
		h.advance(5 * time.Minute)
		require.Empty(h, h.observe(id, used))
	}
}

func (h *host) total(id allocator.AgentID) resources.Quantities {
	h.Helper()
	status, err := h.alloc.Agent(id)
	require.NoError(h, err)
	return status.Resources.Revocable().Quantities()
}

func (h *host) cpus(id allocator.AgentID) float64 { return h.total(id).Get("cpus").Float64() }

func evict(id string) revocable.Correction {
	return revocable.Correction{Allocation: id, Action: revocable.Evict, Reason: "test"}
}

func limit(id string, cpus resources.Scalar) revocable.Correction {
	return revocable.Correction{Allocation: id, Action: revocable.Throttle, CPUs: cpus * resources.Unit, Reason: "test"}
}
