// Package mix has the hashes behind every random choice. They are the same on
// all machines and in all releases, as stored traces depend on them.
package mix

// Bits scrambles x, with the finaliser of SplitMix64. No two inputs give one output.
func Bits(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Pair hashes two numbers.
func Pair(a, b uint64) uint64 { return Bits(Bits(a+0x9e3779b97f4a7c15) ^ b) }

// Text hashes s, with FNV-1a.
func Text(s string) uint64 {
	hash := uint64(0xcbf29ce484222325)
	for i := range len(s) {
		hash = (hash ^ uint64(s[i])) * 0x100000001b3
	}
	return hash
}
