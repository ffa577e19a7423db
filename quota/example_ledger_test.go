package quota_test

import (
	"fmt"

	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

func ExampleLedger() {
	var ledger quota.Ledger
	ledger.ReplaceAvailable(resources.Quantities{}, resources.MustParseQuantities("cpus:10"))
	eng := ledger.Open("eng", nil)
	eng.SetQuota(resources.MustParseQuantities("cpus:6"), resources.Limits{})
	fmt.Println("required", ledger.Required(), "surplus", ledger.Surplus())

	eng.Charge(quota.Reserved, resources.MustParseQuantities("cpus:2"))
	fmt.Println("required", ledger.Required(), "surplus", ledger.Surplus())
	// Output:
	// required cpus:6 surplus cpus:4
	// required cpus:4 surplus cpus:6
}

// A role obeys its parent's limit, and leaves what is guaranteed to its sibling.
func ExampleAccount_Room() {
	var ledger quota.Ledger
	eng := ledger.Open("eng", nil)
	ci, web := ledger.Open("eng/ci", eng), ledger.Open("eng/web", eng)
	eng.SetQuota(resources.MustParseQuantities("cpus:6"), resources.MustParseLimits("cpus:8"))
	ci.SetQuota(resources.MustParseQuantities("cpus:5"), resources.Limits{})
	fmt.Println("ci", ci.Room(), "web", web.Room())
	// Output: ci cpus:8 web cpus:3
}

func ExampleUse() {
	var ledger quota.Ledger
	eng := ledger.Open("eng", nil)
	eng.Charge(quota.Offered, resources.MustParseQuantities("cpus:4"))
	eng.Charge(quota.Allocated, resources.MustParseQuantities("cpus:2"))
	eng.Charge(quota.Reserved, resources.MustParseQuantities("cpus:1"))
	fmt.Println(eng.Consumed())
	// Output: cpus:3
}
