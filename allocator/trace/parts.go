package trace

import (
	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// The forms of the structs that events are made of.
var (
	allocations = listOf(objectOf(allocationFields))
	tasks       = listOf(objectOf(taskFields))
	quotas      = listOf(objectOf(quotaFields))
	window      = objectOf(windowFields)
	diskSource  = objectOf(diskSourceFields)
	operation   = objectOf(func(o *object, op *allocator.Operation) { choose(o, "type", op, operationTypes) })
	operations  = listOf(operation)
	accepts     = listOf(objectOf(acceptFields))
	rules       = listOf(objectOf(ruleFields))
	parts       = listOf(objectOf(partFields))

	providerDomains = mapOf(location)
	roleMinimums    = mapOf(minimum)
	roleLimits      = mapOf(limits)
	roleConstraints = mapOf(constraints)
)

func agentFields(o *object, a *allocator.Agent) {
	field(o, "agent", &a.ID, agentID)
	field(o, "hostname", &a.Hostname, word)
	field(o, "resources", &a.Resources, resourceList)
	field(o, "attributes", &a.Attributes, attributes)
	field(o, "domain", &a.Domain, location)
	field(o, "providers", &a.Providers, providerDomains)
	field(o, "failed", &a.Failed, resourceList)
}

func providerFields(o *object, agent *allocator.AgentID, p *allocator.Provider) {
	field(o, "agent", agent, agentID)
	field(o, "provider", &p.ID, word)
	field(o, "domain", &p.Domain, location)
	field(o, "resources", &p.Resources, resourceList)
}

func allocationFields(o *object, a *allocator.Allocation) {
	field(o, "id", &a.ID, allocationID)
	field(o, "framework", &a.Framework, frameworkID)
	field(o, "role", &a.Role, word)
	field(o, "agent", &a.Agent, agentID)
	field(o, "resources", &a.Resources, resourceList)
	field(o, "start_seconds", &a.Start, seconds)
	field(o, "priority", &a.Priority, integer)
	field(o, "group", &a.Group, word)
	field(o, "protected", &a.Protected, boolean)
	field(o, "borrowed", &a.Borrowed, resourceList)
	field(o, "time_limit_seconds", &a.TimeLimit, seconds)
	field(o, "min_count", &a.MinCount, integer)
	field(o, "set", &a.Set, word)
	field(o, "max_away", &a.MaxAway, integer)
	field(o, "awaits_ready", &a.AwaitsReady, boolean)
	field(o, "part", &a.Part, word)
	field(o, "booking", &a.Booking, bookingID)
	field(o, "recallable", &a.Recallable, boolean)
	field(o, "save_every_seconds", &a.SaveEvery, seconds)
	field(o, "restart_cost_seconds", &a.RestartCost, seconds)
	field(o, "saved_at_seconds", &a.SavedAt, seconds)
}

func frameworkFields(o *object, f *allocator.Framework) {
	field(o, "framework", &f.ID, frameworkID)
	field(o, "roles", &f.Roles, words)
	field(o, "suppressed", &f.Suppressed, words)
	field(o, "capabilities", &f.Capabilities, capabilities)
	field(o, "min_offer", &f.Minimums, roleMinimums)
	field(o, "max_grant", &f.MaxGrants, roleLimits)
	field(o, "constraints", &f.Constraints, roleConstraints)
	field(o, "on_request", &f.OnRequest, boolean)
}

func rolesFields(o *object, framework *allocator.FrameworkID, roles *[]string) {
	field(o, "framework", framework, frameworkID)
	field(o, "roles", roles, words)
}

func quotaFields(o *object, q *quota.Quota) {
	field(o, "role", &q.Role, word)
	field(o, "guarantees", &q.Guarantees, quantities)
	field(o, "limits", &q.Limits, limits)
	field(o, "lends", &q.Lends, limits)
}

func ruleFields(o *object, r *domain.Rule) {
	field(o, "kind", &r.Kind, wordOf[domain.RuleKind]())
	field(o, "over", &r.Over, wordOf[domain.Subject]())
	field(o, "count", &r.Count, integer)
	field(o, "set", &r.Set, word)
}

func partFields(o *object, p *allocator.Part) {
	field(o, "name", &p.Name, word)
	field(o, "shape", &p.Shape, quantities)
	field(o, "models", &p.Models, words)
	field(o, "exact", &p.Exact, resourceList)
	field(o, "count", &p.Count, integer)
	field(o, "min_count", &p.MinCount, integer)
	field(o, "constraints", &p.Constraints, constraints)
	field(o, "rules", &p.Rules, rules)
}

func windowFields(o *object, w *allocator.Window) {
	field(o, "start_seconds", &w.Start, seconds)
	field(o, "duration_seconds", &w.Duration, seconds)
	field(o, "drains", &w.Drains, boolean)
	field(o, "grace_seconds", &w.Grace, seconds)
}

func launchFields(o *object, l *allocator.Launch) {
	field(o, "id", &l.ID, allocationID)
	field(o, "resources", &l.Resources, resourceList)
	field(o, "priority", &l.Priority, integer)
	field(o, "group", &l.Group, word)
	field(o, "protected", &l.Protected, boolean)
	field(o, "time_limit_seconds", &l.TimeLimit, seconds)
	field(o, "min_count", &l.MinCount, integer)
	field(o, "set", &l.Set, word)
	field(o, "max_away", &l.MaxAway, integer)
	field(o, "awaits_ready", &l.AwaitsReady, boolean)
	field(o, "request", &l.Request, requestID)
	field(o, "part", &l.Part, word)
}

func acceptFields(o *object, e *allocator.Accept) {
	offersField(o, &e.Offers)
	field(o, "operations", &e.Operations, operations)
	refusalField(o, &e.Refusal)
}

func taskFields(o *object, t *allocator.Task) {
	field(o, "agent", &t.Agent, agentID)
	launchFields(o, &t.Launch)
}

func diskSourceFields(o *object, s *resources.DiskSource) {
	field(o, "type", &s.Type, wordOf[resources.DiskType]())
	field(o, "root", &s.Root, word)
	field(o, "id", &s.ID, word)
	field(o, "profile", &s.Profile, word)
	field(o, "vendor", &s.Vendor, word)
	field(o, "metadata", &s.Metadata, marshaled[resources.Metadata]())
}

func operationType[T allocator.Operation](name string, fields func(*object, *T)) variant[allocator.Operation] {
	return variantOf[allocator.Operation](name, fields)
}

var operationTypes = []variant[allocator.Operation]{
	operationType("launch", launchFields),
	operationType("reserve", func(o *object, op *allocator.Reserve) { field(o, "resources", &op.Resources, resourceList) }),
	operationType("unreserve", func(o *object, op *allocator.Unreserve) { field(o, "resources", &op.Resources, resourceList) }),
	operationType("create", func(o *object, op *allocator.CreateVolume) { field(o, "resources", &op.Volumes, resourceList) }),
	operationType("destroy", func(o *object, op *allocator.DestroyVolume) { field(o, "resources", &op.Volumes, resourceList) }),
	operationType("grow", func(o *object, op *allocator.GrowVolume) {
		field(o, "resources", &op.Volume, resourceList)
		field(o, "by", &op.By, megabytes)
	}),
	operationType("shrink", func(o *object, op *allocator.ShrinkVolume) {
		field(o, "resources", &op.Volume, resourceList)
		field(o, "by", &op.By, megabytes)
	}),
	operationType("convert", func(o *object, op *allocator.ConvertDisk) {
		field(o, "resources", &op.Disk, resourceList)
		field(o, "to", &op.To, diskSource)
	}),
}
