package main

func Example() {
	main()
	// Output:
	// Three jobs plan for the same four agents of 8 gpus.
	//   vision starts on [a1 a2]
	//   speech loses: a1 is short of gpus:8
	//   text loses: a1 is short of gpus:8
	// The losers plan again.
	//   speech starts on [a3 a3]
	//   text loses: a3 is short of gpus:8
	// And again.
	//   text waits: its 2 workers do not all fit
	// Agent a1 is lost, and the whole of its gang with it.
	//   vision-0 on a1 ends: agent removed
	//   vision-1 on a2 ends: group ended
	//   text starts on [a2 a4]
}
