package check

import (
	"cmp"
	"hash/maphash"
)

// Repeated returns an element that occurs twice.
func Repeated[T cmp.Ordered](elements []T) (twice T, found bool) {
	for i := 1; i < len(elements); i++ {
		if elements[i-1] >= elements[i] {
			return RepeatedBy(elements, func(element *T) T { return *element })
		}
	}
	return twice, false // ascending, as offers mostly are
}

var seed = maphash.MakeSeed()

// RepeatedBy returns a key that two elements have.
func RepeatedBy[T any, K comparable](elements []T, keyOf func(*T) K) (twice K, found bool) {
	if len(elements) < 2 {
		return twice, false
	}
	// A short list needs no map: only a key whose hash has come before is compared with the earlier ones.
	const short, buckets = 256, 4096
	if len(elements) <= short {
		var hashed [buckets / 64]uint64
		for i := range elements {
			key := keyOf(&elements[i])
			bucket := maphash.Comparable(seed, key) % buckets
			word, bit := &hashed[bucket/64], uint64(1)<<(bucket%64)
			for j := 0; *word&bit != 0 && j < i; j++ {
				if keyOf(&elements[j]) == key {
					return key, true
				}
			}
			*word |= bit
		}
		return twice, false
	}
	seen := make(map[K]struct{}, len(elements))
	for i := range elements {
		key := keyOf(&elements[i])
		if _, found := seen[key]; found {
			return key, true
		}
		seen[key] = struct{}{}
	}
	return twice, false
}
