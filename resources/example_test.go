package resources_test

import (
	"fmt"
	"log"

	"github.com/allot/allot/resources"
)

func ExampleParse() {
	agent, err := resources.Parse("cpus:4; mem:2G; cpus(ads):500m; ports:[443, 80]")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(agent)

	_, err = resources.Parse("cpus:4;mem=2048")
	fmt.Println(err)
	// Output:
	// cpus:4;cpus(ads):0.5;mem:2048;ports:[80-80,443-443]
	// invalid resource "mem=2048": no colon between name and value
}

func ExampleResources() {
	agent := resources.MustParse("cpus:4;mem:1024;ports:[8000-8009]")
	task, fits := agent.Pick(resources.MustParseQuantities("cpus:1;ports:2"))
	fmt.Println(task, fits)
	fmt.Println(agent.Sub(task))
	// Output:
	// cpus:1;ports:[8000-8001] true
	// cpus:3;mem:1024;ports:[8002-8009]
}

func ExampleResource() {
	for item := range resources.MustParse("cpus(ads):2;ports(web):[80-89]").All() {
		fmt.Println(item.Name(), item.Kind(), item.Amount(), item.Role())
	}
	// Output:
	// cpus scalar 2 ads
	// ports ranges 10 web
}

func ExampleSpec() {
	r, err := resources.New(
		resources.Spec{Name: "ports", Ranges: []resources.Range{{Begin: 80, End: 89}}},
		resources.Spec{
			Name: "disk", Scalar: 100 * resources.Unit,
			Source:       resources.DiskSource{Type: resources.MountDisk, Root: "/mnt/a"},
			Reservations: []resources.Reservation{{Role: "db", Dynamic: true, Labels: []resources.Label{{Key: "shard", Value: "1"}}}},
		})
	fmt.Println(r, err)
	// Output: disk(reservations: [(DYNAMIC,db,{shard: 1})])[MOUNT:/mnt/a]:100;ports:[80-89] <nil>
}

func ExampleScalar() {
	tenth, _ := resources.ScalarOf(0.1)
	fmt.Println(3*tenth, 10*tenth == resources.Unit)
	// Output: 0.3 true
}

func ExampleQuantities() {
	held := resources.MustParse("cpus:1;cpus(ads):2;mem:512").Quantities()
	fmt.Println(held, held.DominantShare(resources.MustParseQuantities("cpus:12;mem:8G")))
	// Output: cpus:3;mem:512 0.25
}

func ExampleLimits() {
	limits := resources.MustParseLimits("cpus:2;gpus:0")
	fmt.Println(limits.Clamp(resources.MustParseQuantities("cpus:8;gpus:1;mem:512")))
	// Output: cpus:2;mem:512
}

func ExampleMinimum() {
	minimum := resources.MustParseMinimum("disk:1|cpus:1;ports:1")
	fmt.Println(minimum.MetBy(resources.MustParse("cpus:4")))
	fmt.Println(minimum.MetBy(resources.MustParse("cpus:4;ports:[80]")))
	// Output:
	// false
	// true
}

func ExampleConversion() {
	volume, err := resources.MustParse("disk(db):100").AsVolume(resources.Volume{ID: "v1", ContainerPath: "data"}, false)
	if err != nil {
		log.Fatal(err)
	}
	create, err := resources.CreateVolumes(volume)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(create.Takes, "becomes", create.Gives)
	// Output: disk(db):100 becomes disk(db)[v1:data]:100
}

func ExampleNearMiss() {
	fmt.Println(resources.NearMiss("memory"))
	fmt.Println(resources.NearMiss("FPGA", "cpus", "fpgas"))
	// Output:
	// mem true
	// fpgas true
}
