package allocator

// grantTasks offers a request the spots that an attempt has found.
func (p *planner) grantTasks(r *request, a *attempt) {
	r.BeginStart()
	for i := range a.Spots {
		p.grantTask(r, a, &a.Spots[i])
	}
	p.placed += uint64(len(a.Spots))
	p.sendBehindEquals(r.seat, a.round.line)
	if a.plan != nil {
		p.endPlan(a.plan)
	}
	p.setWaiting(r, r.Waiting()-len(a.Spots))
	p.agents.Packing.Placed(len(a.Spots))
	p.repriceIfDue()
}

func (p *planner) grantTask(r *request, a *attempt, at *spot) {
	ag := at.Agent
	if a.round.ignoresTurns && ag.hadTurn(r.seat) {
		p.turnsUsedUp = append(p.turnsUsedUp, ag)
	}
	loan := a.task.Loan(at.Resources)
	task := measure(at.Resources.Sub(loan).Add(loan.AsRevocable()))
	o := p.state.grant(r.seat, ag, &task, loan)
	isBought := a.plan != nil && a.plan.evicts
	p.addPlacement(o, placement{request: r, resources: task.Resources, isBought: isBought, isRecallable: r.isRecallable(), isUnannounced: ag.kept != nil})
	p.markDelayedHoldsStale(ag, &a.taker)
	p.taskStarted(ag)
	if a.plan == nil {
		return
	}
	if pt := a.plan.partOn(ag); pt != nil {
		p.useRoom(pt, at.Resources)
	}
}

// markDelayedHoldsStale is for a task that starts on an agent. It may have taken a hold's room there, and may keep it too long.
func (p *planner) markDelayedHoldsStale(ag *agent, t *taker) {
	for _, pt := range ag.parts() {
		pl := pt.plan
		if pl.evicts || pl.request == t.request {
			continue
		}
		endsInTime := t.limit <= pl.readyAt-p.state.now
		if !endsInTime && (t.isAssured || t.request.mayPass(pl)) {
			p.markStale(pl)
		}
	}
}
