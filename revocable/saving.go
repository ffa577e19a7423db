package revocable

import (
	"encoding/binary"

	"github.com/allot/allot/internal/sealed"
)

// The errors of UnmarshalBinary, after which the receiver is as it was. Package allocator has the same two values.
var (
	// ErrDamaged is for saved state that is cut short, altered, or of another kind. The message says which.
	ErrDamaged = sealed.ErrDamaged
	// ErrVersion is for saved state in a later format than this release reads.
	ErrVersion = sealed.ErrVersion
)

var (
	savedForecaster         = sealed.Format{Kind: "forecaster", Version: 1}
	savedMostCareful        = sealed.Format{Kind: "most-careful", Version: 1}
	savedPressureController = sealed.Format{Kind: "pressure-controller", Version: 1}
)

// byteOrder is that of a body.
var byteOrder = binary.LittleEndian

func save(format sealed.Format, code func(*coder)) ([]byte, error) {
	c := coder{data: format.Header()}
	if code(&c); c.err != nil {
		return nil, c.err
	}
	return format.Finish(c.data), nil
}

func restore(data []byte, format sealed.Format, code func(*coder)) error {
	body, err := format.Open(data)
	if err != nil {
		return err
	}
	c := coder{reading: true, data: body}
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
		c.err = sealed.Damagedf("%s", problem)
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
