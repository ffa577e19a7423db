package queue

import (
	"math"
	"time"
)

// Jobs that save their work can be interrupted, so they need no guess at their run times. They go by what they have had:
// most jobs end soon, and one that has had much is likely to want as much again.

const (
	// little is the service, in seconds of one agent, up to which a job is as good as new.
	little = 30 * 60
	// eightfold is how much waiting makes up for having had eight times as much.
	eightfold = 36 * time.Hour
	// Those that have had more than a little count as coming that much later than they do, give or take delaySpread.
	usualDelay  = 24 * time.Hour
	delaySpread = 14 * time.Hour
)

// Service is how a job has fared in all its runs and waits.
type Service struct {
	// Had is its size times its run time, in seconds of one average agent.
	Had    float64
	Waited time.Duration
}

// IsLittle reports whether it has had too little to count.
func (s Service) IsLittle() bool { return s.Had <= little }

// lead returns how well a job that has had more than a little has done, in eightfolds.
func (s Service) lead() float64 {
	return log2(s.Had/little)/3 - float64(s.Waited)/float64(eightfold)
}

// log2 is exact at powers of two, and straight between them. Unlike math.Log2, it gives the same on every processor.
func log2(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	return float64(exponent) + float64(2*fraction) - 2
}

// Delay returns how much later than it is requested again such a job counts as having come.
func (s Service) Delay() time.Duration {
	lead := 1 + s.lead()
	return usualDelay + time.Duration(float64(delaySpread)*(lead/(math.Abs(lead)+1)))
}

// YieldsTo reports whether a job has had so much more than another that it may be displaced for that one.
// No two yield to each other, and waiting never saves a job from a newcomer.
func (s Service) YieldsTo(other Service) bool {
	switch {
	case s.IsLittle():
		return false
	case other.IsLittle():
		return s.Had > 8*other.Had
	}
	return s.lead() > other.lead()+1
}

// IsNoMoreThan reports whether all who yield to the other job yield to this one.
func (s Service) IsNoMoreThan(other Service) bool {
	if s.IsLittle() || other.IsLittle() {
		return other.IsLittle() && s.Had <= other.Had
	}
	return s.lead() <= other.lead()
}
