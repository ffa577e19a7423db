// Package wire is the encoding of snapshots. One function describes a value for
// both directions, so that writing and reading cannot drift apart.
package wire

import (
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/allot/allot/resources"
)

// Coder writes values or reads them. After an error it reads only zero values.
type Coder struct {
	// Version is that of the format in hand, for code that reads more than one.
	Version uint32

	reading bool
	data    []byte
	err     error

	// A text is spelled out once, and referred to by its number after that.
	numbers map[string]uint64
	texts   []string
	// Items of resources are texts too. These save printing and parsing equal ones again.
	written map[itemKey]writtenItem
	items   map[uint64]resources.Resource
	lists   map[string]resources.Resources // by their encoding
	scratch []resources.Resource
	// parsed has the other values that have been read from texts. Without it, a text that is
	// referred to again and again would take its time and its memory each time.
	parsed map[parsedKey]any
}

// parsedKey is the number of a text, and what it has been read as.
type parsedKey struct {
	number uint64
	as     reflect.Type
}

// itemKey is alike for equal items, and seldom for others.
type itemKey struct {
	name, role string
	amount     resources.Scalar
	device     resources.Device
}

type writtenItem struct {
	item   resources.Resource
	number uint64
}

// Write appends what code describes to data. It only reads the values, so other goroutines may read them meanwhile.
func Write(data []byte, code func(*Coder)) ([]byte, error) {
	c := &Coder{data: data, numbers: map[string]uint64{}, written: map[itemKey]writtenItem{}}
	code(c)
	return c.data, c.err
}

// Read fills what code describes from all of data.
func Read(data []byte, code func(*Coder)) error {
	c := &Coder{
		reading: true, data: data,
		items: map[uint64]resources.Resource{}, lists: map[string]resources.Resources{}, parsed: map[parsedKey]any{},
	}
	code(c)
	if c.err == nil && len(c.data) > 0 {
		return fmt.Errorf("%d bytes are left over", len(c.data))
	}
	return c.err
}

// Err returns the first error so far.
func (c *Coder) Err() error { return c.err }

// Fail ends the coding with err, unless that is nil or there is an earlier one.
func (c *Coder) Fail(err error) {
	if c.err == nil && err != nil {
		c.err, c.data = err, nil
	}
}

// store gives a value what has been read for it. In writing it does nothing, as even
// storing an equal value would race with whoever shares the memory.
func store[T any](c *Coder, value *T, read T) {
	if c.reading {
		*value = read
	}
}

// number writes n, or ignores it and reads one.
func (c *Coder) number(n uint64) uint64 {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, n)
		return n
	}
	n, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.Fail(errors.New("a number is cut short or too long"))
		return 0
	}
	c.data = c.data[size:]
	return n
}

// length is number for a count of things that each take at least a byte.
func (c *Coder) length(n int) int {
	length := c.number(uint64(n))
	if c.reading && length > uint64(len(c.data)) {
		c.Fail(errors.New("a length is beyond the end"))
		return 0
	}
	return int(length)
}

// Uint codes a number that is never negative.
func Uint[T ~uint8 | ~uint64](c *Coder, value *T) {
	n := c.number(uint64(*value))
	store(c, value, T(n))
	if uint64(*value) != n {
		c.Fail(fmt.Errorf("%d is out of range", n))
	}
}

// Int codes a signed number.
func Int[T ~int | ~int64](c *Coder, value *T) {
	n := int64(*value)
	zigzag := c.number(uint64(n<<1 ^ n>>63))
	store(c, value, T(int64(zigzag>>1)^-int64(zigzag&1)))
}

// Float codes a float exactly.
func Float(c *Coder, value *float64) {
	bits := c.number(math.Float64bits(*value))
	store(c, value, math.Float64frombits(bits))
}

// Flags codes up to 64 booleans as one number.
func Flags(c *Coder, flags ...*bool) {
	var bits uint64
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	bits = c.number(bits)
	if bits>>len(flags) != 0 {
		c.Fail(errors.New("a flag is unknown"))
	}
	for i, flag := range flags {
		store(c, flag, bits>>i&1 != 0)
	}
}

// String codes a string that seldom repeats.
func String[T ~string](c *Coder, value *T) {
	n := c.length(len(*value))
	if c.reading {
		*value, c.data = T(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *value...)
	}
}

// Name codes a string that often repeats.
func Name[T ~string](c *Coder, value *T) {
	text, _ := c.name(string(*value))
	store(c, value, T(text))
}

// name also returns the text's number, which counts from 1. The number 0 says that a new text follows.
func (c *Coder) name(text string) (string, uint64) {
	n := c.number(c.numbers[text])
	switch {
	case n == 0 && c.reading:
		String(c, &text)
		c.texts = append(c.texts, text)
		return text, uint64(len(c.texts))
	case n == 0:
		String(c, &text)
		c.numbers[text] = uint64(len(c.numbers) + 1)
		return text, uint64(len(c.numbers))
	case !c.reading:
		return text, n
	case n > uint64(len(c.texts)):
		c.Fail(errors.New("a text is referred to before it is given"))
		return "", 0
	}
	return c.texts[n-1], n
}

// Through codes an immutable value as the text that a pair of its methods write and read.
func Through[T any](c *Coder, value *T, write func(*T) ([]byte, error), read func(*T, []byte) error) {
	if !c.reading {
		text, err := write(value)
		c.Fail(err)
		c.name(string(text))
		return
	}
	text, number := c.name("")
	key := parsedKey{number, reflect.TypeFor[T]()}
	if known, isKnown := c.parsed[key].(T); isKnown {
		*value = known
	} else if c.err == nil {
		c.Fail(read(value, []byte(text)))
		c.parsed[key] = *value
	}
}

// textual is a pointer to a value that has a text form.
type textual[T any] interface {
	*T
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// Text codes an immutable value by its text form.
func Text[T any, P textual[T]](c *Coder, value *T) {
	write := func(value *T) ([]byte, error) { return P(value).MarshalText() }
	read := func(value *T, text []byte) error { return P(value).UnmarshalText(text) }
	Through(c, value, write, read)
}

// Resources codes resources as a list of items, each in its text form.
func Resources(c *Coder, value *resources.Resources) {
	n := c.length(value.Len())
	if !c.reading {
		for item := range value.All() {
			c.writeItem(item)
		}
		return
	}
	start, texts := c.data, len(c.texts)
	c.scratch = c.scratch[:0]
	for ; n > 0 && c.err == nil; n-- {
		c.scratch = append(c.scratch, c.readItem())
	}
	if c.err != nil {
		return
	}
	encoded := start[:len(start)-len(c.data)]
	var known bool
	if *value, known = c.lists[string(encoded)]; known {
		return
	}
	*value = resources.Of(c.scratch...)
	if value.Quantities().Overflowed() {
		c.Fail(errors.New("an amount is too large"))
	}
	if len(c.texts) == texts { // one that spells a text out does not come again
		c.lists[string(encoded)] = *value
	}
}

func (c *Coder) writeItem(item resources.Resource) {
	key := itemKey{item.Name(), item.Role(), item.Amount(), item.Device()}
	// Equal volumes can still differ in what their text says of them.
	if last := c.written[key]; last.item == item || item.VolumeID() == "" && last.item.Equal(item) {
		c.number(last.number)
		return
	}
	_, number := c.name(item.String())
	c.written[key] = writtenItem{item, number}
}

func (c *Coder) readItem() resources.Resource {
	text, number := c.name("")
	item, known := c.items[number]
	if !known {
		parsed, err := resources.Parse(text)
		c.Fail(err)
		if parsed.Len() != 1 {
			c.Fail(fmt.Errorf("%.80q is not one resource", text))
			return item
		}
		item = slices.Collect(parsed.All())[0]
		c.items[number] = item
	}
	return item
}

// List codes a slice, with code for each element.
func List[T any](c *Coder, list *[]T, code func(*Coder, *T)) {
	n := c.length(len(*list))
	for i := 0; i < n && c.err == nil; i++ {
		if c.reading && i == len(*list) {
			// A false length must not cost much more memory than true data would.
			plausible := 16 * len(c.data) / int(reflect.TypeFor[T]().Size())
			*list = append(*list, make([]T, min(n-i, max(i, plausible, 1)))...)
		}
		code(c, &(*list)[i])
	}
}

// Map codes a map in ascending order of key, with code for each value.
func Map[V any](c *Coder, m *map[string]V, code func(*Coder, *V)) {
	var keys []string
	for key := range *m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	List(c, &keys, func(c *Coder, key *string) {
		Name(c, key)
		value := (*m)[*key]
		code(c, &value)
		if !c.reading {
			return
		}
		if *m == nil {
			*m = map[string]V{}
		}
		(*m)[*key] = value
	})
}
