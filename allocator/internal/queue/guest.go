package queue

// GuestGivesWay reports whether a task started in held room after a request first had some. GuestOf is the serial of the
// last plan when the task started as a guest, and heldSince that of the request's first hold. Either is zero for none.
func GuestGivesWay(guestOf, heldSince uint64) bool { return heldSince > 0 && guestOf >= heldSince }
