package allocator

import (
	"errors"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/resources"
)

// The causes of errors. Quota changes may also fail with [quota.ErrUnsatisfiable].
var (
	// ErrInvalid is for an argument that no state of the allocator would accept.
	// It is the same value in every package of the library.
	ErrInvalid = resources.ErrInvalid
	// ErrExists is for an id that is already in use.
	ErrExists = check.ErrExists
	// ErrUnknownAgent is for an agent that was never added, or has been removed.
	ErrUnknownAgent = check.ErrUnknownAgent
	// ErrUnknownProvider is for a resource provider that its agent does not have.
	ErrUnknownProvider = errors.New("unknown provider")
	// ErrUnknownFramework is for a framework that was never added, or has been removed.
	ErrUnknownFramework = check.ErrUnknownFramework
	// ErrUnknownOffer is for an offer or inverse offer that is not outstanding.
	// A live scheduler must expect it, as an answer can cross a rescind.
	ErrUnknownOffer = check.ErrUnknownOffer
	// ErrUnknownAllocation is for an allocation that was never made, or has ended.
	ErrUnknownAllocation = check.ErrUnknownAllocation
	// ErrUnknownRequest is for a request that was never made, or is complete.
	ErrUnknownRequest = check.ErrUnknownRequest
	// ErrUnknownBooking is for a booking that was never made, has ended, or is another role's.
	ErrUnknownBooking = errors.New("unknown booking")
	// ErrNotSubscribed is for a role that the framework does not subscribe to.
	ErrNotSubscribed = check.ErrNotSubscribed
	// ErrUnavailable is for resources that are not there to take. A [ConflictError] matches it.
	ErrUnavailable = check.ErrUnavailable
	// ErrOverflow is for an event that would make a total too large to keep.
	ErrOverflow = check.ErrOverflow
	// ErrRunning is for a second Run, or for Advance while Run keeps the time.
	ErrRunning = errors.New("the allocator is running on the wall clock")
	// ErrHalted is for every event after a panic in [Config.Share], [Config.RankAgent] or a [Policy]. The books are
	// whole and can be read. To go on, [Allocator.Clone] the allocator with a function that is mended.
	ErrHalted = errors.New("the allocator has halted")
)
