package benchmarks

import (
	"cmp"
	"fmt"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// In the workloads of this file, frameworks decline every offer. Roles, Quota, Labels
// and Decline follow the shapes of Apache Mesos's own allocator benchmarks.

var smallAgent = resources.MustParse("cpus:2;mem:2048;disk:2048")

// Roles has two frameworks in each of many roles. Five times, all agents are offered,
// a cycle finds nothing, and the offers are declined.
func Roles(agents, roles int) Workload {
	return Workload{"roles", []size{{"agents", agents}, {"roles", roles}}, func(d *driver) {
		d.addFrameworks(2*roles, flatRoles(roles))
		d.addEmptyAgents(agents, smallAgent)
		d.slowDeclineRounds(5)
	}}
}

// Quota is like Roles, with two rounds and one framework a role. Each role has a guarantee
// and an equal limit: two agents' worth for every sixth, and half an agent for the others.
func Quota(agents, roles int) Workload {
	return Workload{"quota", []size{{"agents", agents}, {"roles", roles}}, func(d *driver) {
		role := flatRoles(roles)
		d.addFrameworks(roles, role)
		d.addEmptyAgents(agents, smallAgent)
		halfAgent := resources.MustParseQuantities("cpus:1;mem:1024;disk:1024")
		for i := range roles {
			amount := halfAgent
			if i%6 == 0 {
				amount = halfAgent.Times(4)
			}
			q := quota.Quota{Role: role(i), Guarantees: amount, Limits: resources.LimitsOf(amount)}
			d.apply(allocator.SetQuota{Quotas: []quota.Quota{q}, Force: true})
		}
		d.slowDeclineRounds(2)
	}}
}

// slowDeclineRounds declines offers a cycle after they were made.
func (d *driver) slowDeclineRounds(rounds int) {
	for range rounds {
		d.cycle()
		d.declineRounds(1, allocator.NoFilter)
	}
}

// Labels gives each agent two reservations with twelve labels, of which one differs on
// every agent. For fifteen cycles, frameworks of one role refuse their offers for good.
func Labels(agents, frameworks int) Workload {
	return Workload{"labels", []size{{"agents", agents}, {"frameworks", frameworks}}, func(d *driver) {
		role := oneRole("eng")
		d.addFrameworks(frameworks, role)
		eightCPUs := resources.MustParse("cpus:8")
		for i := range agents {
			reserved := resources.Sum(d.labelled(eightCPUs, "first", i), d.labelled(eightCPUs, "second", i))
			d.addAgent(i, usualAgent.Add(reserved), d.newTask(i%frameworks, role, usualTask.Add(reserved)))
		}
		d.declineRounds(15, forGood)
	}}
}

// labelled reserves r to eng, with eleven common labels and one that has the agent's id.
func (d *driver) labelled(r resources.Resources, key string, agent int) resources.Resources {
	labels := []resources.Label{{Key: key, Value: string(agentID(agent))}}
	for i := range 11 {
		labels = append(labels, resources.Label{Key: fmt.Sprint("key", i), Value: fmt.Sprint("value", i)})
	}
	reserved, err := r.ReservedTo(resources.Reservation{Role: "eng", Dynamic: true, Principal: "ops", Labels: labels})
	d.err = cmp.Or(d.err, err)
	return reserved
}

// Decline has every framework refuse every agent for good, and then runs ten cycles more.
func Decline(agents, frameworks int) Workload {
	return Workload{"decline", []size{{"agents", agents}, {"frameworks", frameworks}}, func(d *driver) {
		d.addUsualCluster(agents, frameworks, oneRole(resources.DefaultRole))
		d.declineRounds(frameworks+10, forGood)
	}}
}

// Large runs two cycles that each offer every agent, with thirty frameworks to a role.
func Large(agents, frameworks int) Workload {
	return Workload{"large", []size{{"agents", agents}, {"frameworks", frameworks}}, func(d *driver) {
		d.addLargeCluster(agents, frameworks)
		d.declineRounds(2, forGood)
	}}
}

func (d *driver) addLargeCluster(agents, frameworks int) {
	d.addUsualCluster(agents, frameworks, flatRoles(max(1, frameworks/30)))
}
