package books

import (
	"github.com/allot/allot/resources"
)

// Watcher is told what has changed in the books. It is called in the midst of a change, so it must make and end no holding.
type Watcher interface {
	AgentAdded(*Agent)
	AgentRemoved(*Agent)
	// ActivityChanged is for an agent that has become active, or has stopped being so.
	ActivityChanged(*Agent)
	// Redescribed is for an agent that has a new profile, which may have the same site as the last.
	Redescribed(ag *Agent, hasOtherSite bool)
	// WindowChanged is for a maintenance window that has been set or cleared, or is over.
	WindowChanged(*Agent)
	TotalChanged(TotalChange)
	// FreeChanged is for an agent on which more or less is free.
	FreeChanged(*Agent)
	// Freed is for a holding that has gone from its agent and from its role's quota.
	Freed(*Holding)
	// RefusalEnded is for a filter that has ended on an agent, or else for a turn that has.
	RefusalEnded(_ *Agent, wasFilter bool)

	RoleAdded(*Role)
	RoleDropped(*Role)
	// QuotaChanged is also told whether the quota was the cluster's first, or its last.
	QuotaChanged(_ *Role, isFirstOrLast bool)
	WeightChanged()
	// PastAged is for a tick of past use, which may change every share.
	PastAged()

	FrameworkRemoved(*Framework)
	// Subscribed is for a new subscription, or one that takes the place of an earlier one, which is otherwise nil.
	Subscribed(_ *Seat, earlier *Subscription)
	// Unsubscribing comes while the seat still has its subscription and its offers.
	Unsubscribing(*Seat)
	// AttentionChanged is for a change to Seat.WouldListen, and ListeningChanged for one to whether it takes plain offers.
	AttentionChanged(*Seat)
	ListeningChanged(*Seat)
	Revived(*Seat)
	// Used is for a seat that has launched something, by an accept or a claim.
	Used(*Seat)

	// OfferEnded comes once its resources are free. The cause is zero if it was answered.
	OfferEnded(*Offer, Cause)
	// Launched is for a new allocation, which holds nothing yet.
	Launched(*Allocation)
	// Timed is for an allocation that is booked, and has been given its start or its time limit.
	Timed(*Allocation)
	// Updated is for an allocation whose resources, priority, protection or time limit the host has set.
	Updated(*Allocation)
	// Saved is for an allocation that has reported a save.
	Saved(*Allocation)
	// Readying comes before an allocation that reports itself ready stops awaiting that.
	Readying(*Allocation)
	RecallChanged(_ *Allocation, was Cause)
	// LeavingChanged is for an allocation of which IsLeaving may now say otherwise.
	LeavingChanged(*Allocation)
	// LastOfGangLeaving comes before the last task that was to stay in an elastic group is recalled or ends.
	LastOfGangLeaving(*Allocation)
	// DrainWaitsFor is for a task on a draining agent that may be recalled only within its set's MaxAway.
	DrainWaitsFor(*Allocation)
	// Ending comes while the allocation still has its resources. The cause is zero if the host has ended it.
	Ending(*Allocation, Cause)
}

// TotalChange says how an agent's total has changed.
type TotalChange struct {
	Agent    *Agent
	Previous resources.Resources
	// FirmGrew and FirmShrank say that it has more, or less, of some firm scalar.
	FirmGrew, FirmShrank bool
	// MovesShares says that the scalars differ, and so every share does.
	MovesShares bool
	// HasSoleMembers says that it has ranges or a set of a name that no other agent has.
	HasSoleMembers bool
}

// Notifier is told what the host must hear of. Each call comes while the thing can still be described.
type Notifier interface {
	Rescinded(*Offer, Cause)
	Ended(*Allocation, Cause)
	Recalled(*Allocation, Cause)
	// Drained is for an agent whose drain is complete.
	Drained(*Agent)
	// InverseOffered gets those of one framework.
	InverseOffered([]*Inverse)
	InverseRescinded(*Inverse, Cause)
}
