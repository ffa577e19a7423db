// Package alloctest tests scheduling policies against a real allocator, on virtual time.
//
// Make a [Cluster], describe agents in resource strings, and add frameworks that follow a
// [Script] or your own callbacks, or a job queue with [Cluster.AddQueue]. Run some cycles or some time, and
// state what you want with the Want methods. Nothing sleeps or starts a goroutine, so one seed gives one result.
//
// The allocator's invariants are checked after every step. A failure shows what differs, why
// the framework gets no more, the latest events and the seed.
//
// The package needs no assertion library. If you use one, resources compare by value under both
// go-cmp and testify.
package alloctest
