package allocator

import (
	"cmp"
	"fmt"

	"github.com/allot/allot/domain"
)

// maxRules is the most placement rules in one request.
const maxRules = 16

func (e *Request) checkRules() error {
	switch {
	case e.MaxAway < 0:
		return fmt.Errorf("%q has a negative MaxAway, %d", e.ID, e.MaxAway)
	case len(e.Rules) > maxRules:
		return fmt.Errorf("%q has %d rules, which is more than %d", e.ID, len(e.Rules), maxRules)
	}
	for _, rule := range e.Rules {
		if err := cmp.Or(rule.Validate(), checkText(rule.Set)); err != nil {
			return fmt.Errorf("%q: %w", e.ID, err)
		}
		if rule.Set == cmp.Or(e.Set, string(e.ID)) {
			return fmt.Errorf("%q names its own set in the rule %q; use together or at_most", e.ID, rule)
		}
		gathers := rule.Kind == domain.Together || rule.Kind == domain.PreferTogether
		if gathers && !e.Gang && e.Count > 1 {
			return fmt.Errorf("%q has the rule %q, but its tasks are no gang, so the first could start where the rest have no room", e.ID, rule)
		}
	}
	return checkText(e.Set)
}

func (e *Request) takeInRules() {
	if len(e.Rules) > 0 || e.MaxAway > 0 {
		e.Set = cmp.Or(e.Set, string(e.ID))
	}
	e.Rules = mapped(e.Rules, func(rule domain.Rule) domain.Rule {
		rule.Over = cmp.Or(rule.Over, domain.Hostname)
		return rule
	})
}
