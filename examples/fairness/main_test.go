package main

func Example() {
	main()
	// Output:
	// By dominant share:
	//   training cpus:24;gpus:6 $6.96 an hour
	//   web      cpus:40        $1.60 an hour
	// By spending:
	//   training cpus:8;gpus:2  $2.32 an hour
	//   web      cpus:56        $2.24 an hour
}
