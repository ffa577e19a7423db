package sim_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEntitlement(t *testing.T) {
	for name, c := range map[string]struct {
		roles string
		// wants are the needs of each role's hundred tasks.
		wants map[string]string
		want  map[string]float64
	}{
		"weights":            {`{name: a, weight: 3}`, map[string]string{"a": "cpus:1", "b": "cpus:1"}, map[string]float64{"a": 0.75, "b": 0.25}},
		"little demand":      {``, map[string]string{"a": "cpus:0.1", "b": "cpus:1"}, map[string]float64{"a": 0.1, "b": 0.9}},
		"a limit":            {`{name: a, limits: "cpus:20"}`, map[string]string{"a": "cpus:1", "b": "cpus:1"}, map[string]float64{"a": 0.2, "b": 0.8}},
		"a large guarantee":  {`{name: a, guarantees: "cpus:70"}`, map[string]string{"a": "cpus:1", "b": "cpus:1"}, map[string]float64{"a": 0.7, "b": 0.3}},
		"a small guarantee":  {`{name: a, guarantees: "cpus:10"}`, map[string]string{"a": "cpus:1", "b": "cpus:1"}, map[string]float64{"a": 0.5, "b": 0.5}},
		"separate resources": {``, map[string]string{"a": "cpus:1", "b": "cpus:1", "c": "mem:1"}, map[string]float64{"a": 0.5, "b": 0.5, "c": 1}},
		"nesting":            {``, map[string]string{"a": "cpus:1", "a/x": "cpus:1", "b": "cpus:1"}, map[string]float64{"a": 0.5, "a/x": 0.25, "b": 0.5}},
	} {
		t.Run(name, func(t *testing.T) {
			body := fmt.Sprintf("agents: [{name: a, resources: \"cpus:100;mem:100\"}]\nroles: [%s]\nframeworks:\n", c.roles)
			for role, needs := range c.wants {
				body += fmt.Sprintf("  - {name: %q, mode: requests, tasks: [{needs: %q, count: 100}]}\n", role, needs)
			}
			entitlements, shares := map[string]float64{}, map[string]float64{}
			for _, role := range play(t, parse(t, body)).Roles {
				entitlements[role.Name], shares[role.Name] = role.Entitlement, role.Share
			}
			assert.Equal(t, c.want, entitlements)
			assert.InDeltaMapValues(t, c.want, shares, 0.011, "the allocator agrees, to within a task")
		})
	}
}

func TestNothingIsDueWhileAllAgentsAreDown(t *testing.T) {
	r := play(t, parse(t, `
duration: 100s
agents: [{name: a, resources: "cpus:4", outages: [{at: 50s}]}]
roles: [{name: eng, guarantees: "cpus:2"}]
frameworks: [{name: eng/web, tasks: [{needs: "cpus:1", count: 4}]}]`))
	assert.Equal(t, []float64{0.5, 0.5}, []float64{r.Roles[0].Entitlement, r.Roles[1].Entitlement})
}

// Role a has all for one half-life, and keeps it for another while b waits. After x of that second one its past
// share is 1 - 2^-x / 2, and it is entitled to half of the rest. The mean of that is 1 / (8 ln 2).
func TestEntitlementCountsPastUse(t *testing.T) {
	r := play(t, parse(t, `
duration: 2h
settings: {half_life_seconds: 3600}
agents: [{name: a, resources: "cpus:4"}]
frameworks:
  - {name: a, mode: requests, tasks: [{needs: "cpus:4", count: 1}]}
  - {name: b, mode: requests, tasks: [{needs: "cpus:4", count: 1, start: 1h}]}`))
	second := 1 / (8 * math.Ln2)
	assert.InDelta(t, (1+second)/2, r.Roles[0].Entitlement, 1e-3)
	assert.InDelta(t, (1-second)/2, r.Roles[1].Entitlement, 1e-3)
}
