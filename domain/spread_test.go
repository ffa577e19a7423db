package domain_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/domain"
)

func candidate(region, zone string, room, running int) domain.Candidate {
	return domain.Candidate{Site: domain.Site{Domain: domain.Domain{Region: region, Zone: zone}}, Room: room, Running: running}
}

// spreadOneByOne is the slow twin of Spread over zones.
func spreadOneByOne(n int, candidates []domain.Candidate) []int {
	placed := make([]int, len(candidates))
	for range n {
		best, bestKey := -1, []int(nil)
		for i, c := range candidates {
			lacksZone, inZone, firstOfZone := 0, 0, len(candidates)
			if c.Site.Domain.Zone == "" {
				lacksZone = 1
			}
			for j, other := range candidates {
				if other.Site.Domain == c.Site.Domain || other.Site.Domain.Zone+c.Site.Domain.Zone == "" {
					inZone, firstOfZone = inZone+other.Running+placed[j], min(firstOfZone, j)
				}
			}
			key := []int{lacksZone, inZone, firstOfZone, c.Running + placed[i]}
			if placed[i] < c.Room && (best < 0 || slices.Compare(key, bestKey) < 0) {
				best, bestKey = i, key
			}
		}
		if best >= 0 {
			placed[best]++
		}
	}
	return placed
}

func TestSpreadAgainstTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		candidates := make([]domain.Candidate, random.IntN(8))
		for i := range candidates {
			candidates[i] = candidate([]string{"eu", "us"}[random.IntN(2)], []string{"", "a", "b"}[random.IntN(3)], random.IntN(5), random.IntN(4))
		}
		n := random.IntN(20) - 1
		require.Equal(t, spreadOneByOne(n, candidates), domain.Spread(n, domain.Zone, candidates), "%d over %v", n, candidates)
	}
}

func TestSpreadWithExtremeNumbers(t *testing.T) {
	const most = math.MaxInt
	candidates := []domain.Candidate{candidate("eu", "a", most, 0), candidate("eu", "a", most, -5), candidate("eu", "b", most, most), candidate("eu", "c", -1, 0)}
	assert.Equal(t, []int{most/2 + 1, most / 2, 0, 0}, domain.Spread(most, domain.Zone, candidates))
}

func TestSpreadOverAnAttribute(t *testing.T) {
	var candidates []domain.Candidate
	for _, text := range []string{"", "rack:1", "rack:1", "rack:2"} {
		candidates = append(candidates, domain.Candidate{Site: domain.Site{Attributes: domain.MustParseAttributes(text)}, Room: 2})
	}
	assert.Equal(t, []int{0, 1, 1, 2}, domain.Spread(4, domain.Attribute("rack"), candidates))
	assert.Equal(t, []int{1, 2, 2, 2}, domain.Spread(7, domain.Attribute("rack"), candidates))
}

func TestSpreadLocalFirst(t *testing.T) {
	candidates := []domain.Candidate{candidate("us", "a", 9, 0), candidate("us", "b", 9, 0), candidate("eu", "a", 2, 5), candidate("", "", 1, 0)}
	for n, want := range map[int][]int{2: {0, 0, 2, 0}, 3: {0, 0, 2, 1}, 6: {2, 1, 2, 1}, 99: {9, 9, 2, 1}} {
		assert.Equal(t, want, domain.SpreadLocalFirst(n, domain.Zone, domain.Domain{Region: "eu"}, candidates), n)
	}
}
