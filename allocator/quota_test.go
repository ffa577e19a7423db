package allocator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
)

func TestGuaranteeIsServedBeforeFairOrder(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:10", runs("t", "q", "q", "cpus:4"))
	r.ok(r.SetQuota(quotaFor("q", "cpus:6", "cpus:7")))
	r.framework("q", "q")
	r.framework("f", "f")
	r.offers("q a cpus:3", "f a cpus:3")
}

func TestChildCannotTakeItsSiblingsGuarantee(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:20")
	r.ok(r.SetQuota(quotaFor("eng", "cpus:6", "cpus:8"), quotaFor("eng/ci", "cpus:5", "")))
	r.framework("web", "eng/web")
	r.offer("web a cpus:3")
	r.framework("ci", "eng/ci")
	r.offer("ci a cpus:5")
}

func TestQuotaChangeIsAllOrNothing(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:8;cpus(busy/x):2;cpus{REV}:50", runs("t", "f", "busy", "cpus:3"))
	good := quotaFor("good", "cpus:4", "")
	for _, c := range []struct {
		target  error
		mention string
		bad     quota.Quota
	}{
		{allocator.ErrInvalid, "good", good},
		{allocator.ErrInvalid, "a b", quotaFor("a b", "cpus:1", "")},
		{allocator.ErrInvalid, "bad", quotaFor("bad", "cpus:2", "cpus:1")},
		{allocator.ErrInvalid, "good", quotaFor("good/child", "cpus:5", "")},
		{quota.ErrUnsatisfiable, "busy", quotaFor("busy", "", "cpus:4.999")},
		{quota.ErrUnsatisfiable, "cpus", quotaFor("greedy", "cpus:6.001", "")},
		{quota.ErrUnsatisfiable, "gpus", quotaFor("greedy", "gpus:1", "")},
	} {
		r.refuses(c.target, c.mention, func() error { return r.SetQuota(good, c.bad) })
	}
	r.ok(r.SetQuota(good, quotaFor("busy", "cpus:5", "cpus:5"), quotaFor("rest", "cpus:1", "")))
	r.ok(r.SetQuota(quotaFor("rest", "cpus:5", ""), quotaFor("good", "", "")))
	r.is("cpus:5", r.Headroom().Required)

	r.ok(r.Apply(allocator.SetQuota{Force: true, Quotas: []quota.Quota{quotaFor("busy", "", "cpus:1"), quotaFor("greedy", "cpus:99", "")}}))
	r.is("cpus:5", r.role("busy").Consumed)
	r.wasTold()
}

// offerInTurn adds one agent after another, and has each offered whole to its own new framework.
func (r *rig) offerInTurn(rolesAndTotals ...string) (offers []allocator.Offer) {
	r.t.Helper()
	for i, pair := range rolesAndTotals {
		role, total, _ := strings.Cut(pair, " ")
		id := fmt.Sprint("n", i)
		r.agent(allocator.AgentID(id), total)
		r.capable(allocator.FrameworkID(id), role, allocator.Revocable)
		offers = append(offers, r.offer(id+" "+id+" "+total))
		r.ok(r.Suppress(allocator.FrameworkID(id)))
	}
	return offers
}

func TestQuotaChangeRescindsExactlyWhatItMust(t *testing.T) {
	for name, c := range map[string]struct {
		offers []string // oldest first
		quotas []quota.Quota
		want   []int
	}{
		"limit that holds":    {[]string{"x cpus:2", "x cpus:2"}, []quota.Quota{quotaFor("x", "", "cpus:4")}, nil},
		"newest first":        {[]string{"x cpus:2", "x cpus:2", "x cpus:2"}, []quota.Quota{quotaFor("x", "", "cpus:3")}, []int{2, 1}},
		"only the short name": {[]string{"x cpus:2", "x mem:2"}, []quota.Quota{quotaFor("x", "", "cpus:1;mem:2")}, []int{0}},
		"only that role":      {[]string{"x/child cpus:2", "y cpus:2"}, []quota.Quota{quotaFor("x", "", "cpus:1")}, []int{0}},
		"not revocable or reserved": {
			[]string{"x cpus:2", "x cpus{REV}:2", "x cpus(x):2"}, []quota.Quota{quotaFor("x", "", "cpus:3")}, []int{0}},
		"child's limit also mends the parent's": {
			[]string{"x/a cpus:2", "x/b cpus:2"}, []quota.Quota{quotaFor("x", "", "cpus:2"), quotaFor("x/a", "", "cpus:0")}, []int{0}},
		"headroom":          {[]string{"x cpus:2", "y cpus:2", "z cpus:2", "z mem:2"}, []quota.Quota{quotaFor("q", "cpus:3", "")}, []int{2, 1}},
		"serving its own":   {[]string{"x cpus:2", "q cpus:2"}, []quota.Quota{quotaFor("q", "cpus:3", "")}, []int{0}},
		"serving another's": {[]string{"x cpus:2", "p/child cpus:2"}, []quota.Quota{quotaFor("p", "cpus:2", ""), quotaFor("q", "cpus:2", "")}, []int{0}},
		"beyond a guarantee": {
			[]string{"x cpus:2", "p cpus:2", "p cpus:2"}, []quota.Quota{quotaFor("p", "cpus:2", ""), quotaFor("q", "cpus:2", "")}, []int{2}},
		"limits before headroom": {
			[]string{"x cpus:2", "y cpus:2"}, []quota.Quota{quotaFor("q", "cpus:2", ""), quotaFor("x", "", "cpus:0")}, []int{0}},
		"a sibling's guarantee": {
			[]string{"p/b cpus:2", "p/b cpus:2"}, []quota.Quota{quotaFor("p", "cpus:4", ""), quotaFor("p/a", "cpus:2", "")}, []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, allocator.Config{})
			offers := r.offerInTurn(c.offers...)
			r.ok(r.SetQuota(c.quotas...))
			var want []string
			for _, i := range c.want {
				want = append(want, toldRescind(offers[i], allocator.QuotaChanged))
			}
			r.wasTold(want...)
			assert.True(t, r.Headroom().Available.Contains(r.Headroom().Required))
		})
	}
}

func TestQuotaChangeCanKeepOffers(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.offerInTurn("x cpus:2")
	r.ok(r.Apply(allocator.SetQuota{Quotas: []quota.Quota{quotaFor("x", "", "cpus:1")}, KeepOffers: true}))
	r.wasTold()
}

func TestStrictReservationsRespectLimitsAndHeadroom(t *testing.T) {
	for _, c := range []struct {
		role, cpus, refusal string
	}{
		{"eng/web", "2", ""}, {"eng/web", "2.001", "limit"},
		{"other", "4", ""}, {"other", "4.001", "guarantee"},
		{"prod", "10", ""}, {"prod/child", "10", ""},
	} {
		for _, strict := range []bool{true, false} {
			r := newRig(t, allocator.Config{StrictReservations: strict})
			r.agent("a", "cpus:10")
			r.ok(r.SetQuota(quotaFor("eng", "", "cpus:2"), quotaFor("prod", "cpus:6", "")))
			reserve := allocator.Operate{Agent: "a", Operation: allocator.Reserve{Resources: res(dynamically(c.role, "cpus", c.cpus))}}
			if strict && c.refusal != "" {
				r.refusesEvent(allocator.ErrUnavailable, c.refusal, reserve)
			} else {
				r.ok(r.Apply(reserve))
			}
		}
	}
}

func TestStrictReservationsCheckARefinementAgainstTheChildOnly(t *testing.T) {
	r := newRig(t, allocator.Config{StrictReservations: true})
	r.agent("a", "cpus(eng):4")
	r.ok(r.SetQuota(quotaFor("eng", "", "cpus:4"), quotaFor("eng/web", "", "cpus:2")))
	refine := func(cpus string) allocator.Event {
		return allocator.Operate{Agent: "a", Operation: allocator.Reserve{Resources: res("cpus(reservations: [(STATIC,eng),(DYNAMIC,eng/web)]):" + cpus)}}
	}
	r.refusesEvent(allocator.ErrUnavailable, "eng/web", refine("3"))
	r.ok(r.Apply(refine("2")))
}
