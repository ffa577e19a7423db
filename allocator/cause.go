package allocator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/internal/check"
)

// Cause says why the allocator rescinded an offer, or ended or recalled an allocation.
type Cause uint8

// The causes. Snapshots store their numbers, so new ones go at the end.
const (
	TimedOut             Cause = iota + 1 // the offer went unanswered for too long
	AgentRemoved                          // its agent is gone
	AgentDeactivated                      // its agent was deactivated, or left the allow-list
	AgentChanged                          // its agent has other attributes or another domain, or registered anew
	AgentShrank                           // its agent no longer has all of it
	AgentDrained                          // its agent is being emptied
	MaintenanceChanged                    // its agent's maintenance window was set or cleared
	FrameworkRemoved                      // its framework is gone
	FrameworkDeactivated                  // its framework was deactivated
	RoleLeft                              // its framework left the role
	QuotaChanged                          // a new limit or guarantee needs the resources
	Claimed                               // a framework with a lower share claimed the resources
	LoanRecalled                          // its role borrows, or it has a loan, and an owner needs the room
	Reclaimed                             // another role is short of its guarantee or fair share
	GroupEnded                            // another allocation of its group was ended or recalled
	NotReported                           // its agent registered anew without it
	HostRequest                           // the host asked for it
	GangWithdrawn                         // another offer of its gang ended before any task was launched
	OutOfTime                             // it has run past its time limit
	DeviceFailed                          // a device that it has is out of service
	Outranked                             // a request of its own role or scope has a higher priority, or the same if it is an elastic gang's spare task
	Displaced                             // it saves its work, and yields to a job of its role that has had far less, or to one whose held room it has
	Moved                                 // a request needs its place, and room is kept for it to start again on another
	NotReplaced                           // its gang has lost a task, and no replacement has started in time
	Booked                                // a booking needs its room
)

var causes = enum[Cause]{
	"none", "timed out", "agent removed", "agent deactivated", "agent changed", "agent shrank", "agent drained",
	"maintenance changed", "framework removed", "framework deactivated", "role left", "quota changed", "claimed",
	"loan recalled", "reclaimed", "group ended", "not reported", "host request", "gang withdrawn", "out of time",
	"device failed", "outranked", "displaced", "moved", "not replaced", "booked",
}

// String returns the cause in a few words, such as "timed out".
func (c Cause) String() string { return causes.name(c) }

// enum holds the names of the values of E, from zero up.
type enum[E ~uint8] []string

func (names enum[E]) name(value E) string {
	if int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprintf("unknown (%d)", uint8(value))
}

func (names enum[E]) check(value E) error {
	if int(value) >= len(names) {
		return fmt.Errorf("%d is not one of its constants", uint8(value))
	}
	return nil
}

func (names enum[E]) parse(what string, text []byte, into *E) error {
	i := slices.Index(names, string(text))
	if i < 0 {
		return check.Invalidf(what, "%.80q is not one of %s", text, strings.Join(names, ", "))
	}
	*into = E(i)
	return nil
}
