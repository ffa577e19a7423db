package trace

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/allot/allot/allocator"
)

// seconds is the form of a duration. It is exact to the nanosecond, which a float is only up to 104 days.
var seconds = form[time.Duration]{readSeconds, writeSeconds}

// maxNumberLength keeps exact arithmetic on a number cheap.
const maxNumberLength = 100

// readSeconds rounds to the nearest duration, except that only zero becomes zero, which often means "never".
func readSeconds(_ *coder, text []byte) (time.Duration, error) {
	if len(text) > maxNumberLength {
		return 0, misplaced(text, fmt.Sprintf("a number of at most %d characters", maxNumberLength))
	}
	rough, err := strconv.ParseFloat(string(text), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, misplaced(text, "a number")
	}
	var size time.Duration
	switch magnitude := math.Abs(rough); {
	case magnitude == 0:
	case magnitude < 1e-9:
		size = 1
	case magnitude > 1e10:
		size = math.MaxInt64
	default:
		size = nanoseconds(string(bytes.TrimPrefix(text, []byte("-"))))
	}
	if rough < 0 {
		return -size, nil
	}
	return size, nil
}

// nanoseconds converts a positive decimal number of seconds, stopping at the longest duration.
func nanoseconds(decimal string) time.Duration {
	exact, _ := new(big.Rat).SetString(decimal)
	exact.Mul(exact, big.NewRat(int64(time.Second), 1)).Add(exact, big.NewRat(1, 2))
	if rounded := new(big.Int).Quo(exact.Num(), exact.Denom()); rounded.IsInt64() {
		return time.Duration(rounded.Int64())
	}
	return math.MaxInt64
}

func writeSeconds(_ *coder, d time.Duration) ([]byte, error) {
	text := []byte(big.NewRat(int64(d), int64(time.Second)).FloatString(9))
	return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte(".")), nil
}

// refusalField codes a refusal as the time that it lasts, so a missing one is no filter.
func refusalField(o *object, refusal *allocator.Refusal) {
	var lasts time.Duration
	if !o.reading {
		lasts = refusal.Duration()
	}
	field(o, "refuse_seconds", &lasts, seconds)
	*refusal = allocator.RefuseFor(lasts)
}
