package trace

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/allot/allot/internal/input"
)

// Real traces shrink 10 to 50 times under gzip, and one line over and over about 500 times.
const (
	maxExpansion  = 250
	freeExpansion = 80 << 20 // more than a line, which has an error of its own
)

// lines cuts plain or gzipped text into lines, in bounded memory.
type lines struct {
	source countingReader
	text   *bufio.Reader
	// number is that of the last line, and size the bytes of text so far.
	number int
	size   int64
	buffer []byte
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	return n, err
}

func openLines(r io.Reader) (*lines, error) {
	const bufferSize = 64 << 10
	l := &lines{source: countingReader{Reader: r}}
	l.text = bufio.NewReaderSize(&l.source, bufferSize)
	start, err := l.text.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch string(start) {
	case "\x1f\x8b":
		unzipped, err := gzip.NewReader(l.text)
		if err != nil {
			return nil, readError(err)
		}
		l.text = bufio.NewReaderSize(unzipped, bufferSize)
	case "\xff\xfe", "\xfe\xff":
		return nil, invalid("trace", errors.New("the text is UTF-16; save it as UTF-8"))
	}
	return l, nil
}

// next returns the next line that is not blank, or [io.EOF]. The line lasts until the next call.
func (l *lines) next() ([]byte, error) {
	for start := l.size; l.size-start <= input.MaxSize; {
		line, err := l.read()
		if err != nil || len(trimBlanks(line)) > 0 {
			return line, err
		}
	}
	return nil, fmt.Errorf("%w: over 64 MiB of blank lines", ErrTooLarge)
}

// trimBlanks starts with TrimSpace, which is several times faster over a long run of ASCII.
func trimBlanks(line []byte) []byte { return bytes.TrimFunc(bytes.TrimSpace(line), input.IsBlank) }

func (l *lines) read() ([]byte, error) {
	l.number++
	l.buffer = l.buffer[:0]
	for {
		piece, err := l.text.ReadSlice('\n')
		l.size += int64(len(piece))
		switch {
		case len(l.buffer)+len(piece) > input.MaxSize+len("\r\n"):
			return nil, errLineTooLong
		case l.size > freeExpansion && l.size/maxExpansion > l.source.count:
			return nil, fmt.Errorf("%w: the gzip expands over %d times; if that is right, unzip it first", ErrTooLarge, maxExpansion)
		}
		l.buffer = append(l.buffer, piece...)
		switch {
		case err == nil, errors.Is(err, io.EOF) && len(l.buffer) > 0:
			return bytes.TrimSuffix(bytes.TrimSuffix(l.buffer, []byte("\n")), []byte("\r")), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, readError(err)
		}
	}
}

// readError tells a damaged gzip from a source that failed.
func readError(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, io.ErrUnexpectedEOF) {
		return invalid("trace, cut short or damaged", err)
	}
	return err
}
