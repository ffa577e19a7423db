package books

// Cause is allocator.Cause. Zero is none.
type Cause uint8

// The causes, with the values that package allocator gives them.
const (
	TimedOut Cause = iota + 1
	AgentRemoved
	AgentDeactivated
	AgentChanged
	AgentShrank
	AgentDrained
	MaintenanceChanged
	FrameworkRemoved
	FrameworkDeactivated
	RoleLeft
	QuotaChanged
	Claimed
	LoanRecalled
	Reclaimed
	GroupEnded
	NotReported
	HostRequest
	GangWithdrawn
	OutOfTime
	DeviceFailed
	Outranked
	Displaced
	Moved
	NotReplaced
	Booked
)

// Leaving counts an allocation that is recalled for this cause: as 1, or as 0 if there is no cause.
func (c Cause) Leaving() int { return min(int(c), 1) }

// isForGood reports whether nothing takes a recall for this cause back, and nothing would make it again.
func (c Cause) isForGood() bool { return c == HostRequest || c == NotReplaced }

// EvictionCauses are those for which a task is recalled to make room.
var EvictionCauses = [...]Cause{LoanRecalled, Reclaimed, Outranked, Displaced, Moved}

// lossCauses are those for which a task leaves by mishap, or because its agent is wanted empty.
var lossCauses = [...]Cause{AgentRemoved, NotReported, AgentDrained, DeviceFailed}
