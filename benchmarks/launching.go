package benchmarks

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// In the workloads of this file, frameworks launch tasks.

// job is the tasks that a framework of Launch has yet to start.
type job struct {
	role           string
	shape          resources.Quantities
	left, perOffer int
}

// jobOf makes one framework in 150 a web service, one in 11 a batch job, and the rest builds.
func jobOf(i int) *job {
	switch {
	case i%150 == 0:
		return &job{fmt.Sprint("web", i), resources.MustParseQuantities("cpus:0.07;mem:400"), 4000, 100}
	case i%11 == 0:
		return &job{fmt.Sprint("batch", i), resources.MustParseQuantities("cpus:1;mem:1000"), 20, 5}
	}
	return &job{"builds", resources.MustParseQuantities("cpus:0.1;mem:4000"), 5, 1}
}

// Launch has many frameworks start small tasks on a few large agents, some on each offer,
// for 150 cycles. A framework suppresses offers once all of its tasks run.
func Launch(agents, frameworks int) Workload {
	return Workload{"launch", []size{{"agents", agents}, {"frameworks", frameworks}}, func(d *driver) {
		jobs := map[allocator.FrameworkID]*job{}
		for i := range frameworks {
			jobs[frameworkID(i)] = jobOf(i)
		}
		d.addFrameworks(frameworks, func(i int) string { return jobs[frameworkID(i)].role })
		d.addEmptyAgents(agents, resources.MustParse("cpus:64;mem:488000"))
		for range 150 {
			d.cycle()
			var unused []allocator.Offer
			for _, offer := range d.takeOffers() {
				j := jobs[offer.Framework]
				started := len(d.launch(offer, slices.Repeat([]resources.Quantities{j.shape}, min(j.left, j.perOffer))...))
				if j.left -= started; started == 0 {
					unused = append(unused, offer)
				} else if j.left == 0 {
					d.apply(allocator.Suppress{Framework: offer.Framework})
				}
			}
			d.decline(unused, allocator.DefaultRefusal)
		}
	}}
}

// Steady is a full cluster with two tasks on each agent, and two frameworks in each of its
// nested roles. In each of twenty cycles, churn tasks end and others take their place.
func Steady(agents, roles, churn int) Workload {
	return Workload{"steady", []size{{"agents", agents}, {"roles", roles}, {"churn", churn}}, func(d *driver) {
		random, role := rand.New(rand.NewPCG(1, 1)), nestedRoles(roles)
		half := resources.MustParse("cpus:8;mem:16384")
		whole, shape := half.Add(half), half.Quantities()
		d.addFrameworks(2*roles, role)
		var running []allocator.AllocationID
		for i := range agents {
			first, second := d.newTask(random.IntN(2*roles), role, half), d.newTask(random.IntN(2*roles), role, half)
			d.addAgent(i, whole, first, second)
			running = append(running, first.ID, second.ID)
		}
		for range 20 {
			var ended []allocator.AllocationID
			ended, running = draw(random, running, churn)
			d.release(ended)
			d.cycle()
			var unused []allocator.Offer
			for _, offer := range d.takeOffers() {
				started := d.launch(offer, shape, shape)
				if running = append(running, started...); len(started) == 0 {
					unused = append(unused, offer)
				}
			}
			d.decline(unused, allocator.NoFilter)
		}
	}}
}

// draw splits up to n random tasks off from the rest. It reuses the memory of tasks.
func draw(random *rand.Rand, tasks []allocator.AllocationID, n int) (drawn, rest []allocator.AllocationID) {
	for range min(n, len(tasks)) {
		i, last := random.IntN(len(tasks)), len(tasks)-1
		drawn = append(drawn, tasks[i])
		tasks[i] = tasks[last]
		tasks = tasks[:last]
	}
	return drawn, tasks
}

// The made-up machines, tasks and roles of Mixed.
var (
	mixedAgents = []resources.Resources{
		resources.MustParse("cpus:32;mem:262144"),
		resources.MustParse("cpus:64;mem:262144;gpus:2"),
		resources.MustParse("cpus:96;mem:393216;gpus:8"),
		resources.MustParse("cpus:128;mem:786432;gpus:8"),
	}
	mixedTasks = []resources.Quantities{
		resources.MustParseQuantities("cpus:8;mem:30000"),
		resources.MustParseQuantities("cpus:3;mem:6000;gpus:0.25"),
		resources.MustParseQuantities("cpus:4;mem:16000;gpus:0.8"),
		resources.MustParseQuantities("cpus:12;mem:48000;gpus:1"),
		resources.MustParseQuantities("cpus:32;mem:128000;gpus:2"),
	}
	mixedRoles = []string{"serving", "training", "notebooks", "spare"}
)

// Mixed is a synthetic stand-in for a production GPU cluster: four kinds of agent, five of
// task, and four roles with a weight, a guarantee and a limit among them. Tasks arrive evenly
// over forty cycles, each of which ends a twentieth of those running. Unused offers are refused for two seconds.
func Mixed(agents, tasks int) Workload {
	return Workload{"mixed", []size{{"agents", agents}, {"tasks", tasks}}, func(d *driver) {
		const cycles = 40
		d.addMixedCluster(agents)
		random := rand.New(rand.NewPCG(1, 1))
		waiting := map[string][]resources.Quantities{}
		var running, ended []allocator.AllocationID
		for cycle := range cycles {
			for range tasks*(cycle+1)/cycles - tasks*cycle/cycles {
				role := mixedRoles[random.IntN(len(mixedRoles))]
				waiting[role] = append(waiting[role], mixedTasks[random.IntN(len(mixedTasks))])
			}
			d.cycle()
			var unused []allocator.Offer
			for _, offer := range d.takeOffers() {
				started := d.launch(offer, waiting[offer.Role]...)
				waiting[offer.Role] = waiting[offer.Role][len(started):]
				if running = append(running, started...); len(started) == 0 {
					unused = append(unused, offer)
				}
			}
			d.decline(unused, allocator.RefuseFor(2*time.Second))
			ended, running = draw(random, running, len(running)/20)
			d.release(ended)
		}
	}}
}

func (d *driver) addMixedCluster(agents int) {
	for i, role := range mixedRoles {
		d.apply(allocator.AddFramework{Framework: allocator.Framework{ID: frameworkID(i), Roles: []string{role}, Capabilities: allocator.GPU}})
	}
	for i := range agents {
		d.addAgent(i, mixedAgents[i%len(mixedAgents)])
	}
	d.apply(allocator.SetWeight{Role: "training", Weight: 2})
	d.apply(allocator.SetQuota{Force: true, Quotas: []quota.Quota{
		{Role: "serving", Guarantees: resources.MustParseQuantities("cpus:13;gpus:1.3").Times(agents)},
		{Role: "spare", Limits: resources.LimitsOf(resources.MustParseQuantities("cpus:6.5;gpus:0.4").Times(agents))},
	}})
}
