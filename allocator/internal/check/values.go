package check

import (
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// ID returns an error unless id can name a thing of that kind.
func ID(kind, id string) error {
	if id == "" {
		return Invalidf(kind+" id", "it is empty")
	}
	if err := Text(id); err != nil {
		return Invalid(kind+" id", err)
	}
	return nil
}

// Text returns an error for text that is too long, or is not UTF-8.
func Text(text string) error {
	if text == "" {
		return nil // as most optional fields are; this much is inlined
	}
	return someText(text)
}

func someText(text string) error {
	if len(text) > resources.MaxNameLength {
		return fmt.Errorf("%.40q... is longer than %d bytes", text, resources.MaxNameLength)
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("%q is not UTF-8", text)
	}
	return nil
}

// Role returns an error unless the name can be a role's.
func Role(name string) error {
	if err := resources.ValidateRole(name); err != nil {
		return Invalid("role", err)
	}
	return nil
}

// Duration returns an error for one that is negative.
func Duration(d time.Duration) error {
	if d < 0 {
		return fmt.Errorf("%v is negative", d)
	}
	return nil
}

// Quantities returns an error for a bad name, or an amount that has overflowed.
func Quantities(all ...resources.Quantities) error {
	for _, q := range all {
		if v := (*vector.Vector)(&q); !v.HasCustom() && !v.Reaches() {
			continue // it has only the common names
		}
		for name, amount := range q.All() {
			if err := resources.ValidateName(name); err != nil {
				return err
			}
			if amount == resources.MaxScalar {
				return fmt.Errorf("the amount of %s is %w", name, ErrOverflow)
			}
		}
	}
	return nil
}

// MaxGrant returns an error for a bad name, or a cap of zero.
func MaxGrant(limits resources.Limits) error {
	for name, bound := range limits.All() {
		if err := resources.ValidateName(name); err != nil {
			return err
		}
		if bound == 0 {
			return fmt.Errorf("a cap of %s:0 would never offer any; leave the name out for no cap", name)
		}
	}
	return nil
}

// Copies refuses a shared volume that is given twice, as a total or an allocation has one copy.
func Copies(r resources.Resources) error {
	var previous resources.Resource
	for item := range r.All() {
		if item.IsShared() && item.Equal(previous) {
			return Invalidf("resources", "shared volume %q is given twice", item.VolumeID())
		}
		previous = item
	}
	return nil
}

// MaxCounter is the most that a stored counter may be, which leaves it room to grow.
const MaxCounter = 1 << 62
