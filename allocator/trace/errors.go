package trace

import (
	"errors"
	"fmt"
)

// The causes of errors. A replay may also fail with the error of an event that the allocator refused.
var (
	// ErrInvalid is for text that is not a trace, and for a value that no trace can hold.
	ErrInvalid = errors.New("invalid")
	// ErrVersion is for a trace in a newer format than this package reads.
	ErrVersion = errors.New("newer trace format")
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
