package items

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/resources"
)

// VolumeKey is what tells an agent's volumes apart.
type VolumeKey struct{ Role, ID string }

// KeyOf returns the key of a volume.
func KeyOf(volume resources.Resource) VolumeKey { return VolumeKey{volume.Role(), volume.VolumeID()} }

// DiskUnder returns the part of left that a volume which is not in its agent's total may lie on:
// the volume in another size or form, or else the disk that it was made from, as far back as need be.
func DiskUnder(volume resources.Resource, left resources.Resources) resources.Resources {
	under := left.Filter(func(item resources.Resource) bool { return IsVolume(item) && KeyOf(item) == KeyOf(volume) })
	if !under.IsEmpty() {
		return under
	}
	lacking := resources.Of(volume)
	for !lacking.IsEmpty() {
		base := madeFrom(slices.Collect(lacking.All())[0])
		found := left.Intersect(base)
		under, lacking = under.Add(found), base.Sub(found)
	}
	return under
}

// CarryOver returns the reported total with the dynamic reservations and volumes of
// the old one made again, and those that do not fit. Volumes go first, as they hold data.
func CarryOver(old, reported resources.Resources) (total, dropped resources.Resources) {
	isReported := map[VolumeKey]bool{}
	for item := range reported.Filter(IsVolume).All() {
		isReported[KeyOf(item)] = true
	}
	made := old.Filter(func(item resources.Resource) bool { return !madeFrom(item).IsEmpty() })
	kept := reported.Intersect(made)
	pool, lacking := stock{}, made.Sub(kept)
	for item := range reported.Sub(kept).All() {
		pool.add(item)
	}
	keptParts, droppedParts := []resources.Resources{kept}, []resources.Resources(nil)
	for _, volumes := range [...]bool{true, false} {
		for item := range lacking.All() {
			switch {
			case IsVolume(item) != volumes || isReported[KeyOf(item)]:
			case pool.takeBaseOf(item):
				keptParts = append(keptParts, resources.Of(item))
			default:
				droppedParts = append(droppedParts, resources.Of(item))
			}
		}
	}
	return resources.Sum(slices.AppendSeq(keptParts, maps.Values(pool))...), resources.Sum(droppedParts...)
}

// madeFrom returns what the last operation made item out of, or nothing if none did.
func madeFrom(item resources.Resource) resources.Resources {
	if !IsReserved(item) {
		return resources.Resources{}
	}
	undo := resources.Unreserve
	if IsVolume(item) {
		undo = resources.DestroyVolumes
	}
	conversion, _ := undo(resources.Of(item)) // which fails, and gives nothing, for a static reservation
	return conversion.Gives
}

// stock is resources by identity, so that taking one does not cost in proportion to all.
type stock map[string]resources.Resources

func identityOf(item resources.Resource) string {
	spec := item.Spec()
	spec.Scalar, spec.Ranges, spec.Set = 0, nil, nil
	return fmt.Sprintf("%#v", spec)
}

func (s stock) add(item resources.Resource) {
	key := identityOf(item)
	s[key] = s[key].Add(resources.Of(item))
}

// takeBaseOf takes the nearest form of item that operations could turn into it, and reports whether there is one.
func (s stock) takeBaseOf(item resources.Resource) bool {
	base := madeFrom(item)
	for earlier := range base.All() {
		key := identityOf(earlier)
		if !s[key].Contains(base) {
			return s.takeBaseOf(earlier)
		}
		s[key] = s[key].Sub(base)
	}
	return !base.IsEmpty()
}
