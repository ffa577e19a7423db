package referee

import (
	"fmt"
	"time"

	"github.com/allot/allot/domain"
)

// This file draws single jobs, for the workloads.

func (g *generator) add(j Job) {
	j.Name = fmt.Sprint("j", len(g.Jobs)+1)
	isOneStart := j.Count == 1 || j.Gang && j.MinCount == 0
	if isOneStart && j.TimeLimit == 0 && j.MaxAway == 0 && g.sometimes(Saves, 70) {
		j.SaveEvery = pick(g, 5*time.Minute, 30*time.Minute)
		j.RestartCost = pick(g, 0, time.Minute)
	}
	if j.Gang && g.sometimes(Replacements, 75) {
		j.ReplaceWithin = pick(g, 10*time.Second, 5*time.Minute, 30*time.Minute, time.Hour)
	}
	g.Jobs = append(g.Jobs, j)
}

func (g *generator) setRunTime(j *Job, runs time.Duration) {
	j.Runs = runs
	if g.sometimes(TimeLimits, 85) {
		j.TimeLimit = runs * pick[time.Duration](g, 1, 1, 2)
	}
}

// plainJob returns a job of one small task, with the habits of its framework.
func (g *generator) plainJob(role string) Job {
	j := Job{Role: role, Count: 1, Shape: Amounts{CPUs: unit, GPUs: unit}, Revocable: !g.sometimes(FirmRequests, 40)}
	if g.sometimes(SlowVictims, 50) {
		j.Stops = g.duration(0, 8)
	}
	if g.sometimes(SlowAnswers, 30) {
		j.Answers = time.Duration(g.between(1, 25)) * time.Second
	}
	if g.sometimes(LostOffers, 15) {
		j.LosesOffers = g.between(1, 2)
	}
	j.Hangs = g.sometimes(HungVictims, 15)
	return j
}

// largeJob returns a job that needs much of an agent, or of several.
func (g *generator) largeJob(role string) Job {
	j := g.plainJob(role)
	j.Shape[GPUs] = units(pick(g, 2, 3, 4))
	if g.Features.Has(Gangs) {
		j.Gang, j.Count, j.Shape[GPUs] = true, g.between(2, 3), units(pick(g, 1, 2, 2))
		if g.chance(50) {
			j.Rules = []domain.Rule{{Kind: domain.Together, Over: rack}}
		}
	}
	return j
}

// anyJob returns a job that may have any of the scenario's features.
func (g *generator) anyJob() Job {
	j := g.plainJob(pick(g, g.leaves...))
	j.Shape, j.Count = g.anyShape(), pick(g, 1, 1, 1, 2, 3, 4)
	if g.sometimes(ElasticGangs, 30) {
		j.Gang, j.Count = true, g.between(3, 5)
		j.MinCount = g.between(1, j.Count-1)
	} else if g.sometimes(Gangs, 30) {
		j.Gang, j.Count = true, g.between(2, 4)
	}
	if j.Count > 2 {
		j.Shape[GPUs] = min(j.Shape[GPUs], unit)
	}
	if g.Features.Has(Priorities) {
		j.Priority = pick(g, 0, 0, 1, 2, 5)
	}
	if g.sometimes(ProtectedTasks, 15) {
		j.Protected, j.Revocable = true, false
	}
	if g.sometimes(ProtectedRequests, 30) {
		j.Protected, j.AsksProtection, j.Revocable = true, true, false
	}
	j.Model = g.anyModel(j.Shape)
	if g.sometimes(Constraints, 25) {
		j.Rack = pick(g, "r1", "r2")
	}
	j.NeedsFirstPort = j.Shape[Ports] == 0 && g.sometimes(PortNeeds, 15)
	if g.sometimes(PlacementRules, 45) {
		j.Rules = []domain.Rule{g.anyRule(j)}
	}
	if j.Gang && g.sometimes(Parts, 70) {
		g.giveParts(&j)
	}
	return j
}

func (g *generator) anyModel(shape Amounts) string {
	if shape[GPUs] > 0 && g.sometimes(Models, 35) {
		return pick(g, "A100", "T4")
	}
	return ""
}

// giveParts makes a job a gang of two or three parts, with at most six tasks. If it was elastic, it mostly stays so.
func (g *generator) giveParts(j *Job) {
	wasElastic := j.MinCount > 0
	j.Gang, j.Shape, j.Model, j.NeedsFirstPort = true, Amounts{}, "", false
	j.Count, j.MinCount = 0, 0
	names := []string{"head", "workers", "aides"}[:g.between(2, 3)] // in no order of the alphabet
	for _, name := range names {
		p := g.anyPart(name, g.between(1, 6/len(names)))
		if wasElastic && p.Count > 1 && g.chance(80) {
			p.MinCount = g.between(1, p.Count-1)
		}
		j.Parts = append(j.Parts, p)
		j.Count += p.Count
		j.MinCount += p.minimum()
	}
	if j.MinCount == j.Count {
		j.MinCount = 0
	}
}

func (g *generator) anyPart(name string, count int) Part {
	p := Part{Name: name, Count: count, Shape: g.anyShape()}
	p.Shape[GPUs] = min(p.Shape[GPUs], units(pick(g, 1, 2, 2, 3)))
	if g.chance(15) {
		p.Shape[GPUs] = 0
	}
	p.Model = g.anyModel(p.Shape)
	if g.sometimes(Constraints, 20) {
		p.Rack = pick(g, "r1", "r2")
	}
	p.NeedsFirstPort = p.Shape[Ports] == 0 && g.sometimes(PortNeeds, 20)
	if count > 1 && g.sometimes(PlacementRules, 50) {
		over := pick(g, rack, domain.Hostname)
		p.Rules = []domain.Rule{pick(g,
			domain.Rule{Kind: domain.Together, Over: over},
			domain.Rule{Kind: domain.AtMost, Over: over, Count: pick(g, 1, 1, 2)},
			domain.Rule{Kind: domain.Evenly, Over: rack},
		)}
	}
	return p
}

func (g *generator) anyShape() Amounts {
	shape := Amounts{CPUs: unit, GPUs: units(pick(g, 1, 1, 1, 1, 2, 2, 4))}
	if g.sometimes(Fractions, 45) {
		shape[GPUs] = pick(g, unit/4, unit/2, unit/2, unit*7/10)
	}
	if g.Features.Has(ScarceCPUs) {
		shape[CPUs] = units(pick(g, 1, 2, 2, 4, 6))
		if g.chance(15) {
			shape[GPUs] = 0
		}
	}
	if g.sometimes(PortNeeds, 20) {
		shape[Ports] = unit
	}
	return shape
}

func (g *generator) anyRule(j Job) domain.Rule {
	rules := []domain.Rule{
		{Kind: domain.Evenly, Over: rack},
		{Kind: domain.AtMost, Count: 1},
		{Kind: domain.AtMost, Over: rack, Count: 2},
	}
	if j.Gang {
		together := domain.Rule{Kind: domain.Together, Over: rack}
		rules = append(rules, together, together, domain.Rule{Kind: domain.PreferTogether, Over: rack})
	}
	for _, other := range g.Jobs {
		if other.Role == j.Role && len(other.Rules) > 0 { // only a job with rules is sure to be a set
			rules = append(rules, domain.Rule{Kind: domain.AwayFrom, Over: pick(g, rack, domain.Hostname), Set: other.Name})
		}
	}
	return pick(g, rules...)
}
