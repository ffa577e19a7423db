package trace

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// The forms of single values.
var (
	word         = wordOf[string]()
	words        = listOf(word)
	agentID      = wordOf[allocator.AgentID]()
	frameworkID  = wordOf[allocator.FrameworkID]()
	allocationID = wordOf[allocator.AllocationID]()
	bookingID    = wordOf[allocator.BookingID]()
	requestID    = wordOf[allocator.RequestID]()

	boolean  = plain[bool]("true or false")
	integer  = plain[int]("a whole number")
	unsigned = plain[uint64]("a whole number that is not negative")
	fraction = plain[float64]("a number")
	offerIDs = listOf(plain[allocator.OfferID]("an offer id"))

	attributes  = shared(textual[domain.Attributes](), func(s *spellings) *map[string]domain.Attributes { return &s.attributes })
	location    = validated(marshaled[domain.Domain](), domain.Domain.Validate)
	constraints = marshaled[domain.Constraints]()

	resourceList = shared(logged(textual[resources.Resources](), resourceNames),
		func(s *spellings) *map[string]resources.Resources { return &s.resources })
	quantities = amounts[resources.Quantities](textual[resources.Quantities]())
	limits     = amounts[resources.Limits](textual[resources.Limits]())

	capabilities = converted(words, parseCapabilities, listCapabilities)
	minimum      = form[resources.Minimum]{readMinimum, writeMinimum}
	megabytes    = form[resources.Scalar]{readMegabytes, writeMegabytes}
)

var errNameTooLong = fmt.Errorf("%w: a name or id may have %d bytes", ErrTooLarge, input.MaxName)

func wordOf[T ~string]() form[T] {
	return form[T]{
		read: func(c *coder, text []byte) (T, error) {
			content, err := unquote(text)
			if err != nil {
				return "", err
			}
			if len(content) > input.MaxName {
				return "", errNameTooLong
			}
			return T(c.known.word(content)), nil
		},
		write: func(_ *coder, value T) ([]byte, error) {
			if len(value) > input.MaxName {
				return nil, errNameTooLong
			}
			return quote(string(value))
		},
	}
}

// plain is the form of a number or truth value.
func plain[T any](want string) form[T] {
	return form[T]{
		read: func(_ *coder, text []byte) (value T, err error) {
			if string(text) == "null" || json.Unmarshal(withoutZeroFraction(text), &value) != nil {
				err = misplaced(text, want)
			}
			return value, err
		},
		write: func(_ *coder, value T) ([]byte, error) { return json.Marshal(value) },
	}
}

// withoutZeroFraction turns 12.0, as some tools write a whole number, into 12.
func withoutZeroFraction(number []byte) []byte {
	if whole, fraction, _ := bytes.Cut(number, []byte(".")); len(bytes.Trim(fraction, "0")) == 0 {
		return whole
	}
	return number
}

// marshaled is the form of a type that has a JSON form of its own.
func marshaled[T any]() form[T] {
	return form[T]{
		read: func(_ *coder, text []byte) (value T, err error) {
			if custom, ok := any(&value).(json.Unmarshaler); ok {
				err = custom.UnmarshalJSON(text)
			} else if _, err = unquote(text); err == nil {
				err = json.Unmarshal(text, &value)
			}
			return value, err
		},
		write: func(_ *coder, value T) ([]byte, error) { return json.Marshal(value) },
	}
}

// textual reads all that marshaled does, and writes the text form, which is shorter.
func textual[T encoding.TextMarshaler]() form[T] {
	f := marshaled[T]()
	f.write = func(_ *coder, value T) ([]byte, error) {
		text, err := value.MarshalText()
		if err != nil {
			return nil, err
		}
		return quote(string(text))
	}
	return f
}

// validated refuses to write a value that would not read back as itself.
func validated[T any](f form[T], validate func(T) error) form[T] {
	return form[T]{f.read, func(c *coder, value T) ([]byte, error) {
		if err := validate(value); err != nil {
			return nil, err
		}
		return f.write(c, value)
	}}
}

type namedAmounts interface {
	All() iter.Seq2[string, resources.Scalar]
}

func amounts[T namedAmounts](f form[T]) form[T] {
	return validated(logged(f, amountNames[T]), func(value T) error {
		for name, amount := range value.All() {
			plainName, model := vector.SplitModel(name)
			if err := resources.ValidateName(plainName); err != nil {
				return err
			}
			if err := resources.ValidateModel(model); model != "" && err != nil {
				return err
			}
			if amount == resources.MaxScalar {
				return fmt.Errorf("the amount of %s is too large", name)
			}
		}
		return nil
	})
}

// capabilityNames is in the order of the bits.
var capabilityNames = []string{"revocable", "shared", "gpu", "region_aware"}

func parseCapabilities(names []string) (set allocator.Capabilities, err error) {
	for _, name := range names {
		bit := slices.Index(capabilityNames, name)
		if bit < 0 {
			return 0, fmt.Errorf("unknown capability %s; there are %s", input.Quote(name), strings.Join(capabilityNames, ", "))
		}
		set |= 1 << bit
	}
	return set, nil
}

func listCapabilities(set allocator.Capabilities) (names []string, err error) {
	if set>>len(capabilityNames) != 0 {
		return nil, fmt.Errorf("unknown capabilities %#b", uint8(set))
	}
	for bit, name := range capabilityNames {
		if set.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names, nil
}

func readMinimum(c *coder, text []byte) (resources.Minimum, error) {
	if text[0] == '"' {
		return logged(marshaled[resources.Minimum](), minimumNames).read(c, text)
	}
	alternatives, err := listOf(quantities).read(c, text)
	return resources.MinimumOf(alternatives...), err
}

func writeMinimum(c *coder, m resources.Minimum) ([]byte, error) {
	if m.IsDefault() {
		return quote(m.String())
	}
	return listOf(quantities).write(c, m.Alternatives())
}

// readMegabytes reads the number as text, as a float would lose the last digits of a large one.
func readMegabytes(_ *coder, text []byte) (resources.Scalar, error) {
	if _, err := strconv.ParseFloat(string(text), 64); errors.Is(err, strconv.ErrSyntax) {
		return 0, misplaced(text, "a number")
	}
	disk, err := resources.ParseQuantities("disk:" + string(text))
	return disk.Get("disk"), err
}

func writeMegabytes(_ *coder, amount resources.Scalar) ([]byte, error) {
	if amount < 0 || amount == resources.MaxScalar {
		return nil, fmt.Errorf("%v is negative or too large", amount)
	}
	return []byte(amount.String()), nil
}
