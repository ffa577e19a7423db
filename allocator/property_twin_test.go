package allocator_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/internal/eventgen"
)

// A second allocator gets the same events, and is asked every question in between.
func TestPropertyQuestionsChangeNothingAndEventsDecideAll(t *testing.T) {
	t.Parallel()
	propRun{seeds: 10, events: 100, scope: propEverything, start: propTwins(propAskEverything), floors: propOffering}.check(t)
	propRun{seeds: 12, events: 120, scope: propContended, start: propTwins(propAskEverything), floors: propHolding}.check(t)
}

// A restored allocator has forgotten all that lets a cycle skip work.
func TestPropertyRestoringChangesNothing(t *testing.T) {
	t.Parallel()
	floors := propTally{caseOffer: 80, casePlacement: 3}
	propRun{seeds: 15, events: 150, scope: propEverything, start: propTwins(propRestore), floors: floors}.check(t)
}

func TestPropertyRestoringChangesNothingWhenContended(t *testing.T) {
	t.Parallel()
	floors := propTally{caseHeld: 40, caseVictims: 1, casePreempted: 1, caseRecalledLoan: 2, caseWideGang: 3, caseDevice: 15}
	propRun{seeds: 20, events: 150, scope: propContended, start: propTwins(propRestore), floors: floors}.check(t)
}

// With over ten agents there can be several holds at once.
func TestPropertyRestoringChangesNothingWhenLarger(t *testing.T) {
	t.Parallel()
	propRun{seeds: 1, events: 200, scope: eventgen.Scope{Agents: 24, Frameworks: 10, Extended: true}, start: propTwins(propRestore), floors: propTally{caseOffer: 10}}.check(t)
}

func TestPropertyNothingHappensBeforeItIsDue(t *testing.T) {
	t.Parallel()
	propRun{seeds: 30, events: 150, scope: propEverything, start: propNewSleeper, floors: propOffering}.check(t)
	propRun{seeds: 30, events: 150, scope: propContended, start: propNewSleeper, floors: propHolding}.check(t)
}

// propTranscript is the callbacks of an allocator, in order.
type propTranscript struct{ bytes.Buffer }

// listen returns config with every callback writing to the transcript.
func (t *propTranscript) listen(config allocator.Config) allocator.Config {
	config.OnOffers = func(id allocator.FrameworkID, offers []allocator.Offer) {
		for _, o := range offers {
			window, _ := o.Maintenance()
			fmt.Fprintln(t, "offer", id, o, o.Placements, o.Site(), window)
		}
	}
	config.OnRescind = func(o allocator.Offer, cause allocator.Cause) { fmt.Fprintln(t, "rescind", o, cause) }
	config.OnEnded = func(al allocator.Allocation, cause allocator.Cause) { fmt.Fprintln(t, "ended", al, cause) }
	config.OnRecall = func(al allocator.Allocation, cause allocator.Cause) { fmt.Fprintln(t, "recall", al, cause) }
	config.OnDrained = func(id allocator.AgentID) { fmt.Fprintln(t, "drained", id) }
	config.OnInverseOffers = func(_ allocator.FrameworkID, offers []allocator.InverseOffer) { fmt.Fprintln(t, "inverse", offers) }
	config.OnInverseRescind = func(o allocator.InverseOffer, cause allocator.Cause) { fmt.Fprintln(t, "inverse rescind", o, cause) }
	return config
}

// propDisturbance does something to an allocator that must not matter, and returns the one to go on with.
type propDisturbance func(*allocator.Allocator) (*allocator.Allocator, error)

type propTwin struct {
	propWitness
	calm, disturbed *allocator.Allocator
	want, got       propTranscript
	disturb         propDisturbance
}

func propTwins(disturb propDisturbance) func(allocator.Config) propSubject {
	return func(config allocator.Config) propSubject {
		p := &propTwin{disturb: disturb}
		p.calm, p.disturbed = propNew(p.want.listen(config), &p.record), propNew(p.got.listen(config), new(allocator.Record))
		return p
	}
}

// current is the disturbed one, as making events asks questions too.
func (p *propTwin) current() *allocator.Allocator { return p.disturbed }

func (p *propTwin) step(event allocator.Event) (err error) {
	p.want.Reset()
	p.got.Reset()
	fmt.Fprintln(&p.want, p.calm.Apply(event))
	fmt.Fprintln(&p.got, p.disturbed.Apply(event))
	if p.disturbed, err = p.disturb(p.disturbed); err != nil {
		return err
	}
	if p.want.String() != p.got.String() {
		return fmt.Errorf("the first allocator said\n%sand the second\n%s", p.want.String(), p.got.String())
	}
	if !bytes.Equal(propSnapshot(p.calm), propSnapshot(p.disturbed)) {
		want, got := propLook(p.calm), propLook(p.disturbed)
		return errors.Join(errors.New("the snapshots differ"), propSame("agents", propShow(p.calm.Agents()), propShow(p.disturbed.Agents())),
			propSame("frameworks", want.frameworks, got.frameworks), propSame("roles", want.roles, got.roles))
	}
	return nil
}

func propRestore(a *allocator.Allocator) (*allocator.Allocator, error) {
	restored, err := allocator.Restore(propSnapshot(a), a.Config())
	if err != nil {
		return nil, err
	}
	return restored, restored.CheckInvariants()
}

func propAskEverything(a *allocator.Allocator) (_ *allocator.Allocator, problems error) {
	for _, fw := range a.Frameworks() {
		if !fw.Registered {
			continue
		}
		_, err := a.Explain(allocator.Question{Framework: fw.ID})
		problems = errors.Join(problems, err)
		for _, role := range fw.Roles {
			_, viewErr := a.View(fw.ID, role)
			_, reclaimErr := a.Reclaim(allocator.Reclaim{Role: role, DryRun: true})
			problems = errors.Join(problems, viewErr, reclaimErr)
		}
	}
	a.Roles()
	for _, fw := range a.Frameworks() {
		for _, r := range fw.Waiting {
			_, err := a.Explain(allocator.Question{Framework: fw.ID, Request: r.ID})
			problems = errors.Join(problems, err)
		}
	}
	return a, problems
}

// propSleeper checks that a host who sleeps until NextDue misses nothing.
type propSleeper struct {
	propWitness
	real      *allocator.Allocator
	lastCycle time.Duration
}

func propNewSleeper(config allocator.Config) propSubject {
	p := &propSleeper{}
	p.real = propNew(config, &p.record)
	return p
}

func (p *propSleeper) current() *allocator.Allocator { return p.real }

func (p *propSleeper) step(event allocator.Event) error {
	a := p.real
	if _ = a.Apply(event); event == (allocator.Event)(allocator.Allocate{}) { // a refused event is as good as any
		p.lastCycle = a.Now()
	}
	due, found := a.NextDue()
	if !found {
		due = a.Now() + 1000*time.Hour
	}
	// What a cycle leaves over waits for one interval, on purpose.
	if due <= max(a.Now(), p.lastCycle+a.Config().Interval) {
		return nil
	}
	var said propTranscript
	clone, err := a.Clone(said.listen(allocator.Config{}))
	if err != nil {
		return err
	}
	clone.Allocate()
	if err := clone.Advance(due - a.Now() - 1); err != nil {
		return err
	}
	if clone.Allocate(); said.Len() > 0 {
		return fmt.Errorf("at %v, nothing is due before %v, but a clone says\n%s", a.Now(), due, said.String())
	}
	return nil
}
