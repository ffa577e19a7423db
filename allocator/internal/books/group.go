package books

import (
	"fmt"
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/list"
)

// Group is a framework's allocations that live and die together.
type Group struct {
	name    string
	members list.List[*Allocation]
	// These count members: those that are protected, and those that are not recalled.
	protected, staying int
}

type membership struct {
	*Group
	link list.Link[*Allocation]
}

// Group returns the framework's group with that name, or nil.
func (fw *Framework) Group(name string) *Group { return fw.groups.Get(name) }

// Group returns nil if it is in none.
func (al *Allocation) Group() *Group {
	if al.member == nil {
		return nil
	}
	return al.member.Group
}

// Name returns an empty name for a nil group.
func (g *Group) Name() string {
	if g == nil {
		return ""
	}
	return g.name
}

// Members yields them newest first.
func (g *Group) Members() iter.Seq[*Allocation] { return g.members.All() }

// Size returns how many members have not been recalled.
func (g *Group) Size() int { return g.staying }

// Protected returns how many members are. It is zero for a nil group.
func (g *Group) Protected() int {
	if g == nil {
		return 0
	}
	return g.protected
}

// IsStaying reports whether any member has not been recalled. It is false for a nil group.
func (g *Group) IsStaying() bool { return g != nil && g.staying > 0 }

// Staying returns those members, by id.
func (g *Group) Staying() []*Allocation {
	if !g.IsStaying() {
		return nil
	}
	return SortByID(slices.DeleteFunc(g.members.Members(), func(al *Allocation) bool { return al.recalled != 0 }))
}

// SizeOf is Size for one part.
func (g *Group) SizeOf(part string) (size int) {
	for al := range g.Members() {
		if al.terms.Part == part && al.recalled == 0 {
			size++
		}
	}
	return size
}

// Minimums returns the fewest members of each part that the group can go on with, or nil if it needs them all.
func (g *Group) Minimums() (ofPart map[string]int) {
	for al := range g.Members() {
		if al.terms.MinCount == 0 {
			return nil
		}
		if ofPart == nil {
			ofPart = map[string]int{}
		}
		ofPart[al.terms.Part] = max(ofPart[al.terms.Part], al.terms.MinCount)
	}
	return ofPart
}

// IsReplacedAfter reports whether the rest of its group go on if it leaves for a cause, and wait for another task.
// Such a recall is never taken back: the host may be ending the task already, and would leave the gang short.
func (al *Allocation) IsReplacedAfter(cause Cause) bool {
	return al.terms.ReplaceWithin > 0 && slices.Contains(lossCauses[:], cause)
}

// SetGroupAside frees a group's name for another, by giving it a number.
func (fw *Framework) SetGroupAside(g *Group) {
	name := g.name
	fw.groups.Delete(name)
	for n := 1; g.name == name || fw.groups.Get(g.name) != nil; n++ {
		g.name = fmt.Sprintf("%.60s#%d", name, n) // cut short, to stay a valid name
	}
	fw.groups.Put(g.name, g)
}

func (al *Allocation) join(name string) {
	groups := &al.Seat.Framework.groups
	g := groups.Get(name)
	if g == nil {
		g = &Group{name: name}
		groups.Put(name, g)
	}
	al.member = &membership{Group: g}
	g.staying++
	g.members.Push(&al.member.link, al)
	if al.isProtected {
		g.protected++
	}
}

func (al *Allocation) leaveGroup() {
	m := al.member
	m.link.Remove()
	if al.recalled == 0 {
		m.staying--
	}
	if al.isProtected {
		m.protected--
	}
	if m.members.IsEmpty() {
		al.Seat.Framework.groups.Delete(m.name)
	}
}

// tellIfLastOfGang must come before a member of a group is recalled or ends.
func (al *Allocation) tellIfLastOfGang() {
	if al.terms.MinCount > 0 && al.member.staying <= 1 && al.recalled == 0 {
		al.Agent.books.watcher.LastOfGangLeaving(al)
	}
}

func (al *Allocation) setProtected(isProtected bool) {
	switch {
	case al.member == nil || isProtected == al.isProtected:
	case isProtected:
		al.member.protected++
	default:
		al.member.protected--
	}
	al.isProtected = isProtected
}

// MustStay reports whether it is protected, or another of its group is.
func (al *Allocation) MustStay() bool {
	return al.isProtected || al.member != nil && al.member.protected > 0
}

// RestOfGroups returns the allocations that must go with some that leave for a cause, by id:
// the others of their groups, unless enough stay or those that leave are replaced.
func RestOfGroups(leaving []*Allocation, cause Cause) (rest []*Allocation) {
	var ofGroup map[*Group][]*Allocation
	for _, al := range leaving {
		if al.member != nil {
			if ofGroup == nil {
				ofGroup = map[*Group][]*Allocation{}
			}
			ofGroup[al.member.Group] = append(ofGroup[al.member.Group], al)
		}
	}
	for g, tasks := range ofGroup {
		rest = append(rest, g.restAfter(tasks, cause)...)
	}
	return SortByID(rest)
}

// restAfter is RestOfGroups for some of the group's members.
func (g *Group) restAfter(leaving []*Allocation, cause Cause) []*Allocation {
	isLeaving := make(map[*Allocation]bool, len(leaving))
	for _, al := range leaving {
		isLeaving[al] = true
	}
	others := slices.DeleteFunc(g.members.Members(), func(al *Allocation) bool { return isLeaving[al] })
	minimums, staying := g.Minimums(), map[string]int{}
	for _, al := range others {
		staying[al.terms.Part] += 1 - al.recalled.Leaving()
	}
	for _, al := range leaving {
		isSpare := minimums != nil && staying[al.terms.Part] >= minimums[al.terms.Part]
		if !isSpare && !al.IsReplacedAfter(cause) {
			return others
		}
	}
	return nil
}
