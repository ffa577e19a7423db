// Package resources holds immutable values for what agents have and frameworks
// use, with their arithmetic, text and JSON forms.
//
// [Resources] is a collection in which each [Resource] keeps its identity:
// reservations, disk source, volume and so on. [Quantities] are scalars by name
// alone, and [Limits] are upper bounds on them. The zero value of each is ready
// to use, and all are safe to share between goroutines.
package resources

import "github.com/allot/allot/internal/input"

// ErrInvalid matches every error that this package returns for a malformed value.
// Packages domain, quota and revocable have the same value.
var ErrInvalid = input.ErrInvalid

// MaxNameLength is the most bytes that a role, resource name or id may have: 1,024.
const MaxNameLength = input.MaxName
