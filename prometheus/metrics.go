package allotprom

import "github.com/prometheus/client_golang/prometheus"

// metric is a family of series.
type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// allMetrics is filled by the declarations below, and never changes after.
var allMetrics []metric

var (
	cycles               = counter("cycles_total", "Allocation cycles, idle ones too.")
	cycleDuration        = declare(prometheus.UntypedValue, "cycle_duration_seconds", "Time of the cycles that had anything to look at, without callbacks.")
	lastCycleDuration    = gauge("last_cycle_duration_seconds", "Time of the last cycle that had anything to look at.")
	longestCycleDuration = gauge("longest_cycle_duration_seconds", "Time of the longest cycle so far.")

	offersMade       = counter("offers_made_total", "Offers made.")
	offersEnded      = counter("offers_ended_total", "Offers that were accepted, declined or rescinded.", "outcome")
	inverseOffers    = counter("inverse_offers_made_total", "Inverse offers made.")
	claims           = counter("claims_total", "Claims that succeeded.")
	launches         = counter("allocations_launched_total", "Allocations made by accepts and claims.")
	allocationsEnded = counter("allocations_ended_total", "Allocations that the host released or the allocator ended.", "by")
	recalls          = counter("allocations_recalled_total", "Allocations that the host was asked to end.")
	preemptions      = counter("preemptions_total", "Recalls that automatic preemption has made.")
	replacements     = counter("replacements_total", "Launches that took the place of a gang's lost task.")
	gangsNotReplaced = counter("gangs_not_replaced_total", "Gangs that ended as a lost task was not replaced.")
	rescindsByCause  = counter("rescinds_total", "Offers that the allocator withdrew, by cause.", "cause")
	endingsByCause   = counter("endings_total", "Allocations that the allocator ended, by cause.", "cause")
	recallsByCause   = counter("recalls_total", "Allocations that the host was asked to end, by cause.", "cause")

	agents              = gauge("agents", "Agents, active or not.")
	heldAgents          = gauge("held_agents", "Agents on which room is held for a request or a reclaim.")
	holds               = gauge("holds", "Tasks and gangs for which room is held as it comes free.")
	reclaims            = gauge("reclaims", "Tasks, gangs and roles for which room is being taken back.")
	frameworks          = gauge("frameworks", "Frameworks, active or not.")
	roles               = gauge("roles", "Roles that anything refers to.")
	outstandingOffers   = gauge("outstanding_offers", "Offers that await an answer.")
	allocations         = gauge("allocations", "Allocations that have not ended.")
	filters             = gauge("filters", "Refusals in force.")
	waitingByReason     = gauge("waiting_requests", "Requests with tasks that wait, by the main reason.", "reason")
	waitingReplacements = gauge("waiting_replacements", "Lost tasks of running gangs that have yet to be replaced.")
	waitingCallbacks    = gauge("waiting_callbacks", "Callbacks that are queued and have not begun.")
	halted              = gauge("halted", "1 if the allocator refuses every event after a panic in a policy function, and 0 if not.")

	clusterResources  = amounts("cluster_resources", "Scalars of all agents.")
	devices           = gauge("devices", "Devices that are idle, partly or fully allocated, or failed.", "resource", "model", "state")
	headroomRequired  = amounts("headroom_required_resources", "Unreserved, firm scalars that unmet guarantees need.")
	headroomAvailable = amounts("headroom_available_resources", "Unreserved, firm scalars that are free or lent on active agents.")

	roleWeight    = gauge("role_weight", "Weight of a role among its siblings.", "role")
	roleShare     = gauge("role_weighted_share", "Dominant share of a role with its descendants, divided by its weight.", "role")
	roleFairShare = gauge("role_fair_share_ratio", "Part of the cluster that a role is due by weight.", "role")
	rolePastShare = gauge("role_past_share_ratio", "Mean dominant share of a role over time, under a half-life.", "role")
	roleDue       = amounts("role_due_resources", "What quota and weights would give a role and its descendants, given what all hold and want.", "role")
	roleLends     = amounts("role_lending_limit_resources", "The most of its guarantees that a role lends.", "role")
	roleHeld      = amounts("role_held_resources", "Scalars that count toward the share of a role with its descendants.", "role")
	roleOffered   = amounts("role_offered_resources", "Unreserved, firm scalars on offer to a role and its descendants.", "role")
	roleAllocated = amounts("role_allocated_resources", "Unreserved, firm scalars allocated to a role and its descendants.", "role")
	roleProtected = amounts("role_protected_resources", "Scalars of a role and its descendants that cannot be evicted.", "role")
	roleReserved  = amounts("role_reserved_resources", "Scalars reserved to a role and its descendants, held or not.", "role")
	roleOwed      = amounts("role_owed_resources", "Headroom that the guarantees of a role and its descendants still need.", "role")
	roleGuarantee = amounts("role_guarantee_resources", "Quota guarantees of a role.", "role")
	roleLimit     = amounts("role_limit_resources", "Quota limits of a role.", "role")

	frameworkActive   = gauge("framework_active", "1 if a framework is active, and 0 if not.", "framework")
	frameworkShare    = gauge("framework_share_ratio", "Dominant share of a framework over all of its roles.", "framework")
	frameworkWaiting  = gauge("framework_waiting_tasks", "Tasks of a framework's requests that wait for an offer.", "framework")
	frameworkRequests = gauge("framework_waiting_requests", "Requests of a framework with tasks that wait for an offer.", "framework")
	frameworkWait     = gauge("framework_longest_wait_seconds", "Age of a framework's oldest waiting request, or 0 if none waits.", "framework")
	frameworkHeld     = amounts("framework_held_resources", "Scalars that a framework has on offer and in allocations.", "framework", "role")
)

func counter(name, help string, labels ...string) metric {
	return declare(prometheus.CounterValue, name, help, labels...)
}

func gauge(name, help string, labels ...string) metric {
	return declare(prometheus.GaugeValue, name, help, labels...)
}

// amounts declares a gauge with a series for each resource name.
func amounts(name, help string, labels ...string) metric {
	return gauge(name, help+" Mem and disk are in bytes.", append(labels, "resource")...)
}

func declare(kind prometheus.ValueType, name, help string, labels ...string) metric {
	m := metric{prometheus.NewDesc("allot_"+name, help, labels, nil), kind}
	allMetrics = append(allMetrics, m)
	return m
}
