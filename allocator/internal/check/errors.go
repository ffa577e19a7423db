// Package check has the allocator's errors, the checks of input that several packages share, and the
// tally that their checks of invariants report to. It keeps no state.
package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/allot/allot/resources"
)

// The causes of errors. Package allocator has the same values, and says what each is for.
var (
	ErrExists            = errors.New("already exists")
	ErrUnknownAgent      = errors.New("unknown agent")
	ErrUnknownFramework  = errors.New("unknown framework")
	ErrUnknownOffer      = errors.New("unknown offer")
	ErrUnknownAllocation = errors.New("unknown allocation")
	ErrUnknownRequest    = errors.New("unknown request")
	ErrNotSubscribed     = errors.New("not subscribed")
	ErrUnavailable       = errors.New("not available")
	ErrOverflow          = errors.New("too large")
)

// Invalid wraps a cause so that it matches resources.ErrInvalid too.
func Invalid(what string, cause error) error { return &invalidError{what, cause} }

// Invalidf is Invalid with a cause that fmt.Errorf makes.
func Invalidf(what, format string, args ...any) error {
	return Invalid(what, fmt.Errorf(format, args...))
}

type invalidError struct {
	what  string
	cause error
}

func (e *invalidError) Error() string {
	cause := e.cause.Error()
	if strings.HasPrefix(cause, "invalid ") {
		return e.what + ": " + cause
	}
	return "invalid " + e.what + ": " + cause
}

func (e *invalidError) Unwrap() []error { return []error{resources.ErrInvalid, e.cause} }
