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

// validate finds what is wrong with a job as it is submitted, though its request may be made days later.
func (j *Job) validate() error {
	isBadText := func(text string) bool { return !utf8.ValidString(text) }
	switch {
	case len(j.ID) > maxIDLength:
		return invalidf("id: it is longer than %d bytes", maxIDLength)
	case len(j.Framework) > resources.MaxNameLength || isBadText(string(j.Framework)):
		return invalidf("Framework: it is not UTF-8 of at most %d bytes", resources.MaxNameLength)
	case isBadText(j.User) || slices.ContainsFunc(j.Command, isBadText):
		return invalidf("User or Command: it is not UTF-8")
	case j.AtOnce > 0 && j.isGang():
		return invalidf("AtOnce: it is for an array, and this is a gang")
	}
	return errors.Join(
		notNegative("Tries", j.Tries), notNegative("AtOnce", j.AtOnce), notNegative("NotBefore", j.NotBefore),
		j.Validate(),
	)
}

// takeIn is for a copy of a job that the host has given. It fills in the defaults, and checks it.
func (q *Queue) takeIn(job *Job) error {
	job.detach()
	err := q.place(job)
	if err == nil {
		err = job.validate()
	}
	if err != nil {
		return fmt.Errorf("job %.80q: %w", job.ID, err)
	}
	return nil
}

// checkBooking is for a job that has been taken in.
func (q *Queue) checkBooking(job *Job) error {
	if job.Booking == "" {
		return nil
	}
	if booking, err := q.alloc.Booking(job.Booking); err == nil && resources.RoleWithin(job.Role, booking.Role) {
		return nil
	}
	return fmt.Errorf("job %q: %w %.80q for role %q", job.ID, allocator.ErrUnknownBooking, job.Booking, job.Role)
}
