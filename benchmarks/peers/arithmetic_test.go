package peers

import (
	"fmt"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosresources "github.com/mesos/mesos-go/api/v1/lib/resources"
	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/resources"
)

// operands are two values, of which the first contains the second.
type operands struct {
	name        string
	whole, part resources.Resources
}

func allOperands() []operands {
	agent := "cpus:2;mem:1024;disk:1024;ports:[31000-32000]"
	return []operands{
		{"agent-and-itself", resources.MustParse(agent), resources.MustParse(agent)},
		{"agent-and-task", resources.MustParse(agent), resources.MustParse("cpus:1;mem:128;disk:256;ports:[31100-31109]")},
		{"1000-ranges", portRanges(0, 5), portRanges(2, 3)},
	}
}

// portRanges returns a range in each of 1,000 blocks of ten ports.
func portRanges(first, last int) resources.Resources {
	var ranges []string
	for block := 10; block <= 10_000; block += 10 {
		ranges = append(ranges, fmt.Sprintf("%d-%d", block+first, block+last))
	}
	return resources.MustParse("ports:[" + strings.Join(ranges, ",") + "]")
}

// toMesos converts unreserved scalars and ranges.
func toMesos(r resources.Resources) mesos.Resources {
	var converted mesos.Resources
	for item := range r.All() {
		spec := item.Spec()
		builder := mesosresources.Build().Name(mesosresources.Name(spec.Name))
		if item.Kind() == resources.ScalarKind {
			builder.Scalar(spec.Scalar.Float64())
		} else {
			ranges := mesosresources.BuildRanges()
			for _, span := range spec.Ranges {
				ranges.Span(span.Begin, span.End)
			}
			builder.Ranges(ranges.Ranges)
		}
		converted = append(converted, builder.Resource)
	}
	return converted
}

// Both sides leave their operands unchanged, which in mesos-go is Plus and Minus.
func BenchmarkArithmetic(b *testing.B) {
	for _, o := range allOperands() {
		whole, part := toMesos(o.whole), toMesos(o.part)
		compare(b, "add", o.name,
			func() mesos.Resources { return whole.Plus(part...) },
			func() resources.Resources { return o.whole.Add(o.part) })
		compare(b, "subtract", o.name,
			func() mesos.Resources { return whole.Minus(part...) },
			func() resources.Resources { return o.whole.Sub(o.part) })
		compare(b, "contains", o.name,
			func() bool { return mesosresources.ContainsAll(whole, part) },
			func() bool { return o.whole.Contains(o.part) })
	}
}

func compare[Theirs, Ours any](b *testing.B, operation, on string, theirs func() Theirs, ours func() Ours) {
	name := fmt.Sprintf("op=%s/on=%s/by=", operation, on)
	b.Run(name+"mesos-go", repeat(theirs))
	b.Run(name+"allot", repeat(ours))
}

func repeat[T any](operation func() T) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			operation()
		}
	}
}

func TestBothLibrariesGiveTheSameAnswers(t *testing.T) {
	for _, o := range allOperands() {
		t.Run(o.name, func(t *testing.T) {
			whole, part := toMesos(o.whole), toMesos(o.part)
			assert.Equal(t, whole.Plus(part...).String(), toMesos(o.whole.Add(o.part)).String())
			assert.Equal(t, whole.Minus(part...).String(), toMesos(o.whole.Sub(o.part)).String())
			assert.True(t, mesosresources.ContainsAll(whole, part))
			assert.True(t, o.whole.Contains(o.part))
			assert.Equal(t, mesosresources.ContainsAll(part, whole), o.part.Contains(o.whole))
		})
	}
}
