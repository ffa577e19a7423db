package preempt

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Tier is the first thing that victims are ordered by.
type Tier uint8

// The tiers, from the first to go.
const (
	Leaving Tier = iota // already recalled, so the cluster's shares and quota no longer count it
	Offered
	Revocable // runs on an estimate, or on a loan to a plain offer
	Firm
	Hung // has been recalled before, and did not leave
)

// Victim is what goes as one: an offer, an allocation or a group.
type Victim struct {
	// Number is for the caller to know it by, and Name breaks ties.
	Number int
	Name   string
	Tier   Tier
	// Priority and Start are those of its most valuable task.
	Priority int
	Start    time.Duration
	Tasks    int
	// Size is the dominant share of all its tasks.
	Size float64
	// Work is what is lost with it. If that is left zero, the youngest go first.
	Work float64
	Progress
	// Stakes has one for each role that it runs under.
	Stakes []Stake

	// IsRecallable says that it has agreed to go at once for an owner.
	// If it is young or protected, it goes on no other ground.
	IsRecallable, IsYoung, IsProtected bool
	// HasLoan says that it was lent something in a plain offer, which is no part of its role's use.
	HasLoan bool
	// Reservations are those of other roles that it has borrowed.
	Reservations []place.Spot[*Agent]

	// Gang is set for a task of an elastic gang: see [Victim.Include].
	Gang *Victim

	// Ground is that on which a plan has taken it.
	Ground Grounds

	// spares, which the tasks of one part of such a gang share, is how many more of them it can lose and go on.
	spares        *int
	members       []*Victim
	agents        []*Agent
	absences      []absence
	isTaken       bool
	isStraddling  bool
	straddlesAsOf int
	need          need // that it was taken for
}

// Stake is what a role loses with a victim.
type Stake struct {
	Role *Role
	Use  ledger.Use
	// Charge is refunded to its quota, Headroom comes free, and Counted leaves its share.
	Charge, Headroom, Counted resources.Quantities
	// Recallable and OnLoan are what it is charged for those uses.
	Recallable, OnLoan resources.Quantities
	// Protected is likewise, but only tasks that are planned have any.
	Protected resources.Quantities
	// IsUse is false if all of it is an estimate, or a loan to a plain offer.
	IsUse bool
}

func (stake *Stake) add(more *Stake) {
	stake.Charge = stake.Charge.Add(more.Charge)
	stake.Headroom = stake.Headroom.Add(more.Headroom)
	stake.Counted = stake.Counted.Add(more.Counted)
	stake.Recallable = stake.Recallable.Add(more.Recallable)
	stake.OnLoan = stake.OnLoan.Add(more.OnLoan)
	stake.IsUse = stake.IsUse || more.IsUse
}

func (stake *Stake) changeLedger(change func(_ *ledger.Account, _ ledger.Use, amount, headroom resources.Quantities)) {
	account := stake.Role.Account
	change(account, stake.Use, stake.Charge, stake.Headroom)
	if !stake.Recallable.IsEmpty() {
		change(account, ledger.Recallable, stake.Recallable, resources.Quantities{})
	}
	if !stake.Protected.IsEmpty() {
		change(account, ledger.Protected, stake.Protected, resources.Quantities{})
	}
	if !stake.OnLoan.IsEmpty() {
		change(account, ledger.OnLoan, stake.OnLoan, resources.Quantities{})
	}
}

// AddStake adds to what the victim's roles lose.
func (v *Victim) AddStake(more Stake) {
	if i := slices.IndexFunc(v.Stakes, func(stake Stake) bool { return stake.Role == more.Role }); i >= 0 {
		v.Stakes[i].add(&more)
	} else {
		v.Stakes = append(v.Stakes, more)
	}
}

// Frees notes that a victim frees something on an agent. The calls for one victim must come together.
func (v *Victim) Frees(ag *Agent, frees resources.Resources) {
	if last := len(ag.plots) - 1; last >= 0 && ag.plots[last].victim == v {
		frees = frees.Add(ag.plots[last].frees)
		ag.plots = ag.plots[:last]
	} else {
		v.agents = append(v.agents, ag)
	}
	ag.plots = append(ag.plots, plot{victim: v, frees: frees, counts: frees.Counts()})
}

// Include says that v is an elastic gang, and that one of its tasks is a victim too. It must be called for all of them.
// As many as their part has to spare may go alone, and all go with the gang. The tasks of a part get the same count.
func (v *Victim) Include(task *Victim, spares *int) {
	task.Gang, task.spares = v, spares
	v.members = append(v.members, task)
}

func (v *Victim) role() *Role { return v.Stakes[0].Role }

// IsTaken reports whether a plan has it among its victims.
func (v *Victim) IsTaken() bool { return v.isTaken }

func (v *Victim) isGone() bool { return v.isTaken || v.Gang != nil && v.Gang.isTaken }

// isRunning reports whether it is work that would go on if it were left alone.
func (v *Victim) isRunning() bool { return v.Tier == Revocable || v.Tier == Firm }

func (v *Victim) isNeededByGang() bool { return v.Gang != nil && *v.spares <= 0 }

// hasBorrowed reports whether v has a reservation of another role that passes a test, on any of some agents.
func (v *Victim) hasBorrowed(on []*Agent, passes func(resources.Resource) bool) bool {
	return slices.ContainsFunc(v.Reservations, func(loan place.Spot[*Agent]) bool {
		return slices.Contains(on, loan.Agent) && loan.Resources.Has(passes)
	})
}

// goesOnWithout reports whether v is an elastic gang that can spare all its tasks that pass a test.
func (v *Victim) goesOnWithout(passes func(*Victim) bool) bool {
	lost := map[*int]int{} // by each part's count of spares
	for _, task := range v.members {
		if task.isTaken || !passes(task) {
			continue
		}
		if lost[task.spares]++; lost[task.spares] > *task.spares {
			return false
		}
	}
	return len(v.members) > 0
}

func (v *Victim) hasStakeOf(r *Role) bool {
	return slices.ContainsFunc(v.Stakes, func(stake Stake) bool { return stake.Role == r })
}
