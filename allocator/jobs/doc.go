// Package jobs is a job queue on an allocator. You say how to start tasks and how to stop them. The queue
// asks for room, answers offers, keeps the time, and has evicted jobs wait again.
//
// Make a [Queue] with [New], add agents to its [Queue.Allocator], and [Queue.Submit] jobs. Call [Queue.Ended] when a
// task has ended. [Queue.Run] lets time pass on the wall clock, and [Queue.RunFor] in virtual time.
//
// # Kinds of job
//
// The request in a [Job] decides what kind it is:
//
//   - One task, or a gang. It starts whole, succeeds when all its tasks have, and fails with the first that fails.
//     If it is evicted it is stopped whole, and waits again with its age.
//   - A gang that can go on without some tasks, as it has a MinCount, a ReplaceWithin or a MaxAway.
//     Tasks are then started and stopped while it runs. Under ReplaceWithin, one may start while the one whose place
//     it takes is still in its grace period.
//   - An array, which is a Count above one and no Gang. Each task starts, ends and is tried again by itself.
//
// # Callbacks
//
// Methods may be called from any goroutine. A call first decides, then lists what follows from that: calls of the
// allocator and of the functions in [Config]. The list is carried out in order, one at a time and with no lock held,
// by whichever caller finds nobody else doing so. With one goroutine, all is done before the outermost call returns.
//
// So those functions may call the queue and the allocator, but should not block. Do not call either while holding a
// lock that they take. If one panics, the rest of the list is kept for the next call.
//
// # Errors
//
// A call that returns an error has changed nothing. Test for the cause with [errors.Is],
// and the Err variables of this package and of package allocator.
package jobs
