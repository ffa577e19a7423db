package jobs

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// maxIDLength leaves room in the id of a task for a slash and a serial number.
const maxIDLength = resources.MaxNameLength - len("/18446744073709551615")

// checker finds what is wrong with a job as it is submitted, though its request may be made days later.
// It tries that on an allocator with no agents, so the rules for requests are written only there.
type checker struct {
	alloc *allocator.Allocator
	// roles has those for which it has a framework of the same name.
	roles map[string]bool
}

func newChecker() (checker, error) {
	alloc, err := allocator.New(allocator.Config{})
	return checker{alloc: alloc, roles: map[string]bool{}}, err
}

func (c checker) check(job *Job) error {
	isBadText := func(text string) bool { return !utf8.ValidString(text) }
	switch {
	case len(job.ID) > maxIDLength:
		return invalidf("id: it is longer than %d bytes", maxIDLength)
	case len(job.Framework) > resources.MaxNameLength || isBadText(string(job.Framework)):
		return invalidf("Framework: it is not UTF-8 of at most %d bytes", resources.MaxNameLength)
	case isBadText(job.User) || slices.ContainsFunc(job.Command, isBadText):
		return invalidf("User or Command: it is not UTF-8")
	case job.AtOnce > 0 && job.isGang():
		return invalidf("AtOnce: it is for an array, and this is a gang")
	}
	return errors.Join(
		notNegative("Tries", job.Tries), notNegative("AtOnce", job.AtOnce), notNegative("NotBefore", job.NotBefore),
		c.checkRequest(job.Request),
	)
}

func (c checker) checkRequest(request allocator.Request) error {
	request.Framework = allocator.FrameworkID(request.Role)
	if !c.roles[request.Role] {
		if err := resources.ValidateRole(request.Role); err != nil {
			return invalidf("Role: %w", err)
		}
		if err := c.alloc.AddFramework(newFramework(request.Framework, request.Role)); err != nil {
			return err
		}
		c.roles[request.Role] = true
	}
	switch err := c.alloc.Request(request); {
	case err == nil:
		return c.alloc.CancelRequest(request.Framework, request.ID)
	case errors.Is(err, allocator.ErrInvalid):
		return err
	}
	return nil // it is refused for what this allocator lacks, and the real one may have
}

// takeIn is for a copy of a job that the host has given. It fills in the defaults, and checks it.
func (q *Queue) takeIn(job *Job) error {
	job.detach()
	err := q.place(job)
	if err == nil {
		err = q.checker.check(job)
	}
	if err != nil {
		return fmt.Errorf("job %.80q: %w", job.ID, err)
	}
	return nil
}
