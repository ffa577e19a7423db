package place

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/resources"
)

// Running is a task that is expected to end.
type Running struct {
	// Resources is the part of it that the waiting task could use.
	Resources resources.Resources
	Start     time.Duration
	// End is when its time limit ends, or Never.
	End time.Duration
	// HandsOver says that its end would start the waiting task with no hold at all. Waiting for it gains nothing, so that is a last resort.
	HandsOver bool
	// Name breaks ties.
	Name string
}

// reluctance multiplies the cost of waiting for the task.
func (r *Running) reluctance() float64 {
	if r.HandsOver {
		return lastResort
	}
	return 1
}

// Outlook is how an agent's room will grow.
type Outlook struct {
	// Free is what no task uses.
	Free    resources.Resources
	Running []Running
	// Short is what is held beyond its total, which the first tasks to end do not free.
	Short resources.Resources
	// Taken is what other parts of the same gang take.
	Taken Kept
	// Promised is what earlier plans take first.
	Promised Kept
	// PromisedUntil is when their tasks will have started and ended again, or Never.
	PromisedUntil time.Duration
	// NotBefore is the earliest that the tasks start, and Closure is when they cannot start here.
	NotBefore time.Duration
	Closure   Closure
	// Discount divides the cost of waiting here, so that a plan does not leave an agent for one that is barely better.
	Discount float64
}

// Closure is the times at which a task cannot start on an agent: those after After, and before Until. The zero value has none.
type Closure struct{ After, Until time.Duration }

// Bars reports whether a time is one of them.
func (c Closure) Bars(start time.Duration) bool { return c.After < start && start < c.Until }

// FirstFrom returns the first time from one on that it does not bar, which may be Never.
func (c Closure) FirstFrom(start time.Duration) time.Duration {
	if c.Bars(start) {
		return c.Until
	}
	return start
}

// lastResort multiplies the cost of a wait that is better avoided.
const lastResort = 1e6

// put has a slot start no sooner than the outlook allows. It reports false if that is never.
func (o *Outlook) put(s slot, now time.Duration) (_ slot, isOfUse bool) {
	s.readyAt = max(s.readyAt, o.NotBefore)
	switch {
	case o.Closure == Closure{}:
		return s, true
	case s.readyAt == Never:
		// The tasks that it waits for may end too late.
		s.cost *= lastResort
		return s, !o.Closure.Bars(now)
	}
	s.readyAt = o.Closure.FirstFrom(s.readyAt)
	return s, s.readyAt != Never
}

func (o *Outlook) leftByOtherParts(room resources.Resources) resources.Resources {
	if o.Taken.IsEmpty() {
		return room
	}
	return o.Taken.Leaves(room)
}

// byEnd orders tasks as they are expected to end. Without a limit, one that has run long is likely to run long still.
func byEnd(a, b Running) int {
	if a.End != b.End {
		return cmp.Compare(a.End, b.End)
	}
	return cmp.Or(cmp.Compare(a.reluctance(), b.reluctance()), cmp.Compare(b.Start, a.Start), cmp.Compare(a.Name, b.Name))
}

// Choice is the room to keep on one agent.
type Choice[A any] struct {
	Agent A
	Tasks int
	Room  Kept
	// Parts has that of each task, if their gang has unlike ones.
	Parts []string
}

// ChoiceOf returns the room to keep for one task.
func ChoiceOf[A any](spot Spot[A]) Choice[A] {
	return Choice[A]{spot.Agent, 1, Keep(spot.Resources), repeatPart(spot.Part, 1)}
}

func repeatPart(name string, tasks int) []string {
	if name == "" {
		return nil
	}
	return slices.Repeat([]string{name}, tasks)
}

// Add adds other room on the same agent.
func (c *Choice[A]) Add(other Choice[A]) {
	c.Tasks += other.Tasks
	c.Room = c.Room.Plus(other.Room)
	c.Parts = slices.Concat(c.Parts, other.Parts)
}

// Merge returns one choice for each agent, in the order of each one's first.
func Merge[A comparable](choices []Choice[A]) (merged []Choice[A]) {
	places := map[A]int{}
	for _, c := range choices {
		if at, isKnown := places[c.Agent]; isKnown {
			merged[at].Add(c)
		} else {
			places[c.Agent] = len(merged)
			merged = append(merged, c)
		}
	}
	return merged
}

// Nearest chooses the agents on which some tasks will fit soonest. Show it agents with Consider, then call Choose.
type Nearest[A any] struct {
	Task  *Task
	Tasks int
	Now   time.Duration
	// Young is the age below which a task's age says nothing about how long it will go on.
	Young time.Duration
	Rules Rules[A]
	// Models bounds what the tasks may have of each model, as quota names them.
	Models resources.Limits
	// Cost is set by Choose. Of two choices that are ready at one time, the one that costs less is likely to be so sooner.
	Cost float64

	agents []A
	slots  []slot
	// allowed is how many of the slots the rules and Models let the tasks have together, and spent what those have of models.
	allowed int
	spent   resources.Quantities
	// readyBy is when the slots that first sufficed are all ready. Later ones can only better that.
	readyBy time.Duration
	order   []ranked
}

// ranked is what slots are sorted by.
type ranked struct {
	readyAt time.Duration
	cost    float64
	slot    int
}

// Reset forgets the agents, and keeps its memory for the next choice.
func (n *Nearest[A]) Reset() {
	clear(n.agents)
	clear(n.slots)
	*n = Nearest[A]{agents: n.agents[:0], slots: n.slots[:0], order: n.order[:0]}
}

// slot is room for one more task on an agent, at some point in its outlook.
type slot struct {
	readyAt  time.Duration // or Never, if a task without a time limit must end first
	cost     float64       // orders those of one time
	agent    int           // in Nearest.agents
	room     resources.Resources
	models   resources.Quantities // what the task would have of those; set only if any is bounded
	isChosen bool
}

// HasEnough reports whether the agents so far will have room for all tasks.
func (n *Nearest[A]) HasEnough() bool { return n.allowed >= n.Tasks }

// IsReadyBefore reports whether the agents so far will have room for all tasks before a time.
func (n *Nearest[A]) IsReadyBefore(at time.Duration) bool { return n.HasEnough() && n.readyBy < at }

// add is for the slot that follows so many on its agent.
func (n *Nearest[A]) add(next *slot, earlier int, outlook *Outlook) {
	s, isOfUse := outlook.put(*next, n.Now)
	if !isOfUse {
		return
	}
	if !n.Models.IsEmpty() {
		s.models = amounts.Models(n.keep(s.room, earlier+1).Charge().Sub(n.keep(s.room, earlier).Charge()))
	}
	n.slots = append(n.slots, s)
	if !n.take(&s) {
		return
	}
	if !n.HasEnough() {
		n.readyBy = max(n.readyBy, s.readyAt)
	}
	n.allowed++
}

// take counts a slot and reports true, unless the rules or Models bar it beside those so far.
func (n *Nearest[A]) take(s *slot) bool {
	if n.Models.IsEmpty() {
		return n.Rules.Take(n.agents[s.agent])
	}
	spent := n.spent.Add(s.models)
	if !n.Models.Excess(spent).IsEmpty() || !n.Rules.Take(n.agents[s.agent]) {
		return false
	}
	n.spent = spent
	return true
}

// Consider adds an agent. It reorders outlook.Running, and does not keep it.
func (n *Nearest[A]) Consider(agent A, outlook *Outlook) {
	slices.SortStableFunc(outlook.Running, byEnd)
	isPromised := !outlook.Promised.IsEmpty()
	next := slot{readyAt: n.Now, agent: len(n.agents)}
	n.agents = append(n.agents, agent)
	room, found := outlook.Free, 0
	wait := float64(n.Young)
	for ended := 0; ; ended++ {
		next.room = room
		if isPromised || !outlook.Short.IsEmpty() {
			next.room = outlook.Promised.Leaves(room.Sub(outlook.Short))
		}
		next.room = outlook.leftByOtherParts(next.room)
		for fit := n.Task.Count(next.room, n.Tasks); found < fit; found++ {
			switch {
			case next.readyAt == Never:
				next.cost = n.lack(outlook, found+1) * wait / outlook.Discount
			case ended > 0:
				next.cost = wait / outlook.Discount
			}
			n.add(&next, found, outlook)
		}
		if ended == len(outlook.Running) || found == n.Tasks {
			break
		}
		task := &outlook.Running[ended]
		room = room.Add(task.Resources)
		next.readyAt = max(next.readyAt, task.End)
		wait = max(wait, float64(max(n.Young, n.Now-task.Start))*task.reluctance())
	}
	// Further tasks wait for the earlier plans to start and to end. Without time limits, that is a last resort.
	if isPromised {
		next.room = outlook.leftByOtherParts(room.Sub(outlook.Short))
		next.readyAt = max(next.readyAt, outlook.PromisedUntil)
		next.cost = math.Inf(1)
		for fit := n.Task.Count(next.room, n.Tasks); found < fit; found++ {
			n.add(&next, found, outlook)
		}
	}
}

// lack returns the largest part, of what that many tasks need of any name, that is not free yet. It is above zero.
func (n *Nearest[A]) lack(outlook *Outlook, tasks int) float64 {
	const least = 1e-3 // for room that is there by amount, but not in one piece
	need := n.Task.Shape.Times(tasks)
	free := outlook.Free.Counts().Sub(outlook.Promised.Plus(outlook.Taken).Counts())
	return max(need.Sub(free).DominantShare(n.Task.Shape), least)
}

// Choose returns the room to keep and when all of it will be free, which may be Never. HasEnough must be true.
// It returns no room if it finds no way to obey the rules after all.
func (n *Nearest[A]) Choose() (choices []Choice[A], readyAt time.Duration) {
	order := n.sorted()
	if n.Rules.Arrangement != nil || !n.Models.IsEmpty() {
		n.Rules.Restart()
		n.spent = resources.Quantities{}
		order = slices.DeleteFunc(order, func(r ranked) bool { return !n.take(&n.slots[r.slot]) })
		if len(order) < n.Tasks {
			return nil, Never // rules that cross allowed them in another order
		}
	}
	end := n.Tasks
	readyAt = order[end-1].readyAt
	// Where more is free by then than is needed, keep what comes last, and leave the rest to be used meanwhile.
	for end < len(order) && n.Now < readyAt && readyAt < Never && order[end].readyAt == readyAt {
		end++
	}
	for _, chosen := range n.latest(order[:end], readyAt) {
		n.Cost += chosen.cost
		n.slots[chosen.slot].isChosen = true
	}
	return n.choices(), readyAt
}

// sorted returns the slots, soonest first, and of those the cheapest.
func (n *Nearest[A]) sorted() []ranked {
	for i := range n.slots {
		n.order = append(n.order, ranked{n.slots[i].readyAt, n.slots[i].cost, i})
	}
	slices.SortFunc(n.order, func(a, b ranked) int {
		switch {
		case a.readyAt != b.readyAt:
			return cmp.Compare(a.readyAt, b.readyAt)
		case a.cost != b.cost:
			return cmp.Compare(a.cost, b.cost)
		}
		return a.slot - b.slot
	})
	return n.order
}

// choices gathers the chosen slots by agent. An agent's slots are together, and each has the room of those before it.
func (n *Nearest[A]) choices() []Choice[A] {
	choices := make([]Choice[A], 0, min(n.Tasks, len(n.agents)))
	var last *slot
	tasks := 0
	for i := range n.slots {
		s := &n.slots[i]
		if s.isChosen {
			last = s
			tasks++
		}
		isAgentsLast := i+1 == len(n.slots) || n.slots[i+1].agent != s.agent
		if isAgentsLast && tasks > 0 {
			choices = append(choices, Choice[A]{n.agents[s.agent], tasks, n.keep(last.room, tasks), repeatPart(n.Task.Part, tasks)})
			tasks = 0
		}
	}
	return choices
}

// latest returns as many of the sorted slots as there are tasks: those ready last, and among those the cheapest.
func (n *Nearest[A]) latest(sorted []ranked, readyAt time.Duration) []ranked {
	earlier := slices.IndexFunc(sorted, func(r ranked) bool { return r.readyAt == readyAt })
	first := min(len(sorted)-n.Tasks, earlier)
	return sorted[first : first+n.Tasks]
}

func (n *Nearest[A]) keep(room resources.Resources, tasks int) (kept Kept) {
	if !room.Has(func(item resources.Resource) bool { return !isFungible(item) }) {
		return Kept{Plain: n.Task.Shape.Times(tasks)}
	}
	for left := tasks; left > 0; left-- {
		picked, _ := n.Task.Pick(room) // Count has said that it fits
		kept = kept.Plus(Keep(picked))
		if left > 1 {
			room = room.Sub(UsedUp(picked))
		}
	}
	return kept
}
