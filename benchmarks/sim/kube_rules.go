package sim

import (
	"cmp"
	"slices"

	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/kube"
)

// podFacts is what a job that is made of pods has beyond other [Tasks].
type podFacts struct {
	// names has those of the pods, by part.
	names [][]string
	// areOver is true if they have ended or are being deleted, so that they are no part of the cluster's work.
	areOver      bool
	neverPreempt bool
}

func podFactsOf(job kube.Job) *podFacts {
	facts := &podFacts{}
	var names []string
	for _, pod := range job.Pods {
		names = append(names, podName(pod))
		facts.areOver = facts.areOver || pod.Ended || !pod.Deleted.IsZero()
		facts.neverPreempt = facts.neverPreempt || pod.NeverPreempts
	}
	if len(job.Request.Parts) == 0 {
		facts.names = [][]string{names}
	}
	for _, part := range job.Request.Parts {
		facts.names = append(facts.names, names[:part.Count])
		names = names[part.Count:]
	}
	return facts
}

func (s Scenario) hasTasks(that func(Tasks) bool) bool {
	return slices.ContainsFunc(s.Frameworks, func(f Framework) bool { return slices.ContainsFunc(f.Tasks, that) })
}

// isOneMoment reports whether a run has nothing but a dump's pods, or no work at all. A dump lacks nearly
// all that has come and gone since its oldest pod, so a mean over that time would tell nothing.
func (s Scenario) isOneMoment() bool {
	return s.Duration == 0 && len(s.Bookings) == 0 && !s.hasTasks(func(t Tasks) bool { return t.pods == nil })
}

// withoutPastPods returns the scenario without the pods that have ended or are being deleted.
func (s Scenario) withoutPastPods() Scenario {
	s.Frameworks = slices.Clone(s.Frameworks)
	for i, f := range s.Frameworks {
		isOver := func(t Tasks) bool { return t.pods != nil && t.pods.areOver }
		if slices.ContainsFunc(f.Tasks, isOver) {
			s.Frameworks[i].Tasks = slices.DeleteFunc(slices.Clone(f.Tasks), isOver)
		}
	}
	return s
}

// withPodRules gives a scenario that has pods Kubernetes's meanings. It comes last, as a variant replaces the settings.
func (s Scenario) withPodRules() Scenario {
	if !s.hasTasks(func(t Tasks) bool { return t.pods != nil }) {
		return s
	}
	given := s.Settings
	s.Settings = kube.Settings(given)
	if s.largest().Get("pods") == 0 {
		s.Settings.FairnessExclude = given.FairnessExclude // there is nothing to leave out
	}
	neverPreempts := func(t Tasks) bool { return t.pods != nil && t.pods.neverPreempt }
	if !s.hasTasks(neverPreempts) {
		return s
	}
	var tally dump.Tally
	lowest := s.lowestPriority()
	s = s.withEachStream(func(t *Tasks) {
		if s.Settings.PreemptForPriority {
			// The lowest becomes zero, as a Priority of zero would stand for the QueuePriority.
			t.Priority = cmp.Or(t.Priority, t.QueuePriority) - lowest
			t.QueuePriority -= lowest
		}
		if !neverPreempts(*t) {
			return
		}
		// A request may evict whatever is below its place in line. Once it runs, its own priority shields it.
		if s.Settings.PreemptForPriority && t.QueuePriority > 0 {
			t.QueuePriority = 0
			tally.Add("pods that must not preempt others, which therefore wait at the lowest priority", t.Name)
		}
		if s.Settings.PreemptForFairShare || s.Settings.PreemptForGuarantee {
			tally.Add("pods that must not preempt others, but may for their namespace's share or guarantee", t.Name)
		}
	})
	return s.warned(&tally)
}

// lowestPriority returns zero if none is below that.
func (s Scenario) lowestPriority() (lowest int) {
	for _, f := range s.Frameworks {
		for _, t := range f.Tasks {
			lowest = min(lowest, t.Priority, t.QueuePriority)
		}
	}
	return lowest
}
