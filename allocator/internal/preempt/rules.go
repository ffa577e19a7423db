package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/place"
)

// This file has a search's placement rules count victims as gone.

// Replica is a running task of a set that the rules are about.
type Replica struct {
	// Victim is what it goes with. For an elastic gang that is the task's own.
	Victim *Victim
	place.Replica
}

// watchVictims has the rules follow the victims, starting with those of earlier plans, until stop is called.
func (s *Search) watchVictims() (stop func()) {
	replicasOf := map[*Victim][]Replica{}
	for _, r := range s.Replicas {
		replicasOf[r.Victim] = append(replicasOf[r.Victim], r)
	}
	countLoss := func(v *Victim, change int) {
		for _, r := range replicasOf[v] {
			s.Rules.Lose(r.Replica, change)
		}
	}
	countGone := func(change int) {
		for v := range replicasOf {
			if v.isGone() {
				countLoss(v, change)
			}
		}
	}
	s.Cluster.countLoss = countLoss
	countGone(+1)
	return func() {
		countGone(-1)
		s.Cluster.countLoss = nil
	}
}

// inTheWayOf returns the victims that could go, and whose tasks leave no room on an agent under some rule.
func (s *Search) inTheWayOf(ag *Agent) (victims []*Victim) {
	if len(s.Replicas) == 0 || s.rules.RoomOn(ag) > 0 {
		return nil
	}
	host := s.Rules.HostOf(ag)
	for _, r := range s.Replicas {
		if !s.rules.IsBarredBy(host, r.Replica) {
			continue
		}
		for _, v := range [...]*Victim{r.Victim, r.Victim.Gang} {
			if v != nil && s.couldTake(v) && !slices.Contains(victims, v) {
				victims = append(victims, v)
			}
		}
	}
	return victims
}

// allows reports false if the next task may not go on an agent, whoever else goes.
func (s *Search) allows(ag *Agent) bool {
	if s.area != nil && !s.area[ag] {
		return false
	}
	mayObeyRules := len(s.Replicas) > 0 || s.rules.RoomOn(ag) > 0 // as evicting replicas may make room
	return mayObeyRules && s.Allows(ag)
}
