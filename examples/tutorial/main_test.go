package main

func Example() {
	main()
	// Output:
	// start 4 of sweep
	// stop 1 of sweep - loan recalled
	// start 2 of train
	// JOB    ROLE    USER  STATE    TASKS  TIME    PLACE  STARTS IN  AGENTS OR REASON
	// train  speech  -     running  2/2    59m30s  -      -          m1
	// score  speech  -     blocked  0/1    1h0m0s  -      -          follows train
	// sweep  vision  -     running  3/4    2h0m0s  1      -          m1,m2
	// train succeeded
	// start 1 of score
}
