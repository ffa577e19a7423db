package resources_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const typicalText = "cpus:2;mem:1024;disk:1024;ports:[31000-32000]"

// portRanges returns n ranges of a width, ten apart.
func portRanges(n, first, width int) string {
	return "ports:[" + repeated(n, ",", func(i int) string { return fmt.Sprintf("%d-%d", first+10*i, first+10*i+width-1) }) + "]"
}

func repeated(n int, separator string, piece func(i int) string) string {
	pieces := make([]string, n)
	for i := range pieces {
		pieces[i] = piece(i)
	}
	return strings.Join(pieces, separator)
}

// BenchmarkArithmetic parses each operand by itself, so that none shares storage with another.
func BenchmarkArithmetic(b *testing.B) {
	for _, c := range []struct{ name, whole, part, other string }{
		{"typical/equal", typicalText, typicalText, typicalText},
		{"typical/task", typicalText, "cpus:1;mem:128;disk:64;ports:[31500]", "cpus:1;mem:128;disk:64;ports:[80]"},
		{"1000ranges/equal", portRanges(1000, 0, 5), portRanges(1000, 0, 5), portRanges(1000, 0, 5)},
		{"1000ranges/interleaved", portRanges(1000, 0, 5), portRanges(1000, 0, 2), portRanges(1000, 6, 2)},
		{"1000ranges/task", portRanges(1000, 0, 5), "ports:[5002]", "ports:[5007]"},
	} {
		whole, part, other := parse(c.whole), parse(c.part), parse(c.other)
		b.Run(c.name+"/Add", func(b *testing.B) {
			for b.Loop() {
				whole.Add(other)
			}
		})
		b.Run(c.name+"/Sub", func(b *testing.B) {
			for b.Loop() {
				whole.Sub(part)
			}
		})
		b.Run(c.name+"/Contains", func(b *testing.B) {
			for b.Loop() {
				whole.Contains(part)
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	asJSON, _ := json.Marshal(parse(typicalText))
	for _, c := range []struct{ name, text string }{
		{"text", typicalText},
		{"JSON", string(asJSON)},
		{"100000ranges", portRanges(100_000, 0, 5)},
		{"10000reservations", repeated(10_000, ";", func(i int) string { return fmt.Sprintf("cpus(r%d):1", i*7919%10_000) })},
		{"100000names", repeated(100_000, ";", func(i int) string { return fmt.Sprintf("n%d:1", i*7919%100_000) })},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				parse(c.text)
			}
		})
	}
}
