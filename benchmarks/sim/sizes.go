package sim

import (
	"slices"

	"github.com/allot/allot/resources"
)

// sizeBounds are the largest shares of the cluster in each class of jobs. The last class has all that are larger too.
var sizeBounds = []float64{0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1}

func sizeResults(jobs []*job, total resources.Quantities) []SizeResult {
	classes := make([]struct {
		outcome
		largest      *job
		largestShare float64
	}, len(sizeBounds))
	for _, j := range jobs {
		if j.ranAtStart() {
			continue
		}
		share := j.line.needs.DominantShare(total)
		i, _ := slices.BinarySearch(sizeBounds[:len(sizeBounds)-1], share*(1-tolerance))
		class := &classes[i]
		class.add(j)
		if class.largest == nil || share > class.largestShare {
			class.largest, class.largestShare = j, share
		}
	}
	var results []SizeResult
	for i, class := range classes {
		if class.largest != nil {
			results = append(results, SizeResult{
				UpTo: sizeBounds[i], Largest: class.largest.line.parts.describe(),
				Jobs: len(class.jobs), Tasks: class.tasks, Placed: class.placed, Wait: summaryOf(class.waits),
			})
		}
	}
	return results
}
