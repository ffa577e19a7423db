package allocator

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/allot/allot/resources"
)

// The causes of errors. Quota changes may also fail with [quota.ErrUnsatisfiable].
var (
	// ErrInvalid is for an argument that no state of the allocator would accept.
	// It is the same value in every package of the library.
	ErrInvalid = resources.ErrInvalid
	// ErrExists is for an id that is already in use.
	ErrExists = errors.New("already exists")
	// ErrUnknownAgent is for an agent that was never added, or has been removed.
	ErrUnknownAgent = errors.New("unknown agent")
	// ErrUnknownProvider is for a resource provider that its agent does not have.
	ErrUnknownProvider = errors.New("unknown provider")
	// ErrUnknownFramework is for a framework that was never added, or has been removed.
	ErrUnknownFramework = errors.New("unknown framework")
	// ErrUnknownOffer is for an offer or inverse offer that is not outstanding.
	// A live scheduler must expect it, as an answer can cross a rescind.
	ErrUnknownOffer = errors.New("unknown offer")
	// ErrUnknownAllocation is for an allocation that was never made, or has ended.
	ErrUnknownAllocation = errors.New("unknown allocation")
	// ErrUnknownRequest is for a request that was never made, or is complete.
	ErrUnknownRequest = errors.New("unknown request")
	// ErrNotSubscribed is for a role that the framework does not subscribe to.
	ErrNotSubscribed = errors.New("not subscribed")
	// ErrUnavailable is for resources that are not there to take. A [ConflictError] matches it.
	ErrUnavailable = errors.New("not available")
	// ErrOverflow is for an event that would make a total too large to keep.
	ErrOverflow = errors.New("too large")
	// ErrRunning is for a second Run, or for Advance while Run keeps the time.
	ErrRunning = errors.New("the allocator is running on the wall clock")
	// ErrHalted is for every event after a panic in [Config.Share], [Config.RankAgent] or a [Policy]. The books are
	// whole and can be read. To go on, [Allocator.Clone] the allocator with a function that is mended.
	ErrHalted = errors.New("the allocator has halted")
)

// invalid wraps cause so that it matches ErrInvalid too.
func invalid(what string, cause error) error { return &invalidError{what, cause} }

func invalidf(what, format string, args ...any) error {
	return invalid(what, fmt.Errorf(format, args...))
}

type invalidError struct {
	what  string
	cause error
}

func (e *invalidError) Error() string {
	cause := e.cause.Error()
	if strings.HasPrefix(cause, "invalid ") {
		return e.what + ": " + cause
	}
	return "invalid " + e.what + ": " + cause
}

func (e *invalidError) Unwrap() []error { return []error{ErrInvalid, e.cause} }

// checkID returns an error unless id can name a thing of that kind.
func checkID[ID ~string](kind string, id ID) error {
	if id == "" {
		return invalidf(kind+" id", "it is empty")
	}
	if err := checkText(string(id)); err != nil {
		return invalid(kind+" id", err)
	}
	return nil
}

func checkText(text string) error {
	if text == "" {
		return nil // as most optional fields are; this much is inlined
	}
	return checkSomeText(text)
}

func checkSomeText(text string) error {
	if len(text) > resources.MaxNameLength {
		return fmt.Errorf("%.40q... is longer than %d bytes", text, resources.MaxNameLength)
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("%q is not UTF-8", text)
	}
	return nil
}

func checkRole(role string) error {
	if err := resources.ValidateRole(role); err != nil {
		return invalid("role", err)
	}
	return nil
}

func checkDuration(d time.Duration) error {
	if d < 0 {
		return fmt.Errorf("%v is negative", d)
	}
	return nil
}

func checkQuantities(all ...resources.Quantities) error {
	for _, q := range all {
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

func checkMaxGrant(limits resources.Limits) error {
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

// repeated returns an element that occurs twice.
func repeated[T cmp.Ordered](list []T) (twice T, found bool) {
	for i := 1; i < len(list); i++ {
		if list[i-1] >= list[i] {
			return repeatedBy(list, func(element *T) T { return *element })
		}
	}
	return twice, false // ascending, as offers mostly are
}

// repeatedBy returns a key that two elements have.
func repeatedBy[T any, K comparable](list []T, keyOf func(*T) K) (twice K, found bool) {
	if len(list) < 2 {
		return twice, false
	}
	// A short list needs no map: only a key whose hash has come before is compared with the earlier ones.
	const short, buckets = 256, 4096
	if len(list) <= short {
		var hashed [buckets / 64]uint64
		for i := range list {
			key := keyOf(&list[i])
			bucket := maphash.Comparable(repeatSeed, key) % buckets
			word, bit := &hashed[bucket/64], uint64(1)<<(bucket%64)
			for j := 0; *word&bit != 0 && j < i; j++ {
				if keyOf(&list[j]) == key {
					return key, true
				}
			}
			*word |= bit
		}
		return twice, false
	}
	seen := make(map[K]struct{}, len(list))
	for i := range list {
		key := keyOf(&list[i])
		if _, found := seen[key]; found {
			return key, true
		}
		seen[key] = struct{}{}
	}
	return twice, false
}

// later adds two times that are not negative, stopping at the end of the clock.
func later(t, by time.Duration) time.Duration { return t + min(by, math.MaxInt64-t) }

var repeatSeed = maphash.MakeSeed()
