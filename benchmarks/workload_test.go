package benchmarks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

func smallWorkloads() []Workload {
	return []Workload{Mixed(40, 200), Launch(8, 23), Roles(20, 10), Quota(12, 12), Labels(10, 20), Decline(10, 5), Steady(50, 20, 5), Large(100, 60)}
}

// run returns the result of a workload whose books are right, and the offers that the caller's callback saw.
func run(t *testing.T, w Workload, config allocator.Config) (Result, []allocator.Offer) {
	t.Helper()
	var seen []allocator.Offer
	config.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) { seen = append(seen, offers...) }
	result, err := w.Run(config)
	require.NoError(t, err)
	require.NoError(t, result.Allocator.CheckInvariants())
	require.Len(t, seen, result.Offers)
	return result, seen
}

func TestDecliningWorkloadsOfferAllThatIsFree(t *testing.T) {
	rest := usualAgent.Sub(usualTask)
	for _, c := range []struct {
		workload                Workload
		each                    resources.Resources
		cycles, offers, filters int
	}{
		{Roles(20, 10), smallAgent, 10, 5 * 20, 0},
		{Labels(10, 20), rest, 15, 15 * 10, 15 * 10},
		{Decline(10, 5), rest, 15, 5 * 10, 5 * 10},
		{Large(100, 60), rest, 2, 2 * 100, 2 * 100},
	} {
		t.Run(c.workload.Name(), func(t *testing.T) {
			result, offers := run(t, c.workload, allocator.Config{})
			assert.Equal(t, c.cycles, result.Cycles)
			assert.Equal(t, c.offers, result.Offers)
			assert.Equal(t, c.filters, result.Allocator.Stats().Filters)
			for _, offer := range offers {
				require.Equal(t, c.each.String(), offer.Resources.String())
			}
		})
	}
}

func TestQuotaOffersEachRoleItsGuaranteeInBothRounds(t *testing.T) {
	result, offers := run(t, Quota(12, 12), allocator.Config{})
	offered := map[string]resources.Quantities{}
	for _, offer := range offers {
		offered[offer.Role] = offered[offer.Role].Add(offer.Resources.Quantities())
	}
	require.Len(t, offered, 12)
	for _, role := range result.Allocator.Roles() {
		assert.Equal(t, role.Guarantees.Times(2).String(), offered[role.Role].String(), role.Role)
	}
}

func TestLaunchStartsEveryTaskAndFallsSilent(t *testing.T) {
	result, _ := run(t, Launch(8, 23), allocator.Config{})
	assert.Equal(t, 4000+2*20+20*5, result.Allocator.Stats().Allocations)
	assert.Zero(t, result.Allocator.Allocate())
}

func TestSteadyRefillsTheCluster(t *testing.T) {
	result, _ := run(t, Steady(50, 20, 5), allocator.Config{})
	stats := result.Allocator.Stats()
	assert.EqualValues(t, 20*5, stats.Launches)
	assert.Equal(t, 2*50, stats.Allocations)
	assert.Zero(t, stats.Declines)
}

func TestMixedLaunchesDeclinesAndReleases(t *testing.T) {
	result, offers := run(t, Mixed(40, 200), allocator.Config{})
	stats := result.Allocator.Stats()
	assert.Greater(t, stats.Launches, uint64(150), "most tasks find room")
	assert.LessOrEqual(t, stats.Launches, uint64(200))
	assert.Positive(t, stats.Releases)
	assert.Greater(t, stats.Declines, stats.Accepts)
	served := map[string]bool{}
	for _, offer := range offers {
		served[offer.Role] = true
	}
	assert.Len(t, served, len(mixedRoles))
}

func TestWorkloadsRepeatAndAnswerEveryOfferUnderAnySettings(t *testing.T) {
	for name, config := range map[string]allocator.Config{
		"advised":       allocator.Advised(),
		"small grants":  {MaxGrant: resources.MustParseLimits("cpus:4;mem:16384"), CutRanges: true},
		"short timeout": {OfferTimeout: time.Millisecond, Fairness: allocator.WeightedRandom},
	} {
		for _, w := range smallWorkloads() {
			t.Run(name+"/"+w.Name(), func(t *testing.T) {
				result, first := run(t, w, config)
				_, second := run(t, w, config)
				assert.NotEmpty(t, first)
				assert.Equal(t, first, second)
				assert.Zero(t, result.Allocator.Stats().OutstandingOffers)
			})
		}
	}
}

func TestRunNamesWhatIsWrong(t *testing.T) {
	_, err := Steady(10, 0, 1).Run(allocator.Config{})
	require.ErrorIs(t, err, allocator.ErrInvalid)
	assert.ErrorContains(t, err, "roles must be at least 1")

	_, err = Workload{}.Run(allocator.Config{})
	assert.ErrorIs(t, err, allocator.ErrInvalid)

	_, err = Large(1, 1).Run(allocator.Config{Interval: -1})
	require.ErrorIs(t, err, allocator.ErrInvalid)
	assert.ErrorContains(t, err, "large/agents=1/frameworks=1")
}
