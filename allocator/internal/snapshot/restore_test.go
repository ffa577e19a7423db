package snapshot

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/machine"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/resources"
)

func newMachine() *machine.Machine {
	return machine.New(books.Settings{Interval: time.Second, HoldTimeout: time.Minute}, planner.Policy{}, nil)
}

// The checksum keeps these from a test through allocator.Restore, so they are made in the image.
func TestRestoreRefusesSeatsThatDoNotMatchTheRest(t *testing.T) {
	for cause, damage := range map[string]func(*Image){
		`framework "ghost" is not present in role "r"`: func(im *Image) {
			im.seats = append(im.seats, books.SeatImage{Framework: "ghost", Role: "r"})
		},
		`framework "f" is not present in role "other"`: func(im *Image) {
			im.seats = append(im.seats, books.SeatImage{Framework: "f", Role: "other"})
		},
		"a framework that is not listed": func(im *Image) { im.seats = nil },
	} {
		m := newMachine()
		require.NoError(t, m.Books.AddAgent(books.AgentSpec{ID: "a", Resources: resources.MustParse("cpus:1")}, nil))
		require.NoError(t, m.Books.AddFramework(books.FrameworkSpec{ID: "f", Roles: []string{"r"}}))
		m.EndEvent(false)
		require.True(t, m.BeginCycle())
		m.RunCycle()
		m.Books.EndCycle()

		im := Capture(m)
		damage(im)
		require.ErrorContains(t, im.Restore(newMachine()), cause)
	}
}
