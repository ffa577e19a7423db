package revocable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// The errors of UnmarshalBinary. After any of them the receiver is as it was.
var (
	ErrTruncated    = errors.New("saved state is cut short")
	ErrDamaged      = errors.New("saved state is damaged")
	ErrNewerVersion = errors.New("saved state is from a newer version")
	ErrWrongKind    = errors.New("saved state is of another kind")
)

// Saved state is a header, a body, and the CRC-32 of both, all little-endian.
// Later versions keep that frame.
type header struct {
	Magic    [4]byte
	Version  uint16
	Kind     savedKind
	BodySize uint64
}

const (
	magic         = "ALRV"
	formatVersion = 1
)

type savedKind uint8

const (
	savedForecaster savedKind = iota + 1
	savedMostCareful
	savedPressureController
)

func (k savedKind) String() string {
	switch k {
	case savedForecaster:
		return "Forecaster"
	case savedMostCareful:
		return "MostCareful"
	case savedPressureController:
		return "PressureController"
	}
	return fmt.Sprintf("kind %d", uint8(k))
}

var byteOrder = binary.LittleEndian

func save(kind savedKind, code func(*coder)) ([]byte, error) {
	var body, frame coder
	code(&body)
	codeValue(&frame, &header{[4]byte([]byte(magic)), formatVersion, kind, uint64(len(body.data))})
	data := append(frame.data, body.data...) //nolint:gocritic // frame is not used again
	return byteOrder.AppendUint32(data, crc32.ChecksumIEEE(data)), errors.Join(frame.err, body.err)
}

func restore(data []byte, kind savedKind, code func(*coder)) error {
	if !bytes.HasPrefix([]byte(magic), data[:min(len(data), len(magic))]) {
		return fmt.Errorf("%w: it does not start with %q", ErrDamaged, magic)
	}
	var h header
	c := coder{reading: true, data: data}
	codeValue(&c, &h)
	size := len(c.data) - crc32.Size
	switch {
	case c.err != nil || size < 0 || uint64(size) < h.BodySize:
		return fmt.Errorf("%w after %d bytes", ErrTruncated, len(data))
	case uint64(size) > h.BodySize:
		return fmt.Errorf("%w: %d bytes follow its end", ErrDamaged, uint64(size)-h.BodySize)
	case byteOrder.Uint32(c.data[size:]) != crc32.ChecksumIEEE(data[:len(data)-crc32.Size]):
		return fmt.Errorf("%w: the checksum does not match", ErrDamaged)
	case h.Version > formatVersion:
		return fmt.Errorf("%w: format %d, where this release reads %d", ErrNewerVersion, h.Version, formatVersion)
	case h.Kind != kind:
		return fmt.Errorf("%w: %v, not %v", ErrWrongKind, h.Kind, kind)
	}
	c.data = c.data[:size]
	code(&c)
	c.require(len(c.data) == 0, "the body is too long")
	return c.err
}

// coder either writes or reads, so that one function states a layout for both
// directions. It goes through encoding/binary, which is why the fields of the
// unexported state types have capitals, and why their order is part of the format.
type coder struct {
	reading bool
	data    []byte // written so far, or still to read
	err     error
}

// require refuses what is being read unless ok.
func (c *coder) require(ok bool, problem string) {
	if c.reading && c.err == nil && !ok {
		c.err = fmt.Errorf("%w: %s", ErrDamaged, problem)
	}
}

// codeValue codes a value of fixed size, or the elements of a slice of such.
func codeValue[T any](c *coder, value T) {
	switch {
	case c.err != nil:
	case c.reading:
		n, err := binary.Decode(c.data, byteOrder, value)
		c.require(err == nil, "the body is too short")
		c.data = c.data[n:]
	default:
		c.data, c.err = binary.Append(c.data, byteOrder, value)
	}
}

// codeLength codes the length of a list whose elements take at least size bytes.
func codeLength[T any](c *coder, list *[]T, size int) {
	length := uint32(len(*list))
	codeValue(c, &length)
	c.require(uint64(length)*uint64(size) <= uint64(len(c.data)), "a list is longer than the body")
	if c.reading && c.err == nil {
		*list = make([]T, length)
	}
}

// codeList codes a list of values of fixed size.
func codeList[T any](c *coder, list *[]T) {
	codeLength(c, list, binary.Size(new(T)))
	codeValue(c, *list)
}

// codeEach codes a list of values that each hold a list.
func codeEach[T any](c *coder, list *[]T, code func(*T)) {
	const lengthSize = 4
	codeLength(c, list, lengthSize)
	for i := range *list {
		code(&(*list)[i])
	}
}
