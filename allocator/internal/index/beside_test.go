package index

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANumberThatIsUsedAgainHasABlankValue(t *testing.T) {
	var numbers Numbers
	var names Beside[string]
	names.Follow(&numbers)
	first, second := numbers.Take(), numbers.Take()
	*names.At(first), *names.At(second) = "first", "second"

	givenBack := first
	numbers.GiveBack(&first)
	assert.Zero(t, first)
	assert.Equal(t, givenBack, numbers.Take())
	assert.Empty(t, *names.At(givenBack))
	assert.Equal(t, "second", *names.At(second))
}

func TestValuesStayInPlaceAsATableGrowsAndItShrinksOnceAllHaveGone(t *testing.T) {
	var numbers Numbers
	var early, late Beside[int]
	early.Follow(&numbers)
	taken := []Number{numbers.Take()}
	address := early.At(taken[0])
	for range 5 * besidePage {
		taken = append(taken, numbers.Take())
	}
	late.Follow(&numbers)
	assert.Same(t, address, early.At(taken[0]))
	assert.Zero(t, *late.At(numbers.Last()))

	for i := range taken {
		numbers.GiveBack(&taken[i])
	}
	assert.Zero(t, numbers.Last())
	assert.Len(t, early.pages, 1)
}
