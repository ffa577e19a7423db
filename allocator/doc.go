// Package allocator shares a cluster among frameworks, as Apache Mesos's
// hierarchical allocator does: by weighted fair share, reservations and quota.
//
// For a queue of jobs, start with package [github.com/allot/allot/allocator/jobs]. It answers the
// offers for you, and of this package you then need only [Batch], [Agent] and [Request].
//
// To write a scheduler of your own, make an [Allocator], tell it about agents and frameworks, and get
// offers through [Config.OnOffers]. Answer each with [Allocator.Accept] or [Allocator.Decline], and call
// [Allocator.Release] when a task ends. The program that does so is the host. Offers are
// made in cycles: call [Allocator.Allocate] for one, or leave it to [Allocator.Run].
//
// # Finding your way
//
// Start with [Config], [Agent], [Framework], [Offer] and [Launch]. Take the settings of [Advised], and
// say what tasks need in a [Request]. A [Claim] gets resources with no offer. [Allocator.Explain] says why
// there is no offer, and [Allocator.Snapshot] saves the state. The many types that are "the event of" a
// method are needed only with [Allocator.Apply].
//
// # Determinism
//
// The same settings and events give the same offers in the same order. Time is an
// input: the allocator's clock starts at zero and moves with [Allocator.Advance],
// or with the wall clock while Run runs.
//
// # Errors
//
// A call that returns an error has changed nothing. Test for the cause with
// [errors.Is] and the Err variables of this package.
//
// # Callbacks
//
// Methods may be called from any goroutine. A call first commits its change, then
// queues its callbacks. They run in order, one at a time and with no lock held, and
// may call the allocator. If one panics, the rest of the queue is kept. They run:
//
//   - after [Allocator.OpenInbox], on the goroutine that reads the inbox. A live host should start here;
//   - otherwise, while Run runs, on a goroutine of the allocator's;
//   - otherwise inside the call, so that with one goroutine all is delivered before the outermost call
//     returns. Do not then call the allocator while holding a lock that your callbacks take.
//
// With several goroutines a call can return before its callbacks have run. [Allocator.Flush] waits for them.
package allocator
