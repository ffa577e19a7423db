package alloctest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// WantOffers checks that [Cluster.Offers] are exactly these, in any order. Each is written
// "FRAMEWORK on AGENT: RESOURCES". With "FRAMEWORK as ROLE" it checks the role too, and with
// an ending such as " for head:1;workers:2" the parts that the offer has placements for.
func (c *Cluster) WantOffers(want ...string) {
	c.t.Helper()
	var wanted, got []offerSummary
	for _, text := range want {
		wanted = append(wanted, c.parseOffer(text))
	}
	for _, o := range c.offers {
		got = append(got, summarize(o))
	}
	// Those that say more pick first, as the others can make do with any.
	slices.SortStableFunc(wanted, func(a, b offerSummary) int { return cmp.Compare(b.detail(), a.detail()) })
	var same, differ []string
	var concerned []allocator.FrameworkID
	for _, w := range wanted {
		if i := slices.IndexFunc(got, w.matches); i < 0 {
			differ, concerned = append(differ, "- "+w.String()), append(concerned, w.framework)
		} else {
			same, got = append(same, "  "+w.String()), slices.Delete(got, i, i+1)
		}
	}
	for _, o := range got {
		differ = append(differ, "+ "+o.String())
	}
	if len(differ) > 0 {
		slices.Sort(concerned)
		diff := indent(head(slices.Concat(differ, same), maxDiffLines))
		c.fail("the offers differ (-want +got)\n"+diff, slices.Compact(concerned)...)
	}
}

// offerSummary is what a test can say of an offer. Its role and parts may be left out.
type offerSummary struct {
	framework allocator.FrameworkID
	role      string
	agent     allocator.AgentID
	resources resources.Resources
	parts     partCounts
}

func summarize(o allocator.Offer) offerSummary {
	parts := partCounts{}
	for _, placement := range o.Placements {
		parts.add(placement.Part)
	}
	return offerSummary{o.Framework, o.Role, o.Agent, o.Resources, parts}
}

// detail counts the optional things that it gives.
func (s offerSummary) detail() int { return min(len(s.role), 1) + min(len(s.parts), 1) }

func (s offerSummary) matches(got offerSummary) bool {
	hasRole := s.role == "" || s.role == got.role
	hasParts := len(s.parts) == 0 || maps.Equal(s.parts, got.parts)
	isSamePlace := s.framework == got.framework && s.agent == got.agent
	return isSamePlace && hasRole && hasParts && s.resources.Equal(got.resources)
}

func (c *Cluster) parseOffer(text string) offerSummary {
	c.t.Helper()
	who, what, found := strings.Cut(text, ": ")
	who, agent, hasAgent := strings.Cut(who, " on ")
	framework, role, _ := strings.Cut(who, " as ")
	what, parts, _ := strings.Cut(what, " for ")
	c.require(found && hasAgent, `WantOffers: %q is not like "web on a1: cpus:4"`, text)
	s := offerSummary{
		framework: allocator.FrameworkID(strings.TrimSpace(framework)), role: strings.TrimSpace(role),
		agent: allocator.AgentID(strings.TrimSpace(agent)), resources: parse(c, resources.Parse, what),
		parts: parse(c, parsePartCounts, parts),
	}
	c.requireFramework(s.framework)
	return s
}

// String writes what parseOffer reads.
func (s offerSummary) String() string {
	text := string(s.framework)
	if s.role != "" {
		text += " as " + s.role
	}
	text += fmt.Sprintf(" on %s: %s", s.agent, s.resources)
	if len(s.parts) > 0 {
		text += " for " + s.parts.String()
	}
	return text
}
