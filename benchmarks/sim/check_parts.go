package sim

import (
	"fmt"
	"slices"

	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// maxParts is the allocator's bound.
const maxParts = 16

// parts checks what a stream's tasks need, whether it has Parts or not.
func (c *checker) parts(at string, t *Tasks) {
	if len(t.Parts) == 0 {
		c.shape(at, t.shapes()[0])
		return
	}
	hasOwnShape := !t.Needs.IsEmpty() || !t.Exact.IsEmpty() || len(t.Models) > 0
	c.require(at+"parts", !hasOwnShape && t.MinCount == 0, "needs, models, exact and min_count belong in each part")
	c.require(at+"gang", !t.Gang, "leave it out: parts make a gang already, and count and batch are of whole gangs")
	c.require(at+"parts", len(t.Parts) <= maxParts, "there are %d, which is more than %d", len(t.Parts), maxParts)
	seen := map[string]bool{}
	size := 0
	for i, p := range t.Parts {
		at := fmt.Sprintf("%sparts[%d].", at, i)
		count := max(p.Count, 1)
		c.unique(at+"name", p.Name, seen)
		c.shape(at, p)
		c.require(at+"count", p.Count >= 0 && count <= maxGang-size,
			"%d is negative, or makes a gang of more than %d tasks", p.Count, maxGang)
		c.require(at+"min_count", p.MinCount >= 0 && p.MinCount <= count, "it must be from 1 to the count")
		c.rules(at, p.Rules)
		size += count
	}
}

func (c *checker) shape(at string, p Part) {
	needsSomething := !p.Needs.IsEmpty() || !p.Exact.IsEmpty()
	c.require(at+"needs", needsSomething, `a task must need something, such as "cpus:1;mem:2G"`)
	for _, model := range p.Models {
		c.field(at+"models", resources.ValidateModel(model))
	}
}

func (c *checker) rules(at string, rules []domain.Rule) {
	for i, rule := range rules {
		c.field(fmt.Sprintf("%srules[%d]", at, i), rule.Validate())
	}
}

// modeOfParts refuses parts that no script could place.
func (c *checker) modeOfParts(path string, f Framework) {
	hasParts := slices.ContainsFunc(f.Tasks, func(t Tasks) bool { return len(t.Parts) > 0 })
	isQueued := f.Mode == ByRequests && f.NewScheduler == nil
	c.require(path, !hasParts || isQueued, "framework %q has gangs of parts, which need the mode requests", f.Name)
}
