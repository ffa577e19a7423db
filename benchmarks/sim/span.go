package sim

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/internal/input"
)

const (
	day = 24 * time.Hour
	// maxTime bounds every length of time and the clock, so that the sum of a few cannot overflow.
	maxTime = input.MaxTime
	// maxOrigin leaves room for maxTime after it.
	maxOrigin = never - maxTime
	never     = time.Duration(math.MaxInt64)
)

// Span is a length of time, fixed or drawn at random each time that it is needed. The zero value is not set.
type Span struct {
	law       law
	low, high time.Duration // high is for uniform alone
	sigma     float64
}

type law uint8

const (
	unset law = iota
	fixed
	uniform
	exponential
	logNormal
)

// Fixed returns the span that is always d.
func Fixed(d time.Duration) Span { return Span{law: fixed, low: d} }

// Uniform returns a span that is equally likely to be anything from low to high.
func Uniform(low, high time.Duration) Span { return Span{law: uniform, low: low, high: high} }

// Exponential returns a span with a mean. As the time between arrivals, it makes a Poisson process.
func Exponential(mean time.Duration) Span { return Span{law: exponential, low: mean} }

// LogNormal returns a span with a median and a long tail. Its logarithm has the standard deviation sigma, at most 5.
func LogNormal(median time.Duration, sigma float64) Span {
	return Span{law: logNormal, low: median, sigma: sigma}
}

var spanCall = regexp.MustCompile(`^(?i:(exp|lognormal))\s*\(\s*([^,]*?)\s*(?:,\s*(.*?)\s*)?\)$`)

// UnmarshalText reads "10m", "5m..15m", "exp(10m)" or "lognormal(10m, 1.5)".
func (s *Span) UnmarshalText(text []byte) error { return input.Store(s, parseSpan, text) }

func parseSpan(text string) (span Span, err error) {
	text = input.Trim(text)
	call := spanCall.FindStringSubmatch(text)
	low, high, isRange := strings.Cut(text, "..")
	switch {
	case call != nil && strings.EqualFold(call[1], "exp") && call[3] == "":
		span.law, low = exponential, call[2]
	case call != nil && strings.EqualFold(call[1], "lognormal"):
		span.law, low = logNormal, call[2]
		if span.sigma, err = strconv.ParseFloat(call[3], 64); err != nil {
			return Span{}, fmt.Errorf("%s lacks a sigma, as in lognormal(10m, 1.5); quote it inside { }", input.Quote(text))
		}
	case strings.Contains(text, "("):
		return Span{}, fmt.Errorf("%s is none of 10m, 5m..15m, exp(10m) and \"lognormal(10m, 1.5)\"", input.Quote(text))
	case isRange:
		span.law = uniform
		if span.high, err = input.ParseTime(high); err != nil {
			return Span{}, err
		}
	default:
		span.law = fixed
	}
	if span.low, err = input.ParseTime(low); err != nil {
		return Span{}, err
	}
	return span, span.check()
}

func checkDuration(d time.Duration) error {
	if d < 0 || d > maxTime {
		return fmt.Errorf("%v is not from 0 to 50 years", d)
	}
	return nil
}

func (s Span) check() error {
	switch {
	case s.law == uniform && s.high < s.low:
		return fmt.Errorf("the range from %v to %v is backwards", s.low, s.high)
	case !(s.sigma >= 0 && s.sigma <= 5):
		return fmt.Errorf("sigma is %v, want 0 to 5", s.sigma)
	case s.high > maxTime:
		return checkDuration(s.high)
	}
	return checkDuration(s.low)
}

func (s Span) isSet() bool { return s.law != unset }

// draw returns zero if the span is not set.
func (s Span) draw(random *rand.Rand) time.Duration {
	switch s.law {
	case uniform:
		return s.low + time.Duration(random.Int64N(int64(s.high-s.low)+1))
	case exponential:
		return scale(s.low, random.ExpFloat64())
	case logNormal:
		return scale(s.low, math.Exp(s.sigma*random.NormFloat64()))
	}
	return s.low
}

// long returns a length that draws rarely exceed.
func (s Span) long() time.Duration {
	switch s.law {
	case exponential:
		return scale(s.low, 7)
	case logNormal:
		return scale(s.low, math.Exp(3*s.sigma))
	}
	return max(s.low, s.high)
}

func scale(d time.Duration, factor float64) time.Duration {
	return time.Duration(min(float64(d)*factor, float64(maxTime)))
}

// stream returns the random numbers for one purpose. Each has its own, so that
// adding a framework to a scenario leaves the tasks of the others as they were.
func stream(seed uint64, purpose, name string, number int) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%s\x00%d\x00%s\x00%d", purpose, number, name, seed)
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}
