package allocator

import (
	"github.com/allot/allot/allocator/internal/obstacle"
)

// Obstacle is a kind of reason why a framework cannot have resources.
type Obstacle uint8

// The obstacles. Up to OthersAhead, they go from those that concern the whole allocator down to those of one agent.
const (
	_ Obstacle = iota

	Paused            // the allocator is paused
	Recovering        // it waits for agents to come back after a restart
	NoAgents          // it has no agents
	FrameworkInactive // the framework is deactivated
	NoRoles           // it subscribes to no role
	Suppressed        // it has suppressed the role
	NoRequests        // it works on request, and has none waiting
	UnknownName       // it asks for a resource name that no agent has
	AgentInactive     // the agent is deactivated, draining or not on the allow-list
	RemoteAgent       // the agent is in another region
	GPUAgent          // the agent is kept for GPU frameworks
	ConstraintFailed  // the agent fails a constraint
	InUse             // the resources are allocated, or the agent does not have them
	OnOffer           // they are on offer
	ReservedElsewhere // they are reserved to another role
	LacksCapability   // they are revocable, shared or remote, and the framework does not take such
	AtLimit           // the role or an ancestor is at its limit
	HeldForGuarantee  // they are held back for another role's guarantee
	HeldForOther      // they are held for another's request or reclaim
	BelowMinimum      // what is left misses the minimum offer
	NoRequestFits     // what is left fits none of its requests
	Filtered          // it has refused what is left
	HadTurn           // it has had its turn on the agent
	OthersAhead       // another framework comes first in fair order

	Recalled   // the resources have been recalled, and the host has not released them yet
	Impossible // the request would not fit on the active agents even if they were empty
	AwaitsRoom // room is being kept for the request as it comes free

	// These say why a [ReclaimPlan] is empty.

	NoListener    // nobody in the role listens or has such a request waiting
	HasItsDue     // the tasks are beyond the role's guarantee, and it is not far below its due
	NoVictims     // those who may be evicted would not free enough
	NotNeeded     // the tasks fit as things are
	LeftUnused    // the role has not used what was last freed for it
	AwaitsVictims // victims have been named already

	// These are about what a task needs beyond amounts.

	NoDevice   // there is enough in all, but no device has room, or none of an accepted model
	LacksExact // a port, set member or volume that the request names is not free there
	BreaksRule // a placement rule of the request does not allow it

	BeyondGuarantee // the request is protected, and other protected tasks leave too little of its role's guarantee
	Maintenance     // the agent has a window that has begun, or begins before the time limit ends
	HeldForBooking  // the room is kept for a booking
	AwaitsBooking   // the request names a booking that has not begun, or has too little free
)

var obstacles = enum[Obstacle]{
	"none", "paused", "recovering", "no agents", "framework inactive", "no roles", "suppressed", "no requests", "unknown name",
	"agent inactive", "remote agent", "GPU agent", "constraint failed", "in use", "on offer", "reserved elsewhere",
	"lacks capability", "at limit", "held for a guarantee", "held for another", "below minimum", "no request fits",
	"filtered", "had its turn", "others ahead", "recalled", "impossible", "awaits room",
	"no listener", "has its due", "no victims", "not needed", "left unused", "awaits victims",
	"no device has room", "lacks what is named", "breaks a rule", "beyond the guarantee", "maintenance",
	"held for a booking", "awaits its booking",
}

// String returns the obstacle in a few words, such as "at limit".
func (o Obstacle) String() string { return obstacles.name(o) }

// obstacleOf has the obstacle for each that the inner packages find.
var obstacleOf = [obstacle.Kinds]Obstacle{
	obstacle.Paused: Paused, obstacle.Recovering: Recovering, obstacle.FrameworkInactive: FrameworkInactive,
	obstacle.NoRoles: NoRoles, obstacle.AgentInactive: AgentInactive, obstacle.RemoteAgent: RemoteAgent,
	obstacle.GPUAgent: GPUAgent, obstacle.ConstraintFailed: ConstraintFailed, obstacle.InUse: InUse,
	obstacle.OnOffer: OnOffer, obstacle.ReservedElsewhere: ReservedElsewhere, obstacle.LacksCapability: LacksCapability,
	obstacle.AtLimit: AtLimit, obstacle.HeldForGuarantee: HeldForGuarantee, obstacle.HeldForOther: HeldForOther,
	obstacle.BelowMinimum: BelowMinimum, obstacle.Filtered: Filtered, obstacle.HadTurn: HadTurn,
	obstacle.Recalled: Recalled, obstacle.Impossible: Impossible, obstacle.NoListener: NoListener,
	obstacle.HasItsDue: HasItsDue, obstacle.NoVictims: NoVictims, obstacle.NotNeeded: NotNeeded,
	obstacle.LeftUnused: LeftUnused, obstacle.AwaitsVictims: AwaitsVictims, obstacle.NoDevice: NoDevice,
	obstacle.BeyondGuarantee: BeyondGuarantee, obstacle.Booked: HeldForBooking,
}
