package alloctest

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/due"
	"github.com/allot/allot/resources"
)

// dueFamily is a kind of cluster in which the allocator's dues and ours mean the same. They differ by design where a
// guarantee, a parent's demand or a demand beyond the cluster has several resources: ours keeps its proportions.
type dueFamily struct {
	roles, shapes []string
	hasQuota      bool
}

// The half-life is 64 minutes, so that the allocator renews past shares at each whole minute.
const dueHalfLife = 64 * time.Minute

func TestDuesAgreeWithTheAllocators(t *testing.T) {
	const seeds, steps = 40, 20
	for name, family := range map[string]dueFamily{
		"nested roles with quota": {
			roles: []string{"a", "a/x", "a/y", "b", "c/z"}, shapes: []string{"cpus:1", "cpus:2", "cpus:3"}, hasQuota: true,
		},
		"two resources": {
			roles: []string{"a", "b", "c", "d"}, shapes: []string{"cpus:1;mem:3", "cpus:3;mem:1", "cpus:2;mem:2", "mem:2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			mattered := 0
			for seed := range uint64(seeds) {
				c := family.newCluster(t, seed)
				for step := range steps {
					c.changeDemand(family, step)
					c.advanceTo(c.Now() + time.Duration(1+c.random.IntN(90))*time.Minute)
					ours := c.survey(c.past).standings
					for role, theirs := range c.alloc.Dues() {
						share := theirs.DominantShare(c.firmTotal())
						require.InDelta(t, share, ours[role].due, 1e-3, "seed %d, step %d, role %s", seed, step, role)
					}
					if largestGap(ours, c.survey(due.NewPast(0)).standings) > 0.02 {
						mattered++
					}
				}
			}
			t.Logf("past use moved a due by over 0.02 in %d of %d steps", mattered, seeds*steps)
			assert.Greater(t, mattered, seeds*steps/4, "past use mattered too seldom")
		})
	}
}

// newCluster has a framework in each role, with the role's place as its id.
func (f dueFamily) newCluster(t *testing.T, seed uint64) *Cluster {
	c := New(t, allocator.Config{Seed: seed, HalfLife: dueHalfLife})
	c.AddAgents(2, "cpus:18;mem:18")
	for i, role := range f.roles {
		framework := allocator.Framework{ID: allocator.FrameworkID(fmt.Sprint(i)), Roles: []string{role}, OnRequest: true}
		c.Apply(allocator.AddFramework{Framework: framework})
		c.SetWeight(role, float64(1+c.random.IntN(3)))
	}
	if f.hasQuota {
		c.SetQuota("a", fmt.Sprint("cpus:", 4+c.random.IntN(12)), "")
		c.SetQuota("a/x", fmt.Sprint("cpus:", 1+c.random.IntN(4)), "")
		c.SetQuota("b", "", fmt.Sprint("cpus:", 6+c.random.IntN(24)))
	}
	return c
}

// changeDemand has one framework end its work and ask for other work, and then launches all that is offered.
// No framework wants more than the cluster has.
func (c *Cluster) changeDemand(family dueFamily, step int) {
	id := allocator.FrameworkID(fmt.Sprint(c.random.IntN(len(family.roles))))
	status, err := c.alloc.Framework(id)
	require.NoError(c.t, err)
	for _, request := range status.Waiting {
		c.Apply(allocator.CancelRequest{Framework: id, Request: request.ID})
	}
	for _, task := range c.Running(id) {
		c.Apply(allocator.Release{Allocations: []allocator.AllocationID{task.ID}})
	}
	if count := c.random.IntN(13); count > 0 {
		shape := resources.MustParseQuantities(family.shapes[c.random.IntN(len(family.shapes))])
		c.Apply(allocator.Request{ID: allocator.RequestID(fmt.Sprint(step)), Framework: id, Shape: shape, Count: count})
	}
	c.cycle()
	for _, offer := range c.alloc.Offers(allocator.Selector{}) {
		accept := allocator.Accept{Offers: []allocator.OfferID{offer.ID}}
		for i, placement := range offer.Placements {
			task := allocator.AllocationID(fmt.Sprintf("t%d-%d", offer.ID, i))
			accept.Operations = append(accept.Operations, placement.Launch(task))
		}
		c.Apply(accept)
	}
}

func largestGap(a, b map[string]standing) (gap float64) {
	for role := range a {
		gap = max(gap, math.Abs(a[role].due-b[role].due))
	}
	return gap
}

// Role a has had all for one half-life, and keeps it while b waits. After x more half-lives its past share
// is 1 - 2^-x / 2, and it is due half of the rest. The mean of that over the first of them is 1 / (8 ln 2).
func TestDuesDriftWhileNothingHappens(t *testing.T) {
	c := New(t, allocator.Config{HalfLife: dueHalfLife})
	c.AddAgent("a1", "cpus:10")
	c.Add("early", "a", Greedy("cpus:10"))
	c.cycle()
	c.advanceTo(dueHalfLife)
	c.Add("late", "b", Greedy("cpus:10"))
	c.advanceTo(2 * dueHalfLife)
	_, meanDue := c.MeanShare("a")
	assert.InDelta(t, (1+1/(8*math.Ln2))/2, meanDue, 1e-3)
}
