package place

import (
	"cmp"
	"math"
	"time"

	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// Size is a digest of quantities, of fixed length, by which indexes rule things out.
//
// Invariant: if a contains b, then SizeOf(a) contains SizeOf(b). The reverse need not hold.
// Each lane but the last is the bits of a float32 that is not negative, which sort as the number does.
type Size [lanes + 1]uint32

const (
	cpusLane = iota
	diskLane
	gpusLane
	memLane
	firstOtherLane // other names share two lanes, each of which has the largest of its names
	_
	// A full cluster has agents with cpus left and agents with memory left, so the largest of each name
	// would promise room that no agent has. Products are small for both kinds.
	cpusTimesMemLane
	cpusTimesGPUsLane
	lanes

	linearLanes = cpusTimesMemLane
	// tagsLane has a bit for each model and volume in a room. A task needs one of the bits that it has, if any.
	tagsLane = lanes
)

// SizeOf returns the digest of q.
func SizeOf(q resources.Quantities) (s Size) {
	v := (*vector.Vector)(&q)
	cpus := float32(v.InSlot(vector.CPUs))
	gpus := float32(v.InSlot(vector.GPUs))
	mem := float32(v.InSlot(vector.Mem))
	s[cpusLane] = math.Float32bits(cpus)
	s[diskLane] = math.Float32bits(float32(v.InSlot(vector.Disk)))
	s[gpusLane] = math.Float32bits(gpus)
	s[memLane] = math.Float32bits(mem)
	s[cpusTimesMemLane] = math.Float32bits(cpus * mem)
	s[cpusTimesGPUsLane] = math.Float32bits(cpus * gpus)
	for name, amount := range v.Custom() {
		lane := firstOtherLane + mix.Text(name)%2
		s[lane] = max(s[lane], math.Float32bits(float32(amount)))
	}
	return s
}

// SizeOfRoom returns a digest that contains the Size of each task that fits in room. Of gpus that are
// devices it has what one task could take, so that eight half-empty ones do not pass for a whole one.
func SizeOfRoom(room resources.Resources) Size {
	counts := room.Counts()
	var tags uint32
	var gpus deviceRoom
	for item := range room.All() {
		switch {
		case item.IsDevice():
			tags |= gpus.add(item)
		case item.IsIndivisible() && item.VolumeID() != "":
			tags |= tagOf(item.VolumeID())
		}
	}
	if gpus.all > 0 {
		pooled := counts.Get("gpus") - gpus.all
		counts = counts.With("gpus", pooled+gpus.most())
	}
	s := SizeOf(counts)
	s[tagsLane] = tags
	return s
}

// deviceRoom sums the gpus of a room that are devices. The parts of each must come together.
type deviceRoom struct {
	last                        resources.Device
	onLast, all, whole, largest resources.Scalar
}

// add returns the tag of the item's model, or nothing if the last item had the same.
func (d *deviceRoom) add(item resources.Resource) (tag uint32) {
	device := item.Device()
	if device.Model != d.last.Model {
		tag = tagOf(device.Model)
	}
	if item.Name() != "gpus" {
		return tag
	}
	if device != d.last {
		d.last, d.onLast = device, 0
	}
	d.whole -= d.onLast / resources.Unit * resources.Unit
	d.onLast += item.Amount()
	d.whole += d.onLast / resources.Unit * resources.Unit
	d.largest = max(d.largest, d.onLast)
	d.all += item.Amount()
	return tag
}

// most returns the whole devices, or else the largest fraction.
func (d *deviceRoom) most() resources.Scalar { return cmp.Or(d.whole, d.largest) }

func tagOf(text string) uint32 { return 1 << (mix.Text(text) % 32) }

// Size returns the digest of what the task needs.
func (t *Task) Size() Size {
	s := SizeOf(t.Shape)
	for _, model := range t.Models {
		s[tagsLane] |= tagOf(model)
	}
	for item := range t.Exact.All() {
		if id := item.VolumeID(); id != "" {
			s[tagsLane] = tagOf(id) // which far fewer agents have than a model
		}
	}
	return s
}

// Contains reports whether a room of size s may fit a task of size other.
func (s *Size) Contains(other *Size) bool {
	// No lane has its top bit set, so a difference has only if it is below zero. That saves a branch for each.
	differences := (s[0] - other[0]) | (s[1] - other[1]) | (s[2] - other[2]) | (s[3] - other[3]) |
		(s[4] - other[4]) | (s[5] - other[5]) | (s[6] - other[6]) | (s[7] - other[7])
	return differences>>31 == 0 && (other[tagsLane] == 0 || s[tagsLane]&other[tagsLane] != 0)
}

// Raise makes s contain all that either of two rooms does.
func (s *Size) Raise(other *Size) {
	for i := range lanes {
		s[i] = max(s[i], other[i])
	}
	s[tagsLane] |= other[tagsLane]
}

// Lower makes s fit wherever either of two tasks does.
func (s *Size) Lower(other *Size) {
	for i := range lanes {
		s[i] = min(s[i], other[i])
	}
	if s[tagsLane] == 0 || other[tagsLane] == 0 {
		s[tagsLane] = 0
	} else {
		s[tagsLane] |= other[tagsLane]
	}
}

// times returns a number of tasks that is no less than fit in s, but at most limit.
func (s *Size) times(task *Size, limit int) int {
	const rounding = 1 + 1e-6 // more than a float32 loses
	most := float64(limit)
	for i, need := range task[:linearLanes] {
		// The lane of gpus does not count the fractions that fit, and many tasks may share a volume.
		isFraction := i == gpusLane && math.Float32frombits(need) < float32(resources.Unit)
		mayBeShared := i == diskLane && task[tagsLane] != 0
		if need != 0 && !isFraction && !mayBeShared {
			most = min(most, float64(math.Float32frombits(s[i]))/float64(math.Float32frombits(need))*rounding)
		}
	}
	return int(most)
}

// Never stands for a time that is not known, and for no time limit.
const Never time.Duration = math.MaxInt64

// Need is what an index knows of a request, or the least that any of several requests needs.
type Need struct {
	Size  Size  // of one task
	Tasks int32 // that must fit at once
	// Far says that it can use an agent's Far room. Otherwise it can only if Limit ends in time.
	Far   bool
	Limit time.Duration
	// RunsFor is how long an agent must stay up for it. Zero rules none out.
	RunsFor time.Duration
	// UnbookedFor, if above zero, is how long it must have no booking.
	UnbookedFor time.Duration
}

// HasKeptRoom is the least Until of an agent on which room is kept.
const HasKeptRoom time.Duration = 1

// ReachKeptRoom is for a task that may use room which is kept for others. Far would do, but would
// also show it every agent whose room is only lent. So it gets a limit that ends by any Until there is.
func (n *Need) ReachKeptRoom(now time.Duration) { n.Limit = HasKeptRoom - now }

// Lower makes n the least of itself and other.
func (n *Need) Lower(other *Need) {
	n.Size.Lower(&other.Size)
	n.Tasks = min(n.Tasks, other.Tasks)
	n.Far = n.Far || other.Far
	n.Limit = min(n.Limit, other.Limit)
	n.RunsFor = min(n.RunsFor, other.RunsFor)
}

// Bounds is the most room that an agent has, or that any of several agents has.
type Bounds struct {
	// Near is room for anybody. Far includes it, and is room for some only.
	Near, Far Size
	// Until is the latest time by which a task must end to use Far. It is zero if no room is kept.
	Until time.Duration
	// ClosesAt is when it goes down, or Never.
	ClosesAt time.Duration
	// BookedAt is when its next booking starts, or Never.
	BookedAt time.Duration
}

// StaysUp reports whether an agent that goes down at a time, which may be Never, is up for a task that starts now.
func StaysUp(closesAt, now, runsFor time.Duration) bool {
	return runsFor == 0 || closesAt == Never || runsFor <= closesAt-now
}

var noRoom Size

func (b *Bounds) raise(other *Bounds) {
	b.Near.Raise(&other.Near)
	b.Far.Raise(&other.Far)
	b.Until = max(b.Until, other.Until)
	b.ClosesAt = max(b.ClosesAt, other.ClosesAt)
	b.BookedAt = max(b.BookedAt, other.BookedAt)
}

func (b *Bounds) roomFor(need *Need, now time.Duration) *Size {
	switch {
	case !StaysUp(b.ClosesAt, now, need.RunsFor), !StaysUp(b.BookedAt, now, need.UnbookedFor):
		return &noRoom
	case need.Far || need.Limit <= b.Until-now:
		return &b.Far
	}
	return &b.Near
}

// isTimed reports whether an agent's room may differ with the time, or with anything of a need but its size.
func (b *Bounds) isTimed() bool { return b.Near != b.Far || b.ClosesAt != Never || b.BookedAt != Never }

// MayFit reports false only if no task of need fits.
func (b *Bounds) MayFit(need *Need, now time.Duration) bool {
	return b.roomFor(need, now).Contains(&need.Size)
}
