package referee

import (
	"fmt"
	"path"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// This file puts the parts of a scenario in the allocator's terms.

func frameworkOf(role string) allocator.FrameworkID { return allocator.FrameworkID(path.Base(role)) }

func (s Scenario) spell(a Amounts) string { return strings.Replace(a.String(), "cpus", s.CPUName, 1) }

func (s Scenario) resourceText(a Agent) string {
	parts := []string{fmt.Sprintf("ports:[%d-%d]", firstPort, firstPort+1)}
	add := func(name, owner, device string, amount int) {
		if amount > 0 {
			parts = append(parts, fmt.Sprintf("%s%s%s:%d", name, owner, device, amount))
		}
	}
	reserved := "(" + a.Owner + ")"
	add(s.CPUName, reserved, "", a.ReservedCPUs)
	add(s.CPUName, "", "", a.CPUs-a.ReservedCPUs)
	if !a.Devices {
		add("gpus", reserved, "", a.ReservedGPUs)
		add("gpus", "", "", a.GPUs-a.ReservedGPUs)
		return strings.Join(parts, ";")
	}
	for i := range a.GPUs {
		if i == a.ReservedGPUs {
			reserved = ""
		}
		add("gpus", reserved, fmt.Sprintf("[%s#%d]", a.Model, i), 1)
	}
	return strings.Join(parts, ";")
}

func (s Scenario) addAgent(a Agent) allocator.AddAgent {
	return allocator.AddAgent{Agent: allocator.Agent{
		ID:         allocator.AgentID(a.Name),
		Hostname:   a.Name,
		Resources:  resources.MustParse(s.resourceText(a)),
		Attributes: domain.MustParseAttributes("rack:" + a.Rack),
	}}
}

func (s Scenario) setQuota(roles []Role) allocator.SetQuota {
	event := allocator.SetQuota{Force: true}
	for _, r := range roles {
		event.Quotas = append(event.Quotas, quota.Quota{
			Role:       r.Name,
			Guarantees: resources.MustParseQuantities(s.spell(r.Guarantee)),
			Limits:     resources.MustParseLimits(s.spell(r.Limit)),
		})
	}
	return event
}

func (s Scenario) request(j Job, count int) (allocator.Request, error) {
	request := allocator.Request{
		ID: allocator.RequestID(j.Name), Framework: frameworkOf(j.Role),
		Shape: resources.MustParseQuantities(s.spell(j.Shape)), Count: count,
		Gang: j.Gang, MinCount: j.MinCount, Revocable: j.Revocable,
		Priority: j.Priority, TimeLimit: j.TimeLimit, Rules: j.Rules, Set: j.Set, MaxAway: j.MaxAway,
		SaveEvery: j.SaveEvery, RestartCost: j.RestartCost,
	}
	if j.Model != "" {
		request.Models = []string{j.Model}
	}
	if j.NeedsFirstPort {
		request.Exact = resources.MustParse(fmt.Sprintf("ports:[%d]", firstPort))
	}
	var err error
	if j.Rack != "" {
		request.Constraints, err = domain.NewConstraints([]domain.Test{{On: rack, Test: domain.Equals, Value: j.Rack}})
	}
	return request, err
}
