package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/list"
)

// group is a framework's allocations that live and die together.
type group struct {
	name    string
	members list.List[*allocation]
	// These count members: those that are protected, and those that are not recalled.
	protected, staying int
}

type membership struct {
	*group
	link     list.Link[*allocation]
	minCount int
}

func (al *allocation) join(name string, minCount int) {
	fw := al.seat.framework
	g := fw.groups.Get(name)
	if g == nil {
		g = &group{name: name}
		fw.groups.Put(name, g)
	}
	al.member = &membership{group: g, minCount: minCount}
	g.staying++
	g.members.Push(&al.member.link, al)
	if al.protected {
		g.protected++
	}
}

// setPredecessorAside is for a gang that is about to form a group with its request's id as the name. An earlier
// gang with that id may still run, or be on its way out. That one's group is renamed, so that neither ends with the other.
func (r *request) setPredecessorAside() {
	groups := &r.seat.framework.groups
	g := groups.Get(string(r.ID))
	if g == nil || !slices.ContainsFunc(collect(&g.members), func(al *allocation) bool { return al.start <= r.Arrived }) {
		return
	}
	groups.Delete(g.name)
	for n := 1; g.name == string(r.ID) || groups.Get(g.name) != nil; n++ {
		g.name = fmt.Sprintf("%.60s#%d", r.ID, n) // cut short, to stay a valid name
	}
	groups.Put(g.name, g)
}

func (al *allocation) leaveGroup() {
	m := al.member
	m.link.Remove()
	if al.recalled == 0 {
		m.staying--
	}
	if al.protected {
		m.protected--
	}
	if m.members.IsEmpty() {
		al.seat.framework.groups.Delete(m.name)
	}
}

func (al *allocation) setProtected(protected bool) {
	if m := al.member; m != nil && protected && !al.protected {
		m.protected++
	} else if m != nil && !protected && al.protected {
		m.protected--
	}
	al.protected = protected
}

// isProtected reports whether al or another of its group must not be taken back.
func (al *allocation) isProtected() bool {
	return al.protected || al.member != nil && al.member.protected > 0
}

// minCount returns the fewest members that the group can go on with, or zero if it needs them all.
func (g *group) minCount() (count int) {
	for al := range g.members.All() {
		if al.member.minCount == 0 {
			return 0
		}
		count = max(count, al.member.minCount)
	}
	return count
}

// restOfGroups returns the allocations that must go with some that leave, by id: the others of their groups, unless enough of those stay.
func restOfGroups(leaving []*allocation) (rest []*allocation) {
	var groups map[*group]bool
	for _, al := range leaving {
		if al.member != nil {
			if groups == nil {
				groups = map[*group]bool{}
			}
			groups[al.member.group] = true
		}
	}
	if groups == nil {
		return nil
	}
	isLeaving := make(map[*allocation]bool, len(leaving))
	for _, al := range leaving {
		isLeaving[al] = true
	}
	for g := range groups {
		others := slices.DeleteFunc(collect(&g.members), func(al *allocation) bool { return isLeaving[al] })
		staying := 0
		for _, al := range others {
			if al.recalled == 0 {
				staying++
			}
		}
		if least := g.minCount(); least == 0 || staying < least {
			rest = append(rest, others...)
		}
	}
	return sortByID(rest)
}
