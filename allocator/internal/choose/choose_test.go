package choose

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

type node struct {
	id     string
	site   domain.Site
	free   resources.Resources
	member Member[*node]
}

// cluster is a Trial in which all that is free may be had, except on the nodes that are barred.
type cluster struct {
	Chooser[*node]
	barred []string
	costs  map[string]float64
}

// newCluster takes nodes such as "r1-a=2": the node r1-a in the rack r1, with 2 cpus free. They are in order of id.
func newCluster(nodes ...string) *cluster {
	c := &cluster{}
	c.MemberOf = func(n *node) *Member[*node] { return &n.member }
	c.Free.Measure = func(n *node, facts *place.Facts) {
		size := place.SizeOfRoom(n.free)
		facts.Bounds = place.Bounds{Near: size, Far: size}
	}
	for _, text := range nodes {
		id, cpus, _ := strings.Cut(text, "=")
		rack, _, _ := strings.Cut(id, "-")
		n := &node{id: id, free: resources.MustParse("cpus:" + cpus)}
		n.site.Attributes = domain.MustParseAttributes("rack:" + rack)
		c.Join(&n.member, n, id, &n.site)
	}
	return c
}

func (c *cluster) Allows(n *node) bool                        { return !slices.Contains(c.barred, n.id) }
func (c *cluster) RoomOn(n *node) (resources.Resources, bool) { return n.free, c.Allows(n) }
func (c *cluster) AllowsKey() string                          { return strings.Join(c.barred, " ") }
func (c *cluster) IsFilled(*node) bool                        { return false }
func (c *cluster) WidestLevel() int                           { return 0 }

func (c *cluster) Costs(nodes []*node) (costs []float64) {
	for place, n := range nodes {
		costs = append(costs, float64(place)+c.costs[n.id])
	}
	return costs
}

// place returns the nodes of that many tasks of one cpu, or nil unless all fit.
func (c *cluster) place(tasks int, rules ...domain.Rule) (ids []string) {
	task := place.Task{Shape: resources.MustParseQuantities("cpus:1")}
	start := Start[*node]{Trial: c, Among: c.Free.All(), AsksCosts: c.costs != nil}
	start.Task, start.Tasks = &task, tasks
	start.Need = place.Need{Size: task.Size(), Tasks: int32(tasks), Limit: place.Never}
	if len(rules) > 0 {
		start.Rules = place.Rules[*node]{Arrangement: place.Arrange(rules, nil), HostOf: hostOf}
	}
	c.Fill(&start)
	if !start.IsComplete() {
		return nil
	}
	for _, spot := range start.Spots {
		ids = append(ids, spot.Agent.id)
	}
	return ids
}

func TestEachWayOfChoosing(t *testing.T) {
	together := []domain.Rule{{Kind: domain.Together, Over: rack}}
	evenly := []domain.Rule{{Kind: domain.Evenly, Over: rack}}
	cases := map[string]struct {
		tasks  int
		rules  []domain.Rule
		barred []string
		costs  map[string]float64
		want   []string
	}{
		"in order":                     {tasks: 3, want: []string{"r1-a", "r1-a", "r1-b"}},
		"past a barred node":           {tasks: 3, barred: []string{"r1-a"}, want: []string{"r1-b", "r1-b", "r2-a"}},
		"too many":                     {tasks: 8},
		"spread":                       {tasks: 3, rules: evenly, want: []string{"r1-a", "r2-a", "r1-a"}},
		"in the tightest rack":         {tasks: 3, rules: together, want: []string{"r2-a", "r2-b", "r2-b"}},
		"in the one rack that has all": {tasks: 4, rules: together, want: []string{"r1-a", "r1-a", "r1-b", "r1-b"}},
		"in no rack":                   {tasks: 5, rules: together},
		"cheapest first":               {tasks: 3, costs: map[string]float64{"r2-b": -9}, want: []string{"r2-b", "r2-b", "r1-a"}},
		"spread, cheapest first":       {tasks: 2, rules: evenly, costs: map[string]float64{"r1-a": 9}, want: []string{"r1-b", "r2-a"}},
		"in the cheapest rack":         {tasks: 3, rules: together, costs: map[string]float64{"r2-a": 99}, want: []string{"r1-a", "r1-a", "r1-b"}},
		"past a dear node of a rack":   {tasks: 2, rules: together, costs: map[string]float64{"r2-a": 99}, want: []string{"r2-b", "r2-b"}},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			c := newCluster("r1-a=2", "r1-b=2", "r2-a=1", "r2-b=2")
			c.barred, c.costs = test.barred, test.costs
			assert.Equal(t, test.want, c.place(test.tasks, test.rules...))
		})
	}
}
