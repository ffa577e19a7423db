package revocable_test

import (
	"bytes"
	"encoding"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/internal/sealed"
	"github.com/allot/allot/revocable"
)

// everyRule has a part for each kind of estimator, after a history of some length.
func everyRule(history time.Duration) revocable.MostCareful {
	all, byName := revocable.MostCareful{revocable.Fixed{Amount: amounts(99, 999)}}, forecasters()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	for now := time.Duration(0); now < history; now += 30 * time.Minute {
		all.Estimate(using(now, float64(10+now/time.Hour%7*5)))
	}
	return all
}

func throttlingMachine() *machine {
	m := newMachine(borrower("low", 20, 0, 0), borrower("high", 20, 0, 1))
	m.run(2, 56)
	return m
}

func TestRestoredForecasterGivesTheSameEstimates(t *testing.T) {
	for name, original := range forecasters() {
		random := rand.New(rand.NewPCG(3, 3))
		restored := forecasters()[name]
		for i := range 1500 {
			if i%37 == 0 {
				data := must(restored.MarshalBinary())
				restored = new(revocable.Forecaster)
				require.NoError(t, restored.UnmarshalBinary(data))
			}
			s := using(time.Duration(i)*step-time.Duration(random.IntN(400))*time.Second, 10*random.ExpFloat64())
			require.Equal(t, original.Estimate(s), restored.Estimate(s), name)
		}
	}
}

func TestRestoredControllerMakesTheSameCorrections(t *testing.T) {
	original, restored, random := throttlingMachine(), throttlingMachine(), rand.New(rand.NewPCG(3, 3))
	for range 200 {
		data := must(restored.controller.MarshalBinary())
		restored.controller = revocable.PressureController{}
		require.NoError(t, restored.controller.UnmarshalBinary(data))
		minutes, firm := 1+random.IntN(20), 95*random.Float64()
		require.Equal(t, original.run(minutes, firm), restored.run(minutes, firm))
	}
}

// The files were saved by the first release of each format, and are never written again.
func TestOpensFormat1(t *testing.T) {
	restored, original := everyRule(0), everyRule(2*day)
	require.NoError(t, restored.UnmarshalBinary(must(os.ReadFile("testdata/estimators.v1"))))
	for i := range restored {
		lent := lentCPUs(restored[i], using(2*day, 10))
		assert.Greater(t, lent, 30.0)
		assert.InDelta(t, lentCPUs(original[i], using(2*day, 10)), lent, 1)
	}
	m := throttlingMachine()
	m.controller = revocable.PressureController{}
	require.NoError(t, m.controller.UnmarshalBinary(must(os.ReadFile("testdata/controller.v1"))))
	assert.Equal(t, []string{"unthrottle low: pressure eased"}, texts(m.run(20, 10)))
}

// resealed gives data a correct length and checksum, keeping its kind.
func resealed(data []byte, version uint32) []byte {
	kind, _, _ := bytes.Cut(bytes.TrimPrefix(data, []byte("allot-")), []byte("\n"))
	format := sealed.Format{Kind: string(kind), Version: version}
	bodyAt, end := len(format.Header()), len(data)-crc32.Size
	if end < bodyAt {
		return data
	}
	return format.Seal(data[bodyAt:end])
}

func requireDamaged(t *testing.T, err error, message string) {
	t.Helper()
	require.ErrorIs(t, err, revocable.ErrDamaged)
	require.ErrorContains(t, err, message)
}

func TestBadStateIsRefusedAndChangesNothing(t *testing.T) {
	type savable interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
	all := []savable{everyRule(time.Hour), everyRule(time.Hour)[4].(savable), &throttlingMachine().controller}
	for i, target := range all {
		data := must(target.MarshalBinary())
		for at := range data {
			requireDamaged(t, target.UnmarshalBinary(data[:at]), "cut short")
			damaged := slices.Clone(data)
			damaged[at] ^= 0x10
			require.Error(t, target.UnmarshalBinary(damaged))
		}
		assert.ErrorIs(t, target.UnmarshalBinary(resealed(data, 2)), revocable.ErrVersion)
		assert.ErrorIs(t, target.UnmarshalBinary(append(slices.Clone(data), 0)), revocable.ErrDamaged)
		assert.ErrorIs(t, target.UnmarshalBinary([]byte("{}")), revocable.ErrDamaged)
		requireDamaged(t, target.UnmarshalBinary(must(all[(i+1)%len(all)].MarshalBinary())), "another kind")
		assert.Equal(t, data, must(target.MarshalBinary()))
	}
}

func TestMostCarefulIsRestoredWhollyOrNotAtAll(t *testing.T) {
	target := everyRule(time.Hour)
	target[len(target)-1] = revocable.None{}
	before := must(target.MarshalBinary())
	requireDamaged(t, target.UnmarshalBinary(must(everyRule(day).MarshalBinary())), "another kind")
	requireDamaged(t, target.UnmarshalBinary(must(everyRule(day)[:2].MarshalBinary())), "another kind")
	assert.Equal(t, before, must(target.MarshalBinary()))
}

// FuzzUnmarshalBinary seals its input, to get past the checksum. Whatever is accepted must work.
func FuzzUnmarshalBinary(f *testing.F) {
	for _, e := range everyRule(2 * time.Hour)[1:] {
		f.Add(must(e.(*revocable.Forecaster).MarshalBinary()), int64(2*time.Hour))
	}
	f.Add(must(everyRule(time.Hour).MarshalBinary()), int64(time.Hour))
	f.Add(must(throttlingMachine().controller.MarshalBinary()), int64(time.Hour))
	f.Fuzz(func(t *testing.T, data []byte, now int64) {
		var forecaster revocable.Forecaster
		var controller revocable.PressureController
		careful := everyRule(0)
		for _, target := range []encoding.BinaryUnmarshaler{&forecaster, &controller, careful} {
			_ = target.UnmarshalBinary(data)
			_ = target.UnmarshalBinary(resealed(data, 1))
		}
		for i := range time.Duration(4) {
			s := with(using(time.Duration(now)+i*step, 70), borrower("low", 26, 1, 0))
			require.LessOrEqual(t, lentCPUs(&forecaster, s), 30.0)
			require.LessOrEqual(t, lentCPUs(careful, s), 30.0)
			require.NotContains(t, named(controller.Correct(s)), "firm")
		}
		require.NoError(t, forecaster.UnmarshalBinary(must(forecaster.MarshalBinary())))
		require.NoError(t, controller.UnmarshalBinary(must(controller.MarshalBinary())))
	})
}
