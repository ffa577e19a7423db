package job

// Away returns how many of its tasks count against a MaxAway now: see drain.go.
func (s *Set) Away() int { return s.Missing() + s.unready }
