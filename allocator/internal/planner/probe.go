package planner

import (
	"cmp"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// MaxTries is how many requests a Probe tries on one agent, among those that are not too large for it.
const MaxTries = 64

// Probe finds the first request that would fit on one agent, for Explain. It is the cycle's
// search, but grants and remembers nothing. It is valid until anything changes.
type Probe struct {
	serving serving
	agent   *books.Agent
	classes uint64 // that allow the agent
	tries   int
	task    resources.Resources
	// gangs has those that have been tried on all agents, with whether they fit.
	gangs map[triedGang]bool
}

type triedGang struct {
	request *job.Request
	round   Round
}

// NewProbe returns one for the state as it stands.
func NewProbe(p *Planner) *Probe {
	pr := &Probe{gangs: map[triedGang]bool{}}
	pr.serving.Planner = p
	pr.serving.search.Seeker = pr
	pr.serving.search.States = queue.StatesOf(queue.Untried, queue.NoRoom)
	return pr
}

// Task returns what a task of the request that was last found would get.
func (pr *Probe) Task() resources.Resources { return pr.task }

// begin reports false if no request need be tried.
func (pr *Probe) begin(ag *books.Agent, in *Round) bool {
	sv := &pr.serving
	if sv.Lines.queues[in.Line].Len() == 0 || ag.Free().IsEmpty() {
		return false
	}
	pr.agent, sv.round = ag, *in
	pr.tries = 0
	pr.classes = sv.requests.Classes.BitsOf(ag.Site())
	sv.Lines.redraw()
	return true
}

// FirstOf looks among a seat's requests, or only at one if that is not nil. It returns nil if none fits.
func (pr *Probe) FirstOf(st *books.Seat, only *job.Request, ag *books.Agent, in *Round) *job.Request {
	lines := &pr.serving.Lines
	if !pr.begin(ag, in) {
		return nil
	}
	if only != nil {
		if !lines.Has(only, in.Line) || !pr.Try(only) {
			return nil
		}
		return only
	}
	var allowed quotaBound
	pr.Enter(&st.Role.Own, &allowed)
	holder := lines.holderIn(&st.Standing, in.Line)
	if r, found := pr.serving.search.FirstWithin(&lines.queues[in.Line], holder, allowed, nil); found {
		return r
	}
	return pr.firstListed(func(r *job.Request) bool { return r.Seat == st }, nil)
}

// FirstAheadOf looks among all requests that are ahead of a rival, which may be nil.
func (pr *Probe) FirstAheadOf(rival *books.Seat, ag *books.Agent, in *Round) *job.Request {
	lines := &pr.serving.Lines
	if !pr.begin(ag, in) {
		return nil
	}
	var ahead queue.Position
	if rival != nil {
		ahead = lines.positionOf(&rival.Standing, nil, in.Line, nil)
	}
	r, found := pr.serving.search.First(&lines.queues[in.Line], pr.serving.boundAtTop(), ahead)
	if found {
		ahead = lines.positionOf(&r.Seat.Standing, r, in.Line, nil)
	}
	return cmp.Or(pr.firstListed(func(*job.Request) bool { return true }, ahead), r)
}

// firstListed looks among the requests that no search finds for want of a class bit.
func (pr *Probe) firstListed(isWanted func(*job.Request) bool, ahead queue.Position) (first *job.Request) {
	lines, line := &pr.serving.Lines, pr.serving.round.Line
	pr.serving.requests.Classes.EachListed(pr.agent.Site(), func(r *job.Request) {
		isCandidate := lines.Has(r, line) && isWanted(r) && lines.isAhead(r, line, ahead)
		if isCandidate && pr.fits(r) {
			first, ahead = r, lines.positionOf(&r.Seat.Standing, r, line, nil)
		}
	})
	return first
}

// Enter implements queue.Seeker.
func (pr *Probe) Enter(s *books.Standing, bound *quotaBound) bool { return pr.serving.Enter(s, bound) }

// Admits implements queue.Seeker.
func (pr *Probe) Admits(_ queue.State, need *queue.Need, bound *quotaBound) bool {
	mayFitHere := need.HasOtherTasks || pr.serving.Agents.mayFitOn(pr.agent, &need.Need)
	if pr.tries >= MaxTries || need.Classes&pr.classes == 0 || !mayFitHere {
		return false
	}
	return pr.serving.Admits(queue.Untried, need, bound)
}

// Try implements queue.Seeker.
func (pr *Probe) Try(r *job.Request) bool {
	pr.tries++
	return pr.fits(r)
}

func (pr *Probe) fits(r *job.Request) bool {
	a, in := &pr.serving.attempt, pr.serving.round
	if !a.begin(pr.serving.Planner, r, in) {
		return false
	}
	if key := (triedGang{r, in}); r.StartsAsGang() {
		fits, isKnown := pr.gangs[key]
		if !isKnown {
			fits = a.fits()
			pr.gangs[key] = fits
		}
		if !fits {
			return false
		}
	}
	if !a.fitsOn(pr.agent) {
		return false
	}
	pr.task = a.Spots[0].Resources
	return true
}
