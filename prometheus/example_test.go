package allotprom_test

import (
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot/allot/allocator"
	allotprom "github.com/allot/allot/prometheus"
	"github.com/allot/allot/resources"
)

// offerOneAgent returns an allocator that has offered its agent to its framework.
func offerOneAgent(config allocator.Config) *allocator.Allocator {
	alloc, err := allocator.New(config)
	if err != nil {
		log.Fatal(err)
	}
	if err := alloc.AddAgent(allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:4;mem:4096")}); err != nil {
		log.Fatal(err)
	}
	if err := alloc.AddFramework(allocator.Framework{ID: "web", Roles: []string{"eng"}}); err != nil {
		log.Fatal(err)
	}
	alloc.Allocate()
	return alloc
}

func printValue(registry prometheus.Gatherer, gauge string) {
	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == gauge {
			fmt.Println(gauge, family.GetMetric()[0].GetGauge().GetValue())
		}
	}
}

func ExampleNewCollector() {
	alloc := offerOneAgent(allocator.Config{})

	registry := prometheus.NewRegistry()
	registry.MustRegister(allotprom.NewCollector(alloc, allotprom.Options{}))

	printValue(registry, "allot_framework_share_ratio")
	// Output: allot_framework_share_ratio 1
}

func ExampleOptions() {
	alloc := offerOneAgent(allocator.Config{})

	registry := prometheus.NewRegistry()
	registry.MustRegister(allotprom.NewCollector(alloc, allotprom.Options{OmitFrameworks: true}))

	printValue(registry, "allot_framework_share_ratio")
	printValue(registry, "allot_frameworks")
	// Output: allot_frameworks 1
}

// Metrics say how often something happens. The allocator's observer can log to whom.
func Example_logging() {
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: withoutTime}))

	config := allocator.Config{Observer: func(r allocator.Record) {
		if r.Err != nil {
			logger.Warn("refused", "event", fmt.Sprintf("%T", r.Event), "error", r.Err)
		}
		for _, offer := range r.Offers {
			logger.Info("offered", "offer", offer.ID, "framework", offer.Framework, "agent", offer.Agent)
		}
		for _, rescinded := range r.Rescinded {
			logger.Info("rescinded", "offer", rescinded.Offer.ID, "cause", rescinded.Cause)
		}
	}}

	alloc := offerOneAgent(config)
	_ = alloc.RemoveAgent("a1")
	_ = alloc.RemoveAgent("a1")
	// Output:
	// level=INFO msg=offered offer=1 framework=web agent=a1
	// level=INFO msg=rescinded offer=1 cause="agent removed"
	// level=WARN msg=refused event=allocator.RemoveAgent error="unknown agent \"a1\""
}

func withoutTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}
