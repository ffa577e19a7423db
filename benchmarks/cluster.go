package benchmarks

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// The usual agent, and the usual task on it, which leaves the agent's ports in sixteen ranges.
var (
	usualAgent = resources.MustParse("cpus:24;mem:4096;disk:4096;ports:[31000-32000]")
	usualTask  = resources.MustParse("cpus:16;mem:2014;disk:1024;ports:[31000,31002,31004,31006,31008,31010," +
		"31012,31014,31016,31018,31020,31022,31024,31026,31028,31030]")
)

// forGood outlasts every workload.
var forGood = allocator.RefuseFor(365 * 24 * time.Hour)

func agentID(i int) allocator.AgentID { return allocator.AgentID(fmt.Sprintf("a%06d", i)) }

func frameworkID(i int) allocator.FrameworkID { return allocator.FrameworkID(fmt.Sprintf("f%06d", i)) }

// roleOf gives the role of the framework with a number.
type roleOf func(framework int) string

func oneRole(name string) roleOf { return func(int) string { return name } }

// flatRoles deals frameworks to n top-level roles.
func flatRoles(n int) roleOf {
	return func(i int) string { return fmt.Sprintf("r%05d", i%n) }
}

// nestedRoles deals frameworks to n roles, under up to 100 teams in up to 10 organizations.
func nestedRoles(n int) roleOf {
	return func(i int) string {
		i %= n
		return fmt.Sprintf("org%d/team%02d/app%03d", i%10, i%100, i)
	}
}

func (role roleOf) framework(i int) allocator.Framework {
	return allocator.Framework{ID: frameworkID(i), Roles: []string{role(i)}}
}

func (d *driver) addFrameworks(n int, role roleOf) {
	for i := range n {
		d.apply(allocator.AddFramework{Framework: role.framework(i)})
	}
}

func (d *driver) addAgent(i int, total resources.Resources, running ...allocator.Allocation) {
	d.apply(allocator.AddAgent{Agent: allocator.Agent{ID: agentID(i), Resources: total}, Running: running})
}

func (d *driver) addEmptyAgents(n int, total resources.Resources) {
	for i := range n {
		d.addAgent(i, total)
	}
}

// addUsualCluster adds frameworks, and agents that each run a task of the next framework.
func (d *driver) addUsualCluster(agents, frameworks int, role roleOf) {
	d.addFrameworks(frameworks, role)
	for i := range agents {
		d.addAgent(i, usualAgent, d.newTask(i%frameworks, role, usualTask))
	}
}

// newTask returns a task for an agent to report.
func (d *driver) newTask(framework int, role roleOf, uses resources.Resources) allocator.Allocation {
	return allocator.Allocation{ID: d.newTaskID(), Framework: frameworkID(framework), Role: role(framework), Resources: uses}
}
