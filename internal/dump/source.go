package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// MaxValue is the most bytes that one piece may have, such as a pod or a task.
	MaxValue = 16 << 20
	// MaxSize is the most bytes of text that a dump may have.
	MaxSize = 16 << 30
	// MaxNodes is the most nodes, agents or frameworks that a dump may have.
	MaxNodes = 100_000
	// MaxTasks is the most pods or tasks. It is twice what Kubernetes supports.
	MaxTasks = 300_000
	// MaxDevices is the most GPUs that the nodes of a dump may have.
	MaxDevices = 2_000_000
)

// ErrTooLarge is the cause of the error for a dump beyond one of the limits.
var ErrTooLarge = errors.New("too large")

var errTooMuchText = fmt.Errorf("%w: a dump may have %d GiB", ErrTooLarge, MaxSize>>30)

var newline = []byte("\n")

// source is the text of a dump. It counts lines, and keeps the limits on bytes.
type source struct {
	text    io.Reader
	total   int64
	allowed int // until the next renew
	lines   int
	failure error
}

func (s *source) renew() { s.allowed = MaxValue }

func (s *source) Read(p []byte) (int, error) {
	switch {
	case s.failure != nil:
		return 0, s.failure
	case s.total > MaxSize:
		return 0, errTooMuchText
	case s.allowed == 0:
		return 0, fmt.Errorf("%w: one item may have %d MiB", ErrTooLarge, MaxValue>>20)
	}
	n, err := s.fill(p[:min(len(p), s.allowed)])
	if err != nil && !errors.Is(err, io.EOF) {
		s.failure = err
	}
	s.total += int64(n)
	s.allowed -= n
	s.lines += bytes.Count(p[:n], newline)
	return len(unindent(p[:n])), err
}

// unindent drops the spaces after each line end, in place. They are most of what kubectl prints, and the
// decoder would scan each twice. None can be within a string, as JSON allows no line end there.
func unindent(text []byte) []byte {
	kept := text[:0]
	for {
		end := bytes.IndexByte(text, '\n') + 1
		if end == 0 {
			return append(kept, text...)
		}
		kept = append(kept, text[:end]...)
		text = bytes.TrimLeft(text[end:], " ")
	}
}

// fill reads until p is full. The decoder scans a run of white space anew after each read, so small reads would cost its square.
func (s *source) fill(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = s.text.Read(p[n:])
		n += more
	}
	return n, err
}

// CheckCount returns an error if a list that has count items may have no more.
func CheckCount(count, limit int, things string) error {
	if count >= limit {
		return Invalidf("%w: it may have %d %s", ErrTooLarge, limit, things)
	}
	return nil
}

// CheckSize returns an error for a file of more than MaxSize bytes, so that it need not be read.
func CheckSize(size int64) error {
	if size > MaxSize {
		return Invalidf("%w", errTooMuchText)
	}
	return nil
}
