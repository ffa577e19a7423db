package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// lineReader yields lines ended by LF, CRLF or CR, within an allowance of bytes.
// Skipped lines and the lines of a quoted cell draw on the same allowance, so
// that input without end is refused whatever it repeats.
type lineReader struct {
	source    *bufio.Reader
	buffer    []byte
	number    int // of the line last asked for
	allowance int
	afterCR   bool
}

// leastCharge bounds the number of short lines too, at twice the rows of a spreadsheet.
const leastCharge = 32

func newLineReader(text io.Reader) *lineReader {
	return &lineReader{source: bufio.NewReaderSize(text, 64<<10), allowance: MaxRow}
}

func (l *lineReader) renew() { l.allowance = MaxRow }

// next returns a line without its ending. A line that an error cut short is never returned.
func (l *lineReader) next() (string, error) {
	l.number++
	l.buffer = l.buffer[:0]
	for {
		if _, err := l.source.Peek(1); errors.Is(err, io.EOF) && len(l.buffer) > 0 {
			return l.line(), nil
		} else if err != nil {
			return "", err
		}
		chunk, _ := l.source.Peek(l.source.Buffered())
		if l.afterCR && chunk[0] == '\n' {
			l.afterCR = false
			_, _ = l.source.Discard(1)
			continue
		}
		l.afterCR = false
		end := bytes.IndexAny(chunk, "\r\n")
		if end >= 0 {
			chunk = chunk[:end+1]
		}
		if l.allowance -= max(len(chunk), leastCharge); l.allowance < 0 {
			return "", fmt.Errorf("%w: no row ends within %d MiB or %d lines", ErrTooLarge, MaxRow>>20, MaxRow/leastCharge)
		}
		l.buffer = append(l.buffer, chunk...)
		_, _ = l.source.Discard(len(chunk))
		if end >= 0 {
			if l.buffer[len(l.buffer)-1] == '\r' {
				l.afterCR = true
			}
			l.buffer = l.buffer[:len(l.buffer)-1]
			return l.line(), nil
		}
	}
}

// line drops a byte-order mark, which joined files have in their middle too, and DOS's end-of-file mark.
func (l *lineReader) line() string {
	return strings.TrimSuffix(strings.TrimPrefix(string(l.buffer), "\ufeff"), "\x1a")
}

// split cuts a line into trimmed cells. It calls more for the next line while a quote is open.
func split(line string, separator byte, more func() (string, error)) ([]string, error) {
	cells := make([]string, 0, 8)
	for len(cells) < MaxColumns {
		var quoted string
		body, isQuoted := strings.CutPrefix(strings.TrimLeft(line, " "), `"`)
		if isQuoted {
			var err error
			if quoted, line, err = unquote(body, more); err != nil {
				return nil, err
			}
		}
		cell, rest, found := strings.Cut(line, string(separator))
		if cell = trim(cell); isQuoted {
			if cell != "" {
				return nil, fmt.Errorf("%w: %.40q follows a closing quote", ErrRow, cell)
			}
			cell = trim(quoted)
		}
		if cells, line = append(cells, cell), rest; !found {
			return cells, nil
		}
	}
	return nil, fmt.Errorf("%w: more than %d cells in a row", ErrTooLarge, MaxColumns)
}

// unquote reads from just after an opening quote to the one that closes it.
func unquote(line string, more func() (string, error)) (cell, rest string, err error) {
	var text strings.Builder
	for {
		part, after, found := strings.Cut(line, `"`)
		text.WriteString(part)
		switch {
		case !found:
			text.WriteByte('\n')
			if line, err = more(); errors.Is(err, io.EOF) {
				return "", "", fmt.Errorf("%w: a quote is never closed", ErrRow)
			} else if err != nil {
				return "", "", err
			}
		case strings.HasPrefix(after, `"`):
			text.WriteByte('"')
			line = after[1:]
		default:
			return text.String(), after, nil
		}
	}
}

func trim(cell string) string {
	return strings.TrimFunc(cell, func(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' || c == '\ufeff' })
}
