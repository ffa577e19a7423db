package main

func Example() {
	main()
	// Output:
	// start transcribe on m1
	// start detect on m1
}
