package trace

import (
	"errors"
	"io"
	"iter"
)

// decoder turns the text of a trace into its header and steps.
type decoder struct {
	lines  *lines
	coder  coder
	header header
}

// newDecoder reads as far as the header.
func newDecoder(r io.Reader) (*decoder, error) {
	text, err := openLines(r)
	if err != nil {
		return nil, err
	}
	d := &decoder{lines: text, coder: coder{labelled: true}}
	err = d.read(d.header.fields)
	if errors.Is(err, io.EOF) {
		err = invalid("trace", errors.New("it is empty"))
	}
	return d, err
}

// read reads one line. Its error is [io.EOF] or a [*LineError].
func (d *decoder) read(fields func(*object) string) error {
	line, err := d.lines.next()
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	if d.coder.line = d.lines.number; err == nil {
		err = readLine(&d.coder, line, fields)
	}
	if err != nil {
		return &LineError{d.lines.number, err}
	}
	return nil
}

// steps yields the rest of the trace, and ends after an error.
func (d *decoder) steps() iter.Seq2[*step, error] {
	return func(yield func(*step, error) bool) {
		for {
			s := &step{}
			err := d.read(s.fields)
			if err == io.EOF { //nolint:errorlint // only a bare EOF is the end
				return
			}
			s.line = d.lines.number
			d.coder.names.noteAgent(s.event)
			if !yield(s, err) || err != nil {
				return
			}
		}
	}
}
