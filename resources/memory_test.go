package resources

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
)

func TestUnusedIdentitiesAreCollected(t *testing.T) {
	count := func() (n int) {
		for key := range identities.Range {
			if strings.Contains(key.(string), "short-lived") {
				n++
			}
		}
		return n
	}
	var all []Resources
	for i := range 100 {
		all = append(all, MustParse(fmt.Sprintf("cpus(short-lived/%d):1", i)))
	}
	assert.Equal(t, 100, count())
	kept := all[7]
	clear(all)
	// Cleanups run on another goroutine, some time after a collection.
	for tries := 0; count() > 1 && tries < 1000; tries++ {
		runtime.GC()
	}
	assert.Equal(t, 1, count())
	assert.True(t, kept.Equal(MustParse("cpus(short-lived/7):1")))
}

func TestSmallResultsDoNotPinLargeBuffers(t *testing.T) {
	var names, ports strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&names, "n%d:1;", i)
		fmt.Fprintf(&ports, "ports:[%d];", 2*i)
	}
	large, first := MustParse(names.String()), MustParse("n0:1")
	buffer := weak.Make(&large.items[0])
	results := []Resources{
		large.Filter(func(item Resource) bool { return item.Name() == "n0" }),
		large.Sub(large.Sub(first)),
		large.CutPlain(first.Quantities()),
		MustParse(strings.Repeat("n0:0.001;", 1000)),
	}
	runtime.GC()
	assert.Nil(t, buffer.Value())
	for _, r := range results {
		assert.Equal(t, first, r)
		assert.LessOrEqual(t, cap(r.items), 16)
	}
	for _, r := range []Resources{
		MustParse(ports.String()).Add(MustParse("ports:[0-5000]")),
		MustParse(ports.String()).Sub(MustParse("ports:[1-5000]")),
	} {
		assert.LessOrEqual(t, cap(r.items[0].detail.ranges), 16)
	}
}
