package preempt_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/resources"
)

func cpus(n int) resources.Quantities {
	return resources.Quantities{}.With("cpus", resources.Scalar(n)*resources.Unit)
}

// stage is a full cluster with one name, and the role "owner" that wants room on it.
type stage struct {
	preempt.Cluster
	books ledger.Ledger
	roles map[string]*preempt.Role
	tasks []task
}

type task struct {
	victim      *preempt.Victim
	role        string
	agent, cpus int
}

func newStage(agents int, guarantees map[string]int) *stage {
	s := &stage{roles: map[string]*preempt.Role{}}
	for _, name := range []string{"owner", "x", "y"} {
		s.roles[name] = &preempt.Role{Name: name, Account: s.books.Open(name, nil), Weight: 1, Scope: &preempt.Scope{}}
		s.roles[name].HasClaim = func(*ledger.Account) bool { return false }
		s.roles[name].Account.SetQuota(cpus(guarantees[name]), resources.Limits{})
	}
	for i := range agents {
		s.Agents = append(s.Agents, &preempt.Agent{Number: i})
	}
	s.Trial = s.books.Try()
	return s
}

func (s *stage) run(role string, agent, size int, v preempt.Victim) {
	v.Number, v.Name = len(s.tasks), fmt.Sprint("t", len(s.tasks))
	v.Tasks, v.Size = 1, float64(size)
	stake := preempt.Stake{Role: s.roles[role], Use: ledger.Allocated, Charge: cpus(size), Headroom: cpus(size), Counted: cpus(size), IsUse: true}
	s.Gain(&stake)
	if v.Tier == preempt.Leaving {
		s.Lose(&stake)
	}
	v.AddStake(stake)
	v.Frees(s.Agents[agent], resources.MustParse(cpus(size).String()))
	s.Add(&v)
	s.Total = s.Total.Add(cpus(size))
	s.tasks = append(s.tasks, task{&v, role, agent, size})
}

func (s *stage) search(size, count int) *preempt.Search {
	return &preempt.Search{
		Claimant: preempt.Claimant{
			Cluster: &s.Cluster, Role: s.roles["owner"],
			Dues:  preempt.Dues{Own: preempt.Due{Share: 1}},
			Parts: preempt.Parts{{Task: place.Task{Shape: cpus(size)}, Count: count, Allows: func(*preempt.Agent) bool { return true }}},
		},
		Reach:  ledger.Guaranteed,
		Usable: func(_ *preempt.Agent, room resources.Resources) resources.Resources { return room },
	}
}

// judge says of a set of tasks, with a bit for each, how many of a size fit without them, and whether they may
// go: they may if each role is still above its guarantee when its largest one goes, as the last.
func (s *stage) judge(set, size int) (fit int, mayGo bool) {
	freed, left, largest := map[int]int{}, map[string]int{}, map[string]int{}
	for i, task := range s.tasks {
		if set&(1<<i) == 0 {
			left[task.role] += task.cpus
			continue
		}
		freed[task.agent] += task.cpus
		largest[task.role] = max(largest[task.role], task.cpus)
	}
	for _, room := range freed {
		fit += room / size
	}
	for role, last := range largest {
		if s.roles[role].Account.Quota().Guarantees.Contains(cpus(left[role] + last)) {
			return fit, false
		}
	}
	return fit, true
}

func TestVictimsForAGuaranteeAgainstEverySet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	plans := 0
	const rounds = 1000
	for round := range rounds {
		size, count := 1+random.IntN(7), 1+random.IntN(3)
		s := newStage(3, map[string]int{"owner": size * count, "x": random.IntN(8), "y": random.IntN(8)})
		for range 7 {
			s.run([]string{"x", "y"}[random.IntN(2)], random.IntN(3), 1+random.IntN(4), preempt.Victim{Tier: preempt.Firm, Priority: random.IntN(3)})
		}
		exists := false
		for set := range 1 << len(s.tasks) {
			fit, mayGo := s.judge(set, size)
			exists = exists || mayGo && fit >= count
		}
		required := s.books.Required()
		plan, failure := s.search(size, count).Tasks(preempt.Terms{Grounds: preempt.ForGuarantee})
		require.Equal(t, exists, failure == preempt.Succeeded, "round %d", round)
		if !exists {
			require.Equal(t, required.String(), s.books.Required().String(), "a search that fails leaves the ledger as it was")
			continue
		}
		plans++
		named := 0
		for _, v := range plan.Victims {
			named |= 1 << v.Number
		}
		fit, mayGo := s.judge(named, size)
		require.True(t, mayGo && fit >= count && len(plan.Spots) == count, "round %d", round)
		for _, v := range plan.Victims {
			fit, _ := s.judge(named&^(1<<v.Number), size)
			require.Less(t, fit, count, "round %d: %s could be spared", round, v.Name)
		}
	}
	assert.Greater(t, plans, rounds/4)
	assert.Less(t, plans, rounds*9/10)
}

func namesIn(plan preempt.Plan) (names []string) {
	for _, v := range plan.Victims {
		names = append(names, v.Name)
	}
	return names
}

func TestVictimsGoInOrder(t *testing.T) {
	inOrder := []preempt.Victim{
		{Tier: preempt.Leaving, Priority: 9},
		{Tier: preempt.Offered, Priority: 9},
		{Tier: preempt.Revocable, Priority: 9},
		{Tier: preempt.Firm, Priority: 0, Work: 9},
		{Tier: preempt.Firm, Priority: 1, Work: 1},
		{Tier: preempt.Firm, Priority: 1, Work: 2, Start: 2},
		{Tier: preempt.Firm, Priority: 1, Work: 2, Start: 1},
	}
	for _, agents := range []int{1, len(inOrder)} {
		s := newStage(agents, map[string]int{"owner": len(inOrder)})
		for i, v := range slices.Backward(inOrder) {
			s.run("x", i%agents, 1, v)
		}
		search := s.search(1, 1)
		for _, task := range slices.Backward(s.tasks) {
			plan, _ := search.Tasks(preempt.Terms{Grounds: preempt.ForGuarantee})
			require.Equal(t, []string{task.victim.Name}, namesIn(plan), "on %d agents", agents)
		}
	}
}

func TestEachGroundStopsAtItsLine(t *testing.T) {
	served := func(search *preempt.Search, ground preempt.Grounds) (tasks int) {
		for ; ; tasks++ {
			if _, failure := search.Tasks(preempt.Terms{Grounds: ground}); failure != preempt.Succeeded {
				return tasks
			}
		}
	}
	filled := func(role string, victim func(int) preempt.Victim) *stage {
		s := newStage(2, nil)
		for i := range 8 {
			s.run(role, i%2, 1, victim(i))
		}
		return s
	}
	byPriority := func(i int) preempt.Victim { return preempt.Victim{Tier: preempt.Firm, Priority: i} }

	assert.Equal(t, 4, served(filled("x", byPriority).search(1, 1), preempt.ForFairShare), "up to parity")

	s := filled("x", byPriority)
	s.roles["x"].Due = 0.75
	assert.Equal(t, 2, served(s.search(1, 1), preempt.ForFairShare), "down to the other's due")

	own, other := filled("owner", byPriority).search(1, 1), filled("x", byPriority).search(1, 1)
	own.Priority, other.Priority = 3, 3
	assert.Equal(t, 3, served(own, preempt.ForPriority), "lower priorities alone")
	assert.Equal(t, 0, served(other, preempt.ForPriority), "and none of another role")

	elastic := filled("x", func(int) preempt.Victim { return preempt.Victim{Tier: preempt.Firm} })
	gang, spares := &preempt.Victim{IsProtected: true}, 3
	for _, task := range elastic.tasks {
		gang.Include(task.victim, &spares)
	}
	assert.Equal(t, 3, served(elastic.search(1, 1), preempt.ForFairShare), "down to an elastic gang's least")
}
