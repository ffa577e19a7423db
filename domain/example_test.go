package domain_test

import (
	"fmt"
	"log"

	"github.com/allot/allot/domain"
)

func ExampleDomain() {
	d, err := domain.Parse(`{"fault_domain":{"region":{"name":"eu"},"zone":{"name":"eu-1"}}}`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d, d.RemoteFrom(domain.Domain{Region: "us"}))
	// Output: region:eu;zone:eu-1 true
}

func ExampleAttributes() {
	attributes := domain.MustParseAttributes("rack:r1; os:14.10")
	fmt.Println(attributes.Get("os"))
	// Output: 14.10 true
}

func ExampleSite() {
	site := domain.Site{Hostname: "web1", Attributes: domain.MustParseAttributes("rack:r1")}
	fmt.Println(site.Get(domain.Attribute("rack")))
	// Output: r1 true
}

func ExampleConstraints() {
	webWithoutGPU, err := domain.NewConstraints([]domain.Test{
		{On: domain.Hostname, Test: domain.Matches, Value: "web[0-9]+"},
		{On: domain.Attribute("gpu"), Test: domain.NotExists},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(webWithoutGPU.Allows(domain.Site{Hostname: "web1"}))
	fmt.Println(webWithoutGPU.Failed(domain.Site{Hostname: "db1"}))
	// Output:
	// true
	// [hostname matches "web[0-9]+"]
}

func ExampleSpread() {
	in := func(zone string) domain.Site { return domain.Site{Domain: domain.Domain{Region: "eu", Zone: zone}} }
	fmt.Println(domain.Spread(6, domain.Zone, []domain.Candidate{
		{Site: in("a"), Room: 9},
		{Site: in("a"), Room: 9},
		{Site: in("b"), Room: 9, Running: 2},
	}))
	// Output: [2 2 2]
}

func ExamplePreferLocal() {
	sites := []domain.Site{
		{Hostname: "far", Domain: domain.Domain{Region: "us"}},
		{Hostname: "near", Domain: domain.Domain{Region: "eu"}},
	}
	sites = domain.PreferLocal(domain.Domain{Region: "eu"}, sites, func(s domain.Site) domain.Domain { return s.Domain })
	fmt.Println(sites[0].Hostname, sites[1].Hostname)
	// Output: near far
}
