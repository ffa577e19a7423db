package allocator

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/resources"
)

// Operation is something to do with resources: [Launch], [Reserve], [Unreserve],
// [CreateVolume], [DestroyVolume], [GrowVolume], [ShrinkVolume] or [ConvertDisk].
// All but Launch change the agent's total.
type Operation interface{ operate(*draft) error }

// Launch makes an allocation.
type Launch struct {
	ID AllocationID
	// Resources may name its devices. If it has a plain amount of what the agent has
	// as devices, it is given whole ones or a fraction of one; its [Allocation] says which.
	Resources resources.Resources
	// Priority decides what is taken back first: the lowest.
	Priority int
	// Group, if set, ties the framework's allocations with that name together:
	// when the allocator ends or recalls one, it does so for all.
	Group string
	// Protected keeps the allocation from being taken back. A revocable one cannot be protected.
	Protected bool
	// TimeLimit, if above zero, is the longest that the task runs. Past that it is recalled, even if it is protected.
	TimeLimit time.Duration
	// Request, if set, names the request whose placement it fills. Otherwise that is the
	// placement which equals it, or else the smallest that contains it. See [Placement.Launch].
	Request RequestID
	// MinCount, if above zero, is the fewest allocations that Group can go on with. One then goes
	// without the others, if that many are left. A launch for an elastic gang takes it from the request.
	MinCount int
	// Set names the framework's tasks that it is one of: see [Request.Set]. If it is empty, it is that of the request.
	Set string
	// MaxAway, if above zero, keeps drains and evictions from recalling it while that many of the set are away,
	// as [Request.MaxAway] does. If it is zero, it is that of the request.
	MaxAway int
	// AwaitsReady has it count as away until [Allocator.ReportReady]. It does so too if its request says so.
	AwaitsReady bool
	// Part, if set, names the part of the request whose placement it fills. It is otherwise taken from the placement.
	Part string
}

// Reserve adds a dynamic reservation, in an accept to the offer's role. Resources are as they will be.
type Reserve struct{ Resources resources.Resources }

// Unreserve removes the last reservation, which must be dynamic. Resources are as they are.
type Unreserve struct{ Resources resources.Resources }

// CreateVolume makes persistent volumes out of reserved disk. Volumes are as they will be.
type CreateVolume struct{ Volumes resources.Resources }

// DestroyVolume turns volumes that nobody else holds back into disk.
// They are found by id, so an outdated description will do.
type DestroyVolume struct{ Volumes resources.Resources }

// GrowVolume enlarges a volume that is not shared, out of more of its disk. It is found by id.
type GrowVolume struct {
	Volume resources.Resources
	By     resources.Scalar
}

// ShrinkVolume gives part of a volume that is not shared back to its disk. It is found by id.
type ShrinkVolume struct {
	Volume resources.Resources
	By     resources.Scalar
}

// ConvertDisk turns a provider's RAW disk into a MOUNT or BLOCK disk, or back.
type ConvertDisk struct {
	Disk resources.Resources
	To   resources.DiskSource
}

func (l Launch) operate(d *draft) error {
	if d.Seat == nil {
		return check.Invalidf("operation", "a launch needs an offer or a claim")
	}
	var task books.Launch
	l.copyTo(&task)
	if err := d.state.Books.CheckLaunch(&task); err != nil {
		return err
	}
	if d.Agent.HasDevices() {
		if err := d.giveDevices(&task); err != nil {
			return err
		}
	}
	if !d.Borrowed.IsEmpty() {
		// The agent's own revocable resources go first, as a loan may be recalled.
		own := d.Left.Revocable().Sub(d.Borrowed.AsRevocable())
		task.Loan.Source = devices.Behind(task.Resources.Revocable().Sub(own), d.Borrowed)
	}
	if err := d.take("launch", task.Resources); err != nil {
		return err
	}
	d.Borrowed = d.Borrowed.Sub(task.Loan.Source)
	for volume := range task.Resources.Filter(resources.Resource.IsShared).All() {
		if d.sharing == nil {
			d.sharing = map[items.VolumeKey]bool{}
		}
		d.sharing[items.KeyOf(volume)] = true
	}
	d.Launches = append(d.Launches, task)
	return nil
}

func checkLaunchIDs(launches []books.Launch) error {
	if id, found := check.RepeatedBy(launches, func(l *books.Launch) string { return l.ID }); found {
		return fmt.Errorf("allocation %q %w: it is launched twice", id, ErrExists)
	}
	return nil
}

func (op Reserve) operate(d *draft) error {
	c, err := resources.Reserve(op.Resources)
	for item := range op.Resources.All() {
		if err == nil && d.Seat != nil && item.Role() != d.Seat.Role.Name {
			err = fmt.Errorf("%q is for role %q, but the offer is to %q", item, item.Role(), d.Seat.Role.Name)
		}
	}
	return d.convert("reserve", c, err)
}

func (op Unreserve) operate(d *draft) error {
	c, err := resources.Unreserve(op.Resources)
	return d.convert("unreserve", c, err)
}

func (op CreateVolume) operate(d *draft) error {
	inUse := map[items.VolumeKey]bool{}
	for item := range d.Total.Add(d.Agent.Short()).Filter(items.IsVolume).All() {
		inUse[items.KeyOf(item)] = true
	}
	for item := range op.Volumes.Filter(items.IsVolume).All() {
		k := items.KeyOf(item)
		if inUse[k] {
			return fmt.Errorf("volume %q %w in role %q on this agent", k.ID, ErrExists, k.Role)
		}
		if err := d.checkNewVolume(item); err != nil {
			return check.Invalid("create volume", fmt.Errorf("volume %.80q: %w", k.ID, err))
		}
		inUse[k] = true
	}
	c, err := resources.CreateVolumes(op.Volumes)
	return d.convert("create volume", c, err)
}

func (op DestroyVolume) operate(d *draft) error {
	volumes := d.current(op.Volumes)
	c, err := resources.DestroyVolumes(volumes)
	for item := range volumes.Filter(resources.Resource.IsShared).All() {
		if d.sharing[items.KeyOf(item)] || d.Agent.IsBooked(item, d.Offers...) {
			return fmt.Errorf("destroy volume: %q is %w: another offer or an allocation holds it", item.VolumeID(), ErrUnavailable)
		}
	}
	if err := d.convert("destroy volume", c, err); err != nil {
		return err
	}
	// Every other copy goes too.
	d.Left = d.Left.Filter(func(item resources.Resource) bool { return !item.IsShared() || !volumes.Has(item.Equal) })
	return nil
}

func (op GrowVolume) operate(d *draft) error {
	c, err := resources.GrowVolume(d.current(op.Volume), op.By)
	return d.convert("grow volume", c, err)
}

func (op ShrinkVolume) operate(d *draft) error {
	c, err := resources.ShrinkVolume(d.current(op.Volume), op.By)
	return d.convert("shrink volume", c, err)
}

func (op ConvertDisk) operate(d *draft) error {
	c, err := resources.ConvertDisk(op.Disk, op.To)
	return d.convert("convert disk", c, err)
}

// current returns volumes as the agent has them now. Each is found by its role and id, unless it matches
// one exactly. The role is needed, as another role's volume with the same id holds other people's data.
func (d *draft) current(described resources.Resources) resources.Resources {
	have := map[items.VolumeKey]resources.Resources{}
	for item := range d.Total.Filter(items.IsVolume).All() {
		have[items.KeyOf(item)] = have[items.KeyOf(item)].Add(resources.Of(item))
	}
	var found []resources.Resource
	for want := range items.OneCopyEach(described).All() {
		match := want
		for item := range have[items.KeyOf(want)].All() {
			match = item
			if item.Equal(want) {
				break
			}
		}
		found = append(found, match)
	}
	return resources.Of(found...)
}

// copyTo fills in a blank launch of the books.
func (l *Launch) copyTo(task *books.Launch) {
	task.ID, task.Request, task.Resources = string(l.ID), string(l.Request), l.Resources
	task.Group, task.Protected = l.Group, l.Protected
	task.Priority, task.TimeLimit = l.Priority, l.TimeLimit
	task.Part, task.MinCount = l.Part, l.MinCount
	task.Set, task.MaxAway, task.AwaitsReady = l.Set, l.MaxAway, l.AwaitsReady
}
