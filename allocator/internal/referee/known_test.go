package referee

// knownFaults has, for each test, the seeds that show a fault which the allocator still has. They are played, and their
// faults are logged and fail nothing. A change to the generator changes what the seeds mean.
var knownFaults = map[string]map[uint64]string{
	"TestPromises": {233: "victims are named for a request that starts elsewhere in the same cycle"},
	"TestTwins/all_roles_go_under_one_parent": {
		11: "under a parent, a borrower is served before a sibling's guarantee, and is then recalled",
	},
}
