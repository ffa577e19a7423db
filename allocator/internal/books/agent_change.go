package books

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// AddAgent adds an active agent, with the tasks that it reports.
func (b *Books) AddAgent(spec AgentSpec, running []Report) error {
	if err := spec.Validate(); err != nil {
		return err
	}
	spec = b.withKnownFailures(spec)
	if b.Agents.Get(spec.ID) != nil {
		return fmt.Errorf("agent %q %w", spec.ID, check.ErrExists)
	}
	held, err := b.checkRunning(spec.ID, running)
	if err != nil {
		return err
	}
	if err := b.Totals.checkExposure(&Agent{ID: spec.ID}, spec.Resources, held); err != nil {
		return err
	}
	delete(b.Agents.failedOfRemoved, spec.ID)
	ag := b.newAgent(spec)
	ag.Freeze()
	ag.adopt(running)
	ag.SetTotal(spec.Resources)
	ag.isActivated = true
	ag.updateActive(AgentDeactivated)
	if !spec.Failed.IsEmpty() {
		ag.recallFromFailedDevices()
	}
	b.Admission.endRecoveryIfComplete()
	return nil
}

// newAgent returns an inactive agent with no resources yet.
func (b *Books) newAgent(spec AgentSpec) *Agent {
	ag := &Agent{books: b, ID: spec.ID, Number: b.Agents.Numbers.Take()}
	ag.setProfile(spec)
	b.Agents.byName.Put(ag.ID, ag)
	b.Agents.arrivals.Push(&ag.inArrivals, ag)
	b.watcher.AgentAdded(ag)
	return ag
}

// setProfile changes all of an agent's description but its resources.
func (ag *Agent) setProfile(spec AgentSpec) {
	here := ag.books.Settings.Domain
	profile := &Profile{Site: spec.Site, providers: maps.Clone(spec.Providers), failed: spec.Failed}
	if ag.profile != nil {
		profile.Window = ag.profile.Window
	}
	ag.profile = profile
	ag.isRemote = spec.Site.Domain.RemoteFrom(here)
	ag.hasRemoteParts = false
	for _, where := range profile.providers {
		ag.hasRemoteParts = ag.hasRemoteParts || where.RemoteFrom(here)
	}
	ag.Refusals.set.ForgetAll()
}

// Update replaces its description, and rescinds the offers that this makes wrong.
func (ag *Agent) Update(spec AgentSpec) error {
	if err := spec.Validate(); err != nil {
		return err
	}
	return ag.update(ag.books.withKnownFailures(spec))
}

// UpdateHardware is Update, but keeps the dynamic reservations and volumes that there is still room for.
func (ag *Agent) UpdateHardware(spec AgentSpec) error {
	if err := spec.Validate(); err != nil {
		return err
	}
	spec, _ = ag.carryOverTo(spec)
	return ag.update(spec)
}

// carryOverTo adds to a valid description what only the allocator knows: failed devices, dynamic reservations
// and volumes. It also returns those that no longer fit.
func (ag *Agent) carryOverTo(spec AgentSpec) (_ AgentSpec, dropped resources.Resources) {
	spec = ag.books.withKnownFailures(spec)
	spec.Resources, dropped = items.CarryOver(ag.total.Add(ag.profile.failed), spec.Resources.Add(spec.Failed))
	return spec.withFailedApart(), dropped
}

// update is for a valid description, with its failed devices apart.
func (ag *Agent) update(spec AgentSpec) error {
	if err := ag.books.Totals.checkExposure(ag, spec.Resources, ag.booked()); err != nil {
		return err
	}
	ag.redescribe(spec)
	return nil
}

// redescribe is Update after its checks.
func (ag *Agent) redescribe(spec AgentSpec) {
	if ag.hasMovedTo(spec) {
		RescindAll(ag.offers.Members(), AgentChanged)
		ag.dropRefusals()
		if ag.maintenance != nil {
			endInverseRefusals(&ag.maintenance.inverses)
		}
	}
	hadFailed := !ag.profile.failed.IsEmpty()
	hasOtherSite := ag.Site().Hostname != spec.Site.Hostname || !areAlike(ag.Site(), &spec.Site)
	ag.setProfile(spec)
	ag.books.watcher.Redescribed(ag, hasOtherSite)
	ag.resize(spec.Resources)
	if hadFailed || !spec.Failed.IsEmpty() {
		ag.recallFromFailedDevices()
	}
}

// areAlike reports whether two sites differ at most in their hostname.
func areAlike(a, b *domain.Site) bool {
	return a.Domain == b.Domain && a.Attributes.Equal(b.Attributes)
}

// hasMovedTo reports whether spec has other attributes or domains. Providers that come or go do not count.
func (ag *Agent) hasMovedTo(spec AgentSpec) bool {
	if !areAlike(ag.Site(), &spec.Site) {
		return true
	}
	for item := range ag.total.All() {
		id := item.Provider()
		if id != "" && ag.profile.providers[id] != spec.Providers[id] && spec.HasProvider(id) {
			return true
		}
	}
	return false
}

// resize changes its total, and rescinds the offers that hold something it then lacks.
func (ag *Agent) resize(total resources.Resources) {
	ag.SetTotal(total)
	if ag.short.IsEmpty() {
		return
	}
	for _, o := range NewestFirst(ag.offers.Members()) {
		switch {
		case o.isOnFailedDevice():
			o.Rescind(DeviceFailed)
		case !o.Booked().Intersect(ag.overdrawn()).IsEmpty():
			o.Rescind(AgentShrank)
		}
	}
}

// SetRevocable replaces the revocable part of its total.
func (ag *Agent) SetRevocable(revocable resources.Resources) error {
	if firm := revocable.Firm(); !firm.IsEmpty() {
		return check.Invalidf("revocable resources", "%q is not marked revocable; see Resources.AsRevocable", firm)
	}
	total := ag.total.Firm().Add(revocable.Sub(devices.Among(revocable, ag.profile.failed)))
	if err := devices.CheckTotal(total); err != nil {
		return check.Invalid("revocable resources", err)
	}
	if err := ag.books.Totals.checkExposure(ag, total, ag.booked()); err != nil {
		return err
	}
	ag.resize(total)
	return nil
}

// Remove rescinds its offers, ends its allocations and forgets it.
func (ag *Agent) Remove() {
	b := ag.books
	ag.Freeze()
	if ag.isActive {
		ag.setActive(false)
	}
	RescindAll(ag.offers.Members(), AgentRemoved)
	endAll(ag.allocations.Members(), AgentRemoved)
	ag.SetTotal(resources.Resources{})
	ag.dropRefusals()
	ag.endMaintenance(AgentRemoved)
	if ag.isDrainedByWindow() {
		ag.withdrawOrder(&ag.drain.byWindow)
	}
	ag.stopHostDrain()
	b.Agents.rememberFailed(ag.ID, ag.profile.failed)
	b.Agents.byName.Delete(ag.ID)
	ag.inArrivals.Remove()
	b.Offers.made = index.Trim(b.Offers.made, b.Agents.Len())
	b.unused.agents = append(b.unused.agents, ag)
	b.watcher.AgentRemoved(ag)
}

// Activate lets it be offered again, and ends the host's drain. That of its window goes on.
func (ag *Agent) Activate() {
	ag.isActivated = true
	ag.stopHostDrain()
	ag.updateActive(AgentDeactivated)
}

// Deactivate rescinds its offers, and lets it have no more.
func (ag *Agent) Deactivate() {
	ag.isActivated = false
	ag.updateActive(AgentDeactivated)
}

func (ag *Agent) shouldBeActive() bool { return ag.drain == nil && ag.IsActiveAfterWindow() }

// IsActiveAfterWindow reports whether it is active, or nothing but its window keeps it from being so.
func (ag *Agent) IsActiveAfterWindow() bool {
	isDrainedByHost := ag.drain != nil && ag.drain.byHost.stands()
	return ag.isActivated && !isDrainedByHost && ag.books.Admission.allows(ag.ID)
}

// updateActive must follow every change to what shouldBeActive goes by.
func (ag *Agent) updateActive(cause Cause) {
	isActive := ag.shouldBeActive()
	if isActive == ag.isActive {
		if ag.isDrainedByWindow() {
			ag.books.watcher.WindowChanged(ag) // whether it comes back afterwards may have changed
		}
		return
	}
	if !isActive {
		RescindAll(ag.offers.Members(), cause)
	}
	ag.setActive(isActive)
}

func (held *Holding) isOnFailedDevice() bool {
	return !devices.Among(held.resources, held.Agent.profile.failed).IsEmpty()
}

// recallFromFailedDevices must follow any change to an agent's failed devices, or to the allocations that it reports.
func (ag *Agent) recallFromFailedDevices() {
	var stricken []*Allocation
	for _, al := range SortByID(ag.allocations.Members()) {
		if al.recalled == 0 && al.isOnFailedDevice() {
			stricken = append(stricken, al)
		}
		if al.recalled != DeviceFailed || al.IsReplacedAfter(DeviceFailed) {
			continue
		}
		// A group stays recalled while any of it is on a failed device.
		group := append(RestOfGroups([]*Allocation{al}, DeviceFailed), al)
		if slices.ContainsFunc(group, (*Allocation).isOnFailedDevice) {
			continue
		}
		for _, member := range group {
			if member.recalled == DeviceFailed {
				member.setRecalled(0)
			}
		}
	}
	RecallAll(stricken, DeviceFailed)
}
