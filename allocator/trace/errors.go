package trace

import (
	"errors"
	"fmt"

	"github.com/allot/allot/allocator"
)

// The causes of errors. A replay may also fail with the error of an event that the allocator refused.
var (
	// ErrInvalid is for text that is not a trace, and for a value that no trace can hold.
	// It is not [allocator.ErrInvalid], so that a bad line can be told from a refused event.
	ErrInvalid = errors.New("invalid")
	// ErrVersion is for a trace in a later format than this release reads. It is the same value as [allocator.ErrVersion].
	ErrVersion = allocator.ErrVersion
	// ErrTooLarge is for a trace or line that is past one of the limits.
	ErrTooLarge = errors.New("too large")
	// ErrMismatch is for an allocator that did not do what the trace expects.
	ErrMismatch = errors.New("mismatch")
)

// LineError is an error on one line of a trace.
type LineError struct {
	// Line counts from 1, blank lines too.
	Line int
	Err  error
}

// Error gives the line and the cause.
func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Unwrap returns the cause.
func (e *LineError) Unwrap() error { return e.Err }

// invalid marks an error of the coder with ErrInvalid, unless it has a cause of its own.
func invalid(what string, err error) error {
	if err == nil || errors.Is(err, ErrVersion) || errors.Is(err, ErrTooLarge) {
		return err
	}
	return fmt.Errorf("%w %s: %w", ErrInvalid, what, err)
}
