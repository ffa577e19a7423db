package allocator

import "time"

// longestPause is the most that a role waits for evictions to resume after an offer has gone unanswered.
const longestPause = 24 * time.Hour

// proof keeps others from being evicted again and again for a role that does not use what they lose.
type proof struct {
	// isAwaited says that resources were taken back for the role, and it has shown no use for any since.
	isAwaited bool
	// retry ends that by itself, if the offer may just have been lost. Each such pause since its last launch is twice as long.
	retry  timer
	pauses int
}

// prove notes that a role has shown a use for resources, so that more may be taken back for it.
func (s *state) prove(r *role) {
	if r.proof.isAwaited {
		s.alarms.Stop(&r.proof.retry)
		r.proof.ring(s)
	}
}

// proveByRequest leaves a pause to run out, as a host that has stopped answering offers may well go on submitting.
func (s *state) proveByRequest(r *role) {
	if !r.proof.retry.IsSet() {
		s.prove(r)
	}
}

// proveByLaunch also forgets the offers that it has not answered.
func (s *state) proveByLaunch(r *role) {
	s.prove(r)
	r.proof.pauses = 0
}

func (p *proof) ring(s *state) {
	p.isAwaited = false
	s.work.changed = true
}

// pauseEvictions is for a role that has not answered an offer which others were evicted for.
func (s *state) pauseEvictions(r *role) {
	if r.proof.retry.IsSet() {
		return // one of the same cycle has just timed out
	}
	pause := s.config.HoldTimeout
	for i := 0; i < r.proof.pauses && pause < longestPause; i++ {
		pause = min(2*pause, longestPause)
	}
	r.proof.isAwaited = true
	r.proof.pauses++
	s.alarms.Set(&r.proof.retry, later(s.now, pause), &r.proof)
}
