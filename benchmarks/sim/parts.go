package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Part is the like tasks of a gang that has unlike ones, as in [allocator.Part].
type Part struct {
	Name string `yaml:"name"`
	// Needs, Models and Exact are those of each task, as in [Tasks].
	Needs  resources.Quantities `yaml:"needs"`
	Models []string             `yaml:"models"`
	Exact  resources.Resources  `yaml:"exact"`
	// Count is how many tasks each gang has of it, 1 if zero. MinCount, if above zero, is how many it can run with.
	Count    int `yaml:"count"`
	MinCount int `yaml:"min_count"`
	// Constraints and Rules bind its tasks alone, on top of the gang's.
	Constraints domain.Constraints `yaml:"constraints"`
	Rules       []domain.Rule      `yaml:"rules"`
}

// makeup is what a job is made of, with every Count and MinCount filled in. A job of like tasks has one, with no name.
type makeup []Part

// partsOf returns those of a stream's jobs. The size is that of a job of like tasks.
func (t *Tasks) partsOf(size int) makeup {
	all := slices.Clone(t.Parts)
	if len(all) == 0 {
		all = makeup{{Needs: t.Needs, Models: t.Models, Exact: t.Exact, Count: size, MinCount: t.MinCount}}
	}
	for i := range all {
		p := &all[i]
		p.Count = max(p.Count, 1)
		p.MinCount = min(cmp.Or(p.MinCount, p.Count), p.Count)
	}
	return all
}

// shapes is for asking what a stream's tasks need, however many they are.
func (t *Tasks) shapes() makeup { return t.partsOf(1) }

// allShapes yields the shapes of every stream.
func (s Scenario) allShapes(yield func(Part) bool) {
	for _, f := range s.Frameworks {
		for i := range f.Tasks {
			for _, part := range f.Tasks[i].shapes() {
				if !yield(part) {
					return
				}
			}
		}
	}
}

func (all makeup) size() (tasks int) {
	for _, p := range all {
		tasks += p.Count
	}
	return tasks
}

// needs returns those of all tasks together.
func (all makeup) needs() (sum resources.Quantities) {
	for _, p := range all {
		sum = sum.Add(p.Needs.Times(p.Count))
	}
	return sum
}

func (all makeup) areElastic() bool {
	return slices.ContainsFunc(all, func(p Part) bool { return p.MinCount < p.Count })
}

// describe is for the report, as in "cpus:1 + 4 × gpus:8".
func (all makeup) describe() string {
	var texts []string
	for _, p := range all {
		text := p.Needs.String()
		if p.Count > 1 {
			text = fmt.Sprintf("%d × %s", p.Count, text)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " + ")
}

func (p *Part) asRequested() allocator.Part {
	requested := allocator.Part{
		Name: p.Name, Shape: p.Needs, Models: p.Models, Exact: p.Exact, Count: p.Count,
		Constraints: p.Constraints, Rules: p.Rules,
	}
	if p.MinCount < p.Count {
		requested.MinCount = p.MinCount
	}
	return requested
}

// accepts is false of a device whose model the part does not list, if it lists any.
func (p *Part) accepts(item resources.Resource) bool {
	return len(p.Models) == 0 || !item.IsDevice() || slices.Contains(p.Models, item.Device().Model)
}

func (p *Part) acceptsAll(r resources.Resources) bool { return r.Filter(p.accepts).Equal(r) }

// partNamed returns a place in l.parts.
func (l *line) partNamed(name string) int {
	return slices.IndexFunc(l.parts, func(p Part) bool { return p.Name == name })
}

// isShort reports whether a running job has fewer tasks of some part than it needs, and so awaits a replacement.
func (j *job) isShort() bool {
	has := make([]int, len(j.line.parts))
	for _, t := range j.tasks {
		has[t.part]++
	}
	for i, p := range j.line.parts {
		if has[i] < p.MinCount {
			return true
		}
	}
	return false
}
