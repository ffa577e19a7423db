package main

func Example() {
	main()
	// Output:
	// minute   0  pretrain starts [launcher#0@n1 worker#0@n1 worker#1@n2 worker#2@n3]
	// minute  15  pretrain has 2m0s to stop [worker#0@n1]: loan recalled
	// minute  17  notebook starts [task#0@n1]
	// minute  25  pretrain has 2m0s to stop [worker#1@n2]: loan recalled
	// minute  27  finetune starts [task#0@n1 task#1@n2]
	// minute  40  the queue has restarted
	//
	// JOB       ROLE    USER  STATE    TASKS  TIME   PLACE  STARTS IN  AGENTS OR REASON
	// notebook  search  -     running  1/1    23m0s  -      -          n1
	// finetune  speech  -     running  2/2    13m0s  -      -          n1,n2
	// pretrain  vision  -     running  2/4    40m0s  1      7h20m0s    n1,n3
	//
	// ROLE    WEIGHT  GUARANTEE  DUE                    HELD             BORROWED  SHARE  PAST  RUNNING  WAITING
	// search  1       gpus:8     cpus:2;gpus:0.5        cpus:2;gpus:0.5  -         2.1%   0.0%  1        0
	// speech  1       gpus:8     cpus:32;gpus:8         cpus:32;gpus:8   -         33.3%  0.0%  1        0
	// vision  1       gpus:8     cpus:64.583;gpus:15.5  cpus:36;gpus:8   -         33.5%  0.2%  1        0
	//
	// minute  47  notebook has 2m0s to stop [task#0@n1]: out of time
	// minute  49  notebook has timed out
	// minute  87  finetune has succeeded
	// minute  87  pretrain starts [worker#0@n1 worker#1@n2]
	// minute 120  pretrain has succeeded
}
