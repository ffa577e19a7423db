// Package oversubscribe joins the estimators and controllers of package revocable to an allocator.
//
// A host makes a [Loop], and hands it each agent's usage every few seconds or minutes.
// The loop keeps the agent's revocable total up to date, and says through
// [Config.OnCorrection] what to throttle or evict. It measures nothing and stops no task itself.
//
// Time is the allocator's, so call its Run or Advance: nothing is learnt while its clock stands still.
//
// # Callbacks
//
// Methods may be called from any goroutine. A call first decides, then queues its changes
// to the allocator and its corrections. The queue is carried out in order, with no lock held,
// by whichever caller finds nobody else doing so. So the callbacks of both the loop and the
// allocator may call either. If one panics, the rest of the queue is kept for the next call.
// Do not call the loop while holding a lock that those callbacks take.
package oversubscribe
