package agenda_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/mix"
)

type agent struct {
	id     string
	rank   uint64
	shelf  agenda.Shelf
	ticket agenda.Ticket[*agent]
}

// inPlainOrder sorts the due agents as the order is defined.
func inPlainOrder(agents []*agent, order agenda.Order, salt uint64) (ids []string) {
	key := func(a *agent) uint64 {
		return [...]uint64{agenda.Shuffled: mix.Bits(mix.Text(a.id) ^ salt), agenda.ByID: 0, agenda.ByRank: a.rank}[order]
	}
	due := slices.DeleteFunc(slices.Clone(agents), func(a *agent) bool { return a.shelf != agenda.Due })
	slices.SortFunc(due, func(a, b *agent) int { return cmp.Or(cmp.Compare(key(a), key(b)), cmp.Compare(a.id, b.id)) })
	for _, a := range due {
		ids = append(ids, a.id)
	}
	return ids
}

func TestAgendaAgreesWithAPlainSort(t *testing.T) {
	shelves := []agenda.Shelf{agenda.Off, agenda.Due, agenda.Refused, agenda.Blocked, agenda.TooSmall}
	for _, order := range []agenda.Order{agenda.Shuffled, agenda.ByID, agenda.ByRank} {
		for _, arrivals := range []int{1, 10, 300} {
			random := rand.New(rand.NewPCG(uint64(order), uint64(arrivals)))
			book := agenda.Agenda[*agent]{Order: order}
			var agents []*agent
			for round, prefix := range slices.Repeat([]string{"rack-one-long-name-", "rack-one-long-name-", "rack-two-long-name-", "r", ""}, 2) {
				for i := range arrivals {
					a := &agent{id: fmt.Sprint(prefix, random.IntN(1000), ".", i, ".", round)}
					book.Join(&a.ticket, a.id, a)
					agents = append(agents, a)
				}
				agents = slices.DeleteFunc(agents, func(a *agent) bool {
					switch random.IntN(8) {
					case 0:
						book.Leave(&a.ticket)
						return true
					case 1, 2:
					default:
						a.rank, a.shelf = random.Uint64N(20)<<random.UintN(60), agenda.Due
						book.Wake(&a.ticket, a.rank)
					}
					return false
				})
				woken := shelves[2+round%3]
				book.WakeAll(woken)
				for _, a := range agents {
					if a.shelf == woken {
						a.shelf = agenda.Due
					}
				}

				salt := random.Uint64()
				want := inPlainOrder(agents, order, salt)
				var got []string
				book.Begin(salt)
				for a := range book.InOrder() {
					got, a.shelf = append(got, a.id), shelves[random.IntN(len(shelves))]
					book.Shelve(&a.ticket, a.shelf)
				}
				book.End()
				require.Equal(t, want, got)

				counts := map[agenda.Shelf]int{}
				for _, a := range agents {
					require.Equal(t, a.shelf, a.ticket.Shelf())
					counts[a.shelf]++
				}
				for _, shelf := range shelves[1:] {
					require.Equal(t, counts[shelf], book.Len(shelf))
				}
			}
		}
	}
}

func TestChangesDuringACycleCountFromTheNext(t *testing.T) {
	book := agenda.Agenda[string]{Order: agenda.ByRank}
	var tickets [4]agenda.Ticket[string]
	for i, id := range []string{"a", "b", "c", "d"} {
		book.Join(&tickets[i], id, id)
	}
	for i := range 3 {
		book.Wake(&tickets[i], uint64(10+i))
	}
	book.Begin(0)
	for id := range book.InOrder() {
		assert.Equal(t, "a", id)
		break
	}
	book.Shelve(&tickets[1], agenda.Refused)
	book.Wake(&tickets[2], 1)
	book.Wake(&tickets[3], 2)
	assert.Equal(t, []string{"a", "c"}, slices.Collect(book.InOrder()))
	book.End()

	book.Begin(0)
	assert.Equal(t, []string{"c", "d", "a"}, slices.Collect(book.InOrder()))
}
