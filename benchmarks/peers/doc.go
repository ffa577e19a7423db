// Package peers measures allot and its Go peers in one run: task placements against
// Apache YuniKorn's, and resource arithmetic against mesos-go's. It has only benchmarks,
// and tests that both sides do the same work. In this folder:
//
//	go test -run '^$' -bench Placement -benchtime 3x -count 6 | benchstat -col /by -
//	go test -run '^$' -bench Arithmetic -count 6 | benchstat -col /by -
//
// It is a module of its own, so that the library does not depend on its peers.
package peers
