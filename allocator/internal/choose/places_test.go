package choose

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

var rack, block = domain.Attribute("rack"), domain.Attribute("block")

// hall is a cluster whose nodes keep changing, with a set "db" and the request's own running on some.
type hall struct {
	cluster
	random   *rand.Rand
	nodes    []*node
	closesAt map[*node]time.Duration
	widest   int
}

func newHall(seed uint64) *hall {
	h := &hall{random: rand.New(rand.NewPCG(seed, 0)), closesAt: map[*node]time.Duration{}}
	h.MemberOf = func(n *node) *Member[*node] { return &n.member }
	h.Free.Measure = func(n *node, facts *place.Facts) {
		size := place.SizeOfRoom(n.free)
		facts.Bounds = place.Bounds{Near: size, Far: size, ClosesAt: h.closesAt[n], BookedAt: place.Never}
		facts.Major = uint64(n.free.Counts().Get("cpus"))
	}
	for i := range 120 {
		h.nodes = append(h.nodes, &node{id: fmt.Sprint("n", i)})
		h.move(h.nodes[i])
	}
	return h
}

// move puts a node in any rack, or in none. Racks of one name are in both blocks.
func (h *hall) move(n *node) {
	h.Leave(&n.member)
	attributes := fmt.Sprint("block:b", h.random.IntN(2))
	if h.random.IntN(20) > 0 {
		attributes += fmt.Sprint(";rack:r", h.random.IntN(8))
	}
	n.site.Attributes = domain.MustParseAttributes(attributes)
	h.Join(&n.member, n, n.id, &n.site)
	h.refill(n)
}

func (h *hall) refill(n *node) {
	n.free, h.closesAt[n] = resources.MustParse(fmt.Sprint("cpus:", h.random.IntN(6))), place.Never
	if h.random.IntN(40) == 0 {
		h.closesAt[n] = time.Duration(h.random.IntN(10))
	}
	h.Changed(&n.member)
}

func (h *hall) anyNode() *node { return h.nodes[h.random.IntN(len(h.nodes))] }

func (h *hall) WidestLevel() int { return h.widest }

func hostOf(n *node) place.Host { return place.Host{ID: n.id, Site: &n.site} }

// anyStart returns a function that makes the same start each time.
func (h *hall) anyStart(rules []domain.Rule, mostTasks int) func() *Start[*node] {
	task := place.Task{Shape: resources.MustParseQuantities(fmt.Sprint("cpus:", 1+h.random.IntN(3)))}
	tasks, now := 1+h.random.IntN(mostTasks), time.Duration(h.random.IntN(5))
	need := place.Need{Size: task.Size(), Tasks: int32(tasks), Limit: place.Never, RunsFor: time.Duration(h.random.IntN(5))}
	running := map[string][]*node{}
	for range h.random.IntN(2) * h.random.IntN(30) {
		set := []string{"", "db"}[h.random.IntN(2)]
		running[set] = append(running[set], h.anyNode())
	}
	tallyOf := func(set string, over domain.Subject) place.Tally {
		tally := place.Tally{}
		for _, n := range running[set] {
			tally.Add(hostOf(n), over, place.Count{Present: 1, Staying: 1, Running: 1})
		}
		return tally
	}
	return func() *Start[*node] {
		start := &Start[*node]{Trial: h, Among: h.Free.All(), Need: need, Now: now}
		start.Task, start.Tasks = &task, tasks
		start.Rules = place.Rules[*node]{Arrangement: place.Arrange(rules, tallyOf), HostOf: hostOf}
		_, h.widest = start.Rules.Levels()
		return start
	}
}

func TestPlacesOfTheIndexLeadToWhatALookAtEachAgentFinds(t *testing.T) {
	onePerHost := domain.Rule{Kind: domain.AtMost, Over: domain.Hostname, Count: 1}
	awayFromDB := domain.Rule{Kind: domain.AwayFrom, Over: rack, Set: "db"}
	together, evenly := domain.Rule{Kind: domain.Together, Over: rack}, domain.Rule{Kind: domain.Evenly, Over: rack}
	for name, c := range map[string]struct {
		mostTasks int
		rules     []domain.Rule
	}{
		"together":               {20, []domain.Rule{together}},
		"together, one per host": {12, []domain.Rule{together, onePerHost}},
		"together and away":      {12, []domain.Rule{together, awayFromDB}},
		"rack and then block":    {50, []domain.Rule{{Kind: domain.PreferTogether, Over: rack}, {Kind: domain.Together, Over: block}}},
		"rather together":        {50, []domain.Rule{{Kind: domain.PreferTogether, Over: rack}}},
		"evenly":                 {12, []domain.Rule{evenly}},
		"evenly twice":           {12, []domain.Rule{{Kind: domain.Evenly, Over: block}, evenly}},
		"evenly and away":        {12, []domain.Rule{evenly, awayFromDB, onePerHost}},
		"away":                   {8, []domain.Rule{awayFromDB}},
		"two to a rack":          {12, []domain.Rule{{Kind: domain.AtMost, Over: rack, Count: 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			const rounds = 600
			h, placed := newHall(1), 0
			for round := range rounds {
				h.refill(h.anyNode())
				if round%5 == 0 {
					h.move(h.anyNode())
					h.barred = []string{h.anyNode().id}
				}
				newStart := h.anyStart(c.rules, c.mostTasks)
				byPlace, byAgent := newStart(), newStart()
				byAgent.area = slices.AppendSeq([]*node{}, search[*node]{&h.Chooser, byAgent}.inOrder)
				h.Fill(byPlace)
				h.Fill(byAgent)
				require.Equal(t, nodesOf(byAgent), nodesOf(byPlace), "round %d", round)
				if byPlace.IsComplete() {
					placed++
				}
			}
			assert.Greater(t, placed, rounds/4)
		})
	}
}

func nodesOf(start *Start[*node]) (ids []string) {
	for _, spot := range start.Spots {
		ids = append(ids, spot.Agent.id)
	}
	return ids
}
