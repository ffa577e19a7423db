package main

func Example() {
	main()
	// Output:
	// offer 1 to web in eng/web on a1: cpus:4;mem:4096
	// free: cpus:3;mem:3584
}
