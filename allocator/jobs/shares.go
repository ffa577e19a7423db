package jobs

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// Shares is the roles by name, as Slurm's sshare shows them.
type Shares []Share

// Share is how a role stands. Its figures include its descendants.
type Share struct {
	allocator.RoleStatus
	// Due is that of [allocator.Allocator.Dues].
	Due resources.Quantities
	// Running counts its jobs that have tasks, and Waiting its other unfinished ones.
	Running, Waiting int
}

// Shares returns those of all roles that the allocator or a job refers to.
func (q *Queue) Shares() (Shares, error) {
	byRole := map[string]*Share{}
	share := func(role string) *Share {
		if byRole[role] == nil {
			status, _ := q.alloc.Role(role) // any valid name has one
			byRole[role] = &Share{RoleStatus: status}
		}
		return byRole[role]
	}
	err := q.ifReady(func() error {
		for _, status := range q.alloc.Roles() {
			byRole[status.Role] = &Share{RoleStatus: status}
		}
		for _, e := range q.jobs {
			for role, found := e.Role, !e.IsFinished; found; role, found = resources.ParentRole(role) {
				share(role).count(e)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var shares Shares
	dues := q.alloc.Dues()
	for _, role := range slices.Sorted(maps.Keys(byRole)) {
		byRole[role].Due = dues[role]
		shares = append(shares, *byRole[role])
	}
	return shares, nil
}

func (s *Share) count(e *entry) {
	if e.isRunning() {
		s.Running++
	} else {
		s.Waiting++
	}
}

// String returns a table with a line for each role. The lowest SHARE is served first, and PAST is the
// part of it that is past use.
func (s Shares) String() string {
	rows := [][]string{
		{"ROLE", "WEIGHT", "GUARANTEE", "DUE", "HELD", "BORROWED", "SHARE", "PAST", "RUNNING", "WAITING"},
	}
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	for _, role := range s {
		rows = append(rows, []string{
			role.Role, fmt.Sprint(role.Weight), role.Guarantees.String(), role.Due.String(), role.Held.String(),
			role.Borrowed.String(), percent(role.Share), percent(role.PastShare / role.Weight),
			strconv.Itoa(role.Running), strconv.Itoa(role.Waiting),
		})
	}
	return table(rows)
}
