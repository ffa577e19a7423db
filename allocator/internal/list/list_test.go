package list_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/list"
)

func TestListAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var l list.List[int]
	var links [8]list.Link[int]
	var want []int
	for range 2000 {
		i := random.IntN(len(links))
		require.Equal(t, slices.Contains(want, i), links[i].IsLinked())
		if links[i].IsLinked() || random.IntN(3) == 0 {
			links[i].Remove()
			want = slices.DeleteFunc(want, func(member int) bool { return member == i })
		} else {
			l.Push(&links[i], i)
			want = slices.Insert(want, 0, i)
		}
		require.Equal(t, fmt.Sprint(want), fmt.Sprint(slices.Collect(l.All())))
		require.Equal(t, len(want) == 0, l.IsEmpty())
	}
}

func TestLoopMayRemoveTheCurrentMemberOrStop(t *testing.T) {
	var l list.List[int]
	var links [5]list.Link[int]
	for i := range links {
		l.Push(&links[i], i)
	}
	for i := range l.All() {
		if links[i].Remove(); i == 2 {
			break
		}
	}
	assert.Equal(t, []int{1, 0}, slices.Collect(l.All()))
}
