package job

// Away returns how many of its tasks count against a MaxAway now: see drain.go.
func (s *Set) Away() int {
	var requested int
	for r := range s.Requests() {
		requested += r.Unlaunched()
	}
	return max(s.away, requested)
}
