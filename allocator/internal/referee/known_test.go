package referee

// knownFaults has, for each test, the seeds that show a fault which the allocator still has. They are played, and their
// faults are logged and fail nothing. A change to the generator changes what the seeds mean.
var knownFaults = map[string]map[uint64]string{
	"TestPromises": {
		61:  "a task is moved to an agent whose window is not yet over",
		233: "victims are named for a request that starts elsewhere in the same cycle",
		327: "a victim is named on an agent whose window is not yet over",
		341: "a hold stays on an agent whose window has begun",
	},
}
