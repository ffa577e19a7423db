package jobs

import (
	"cmp"
	"errors"
	"slices"

	"github.com/allot/allot/allocator"
)

const defaultRole = "default"

// frameworks has those that jobs have named, each with the role of its jobs that name none.
type frameworks map[allocator.FrameworkID]string

// seat is a framework in a role.
type seat struct {
	framework allocator.FrameworkID
	role      string
}

func (f frameworks) has(id allocator.FrameworkID) bool {
	_, found := f[id]
	return found
}

func newFramework(id allocator.FrameworkID, role string) allocator.Framework {
	return allocator.Framework{ID: id, Roles: []string{role}, OnRequest: true, Capabilities: allocator.Revocable}
}

// place fills in the framework and role of a job.
func (q *Queue) place(job *Job) error {
	job.Framework = cmp.Or(job.Framework, allocator.FrameworkID(job.Role), defaultRole)
	role, isOwn := q.frameworks[job.Framework]
	if !isOwn {
		role = string(job.Framework)
		if known, err := q.alloc.Framework(job.Framework); err == nil && known.Registered {
			if !known.OnRequest {
				return invalidf("Framework: %q takes plain offers, so it cannot be the queue's", job.Framework)
			}
			if len(known.Roles) > 0 {
				role = known.Roles[0]
			}
		}
	}
	job.Role = cmp.Or(job.Role, role)
	return nil
}

// own makes the framework of a job the queue's.
func (q *Queue) own(job *Job) {
	if !q.frameworks.has(job.Framework) {
		q.frameworks[job.Framework] = job.Role
	}
}

// subscribe makes sure that the allocator has a framework in a role. It is a step.
func (q *Queue) subscribe(id allocator.FrameworkID, role string) error {
	known, err := q.alloc.Framework(id)
	switch {
	case errors.Is(err, allocator.ErrUnknownFramework) || !known.Registered:
		return q.alloc.AddFramework(newFramework(id, role))
	case slices.Contains(known.Roles, role):
		return nil
	}
	known.Roles = append(known.Roles, role)
	return q.alloc.UpdateFramework(known.Framework)
}
