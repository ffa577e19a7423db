package eventgen

import (
	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

func (g *Generator) set() string { return oneOf(g.dice, "s1", "s1", "s2") }

// withRules puts most requests in a set, with up to three rules. Now and then one is not for such a request.
func (g *Generator) withRules(r allocator.Request) allocator.Request {
	d := g.dice
	if !g.has.rules || oneIn(d, 4) {
		return r
	}
	r.Set, r.MaxAway = oneOf(d, "", g.set(), g.set()), oneOf(d, 0, 0, 1, 2)
	r.AwaitsReady = oneIn(d, 3)
	kinds := []domain.RuleKind{domain.Evenly, domain.AtMost, domain.AtMost, domain.AwayFrom, domain.With}
	if r.Gang || oneIn(d, 20) {
		kinds = append(kinds, domain.Together, domain.Together, domain.PreferTogether, domain.PreferTogether)
	}
	for range oneOf(d, 1, 1, 1, 2, 2, 3, 0) {
		rule := domain.Rule{Kind: oneOf(d, kinds...), Over: oneOf(d, "", domain.Attribute("rack"), domain.Attribute("rack"), domain.Zone)}
		switch rule.Kind {
		case domain.AtMost:
			rule.Count = 1 + d.IntN(3)
		case domain.With, domain.AwayFrom:
			if rule.Set = g.set(); rule.Set == r.Set && !oneIn(d, 10) {
				continue
			}
		}
		r.Rules = append(r.Rules, rule)
	}
	return r
}
