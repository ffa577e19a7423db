// Package allotprom exports an allocator's counters, shares, quota and headroom to Prometheus.
//
// It is a module of its own, so that the library does not depend on client_golang.
package allotprom

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// Options say what a collector exports. The zero value exports all but devices and reasons.
type Options struct {
	// OmitRoles leaves out the series of single roles.
	OmitRoles bool
	// OmitFrameworks leaves out the series of single frameworks.
	OmitFrameworks bool
	// Devices adds a count of devices by model and state. It lists all agents on each scrape.
	Devices bool
	// Reasons adds a count of waiting requests by their main reason. It calls [allocator.Allocator.Waiting] on each scrape.
	Reasons bool
}

// NewCollector returns a collector that reads alloc on each scrape. It keeps nothing between
// scrapes, so a series goes away with its role or framework. To register collectors of several
// allocators, tell them apart with [prometheus.WrapRegistererWith].
//
// If alloc is nil, registering the collector fails with [allocator.ErrInvalid].
func NewCollector(alloc *allocator.Allocator, options Options) prometheus.Collector {
	return collector{alloc, options}
}

var errNoAllocator = fmt.Errorf("%w collector: its allocator is nil", allocator.ErrInvalid)

type collector struct {
	alloc   *allocator.Allocator
	options Options
}

func (c collector) Describe(out chan<- *prometheus.Desc) {
	if c.alloc == nil {
		out <- prometheus.NewInvalidDesc(errNoAllocator)
		return
	}
	isLeftOut := map[metric]bool{devices: !c.options.Devices, waitingByReason: !c.options.Reasons}
	for _, m := range allMetrics {
		if !isLeftOut[m] {
			out <- m.desc
		}
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	if c.alloc == nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(errNoAllocator), errNoAllocator)
		return
	}
	s := scrape{out: out, total: c.alloc.Total()}
	s.sendStats(c.alloc.Stats())
	s.sendCauses(c.alloc.StatsByCause())
	s.send(halted, oneIf(c.alloc.Err() != nil))
	s.sendCluster(c.alloc.Headroom())
	if c.options.Devices {
		s.sendDevices(c.alloc.Agents())
	}
	if c.options.Reasons {
		s.sendReasons(c.alloc.Waiting())
	}
	if !c.options.OmitRoles {
		dues := c.alloc.Dues()
		for _, role := range c.alloc.Roles() {
			s.sendRole(role, dues[role.Role])
		}
	}
	if !c.options.OmitFrameworks {
		all := c.alloc.Frameworks()
		now := c.alloc.Now() // after, so that no wait is negative
		for _, framework := range all {
			s.sendFramework(framework, now)
		}
	}
}

// scrape turns what one Collect has read into series.
type scrape struct {
	out   chan<- prometheus.Metric
	total resources.Quantities
}

func (s scrape) sendStats(stats allocator.Stats) {
	s.send(cycles, float64(stats.Cycles))
	s.out <- prometheus.MustNewConstSummary(cycleDuration.desc, stats.BusyCycles, stats.CycleTime.Seconds(), nil)
	s.send(lastCycleDuration, stats.LastCycleTime.Seconds())
	s.send(longestCycleDuration, stats.LongestCycleTime.Seconds())

	s.send(offersMade, float64(stats.Offers))
	s.send(offersEnded, float64(stats.Accepts), "accepted")
	s.send(offersEnded, float64(stats.Declines), "declined")
	s.send(offersEnded, float64(stats.Rescinds), "rescinded")
	s.send(inverseOffers, float64(stats.InverseOffers))
	s.send(claims, float64(stats.Claims))
	s.send(launches, float64(stats.Launches))
	s.send(allocationsEnded, float64(stats.Releases), "host")
	s.send(allocationsEnded, float64(stats.Ended), "allocator")
	s.send(recalls, float64(stats.Recalls))
	s.send(preemptions, float64(stats.Preemptions))
	s.send(replacements, float64(stats.Replacements))
	s.send(gangsNotReplaced, float64(stats.GangsNotReplaced))

	s.send(agents, float64(stats.Agents))
	s.send(heldAgents, float64(stats.HeldAgents))
	s.send(holds, float64(stats.Holds))
	s.send(reclaims, float64(stats.Reclaims))
	s.send(frameworks, float64(stats.Frameworks))
	s.send(roles, float64(stats.Roles))
	s.send(outstandingOffers, float64(stats.OutstandingOffers))
	s.send(allocations, float64(stats.Allocations))
	s.send(filters, float64(stats.Filters))
	s.send(waitingReplacements, float64(stats.WaitingReplacements))
	s.send(waitingCallbacks, float64(stats.WaitingCallbacks))
}

// sendCauses sends zeros too, as a rate misses the first step of a series that starts above zero.
func (s scrape) sendCauses(all []allocator.CauseStats) {
	for _, stats := range all {
		cause := strings.ReplaceAll(stats.Cause.String(), " ", "_")
		s.send(rescindsByCause, float64(stats.Rescinds), cause)
		s.send(endingsByCause, float64(stats.Ended), cause)
		s.send(recallsByCause, float64(stats.Recalls), cause)
	}
}

func (s scrape) sendCluster(headroom allocator.Headroom) {
	s.sendQuantities(clusterResources, s.total)
	s.sendQuantities(headroomRequired, headroom.Required)
	s.sendQuantities(headroomAvailable, headroom.Available)
}

func (s scrape) sendRole(r allocator.RoleStatus, due resources.Quantities) {
	s.send(roleWeight, r.Weight, r.Role)
	s.send(roleShare, r.Share, r.Role)
	s.send(roleFairShare, r.FairShare, r.Role)
	s.send(rolePastShare, r.PastShare, r.Role)
	s.sendQuantities(roleDue, due, r.Role)
	s.sendQuantities(roleHeld, r.Held, r.Role)
	s.sendQuantities(roleOffered, r.Offered, r.Role)
	s.sendQuantities(roleAllocated, r.Allocated, r.Role)
	s.sendQuantities(roleReserved, r.Reserved, r.Role)
	s.sendQuantities(roleProtected, r.Protected, r.Role)
	s.sendQuantities(roleOwed, r.Owed, r.Role)
	for name, amount := range r.Guarantees.All() {
		s.send(roleGuarantee, inBaseUnit(name, amount), r.Role, name)
	}
	for name, amount := range r.Limits.All() {
		s.send(roleLimit, inBaseUnit(name, amount), r.Role, name)
	}
	for name, amount := range r.Lends.All() {
		s.send(roleLends, inBaseUnit(name, amount), r.Role, name)
	}
}

func (s scrape) sendFramework(f allocator.FrameworkStatus, now time.Duration) {
	id := string(f.ID)
	waiting := 0
	for _, request := range f.Waiting {
		waiting += request.Count
		for _, part := range request.Parts { // it has these or a Count
			waiting += part.Count
		}
	}
	var longestWait time.Duration
	if waiting > 0 {
		longestWait = now - f.WaitingSince
	}
	s.send(frameworkActive, oneIf(f.Active), id)
	s.send(frameworkShare, f.Share, id)
	s.send(frameworkWaiting, float64(waiting), id)
	s.send(frameworkRequests, float64(len(f.Waiting)), id)
	s.send(frameworkWait, longestWait.Seconds(), id)
	for role, held := range f.Held {
		s.sendQuantities(frameworkHeld, held, id, role)
	}
}

// sendQuantities sends a zero for each name that the cluster has and q lacks, so that series have no gaps.
func (s scrape) sendQuantities(m metric, q resources.Quantities, labels ...string) {
	for name := range s.total.Max(q).All() {
		s.send(m, inBaseUnit(name, q.Get(name)), append(labels, name)...)
	}
}

func (s scrape) send(m metric, value float64, labels ...string) {
	series, err := prometheus.NewConstMetric(m.desc, m.kind, value, labels...)
	if err != nil {
		series = prometheus.NewInvalidMetric(m.desc, err)
	}
	s.out <- series
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// inBaseUnit gives mem and disk, which the allocator counts in megabytes, in bytes.
func inBaseUnit(name string, amount resources.Scalar) float64 {
	if name == "mem" || name == "disk" {
		return amount.Float64() * (1 << 20)
	}
	return amount.Float64()
}
