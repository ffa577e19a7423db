// Package table reads CSV tables as people and spreadsheets save them.
//
// A table may be gzipped, in UTF-8 or UTF-16, with any line ending, and
// separated by commas, semicolons, tabs or bars. Its header is the first row
// that has all the columns asked for, in any order, case and spacing. Titles
// above it, blank rows, rows of units or dashes, # comments and repeats of the
// header are skipped.
//
// Rows are streamed, so memory is bounded whatever the input expands to.
package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/allot/allot/internal/input"
)

const (
	// MaxRow is the most bytes from the end of one row of data to the end of the next.
	MaxRow = 64 << 20
	// MaxColumns is the most cells in a row.
	MaxColumns = 16384

	// The decimal mark is learnt from this much of the table before any of it is handed out.
	previewRows, previewBytes = 1000, 1 << 20
)

// The causes that an [Error] may wrap, besides those of the underlying reader.
var (
	ErrHeader   = errors.New("bad header")
	ErrRow      = errors.New("bad row")
	ErrValue    = errors.New("bad value")
	ErrTooLarge = errors.New("too large")
	ErrEncoding = errors.New("not readable as text")
)

// Error says where in a table something is wrong.
type Error struct {
	File string
	Line int // 0 if no one line is at fault
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Is makes every fault of the table match [input.ErrInvalid]. A failure of its source does not.
func (e *Error) Is(target error) bool {
	return target == input.ErrInvalid && slices.ContainsFunc([]error{ErrHeader, ErrRow, ErrValue, ErrTooLarge, ErrEncoding},
		func(cause error) bool { return errors.Is(e.Err, cause) })
}

// Reader steps through the rows of a table. Like [bufio.Scanner] it keeps the
// first error, be it of the file or of a cell, for [Reader.Err] to return.
type Reader struct {
	name      string
	lines     *lineReader
	separator byte
	header    []string       // folded names
	index     map[string]int // by the caller's spelling; -1 if absent
	marks     marks

	row      row
	preview  []row
	afterEnd error // what ended the input, to be reported after the preview
	err      error
}

type row struct {
	line  int
	cells []string
}

// NewReader finds the header that has all of columns. Errors call the input name.
func NewReader(source io.Reader, name string, columns ...string) (*Reader, error) {
	text, err := decode(source)
	if err != nil {
		return nil, &Error{File: name, Err: err}
	}
	r := &Reader{name: name, lines: newLineReader(text), index: map[string]int{}}
	if err := r.findHeader(columns); err != nil {
		return nil, err
	}
	for size := 0; len(r.preview) < previewRows && size < previewBytes; {
		next, ok := r.readRow()
		if !ok {
			break
		}
		r.preview = append(r.preview, next)
		for _, cell := range next.cells {
			size += len(cell) + 1
		}
		for _, column := range columns {
			r.marks.learn(next.cells[r.position(column)])
		}
	}
	return r, nil
}

// Next moves to the next row. It returns false at the end, and after any error.
func (r *Reader) Next() bool {
	if r.err != nil {
		return false
	}
	if len(r.preview) > 0 {
		r.row, r.preview = r.preview[0], r.preview[1:]
		return true
	}
	var ok bool
	if r.row, ok = r.readRow(); !ok && !errors.Is(r.afterEnd, io.EOF) {
		r.err = r.afterEnd
	}
	return ok
}

// Err returns the first error met, as an [*Error], or nil.
func (r *Reader) Err() error { return r.err }

// Failf records the caller's own objection to the current row, unless an error came before it.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.err = &Error{r.name, r.row.line, fmt.Errorf(format, args...)}
	}
}

// Text returns a cell without the space around it, or "" if the table has no such column.
func (r *Reader) Text(column string) string {
	i := r.position(column)
	if i < 0 || i >= len(r.row.cells) {
		return ""
	}
	return r.row.cells[i]
}

// Missing reports whether a cell is empty or spells "no value", as NA, NaN and null do.
func (r *Reader) Missing(column string) bool {
	cell := r.Text(column)
	return slices.ContainsFunc(noValue, func(word string) bool { return strings.EqualFold(cell, word) })
}

var noValue = []string{"", "-", "na", "n/a", "#n/a", "nan", "null", "none", `\n`}

func (r *Reader) position(column string) int {
	i, known := r.index[column]
	if !known {
		i = slices.Index(r.header, fold(column))
		r.index[column] = i
	}
	return i
}

// readRow returns the next row of data, with a cell for each column, or sets afterEnd.
func (r *Reader) readRow() (row, bool) {
	r.lines.renew()
	for r.afterEnd == nil {
		line, err := r.lines.next()
		if errors.Is(err, io.EOF) {
			r.afterEnd = io.EOF
			break
		}
		next := row{line: r.lines.number}
		if err == nil {
			if r.isComment(line) {
				continue
			}
			next.cells, err = split(line, r.separator, r.lines.next)
		}
		if err == nil {
			if isFiller(next.cells) || r.isHeader(next.cells) {
				continue
			}
			if err = r.checkWidth(next.cells); err == nil {
				return next, true
			}
		}
		r.afterEnd = &Error{r.name, next.line, err}
	}
	return row{}, false
}

// isComment tells a comment, or the fence of pasted Markdown, from a row whose first cell is a name such as "#7".
func (r *Reader) isComment(line string) bool {
	return strings.HasPrefix(line, "# ") || strings.TrimSpace(line) == "```" ||
		strings.HasPrefix(line, "#") && strings.Count(line, string(r.separator)) < len(r.header)-1
}

func (r *Reader) checkWidth(cells []string) error {
	want := len(r.header)
	switch {
	case len(cells) < want:
		return fmt.Errorf("%w: %d cells where the header has %d", ErrRow, len(cells), want)
	case !isBlank(cells[want:]):
		return fmt.Errorf("%w: %d cells where the header has %d; quote any cell that holds %q",
			ErrRow, len(cells), want, r.separator)
	}
	return nil
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// isFiller recognises a row without data: one of empty cells, dashes, and units in round brackets.
func isFiller(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool {
		isUnit := strings.HasPrefix(cell, "(") && strings.HasSuffix(cell, ")") && !strings.ContainsAny(cell, "0123456789")
		return !isUnit && strings.Trim(cell, "-") != ""
	})
}
