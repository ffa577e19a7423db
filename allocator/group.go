package allocator

import "github.com/allot/allot/allocator/internal/list"

// group is a framework's allocations that live and die together.
type group struct {
	name      string
	members   list.List[*allocation]
	protected int // members
}

type membership struct {
	*group
	link list.Link[*allocation]
}

func (al *allocation) join(name string) {
	fw := al.seat.framework
	g := fw.groups.Get(name)
	if g == nil {
		g = &group{name: name}
		fw.groups.Put(name, g)
	}
	al.member = &membership{group: g}
	g.members.Push(&al.member.link, al)
	if al.protected {
		g.protected++
	}
}

func (al *allocation) leaveGroup() {
	m := al.member
	m.link.Remove()
	if al.protected {
		m.protected--
	}
	if m.members.IsEmpty() {
		al.seat.framework.groups.Delete(m.name)
	}
}

// isProtected reports whether al or another of its group must not be taken back.
func (al *allocation) isProtected() bool {
	return al.protected || al.member != nil && al.member.protected > 0
}

// restOfGroups returns the allocations that share a group with one of members and are not among them, by id.
func restOfGroups(members []*allocation) (rest []*allocation) {
	var groups map[*group]bool
	for _, al := range members {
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
	isMember := make(map[*allocation]bool, len(members))
	for _, al := range members {
		isMember[al] = true
	}
	for g := range groups {
		for al := range g.members.All() {
			if !isMember[al] {
				rest = append(rest, al)
			}
		}
	}
	return sortByID(rest)
}
