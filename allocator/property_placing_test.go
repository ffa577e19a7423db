package allocator_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/internal/eventgen"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

const (
	casePlaced   propCase = "gangs placed"
	caseByRule   propCase = "gangs that only a rule keeps waiting"
	caseGathered propCase = "gangs that prefer one place, and can have it"
	caseSpread   propCase = "gangs that are spread"
)

// On a few agents with devices, every way to deal out a gang's tasks is tried. If one obeys the rules the gang is
// placed, in such a way, and in the one that a rule prefers. Hosts lie in racks and racks in zones, as they must for that.
func TestPropertyPlacingAgainstBruteForce(t *testing.T) {
	t.Parallel()
	propEachSeed(t, 1500, propTally{casePlaced: 250, caseByRule: 100, caseSpread: 40, caseGathered: 25}, func(d eventgen.Dice, tally propTally) error {
		return newPropLayout(d).check(tally)
	})
}

var propRack = domain.Attribute("rack")

// propLayout is a small cluster, with one gang that waits.
type propLayout struct {
	config  allocator.Config
	agents  []allocator.Agent
	running []allocator.Allocation
	request allocator.Request
}

func propOneOf[T any](d eventgen.Dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// propPutInRack gives most agents one of three racks, of which two are in one zone.
func propPutInRack(d eventgen.Dice, agent *allocator.Agent) {
	if rack := d.IntN(10) / 3; rack < 3 {
		agent.Attributes = domain.MustParseAttributes(fmt.Sprint("rack:r", rack))
		agent.Domain = domain.Domain{Region: "eu", Zone: fmt.Sprint("z", rack/2)}
	}
}

func newPropLayout(d eventgen.Dice) *propLayout {
	l := &propLayout{config: propOneOf(d, allocator.Config{}, allocator.Advised(), allocator.Batch())}
	for i := range 2 + d.IntN(4) {
		agent := allocator.Agent{ID: allocator.AgentID(fmt.Sprint("n", i)), Resources: propPlain(propAmounts(d, []string{"cpus"}, 2, 7))}
		propPutInRack(d, &agent)
		for id := range d.IntN(4) {
			device := fmt.Sprintf("gpus[%s#%d]:", propOneOf(d, "A", "A", "B"), id)
			agent.Resources = agent.Resources.Add(resources.MustParse(device + "1"))
			if d.IntN(3) == 0 {
				l.running = append(l.running, allocator.Allocation{
					ID: allocator.AllocationID(fmt.Sprint("t", i, ".", id)), Framework: "f", Role: "a", Agent: agent.ID,
					Resources: resources.MustParse(device + propOneOf(d, "0.3", "0.5", "1")), Set: propOneOf(d, "own", "other", "other"),
				})
			}
		}
		l.agents = append(l.agents, agent)
	}
	shape := resources.MustParseQuantities(fmt.Sprintf("cpus:%d;gpus:%s", 1+d.IntN(2), propOneOf(d, "0", "0", "0.3", "0.6", "1", "2")))
	l.request = allocator.Request{ID: "r", Framework: "f", Shape: shape, Count: 1 + d.IntN(4), Gang: true, Set: "own"}
	if shape.Get("gpus") > 0 && d.IntN(4) == 0 {
		l.request.Models = []string{"A"}
	}
	for _, over := range []domain.Subject{domain.Hostname, propRack, domain.Zone} { // from the tightest to the widest
		rule := propOneOf(d, domain.Rule{Kind: domain.Together}, domain.Rule{Kind: domain.PreferTogether}, domain.Rule{Kind: domain.Evenly},
			domain.Rule{Kind: domain.AtMost, Count: 1 + d.IntN(3)}, domain.Rule{Kind: domain.With, Set: "other"}, domain.Rule{Kind: domain.AwayFrom, Set: "other"})
		if rule.Over = over; d.IntN(2) == 0 {
			l.request.Rules = append(l.request.Rules, rule)
		}
	}
	return l
}

// roomOn returns how many tasks fit on an agent.
func (l *propLayout) roomOn(agent allocator.Agent) int {
	free := agent.Resources
	for _, al := range l.running {
		if al.Agent == agent.ID {
			free = free.Sub(al.Resources)
		}
	}
	room := l.request.Count
	for name, want := range l.request.Shape.All() {
		fit := free.Quantities().Get(name) / want
		if name == "gpus" {
			var pieces resources.Scalar // fractions, or whole devices
			for device := range free.Filter(resources.Resource.IsDevice).All() {
				if len(l.request.Models) == 0 || slices.Contains(l.request.Models, device.Device().Model) {
					pieces += device.Amount() / min(want, resources.Unit)
				}
			}
			fit = pieces / max(want/resources.Unit, 1)
		}
		room = min(room, int(fit))
	}
	return room
}

// deals returns every way to fit the tasks, as a number for each agent. Rules are left aside.
func (l *propLayout) deals() [][]int {
	deals := [][]int{nil}
	for _, agent := range l.agents {
		var longer [][]int
		room := l.roomOn(agent)
		for _, deal := range deals {
			for tasks := range min(room, l.request.Count-propSum(deal)) + 1 {
				longer = append(longer, append(slices.Clone(deal), tasks))
			}
		}
		deals = longer
	}
	return slices.DeleteFunc(deals, func(deal []int) bool { return propSum(deal) < l.request.Count })
}

func propSum(numbers []int) (sum int) {
	for _, n := range numbers {
		sum += n
	}
	return sum
}

// byPlace returns where a deal puts tasks, and where those of a set run.
func (l *propLayout) byPlace(deal []int, set string, over domain.Subject) (placed, running map[string]int) {
	placed, running = map[string]int{}, map[string]int{}
	for i, agent := range l.agents {
		place := propPlaceOf(agent, over)
		if deal[i] > 0 {
			placed[place] += deal[i]
		}
		for _, al := range l.running {
			if al.Agent == agent.ID && al.Set == set && place != "" {
				running[place]++
			}
		}
	}
	return placed, running
}

func (l *propLayout) obeys(deal []int, rules ...domain.Rule) bool {
	for _, rule := range rules {
		placed, running := l.byPlace(deal, cmp.Or(rule.Set, "own"), rule.Over)
		members := propMembers{present: running, running: running, staying: running, ever: maps.Clone(running)}
		for place, tasks := range placed {
			members.ever[place] += tasks
		}
		for place := range placed {
			if !members.allow(l.request, rule, placed, place) {
				return false
			}
		}
	}
	return true
}

func (l *propLayout) lawfulDeals() [][]int {
	return slices.DeleteFunc(l.deals(), func(deal []int) bool { return !l.obeys(deal, l.request.Rules...) })
}

func (l *propLayout) check(tally propTally) error {
	var events []allocator.Event
	for _, agent := range l.agents {
		here := slices.DeleteFunc(slices.Clone(l.running), func(al allocator.Allocation) bool { return al.Agent != agent.ID })
		events = append(events, allocator.AddAgent{Agent: agent, Running: here})
	}
	events = append(events, allocator.AddFramework{Framework: allocator.Framework{ID: "f", Roles: []string{"a"}, OnRequest: true}}, l.request, allocator.Allocate{})
	var record allocator.Record
	a := propNew(l.config, &record)
	script := []string{propShow(l.config)}
	var err error
	for _, event := range events {
		script = append(script, propShow(event))
		err = errors.Join(err, a.Apply(event))
	}
	deal := make([]int, len(l.agents))
	for _, o := range record.Offers {
		deal[slices.IndexFunc(l.agents, func(agent allocator.Agent) bool { return agent.ID == o.Agent })] = len(o.Placements)
		for _, p := range o.Placements {
			err = errors.Join(err, propSuits(propPartsOf(l.request)[0], p.Resources))
		}
	}
	if err = errors.Join(err, a.CheckInvariants(), l.judge(deal, tally)); err != nil {
		return fmt.Errorf("after\n\t%s\nthe agents get %v tasks: %w", strings.Join(script, "\n\t"), deal, err)
	}
	return nil
}

func (l *propLayout) judge(deal []int, tally propTally) error {
	lawful := l.lawfulDeals()
	if len(lawful) == 0 && propSum(deal) == 0 {
		tally.countIf(caseByRule, len(l.deals()) > 0)
		return nil
	}
	if !slices.ContainsFunc(lawful, func(other []int) bool { return slices.Equal(other, deal) }) {
		return fmt.Errorf("it is not among those that obey the rules, %v", lawful)
	}
	tally[casePlaced]++
	wishes := slices.DeleteFunc(slices.Clone(l.request.Rules), func(rule domain.Rule) bool {
		return rule.Kind != domain.PreferTogether && rule.Kind != domain.Evenly && rule.Kind != domain.Together
	})
	if len(wishes) != 1 || wishes[0].Kind == domain.Together {
		return nil // several may pull different ways
	}
	best := slices.MinFunc(lawful, func(a, b []int) int { return l.costOf(a, wishes[0]) - l.costOf(b, wishes[0]) })
	if l.costOf(best, wishes[0]) < l.costOf(deal, wishes[0]) {
		return fmt.Errorf("%v would suit %q better", best, wishes[0])
	}
	tally.countIf(caseSpread, wishes[0].Kind == domain.Evenly)
	tally.countIf(caseGathered, wishes[0].Kind == domain.PreferTogether && l.costOf(deal, wishes[0]) == 0)
	return nil
}

// costOf is zero or one for a wish to be together. For an even spread it is the sum of the squares of the places' tasks.
func (l *propLayout) costOf(deal []int, wish domain.Rule) (cost int) {
	placed, running := l.byPlace(deal, "own", wish.Over)
	if wish.Kind == domain.PreferTogether {
		maps.Copy(placed, running)
		return min(len(placed)-1+placed[""], 1)
	}
	const nowhere = 1000 // the last resort
	for place, tasks := range placed {
		if place == "" {
			cost += nowhere * tasks
		} else {
			cost += tasks * (tasks + 2*running[place])
		}
	}
	return cost
}
