package preempt

import "github.com/allot/allot/resources"

// Claimant is a role that wants room for some tasks. It judges whom it may take, and a [Search] chooses among those.
type Claimant struct {
	Cluster *Cluster
	Role    *Role
	Parts   Parts
	// Part is the one in hand.
	*Part
	// Priority is that of the tasks, for ForPriority, and Dues the role's, for ForFairShare.
	Priority int
	Dues     Dues
	// HasGoneRound says that the role has been taking room in turn with others. That priority then counts against
	// no other role of the scope, and its guarantee takes nothing that another guarantee would take back.
	HasGoneRound bool
	// Spares, if set, reports whether a victim is out of the question.
	Spares func(*Victim) bool
	// Waiter is the tasks' job, and MayMove reports whether a victim might find other room. Only ForMove needs that.
	Waiter  Waiter
	MayMove func(*Victim) bool
	// MayRestart reports whether a replica might find other room. Only [Terms.TakesOneByOne] needs that.
	MayRestart func(*Victim) bool

	terms Terms
	// yields remembers the answers of couldYield.
	yields map[*Role]bool

	// The plan in hand, as far as it bears on who else may go.
	lacking resources.Quantities // of the pieces wanted
	settled resources.Quantities // what its tasks so far add to the role's share
	victims []*Victim
}

// Terms returns those of the plan in hand.
func (c *Claimant) Terms() Terms { return c.terms }

// names returns something in each name that the search is after.
func (c *Claimant) names() resources.Quantities { return c.Parts.Needs().Add(c.lacking) }

// gain returns what the role still stands to gain by the plan in hand, if a stake is the next to go.
func (c *Claimant) gain(stake *Stake) resources.Quantities {
	return c.Parts.wanted().Add(c.lacking.Min(stake.Counted))
}

// claim returns all that the role still stands to be charged by the plan in hand.
func (c *Claimant) claim() resources.Quantities {
	return c.Parts.claim(c.Part, c.lacking, resources.Quantities{})
}
