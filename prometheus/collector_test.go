package allotprom_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	allotprom "github.com/allot/allot/prometheus"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

func apply(t *testing.T, alloc *allocator.Allocator, events ...allocator.Event) {
	t.Helper()
	for _, event := range events {
		require.NoError(t, alloc.Apply(event))
	}
}

func launch(id allocator.AllocationID) allocator.Launch {
	return allocator.Launch{ID: id, Resources: resources.MustParse("cpus:1;mem:1")}
}

// busyAllocator has a series of every metric. Of its 80 cpus, web is offered 70 on agents a0 to a6.
// It launches five tasks on one offer and releases three, declines two offers, and loses three.
func busyAllocator(t *testing.T) *allocator.Allocator {
	alloc, err := allocator.New(allocator.Config{AgentOrder: allocator.IDOrder})
	require.NoError(t, err)
	for i := range 7 {
		apply(t, alloc, allocator.AddAgent{Agent: allocator.Agent{ID: allocator.AgentID(fmt.Sprint("a", i)), Resources: resources.MustParse("cpus:10;mem:100")}})
	}
	apply(t, alloc,
		allocator.AddAgent{Agent: allocator.Agent{ID: "db", Resources: resources.MustParse("cpus(db):10")}},
		allocator.AddFramework{Framework: allocator.Framework{ID: "web", Roles: []string{"eng/web"}}},
		allocator.Allocate{},
		allocator.Accept{Offers: []allocator.OfferID{1}, Refusal: allocator.NoFilter,
			Operations: []allocator.Operation{launch("t1"), launch("t2"), launch("t3"), launch("t4"), launch("t5")}},
		allocator.Release{Allocations: []allocator.AllocationID{"t1", "t2", "t3"}},
		allocator.Decline{Offers: []allocator.OfferID{2, 3}},
		allocator.Rescind{Offers: []allocator.OfferID{4, 5, 6}},
		allocator.AddFramework{Framework: allocator.Framework{ID: "trainer", Roles: []string{"ml"}, OnRequest: true}},
		allocator.Request{ID: "job", Framework: "trainer", Shape: resources.MustParseQuantities("cpus:1"), Count: 9},
		allocator.DeactivateFramework{Framework: "trainer"},
		allocator.SetWeight{Role: "eng", Weight: 3},
		allocator.SetQuota{Quotas: []quota.Quota{{
			Role: "ml", Guarantees: resources.MustParseQuantities("cpus:6"), Limits: resources.MustParseLimits("cpus:8;gpus:0"),
			Lends: resources.MustParseLimits("cpus:2"),
		}}},
	)
	return alloc
}

func register(t *testing.T, alloc *allocator.Allocator, options allotprom.Options) *prometheus.Registry {
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(allotprom.NewCollector(alloc, options)))
	return registry
}

// scrape returns values by series, such as `allot_role_weight role=eng`. Of a summary it gives the count.
func scrape(t *testing.T, registry prometheus.Gatherer) map[string]float64 {
	t.Helper()
	families, err := registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			series := family.GetName()
			for _, label := range m.GetLabel() {
				series += " " + label.GetName() + "=" + label.GetValue()
			}
			values[series] = m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetSummary().GetSampleCount())
		}
	}
	return values
}

func count(values map[string]float64, part string) (n int) {
	for series := range values {
		if strings.Contains(series, part) {
			n++
		}
	}
	return n
}

func TestValues(t *testing.T) {
	alloc := busyAllocator(t)
	got := scrape(t, register(t, alloc, allotprom.Options{}))
	for series, want := range map[string]float64{
		"allot_cycles_total":                                       1,
		"allot_cycle_duration_seconds":                             1,
		"allot_last_cycle_duration_seconds":                        alloc.Stats().CycleTime.Seconds(),
		"allot_offers_made_total":                                  7,
		"allot_offers_ended_total outcome=accepted":                1,
		"allot_offers_ended_total outcome=declined":                2,
		"allot_offers_ended_total outcome=rescinded":               3,
		"allot_allocations_launched_total":                         5,
		"allot_allocations_ended_total by=host":                    3,
		"allot_allocations_ended_total by=allocator":               0,
		"allot_rescinds_total cause=host_request":                  3,
		"allot_role_lending_limit_resources resource=cpus role=ml": 2,
		"allot_agents":             8,
		"allot_frameworks":         2,
		"allot_roles":              4,
		"allot_outstanding_offers": 1,
		"allot_allocations":        2,
		"allot_filters":            2,

		"allot_cluster_resources resource=cpus":            80,
		"allot_cluster_resources resource=mem":             700 << 20,
		"allot_headroom_required_resources resource=cpus":  6,
		"allot_headroom_required_resources resource=mem":   0,
		"allot_headroom_available_resources resource=cpus": 58,

		"allot_role_weight role=eng":                            3,
		"allot_role_weighted_share role=eng":                    12.0 / 80 / 3,
		"allot_role_fair_share_ratio role=eng":                  0.75,
		"allot_role_held_resources resource=cpus role=eng":      12,
		"allot_role_offered_resources resource=cpus role=eng":   10,
		"allot_role_allocated_resources resource=cpus role=eng": 2,
		"allot_role_reserved_resources resource=cpus role=db":   10,
		"allot_role_owed_resources resource=cpus role=ml":       6,
		"allot_role_guarantee_resources resource=cpus role=ml":  6,
		"allot_role_limit_resources resource=cpus role=ml":      8,
		"allot_role_limit_resources resource=gpus role=ml":      0,

		"allot_framework_active framework=web":                                   1,
		"allot_framework_active framework=trainer":                               0,
		"allot_framework_share_ratio framework=web":                              12.0 / 80,
		"allot_framework_waiting_tasks framework=trainer":                        9,
		"allot_framework_held_resources framework=web resource=mem role=eng/web": 102 << 20,
	} {
		value, found := got[series]
		assert.True(t, found, series)
		assert.InDelta(t, want, value, 1e-12, series)
	}
	assert.Equal(t, 2, count(got, "allot_role_limit"), "what is unbounded has no series")
}

func TestEveryMetricPassesTheLinter(t *testing.T) {
	collector := allotprom.NewCollector(busyAllocator(t), allotprom.Options{})
	problems, err := testutil.CollectAndLint(collector)
	require.NoError(t, err)
	assert.Empty(t, problems)

	described := make(chan *prometheus.Desc, 100)
	collector.Describe(described)
	families, err := register(t, busyAllocator(t), allotprom.Options{}).Gather()
	require.NoError(t, err)
	assert.Len(t, families, len(described), "the linter saw them all")
}

func TestEveryMetricIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../docs/metrics.md")
	if errors.Is(err, os.ErrNotExist) {
		t.Skip("the manual is not part of this module")
	}
	require.NoError(t, err)
	families, err := register(t, busyAllocator(t), allotprom.Options{}).Gather()
	require.NoError(t, err)
	for _, family := range families {
		assert.True(t, strings.Contains(string(manual), "`"+family.GetName()+"`"), family.GetName())
	}
}

func TestSeriesGoAwayWithTheirRoleOrFramework(t *testing.T) {
	alloc := busyAllocator(t)
	registry := register(t, alloc, allotprom.Options{})
	for _, c := range []struct {
		label   string
		removal allocator.Event
	}{
		{"framework=trainer", allocator.RemoveFramework{Framework: "trainer"}},
		{"role=ml", allocator.SetQuota{Quotas: []quota.Quota{{Role: "ml"}}}},
		{"role=db", allocator.RemoveAgent{Agent: "db"}},
		{"role=eng/web", allocator.RemoveFramework{Framework: "web"}},
		{"role=eng", allocator.SetWeight{Role: "eng", Weight: 1}},
	} {
		assert.Positive(t, count(scrape(t, registry), c.label), c.label)
		apply(t, alloc, c.removal)
		assert.Zero(t, count(scrape(t, registry), c.label), c.label)
	}
	assert.EqualValues(t, 2, scrape(t, registry)["allot_allocations_ended_total by=allocator"])
}

func TestOptionsLeaveOutOnlyTheirSeries(t *testing.T) {
	alloc := busyAllocator(t)
	all := scrape(t, register(t, alloc, allotprom.Options{}))
	for prefix, options := range map[string]allotprom.Options{"allot_role_": {OmitRoles: true}, "allot_framework_": {OmitFrameworks: true}} {
		got := scrape(t, register(t, alloc, options))
		assert.Zero(t, count(got, prefix))
		assert.Len(t, got, len(all)-count(all, prefix))
	}
}

func TestTwoAllocatorsShareARegistry(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	for _, cell := range []string{"east", "west"} {
		labelled := prometheus.WrapRegistererWith(prometheus.Labels{"cell": cell}, registry)
		require.NoError(t, labelled.Register(allotprom.NewCollector(busyAllocator(t), allotprom.Options{})))
	}
	assert.Equal(t, 2, count(scrape(t, registry), "allot_agents cell="))
}

// A label that is not UTF-8 would fail the whole scrape.
func TestNoFrameworkIDBreaksAScrape(t *testing.T) {
	alloc := busyAllocator(t)
	apply(t, alloc, allocator.AddFramework{Framework: allocator.Framework{ID: `é"{\`}})
	assert.ErrorIs(t, alloc.AddFramework(allocator.Framework{ID: "\xff"}), allocator.ErrInvalid)
	assert.Contains(t, scrape(t, register(t, alloc, allotprom.Options{})), `allot_framework_active framework=é"{\`)
}

func TestScrapesRunBesideEvents(t *testing.T) {
	alloc := busyAllocator(t)
	registry := register(t, alloc, allotprom.Options{})
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		for range 200 {
			assert.NoError(t, alloc.AddFramework(allocator.Framework{ID: "brief", Roles: []string{"brief"}}))
			alloc.Allocate()
			assert.NoError(t, alloc.RemoveFramework("brief"))
		}
	})
	for range 20 {
		assert.EqualValues(t, 8, scrape(t, registry)["allot_agents"])
	}
}

func TestANilAllocatorIsRefused(t *testing.T) {
	err := prometheus.NewRegistry().Register(allotprom.NewCollector(nil, allotprom.Options{}))
	assert.ErrorIs(t, err, allocator.ErrInvalid)
}

func TestWaitingCallbacksAndAHaltAreSeen(t *testing.T) {
	alloc, err := allocator.New(allocator.Config{
		Observer: func(allocator.Record) {},
		Share:    func(allocator.Holder) float64 { panic("the host's fault") },
	})
	require.NoError(t, err)
	alloc.OpenInbox()
	registry := register(t, alloc, allotprom.Options{})
	apply(t, alloc, allocator.Pause{}, allocator.Resume{})
	got := scrape(t, registry)
	assert.EqualValues(t, 2, got["allot_waiting_callbacks"])
	assert.Zero(t, got["allot_halted"])

	apply(t, alloc, allocator.AddAgent{Agent: allocator.Agent{ID: "a", Resources: resources.MustParse("cpus:1")}})
	require.Panics(t, func() {
		_ = alloc.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r", "s"}})
		alloc.Allocate()
	})
	assert.EqualValues(t, 1, scrape(t, registry)["allot_halted"])
}

func TestAQueueShowsItsWaitsHoldsAndPreemptions(t *testing.T) {
	alloc, err := allocator.New(allocator.Batch())
	require.NoError(t, err)
	registry := register(t, alloc, allotprom.Options{})
	want := func(values map[string]float64) {
		t.Helper()
		got := scrape(t, registry)
		for series, value := range values {
			assert.Contains(t, got, series)
			assert.InDelta(t, value, got[series], 1e-9, series)
		}
	}
	running := func(id allocator.AllocationID) allocator.Allocation {
		return allocator.Allocation{ID: id, Framework: "early", Role: "early", Resources: resources.MustParse("cpus:2")}
	}
	apply(t, alloc,
		allocator.AddAgent{Agent: allocator.Agent{ID: "a", Resources: resources.MustParse("cpus:7")}, Running: []allocator.Allocation{running("t1"), running("t2"), running("t3")}},
		allocator.AddFramework{Framework: allocator.Framework{ID: "early", Roles: []string{"early"}, OnRequest: true}},
		allocator.AddFramework{Framework: allocator.Framework{ID: "late", Roles: []string{"late"}, OnRequest: true}},
		allocator.Advance{By: 24 * time.Hour},
		allocator.Request{ID: "large", Framework: "late", Shape: resources.MustParseQuantities("cpus:3")},
		allocator.Request{ID: "small", Framework: "early", Shape: resources.MustParseQuantities("cpus:1"), Count: 2},
		allocator.Allocate{}, allocator.Advance{By: 30 * time.Second},
	)
	want(map[string]float64{
		"allot_holds": 1, "allot_reclaims": 0, "allot_preemptions_total": 0, "allot_recalls_total cause=reclaimed": 0,
		"allot_framework_waiting_requests framework=early":    1,
		"allot_framework_waiting_tasks framework=early":       2,
		"allot_framework_longest_wait_seconds framework=late": 30,
		"allot_role_due_resources resource=cpus role=late":    3,
		"allot_role_past_share_ratio role=late":               0,
	})
	assert.Positive(t, scrape(t, registry)["allot_role_past_share_ratio role=early"])

	apply(t, alloc, allocator.Advance{By: time.Minute})
	want(map[string]float64{"allot_reclaims": 1, "allot_preemptions_total": 1, "allot_recalls_total cause=reclaimed": 1})

	apply(t, alloc, allocator.RemoveAgent{Agent: "a"}, allocator.CancelRequest{Framework: "late", Request: "large"})
	want(map[string]float64{
		"allot_reclaims": 0, "allot_endings_total cause=agent_removed": 3, "allot_framework_longest_wait_seconds framework=late": 0,
	})
}

func TestDevicesAreCountedByState(t *testing.T) {
	alloc, err := allocator.New(allocator.Config{})
	require.NoError(t, err)
	gpus, err := resources.Devices("gpus", "A100", 8)
	require.NoError(t, err)
	running := allocator.Allocation{ID: "t", Framework: "f", Role: "r", Resources: resources.MustParse("gpus[A100#0]:1;gpus[A100#1]:1;gpus[A100#2]:0.5;gpus[A100#3]:1")}
	apply(t, alloc,
		allocator.AddAgent{Agent: allocator.Agent{ID: "a", Resources: gpus}, Running: []allocator.Allocation{running}},
		allocator.AddAgent{Agent: allocator.Agent{ID: "b", Resources: resources.MustParse("cpus:1;gpus[T4#0]:1")}},
		allocator.SetDeviceFailed{Agent: "a", Name: "gpus", Device: "3", Failed: true},
	)
	assert.Zero(t, count(scrape(t, register(t, alloc, allotprom.Options{})), "allot_devices"))
	got := scrape(t, register(t, alloc, allotprom.Options{Devices: true}))
	assert.Equal(t, 8, count(got, "allot_devices"))
	problems, err := testutil.CollectAndLint(allotprom.NewCollector(alloc, allotprom.Options{Devices: true}))
	require.NoError(t, err)
	assert.Empty(t, problems)
	for state, want := range map[string]float64{"idle": 4, "partly_allocated": 1, "allocated": 2, "failed": 1} {
		assert.Equal(t, want, got["allot_devices model=A100 resource=gpus state="+state], state)
	}
	assert.EqualValues(t, 1, got["allot_devices model=T4 resource=gpus state=idle"])
}

func TestWaitingRequestsAreCountedByReason(t *testing.T) {
	alloc := busyAllocator(t)
	apply(t, alloc,
		allocator.AddFramework{Framework: allocator.Framework{ID: "etl", Roles: []string{"etl"}, OnRequest: true}},
		allocator.Request{ID: "huge", Framework: "etl", Shape: resources.MustParseQuantities("cpus:11")},
		allocator.Request{ID: "vast", Framework: "etl", Shape: resources.MustParseQuantities("cpus:12"), Count: 3},
	)
	assert.Zero(t, count(scrape(t, register(t, alloc, allotprom.Options{})), "allot_waiting_requests"))

	got := scrape(t, register(t, alloc, allotprom.Options{Reasons: true}))
	for reason, want := range map[string]float64{"impossible": 2, "framework_inactive": 1, "at_limit": 0} {
		assert.Contains(t, got, "allot_waiting_requests reason="+reason)
		assert.InDelta(t, want, got["allot_waiting_requests reason="+reason], 0, reason)
	}
}
