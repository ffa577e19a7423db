package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	found, err := d.read(d.header.fields)
	if !found && err == nil {
		err = invalid("trace", errors.New("it is empty"))
	}
	return d, err
}

// read reads one line, and reports false at the end or with an error.
func (d *decoder) read(fields func(*object) string) (found bool, err error) {
	line, err := d.lines.next()
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	if d.coder.line = d.lines.number; err == nil {
		if err = readLine(&d.coder, line, fields); err != nil {
			err = withLayoutHint(err, line)
		}
	}
	if err != nil {
		return false, &LineError{d.lines.number, err}
	}
	return true, nil
}

// next returns the next step, or nil at the end of the trace.
func (d *decoder) next() (*step, error) {
	s := &step{}
	if found, err := d.read(s.fields); !found {
		return nil, err
	}
	s.line = d.lines.number
	d.coder.names.noteAgent(s.event)
	return s, nil
}

// withLayoutHint adds to the error of a line that is not laid out as JSON Lines.
func withLayoutHint(err error, line []byte) error {
	line = trimBlanks(line)
	if line[0] != '{' || len(line) == 1 || line[len(line)-1] == ',' || bytes.Contains(line, []byte("}\r{")) {
		return fmt.Errorf("%w; a trace has one whole JSON object on each line, and lines end with LF or CRLF", err)
	}
	return err
}
