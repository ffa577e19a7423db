// Package obstacle names the reasons for which the inner packages give somebody nothing.
package obstacle

// Kind is one such reason.
type Kind uint8

// Each means what the constant of the same name does in package allocator.
const (
	None Kind = iota
	Paused
	Recovering
	FrameworkInactive
	NoRoles
	AgentInactive
	RemoteAgent
	GPUAgent
	ConstraintFailed
	InUse
	OnOffer
	ReservedElsewhere
	LacksCapability
	AtLimit
	HeldForGuarantee
	HeldForOther
	BelowMinimum
	Filtered
	HadTurn
	Recalled
	Impossible
	NoListener
	HasItsDue
	NoVictims
	NotNeeded
	LeftUnused
	AwaitsVictims
	NoDevice
	BeyondGuarantee
	Booked
	// Kinds is how many there are.
	Kinds
)
