package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// demand counts the waiting requests of all seats.
type demand struct {
	lastSerial uint64
	lines      int
	gangs      list.List[*line]
}

// queue is a seat's waiting tasks.
type queue struct {
	lines []*line // by the age of their first requests
	byKey map[lineKey]*line
	gangs int
	hold  *hold
}

// line is the waiting requests of a seat that fit in just the same places, oldest
// first, so that an agent is tried once for all of them. A gang has a line to itself.
type line struct {
	// scalars is the part of the shape that is sure to be scalar, for a quick first test.
	scalars  resources.Quantities
	key      lineKey
	seat     *seat
	requests []*request
	// rest runs while no room may be held for the line.
	rest  timer
	pause time.Duration // the last rest, if that was because no hold was possible
	// inVain holds the agents on which a hold for the line has timed out, as a task there may never end.
	inVain  map[AgentID]bool
	inGangs list.Link[*line]
	triedIn uint64 // the last cycle in which a gang did not fit
}

type lineKey struct {
	shape, constraints string
	revocable          bool
	gang               uint64 // the request's serial
}

func (l *line) ring(s *state) { s.work.changed = true }

func (l *line) isGang() bool { return l.key.gang != 0 }

// first returns the oldest request, whose shape and constraints are those of all.
func (l *line) first() *request { return l.requests[0] }

// tasks returns how many tasks must be placed at once.
func (l *line) tasks() int {
	if l.isGang() {
		return l.first().waiting
	}
	return 1
}

func (l *line) waiting() (tasks int) {
	for _, r := range l.requests {
		tasks += r.waiting
	}
	return tasks
}

// pick returns one task's resources out of r.
func (l *line) pick(r resources.Resources) (resources.Resources, bool) {
	if !l.key.revocable {
		r = r.Firm()
	}
	return r.Pick(l.first().Shape)
}

func (l *line) allows(ag *agent) bool {
	return l.key.constraints == "" || l.first().Constraints.Allows(ag.host.site)
}

// addWaiting changes how many of a request's tasks are waiting.
func (s *state) addWaiting(r *request, change int) {
	r.waiting += change
	st := r.seat
	switch {
	case r.line == nil:
		s.joinLine(r)
	case r.waiting == 0:
		s.leaveLine(r)
	case r.Gang && change > 0:
		s.endHold(r.line.hold()) // it was made for fewer tasks
	}
	s.updateListening(st)
}

func (s *state) joinLine(r *request) {
	q := &r.seat.queue
	key := lineKey{shape: r.Shape.String(), revocable: r.Revocable}
	if !r.Constraints.IsEmpty() {
		key.constraints = r.Constraints.String()
	}
	if r.Gang {
		key.gang = r.serial
	}
	l := q.byKey[key]
	if l == nil {
		l = s.openLine(r, key)
	}
	r.line = l
	i, _ := slices.BinarySearchFunc(l.requests, r.serial, bySerial)
	if i == 0 && len(l.requests) > 0 {
		q.unlist(l)
	}
	l.requests = slices.Insert(l.requests, i, r)
	if i == 0 {
		q.enlist(l)
	}
}

func (s *state) openLine(r *request, key lineKey) *line {
	q, l := &r.seat.queue, &line{key: key, seat: r.seat}
	for _, name := range [...]string{"cpus", "disk", "gpus", "mem"} {
		l.scalars = l.scalars.With(name, r.Shape.Get(name))
	}
	if q.byKey == nil {
		q.byKey = map[lineKey]*line{}
	}
	q.byKey[key] = l
	s.countLine(l, +1)
	s.addShape(r.Shape)
	s.work.taskCame(l.scalars)
	return l
}

func (s *state) leaveLine(r *request) {
	q, l := &r.seat.queue, r.line
	r.line = nil
	i, _ := slices.BinarySearchFunc(l.requests, r.serial, bySerial)
	if i == 0 {
		q.unlist(l)
	}
	l.requests = removeAt(l.requests, i)
	if len(l.requests) > 0 {
		if i == 0 {
			q.enlist(l)
			s.work.changed = true // another line may now be the first to have room held
		}
		return
	}
	s.endHold(l.hold())
	s.alarms.Stop(&l.rest)
	s.countLine(l, -1)
	delete(q.byKey, l.key)
	if len(q.lines) == 0 {
		*q = queue{}
	}
}

func (s *state) countLine(l *line, change int) {
	s.demand.lines += change
	if l.isGang() {
		l.seat.queue.gangs += change
		if change > 0 {
			s.demand.gangs.Push(&l.inGangs, l)
		} else {
			l.inGangs.Remove()
		}
	}
}

func (q *queue) place(l *line) int {
	i, _ := slices.BinarySearchFunc(q.lines, l.first().serial, func(l *line, serial uint64) int { return bySerial(l.first(), serial) })
	return i
}

func (q *queue) enlist(l *line) { q.lines = slices.Insert(q.lines, q.place(l), l) }
func (q *queue) unlist(l *line) { q.lines = removeAt(q.lines, q.place(l)) }

// judgeRequests is judge for a seat that works on request. It narrows g to the oldest single task that fits in it.
func (s *state) judgeRequests(st *seat, l *lot, g *grant) Obstacle {
	ag, obstacle, scalars := l.agent, NoRequestFits, g.plain
	var found grant
	if g.special {
		scalars = g.Quantities()
	}
	for _, line := range st.queue.lines {
		if !vec(&scalars).Contains(vec(&line.scalars)) || line.isGang() || !line.allows(ag) {
			continue
		}
		picked, fits := line.pick(g.Resources)
		if !fits {
			continue
		}
		part := measure(picked)
		if !l.servesGuarantee(&part) {
			continue
		}
		found, obstacle = (grant{portion: part, line: line}), ag.refusalOf(st, picked)
		if obstacle != Filtered {
			break
		}
	}
	*g = found
	return obstacle
}
