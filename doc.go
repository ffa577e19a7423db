// Package allot decides whose work runs on which machine, and when: by fair share, reservations and quota.
//
// This package has no names of its own. For a job queue start with [github.com/allot/allot/allocator/jobs],
// and otherwise with [github.com/allot/allot/allocator].
package allot

import (
	// With this import, "go get" of the module also fetches what the library needs to build.
	_ "github.com/allot/allot/allocator"
)
