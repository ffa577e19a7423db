package resources

import (
	"math"
	"strconv"
	"strings"
)

// Scalar is an amount in exact thousandths, so that sums never drift.
type Scalar int64

const (
	// Unit is one whole cpu, megabyte or other unit.
	Unit Scalar = 1000
	// MaxScalar is larger than every valid amount. Sums that overflow stop at it,
	// so a sum equal to MaxScalar tells of an overflow.
	MaxScalar Scalar = math.MaxInt64
)

// Float64 returns s in whole units.
func (s Scalar) Float64() float64 { return float64(s) / float64(Unit) }

// String returns s in whole units, exactly and without trailing zeros.
func (s Scalar) String() string {
	sign, size := "", uint64(s)
	if s < 0 {
		sign, size = "-", -size
	}
	whole := sign + strconv.FormatUint(size/1000, 10)
	if size%1000 == 0 {
		return whole
	}
	return whole + "." + strings.TrimRight(strconv.FormatUint(1000+size%1000, 10)[1:], "0")
}

// plus adds two amounts that are not negative, stopping at MaxScalar.
func (s Scalar) plus(t Scalar) Scalar { return Scalar(min(uint64(s)+uint64(t), math.MaxInt64)) }

// minus subtracts, stopping at zero.
func (s Scalar) minus(t Scalar) Scalar { return max(s-t, 0) }

// times multiplies two amounts that are not negative, stopping at MaxScalar.
func (s Scalar) times(n int64) Scalar {
	if n != 0 && s > MaxScalar/Scalar(n) {
		return MaxScalar
	}
	return s * Scalar(n)
}
