package pack

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/allot/allot/resources"
)

const (
	// maxShapes is how many shapes are told apart. Any more are rounded, until pricing drops the rarer half.
	maxShapes = 1024
	// minPeriod is the period of a small cluster. A larger one has a task for each agent.
	minPeriod = 64
	// fading is what is left of a shape's weight after each period, and leastWeight is where that stops.
	fading, leastWeight = 0.75, 1.0 / (1 << 20)
)

// Seen is a shape, and how many tasks have had it. Earlier tasks count for less.
type Seen struct {
	Shape
	Weight float64
}

// Schedule says when prices are next due. A pricing costs in proportion to the agents, and so does the period between two.
type Schedule struct {
	// Asked and Placed count tasks since the last pricing. The next comes when either reaches Wait,
	// which doubles up to the period, as the first few tasks teach the most.
	Asked, Placed, Wait int
	// Unfaded counts tasks since the weights last faded.
	Unfaded int
	// Ceiling is how far the cluster can grow before its prices are out of date.
	Ceiling resources.Quantities
}

// Learnt is the whole state of a Policy.
type Learnt struct {
	Mix      []Seen // the heaviest first
	Prices   Prices
	Schedule Schedule
}

// Policy learns the mix of shapes, and keeps prices for it. The zero value has seen nothing.
type Policy struct {
	mix map[string]*Seen
	// largest has every name that the mix asks for.
	largest  resources.Quantities
	prices   Prices
	schedule Schedule
	key      []byte
}

// Cluster is the size of the agents, whether they are in use or not.
type Cluster struct {
	Agents int
	// Largest has the most that any one agent has of each name.
	Total, Largest resources.Quantities
}

func periodOf(agents int) int { return max(agents, minPeriod) }

// HasPrices reports false if there is nothing to go by, or nothing that could be stranded.
func (p *Policy) HasPrices() bool { return len(p.prices) > 0 }

// Learn counts tasks that have been asked for, in a cluster with that many agents and that total.
func (p *Policy) Learn(shape Shape, tasks, agents int, total resources.Quantities) {
	period := periodOf(agents)
	tasks = min(tasks, period) // so that no one request drowns out the others for long
	shape = p.known(shape)
	seen := p.mix[string(p.key)]
	if seen == nil {
		for name := range shape.Amounts.All() {
			if p.largest.Get(name) == 0 && total.Get(name) > 0 {
				p.schedule.Wait = 0
			}
		}
		seen = p.add(Seen{Shape: shape})
	}
	seen.Weight += float64(tasks)
	p.schedule.Asked += tasks
	p.schedule.Unfaded += tasks
	if p.schedule.Unfaded >= period {
		p.schedule.Unfaded = 0
		for _, each := range p.mix {
			each.Weight = max(each.Weight*fading, leastWeight)
		}
	}
}

// known returns the shape as it is learnt and ranked, and leaves its key in p.key.
// Where shapes seldom repeat, rounding lets them share their rankings.
func (p *Policy) known(shape Shape) Shape {
	p.key = shape.appendKey(p.key[:0])
	if len(p.mix) >= maxShapes && p.mix[string(p.key)] == nil {
		shape = shape.coarse()
		p.key = shape.appendKey(p.key[:0])
	}
	return shape
}

func (p *Policy) add(seen Seen) *Seen {
	if p.mix == nil {
		p.mix = map[string]*Seen{}
	}
	p.mix[string(seen.appendKey(nil))] = &seen
	p.largest = p.largest.Max(seen.Amounts)
	return &seen
}

// Placed counts tasks that have been given room.
func (p *Policy) Placed(tasks int) {
	if p.HasPrices() {
		p.schedule.Placed += tasks
	}
}

// IsDue reports whether it is time for [Index.Reprice], in a cluster with that total.
func (p *Policy) IsDue(total resources.Quantities) bool {
	s := &p.schedule
	return len(p.mix) > 0 && (max(s.Asked, s.Placed) >= s.Wait || !s.Ceiling.Contains(total))
}

func (p *Policy) reprice(cluster Cluster, total resources.Quantities, rooms []*group) {
	mix := p.sorted()
	if len(mix) > maxShapes {
		mix = mix[:maxShapes/2]
		p.setMix(mix)
	}
	p.prices = price(mix, cluster, rooms)
	p.schedule = Schedule{Wait: min(max(2*p.schedule.Wait, 1), periodOf(cluster.Agents)), Unfaded: p.schedule.Unfaded}
	for name, amount := range total.All() {
		p.schedule.Ceiling = p.schedule.Ceiling.With(name, amount/4)
	}
	p.schedule.Ceiling = p.schedule.Ceiling.Add(total)
}

func (p *Policy) sorted() []Seen {
	var mix []Seen
	for _, key := range slices.Sorted(maps.Keys(p.mix)) {
		mix = append(mix, *p.mix[key])
	}
	slices.SortStableFunc(mix, func(a, b Seen) int { return cmp.Compare(b.Weight, a.Weight) })
	return mix
}

func (p *Policy) setMix(mix []Seen) {
	p.mix, p.largest = nil, resources.Quantities{}
	for _, seen := range mix {
		p.add(seen)
	}
}

// Learnt returns the policy's state. It shares the prices and shapes with the policy, which replaces them and never
// changes them. So the caller may read it at any time, and must not write to it.
func (p *Policy) Learnt() Learnt { return Learnt{p.sorted(), p.prices, p.schedule} }

// Restore gives a new policy the state of another.
func (p *Policy) Restore(learnt Learnt) error {
	const most = 1 << 40
	s := learnt.Schedule
	if min(s.Asked, s.Placed, s.Wait, s.Unfaded) < 0 || max(s.Asked, s.Placed, s.Wait, s.Unfaded) > most {
		return errors.New("the schedule of prices is out of range")
	}
	for _, seen := range learnt.Mix {
		if isInRange := seen.Weight >= leastWeight && seen.Weight <= most; !isInRange {
			return errors.New("the weight of a shape is out of range")
		}
	}
	if !learnt.Prices.isValid() {
		return errors.New("a price is out of range")
	}
	p.setMix(learnt.Mix)
	p.prices, p.schedule = learnt.Prices, s
	return nil
}
