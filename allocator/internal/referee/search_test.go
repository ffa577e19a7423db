package referee

import "slices"

// mostTrials bounds one search. To give up at worst hides a fault.
const mostTrials = 2000

// search tries every set of victims for one start on one ground.
type search struct {
	*referee
	start  start
	ground ground
	// choices has, for each job that may lose tasks, the sets that it may lose. Those of the start's own role come first.
	choices [][][]*task
	trials  int
}

// findVictims returns tasks that may go on a ground and whose going lets a job start, or nil if there are none.
func (r *referee) findVictims(j *job, g ground) []*task {
	var own, others [][][]*task
	for _, other := range r.jobs {
		switch sets := r.losses(other, j, g); {
		case len(sets) == 0:
		case other.Role == j.Role:
			own = append(own, sets)
		default:
			others = append(others, sets)
		}
	}
	for _, start := range r.starts(j) {
		s := &search{referee: r, start: start, ground: g, choices: slices.Concat(own, others)}
		s.dropForbidden(len(own))
		if victims := s.extend(nil, 0); victims != nil {
			return victims
		}
	}
	return nil
}

// losses returns the sets of its tasks that a job may lose to a taker.
func (r *referee) losses(j, taker *job, g ground) (sets [][]*task) {
	tasks := r.tasksOf(j, running)
	mayGoWhole, mayShrink := g.permits != nil, g.permits != nil
	if j.Role == taker.Role {
		mayGoWhole = j.Priority < taker.Priority && !r.grows(taker)
		mayShrink = mayGoWhole || g.spares && j.MinCount > 0 && j.Priority == taker.Priority && !r.grows(taker)
	} else if taker.needsPorts() { // no guarantee or due is about ports
		mayShrink = mayShrink && !j.needsPorts()
	}
	mayHaveReservation := slices.ContainsFunc(tasks, func(t *task) bool { return t.agent.Owner != "" })
	if !mayShrink || j.Protected || mayHaveReservation {
		return nil
	}
	for members := 1; members < 1<<len(tasks); members++ {
		set := filter(tasks, func(t *task) bool { return members>>slices.Index(tasks, t)&1 == 1 })
		if left := without(tasks, set); j.canGoOnWith(left) || len(left) == 0 && mayGoWhole {
			sets = append(sets, set)
		}
	}
	return sets
}

// dropForbidden leaves out the sets of other roles that may not go even alone, with all of the role's own gone.
func (s *search) dropForbidden(own int) {
	left := without(s.tasks, s.allFrom(0, own))
	for i := own; i < len(s.choices); i++ {
		s.choices[i] = filter(s.choices[i], func(set []*task) bool { return s.ground.permits(s.start, set, without(left, set)) })
	}
}

// allFrom returns every task in some of the choices.
func (s *search) allFrom(from, to int) (tasks []*task) {
	for _, sets := range s.choices[from:to] {
		for _, set := range sets {
			tasks = append(tasks, without(set, tasks)...)
		}
	}
	return tasks
}

// extend adds to some victims from the choices that begin at next, until the job can start.
func (s *search) extend(victims []*task, next int) []*task {
	s.trials++
	remaining := without(s.tasks, victims)
	others := filter(victims, func(t *task) bool { return t.job.Role != s.start.job.Role })
	if s.trials > mostTrials || len(others) > 0 && !s.ground.permits(s.start, others, remaining) {
		return nil
	}
	if !s.ground.ignoresBudgets && !s.keepsBudgets(victims) {
		return nil
	}
	if s.canStart(s.start, remaining) {
		if len(others) > 0 && s.hasNeedlessVictim(without(victims, others), remaining) {
			return nil
		}
		return victims
	}
	for i := next; i < len(s.choices) && s.canStart(s.start, without(remaining, s.allFrom(i, len(s.choices)))); i++ {
		for _, set := range s.choices[i] {
			if found := s.extend(slices.Concat(victims, set), i+1); found != nil {
				return found
			}
		}
	}
	return nil
}

// hasNeedlessVictim reports whether one of the role's own tasks would go only to give it a ground against others.
func (s *search) hasNeedlessVictim(own, remaining []*task) bool {
	return slices.ContainsFunc(own, func(v *task) bool { return s.canStart(s.start, append(slices.Clip(remaining), v)) })
}
