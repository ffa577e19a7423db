package main

func Example() {
	main()
	// Output:
	// Two agents have 4 cpus and 4 GB each. The role prod is guaranteed 3 cpus and 3 GB.
	//
	// The framework batch joins in the role dev, and takes all it can.
	//   batch is offered cpus:4;mem:4096 on a1, and starts batch-1
	//   batch is offered cpus:1;mem:1024 on a2, and starts batch-2
	//
	// Why not the rest of a2?
	//   cpus:1;mem:1024 is allocated
	//   cpus:3;mem:3072 is held back for the guarantee of prod, which lacks cpus:3;mem:3072
	//
	// The framework web joins in the role prod, and finds its guarantee waiting.
	//   web is offered cpus:3;mem:3072 on a2, and starts web-3
	//
	// The task batch-2 ends. With the guarantee met, what it frees goes to the lowest share.
	//   dev has 50.0% of the cluster
	//   prod has 37.5% of the cluster
	//   web is offered cpus:1;mem:1024 on a2, and starts web-4
}
