package allotprom_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/alloctest"
	allotprom "github.com/allot/allot/prometheus"
)

func TestPartsReplacementsAndProtectedRequestsShow(t *testing.T) {
	c := alloctest.New(t, allocator.Config{})
	registry := register(t, c.Allocator(), allotprom.Options{Reasons: true})
	want := func(values map[string]float64) {
		t.Helper()
		assert.Subset(t, scrape(t, registry), values)
	}
	add := func(id allocator.FrameworkID, task alloctest.Task) {
		c.AddFramework(allocator.Framework{ID: id, Roles: []string{string(id)}, OnRequest: true}, alloctest.Tasks(task))
	}
	add("ml", alloctest.Task{ReplaceWithin: time.Hour, Parts: []alloctest.Part{
		{Name: "head", Shape: "cpus:1"}, {Name: "workers", Shape: "gpus:8", Count: 3},
	}})
	c.RunLive(time.Minute)
	want(map[string]float64{
		"allot_framework_waiting_tasks framework=ml": 4, "allot_framework_longest_wait_seconds framework=ml": 60,
		"allot_waiting_replacements": 0, "allot_waiting_requests reason=beyond_the_guarantee": 0,
	})

	c.AddAgent("front", "cpus:1")
	c.AddAgents(3, "gpus:8")
	c.Settle()
	c.Apply(allocator.RemoveAgent{Agent: "a1"}, allocator.RemoveAgent{Agent: "a2"}, allocator.RemoveAgent{Agent: "a3"})
	want(map[string]float64{"allot_waiting_replacements": 3, "allot_framework_waiting_tasks framework=ml": 3})
	c.AddAgents(2, "gpus:8")
	c.RunLive(2 * time.Hour)
	want(map[string]float64{
		"allot_waiting_replacements": 0, "allot_replacements_total": 2, "allot_gangs_not_replaced_total": 1,
		"allot_recalls_total cause=not_replaced": 3,
	})

	c.SetQuota("web", "gpus:8", "")
	add("web", alloctest.Task{Shape: "gpus:8", Count: 2, Guaranteed: true})
	c.Settle()
	want(map[string]float64{"allot_waiting_requests reason=beyond_the_guarantee": 1})
}
