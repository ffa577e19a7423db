// Package trace writes what happens to an allocator as JSON Lines, reads it back,
// and replays it to check that the allocator does the same again.
//
// A [Recorder] writes a trace of a live allocator, and [Replay] turns it into a
// test. A [Reader] reads one without running it. [MarshalEvent] and [Settings] give
// the same JSON forms for a replicated log or a file of one's own.
//
// docs/formats.md lists every op and field.
package trace
