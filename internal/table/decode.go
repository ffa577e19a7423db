package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// otherFormats are files that get mistaken for CSV, by their first bytes.
var otherFormats = []struct{ magic, name string }{
	{"PK\x03\x04", "a zip archive or an .xlsx workbook"},
	{"\xd0\xcf\x11\xe0", "an .xls workbook"},
	{"\x1f\x8b", "gzipped twice"},
	{"\xfd7zXZ", "compressed with xz"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd"},
	{"\xff\xfe\x00\x00", "UTF-32"},
	{"\x00\x00\xfe\xff", "UTF-32"},
}

// decode undoes gzip and UTF-16, which it tells by content, not by name.
func decode(input io.Reader) (io.Reader, error) {
	buffered, head, err := peek(input)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(buffered); err != nil {
			return nil, damagedGzip(err)
		}
		buffered, head, err = peek(gzipReader{unzipped})
	}
	if err != nil {
		return nil, err
	}
	for _, format := range otherFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return nil, fmt.Errorf("%w: it is %s; save it as CSV in UTF-8", ErrEncoding, format.name)
		}
	}
	switch {
	case len(head) < 2:
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
		return &utf16Reader{source: buffered, order: binary.LittleEndian}, nil
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0:
		return &utf16Reader{source: buffered, order: binary.BigEndian}, nil
	}
	return buffered, nil
}

func peek(input io.Reader) (*bufio.Reader, []byte, error) {
	buffered := bufio.NewReader(input)
	head, err := buffered.Peek(5)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffered, head, err
}

// gzipReader says of its errors that they come from gzip.
type gzipReader struct{ source *gzip.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.source.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damagedGzip(err)
	}
	return n, err
}

func damagedGzip(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("%w: the gzip is cut or damaged: %w", ErrEncoding, err)
}

// utf16Reader turns UTF-16 into UTF-8.
type utf16Reader struct {
	source  *bufio.Reader
	order   binary.ByteOrder
	scratch [2]byte
	ready   bytes.Buffer
	err     error
}

func (u *utf16Reader) Read(p []byte) (int, error) {
	for u.err == nil && u.ready.Len() < len(p) {
		c := u.unit()
		if utf16.IsSurrogate(c) {
			if c = utf16.DecodeRune(c, u.unit()); c == utf8.RuneError {
				u.err = fmt.Errorf("%w: half a character of UTF-16", ErrEncoding)
			}
		}
		if u.err == nil {
			u.ready.WriteRune(c)
		}
	}
	if u.ready.Len() == 0 {
		return 0, u.err
	}
	return u.ready.Read(p)
}

func (u *utf16Reader) unit() rune {
	n, err := io.ReadFull(u.source, u.scratch[:])
	if u.err = err; n == 1 {
		u.err = fmt.Errorf("%w: half a character of UTF-16: %w", ErrEncoding, err)
	}
	return rune(u.order.Uint16(u.scratch[:]))
}
