package deadline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAfterStopsAtTheEndOfTheClock(t *testing.T) {
	assert.Equal(t, 3*time.Hour, After(time.Hour, 2*time.Hour))
	assert.Equal(t, Never, After(time.Hour, Never))
	assert.Equal(t, Never, After(Never-1, time.Hour))
	assert.Equal(t, time.Hour, After(-time.Hour, 2*time.Hour))
}
