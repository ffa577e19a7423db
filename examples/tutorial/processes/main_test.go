//go:build unix

package main

func Example() {
	main()
	// Unordered output:
	// this is shard 0
	// this is shard 1
	// this is shard 2
	// shards succeeded
	// stuck timed out
	// merging
	// merge succeeded
}
