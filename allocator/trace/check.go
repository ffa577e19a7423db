package trace

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/resources"
)

// check compares what the last event brought about with want, and gives the new offers their labels.
func (p *player) check(want outcome) error {
	var report report
	if err := p.checkOffers(&report, want.offers); err != nil {
		return err
	}
	report.compare("inverse offers", mapped(want.inverseOffers, describeInverse), mapped(p.got.inverseOffers, describeInverse))
	report.compare("rescinded offers", mapped(want.rescinded, shown), mapped(p.got.rescinded, p.describeRescinded))
	p.checkAllocations(&report, "ended allocations", want.ended, p.got.ended)
	p.checkAllocations(&report, "recalled allocations", want.recalled, p.got.recalled)
	if want.drained != nil {
		report.compare("drained agents", mapped(*want.drained, shown), mapped(p.got.drained, shown))
	}
	if want.consumed != nil {
		consumed := map[string]resources.Quantities{}
		for _, role := range p.result.Allocator.Roles() {
			consumed[role.Role] = role.Consumed
		}
		report.compare("consumed quota", describeConsumed(*want.consumed), describeConsumed(consumed))
	}
	if len(report) > 0 && !p.options.Unchecked {
		return fmt.Errorf("%w in %s", ErrMismatch, strings.Join(report, "\nand in "))
	}
	return nil
}

func (p *player) checkOffers(report *report, want []wantedOffer) error {
	if len(want) == 0 && len(p.got.offers) == 0 {
		return nil
	}
	// A cycle makes a seat one offer at most, so a second is surplus whatever the trace wants.
	var missing, surplus []string
	for _, offers := range p.got.offers {
		for i := range offers {
			got := &offers[i]
			if earlier := p.unmatched[seatOf(*got)]; earlier != nil {
				surplus = append(surplus, describeSurplus(earlier))
			}
			p.unmatched[seatOf(*got)] = got
		}
	}
	defer clear(p.unmatched)
	for _, w := range want {
		if _, taken := p.ids[w.label]; taken {
			return invalid("label", fmt.Errorf("%s is that of an outstanding offer", input.Quote(w.label)))
		}
		got := p.unmatched[w.seat]
		if got == nil || !p.matches(w, got) {
			missing = append(missing, describeOffer(w))
			continue
		}
		if w.label != "" {
			p.ids[w.label], p.labels[got.ID] = got.ID, w.label
		}
		delete(p.unmatched, w.seat)
	}
	for _, got := range p.unmatched {
		surplus = append(surplus, describeSurplus(got))
	}
	report.add("offers", missing, surplus)
	return nil
}

func (p *player) describeRescinded(id allocator.OfferID) string {
	if label, has := p.labels[id]; has {
		return shown(label)
	}
	if id <= p.inherited {
		return labelOf(id)
	}
	return "an offer without a label"
}

func (p *player) matches(want wantedOffer, got *allocator.Offer) bool {
	switch {
	case p.options.Unchecked:
		return true
	case !want.resources.Equal(got.Resources):
		return false
	case want.placements == nil:
		return !p.exhaustive || len(got.Placements) == 0
	}
	return slices.Equal(describePlacements(*want.placements), describePlacements(got.Placements))
}

func (p *player) checkAllocations(report *report, what string, want *[]allocator.AllocationID, got []allocator.AllocationID) {
	if want != nil {
		report.compare(what, mapped(*want, shown), mapped(got, shown))
	} else if p.exhaustive {
		report.compare(what, nil, mapped(got, shown))
	}
}

// shown quotes an id that has control characters, which a terminal would obey, or that would be unclear without.
func shown[ID ~string](id ID) string {
	text := string(id)
	if quoted := strconv.Quote(text); quoted != `"`+text+`"` || strings.Contains(text, " ") {
		return quoted
	}
	return text
}

func describeOffer(o wantedOffer) string {
	text := fmt.Sprintf("%s to %s as %s: %v", shown(o.seat.agent), shown(o.seat.framework), shown(o.seat.role), o.resources)
	if o.placements != nil && len(*o.placements) > 0 {
		text += ", placing " + strings.Join(describePlacements(*o.placements), ", ")
	}
	if o.label != "" {
		text += " (" + shown(o.label) + ")"
	}
	return text
}

func describeSurplus(got *allocator.Offer) string {
	return describeOffer(wantedOffer{seat: seatOf(*got), resources: got.Resources, placements: &got.Placements})
}

func describePlacements(placements []allocator.Placement) []string {
	texts := mapped(placements, func(p allocator.Placement) string {
		if p.Part != "" {
			return fmt.Sprintf("%q of %q in %v", p.Part, p.Request, p.Resources)
		}
		return fmt.Sprintf("%q in %v", p.Request, p.Resources)
	})
	slices.Sort(texts)
	return texts
}

func describeInverse(o allocator.InverseOffer) string {
	return fmt.Sprintf("%q to %q", o.Agent, o.Framework)
}

func describeConsumed(consumed map[string]resources.Quantities) []string {
	var texts []string
	for _, role := range slices.Sorted(maps.Keys(consumed)) {
		if amount := consumed[role]; !amount.IsEmpty() {
			texts = append(texts, fmt.Sprintf("%s: %v", shown(role), amount))
		}
	}
	return texts
}

// report has a paragraph for each kind of expectation that is not met.
type report []string

// compare adds what two lists do not have in common, whatever their order.
func (r *report) compare(what string, want, got []string) {
	if slices.Equal(want, got) {
		return
	}
	unmatched := map[string]int{}
	for _, text := range want {
		unmatched[text]++
	}
	var missing, surplus []string
	for _, text := range got {
		if unmatched[text]--; unmatched[text] < 0 {
			surplus = append(surplus, text)
		}
	}
	for text, count := range unmatched {
		missing = append(missing, slices.Repeat([]string{text}, max(count, 0))...)
	}
	r.add(what, missing, surplus)
}

func (r *report) add(what string, missing, surplus []string) {
	if len(missing)+len(surplus) > 0 {
		*r = append(*r, what+", leaving out what agrees:"+listed("wanted", missing)+listed("got   ", surplus))
	}
}

func listed(heading string, texts []string) string {
	const most = 20
	slices.Sort(texts)
	if len(texts) == 0 {
		texts = []string{"nothing"}
	} else if len(texts) > most {
		texts = append(texts[:most], fmt.Sprintf("and %d more", len(texts)-most))
	}
	start := "\n  " + heading + " "
	return start + strings.Join(texts, start)
}
