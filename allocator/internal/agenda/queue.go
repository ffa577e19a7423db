package agenda

import (
	"math/bits"
	"slices"

	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/mix"
)

// queue sorts the first size entries of Due, no further than a cycle gets.
// Invariant: slots are the first of the order.
type queue[T any] struct {
	size    int
	shuffle bool
	salt    uint64

	slots, spare []slot
	counts       []int32
}

type slot struct {
	key   uint64
	place int32 // in Due
}

const (
	// firstFew agents are picked in one scan, as a cycle with little to place needs no more.
	firstFew = 8
	// smallSort is the size up to which insertion beats other sorts.
	smallSort = 24
)

func (q *queue[T]) reset(size int, shuffle bool, salt uint64) {
	q.size, q.shuffle, q.salt, q.slots = size, shuffle, salt, q.slots[:0]
}

func (q *queue[T]) sortKey(key uint64) uint64 {
	if q.shuffle {
		return mix.Bits(key ^ q.salt)
	}
	return key
}

func (q *queue[T]) trim(members int) {
	q.slots, q.spare, q.counts = index.Trim(q.slots[:0], members), index.Trim(q.spare[:0], members), index.Trim(q.counts[:0], members)
}

// extend adds more of the order to slots.
func (q *queue[T]) extend(due []entry[T]) {
	n := q.size
	if len(q.slots) == 0 && n > 32*firstFew {
		n = firstFew
	}
	q.slots = slices.Grow(q.slots[:0], n)[:n]
	for i := range q.slots {
		q.slots[i] = slot{q.sortKey(due[i].key), int32(i)}
	}
	q.sort(q.slots, due)
	last := &q.slots[n-1]
	for i := n; i < q.size; i++ {
		if key := q.sortKey(due[i].key); key <= last.key && less(slot{key, int32(i)}, *last, due) {
			*last = slot{key, int32(i)}
			insertionSort(q.slots, due)
		}
	}
}

func less[T any](a, b slot, due []entry[T]) bool {
	if a.key != b.key {
		return a.key < b.key
	}
	return lessInTie(&due[a.place], &due[b.place])
}

func lessInTie[T any](a, b *entry[T]) bool {
	if a.tie != b.tie {
		return a.tie < b.tie
	}
	return a.ticket.id < b.ticket.id
}

func insertionSort[T any](slots []slot, due []entry[T]) {
	for i := 1; i < len(slots); i++ {
		for j := i; j > 0 && slots[j].key <= slots[j-1].key && less(slots[j], slots[j-1], due); j-- {
			slots[j], slots[j-1] = slots[j-1], slots[j]
		}
	}
}

// sort deals the slots into about as many buckets as there are slots, by key, and sorts each
// bucket likewise. Hashes take one round, and no keys take more than 64 bits allow.
func (q *queue[T]) sort(slots []slot, due []entry[T]) {
	if len(slots) <= smallSort {
		insertionSort(slots, due)
		return
	}
	low, high, ascending := slots[0].key, slots[0].key, true
	for _, s := range slots[1:] {
		ascending = ascending && s.key > high
		low, high = min(low, s.key), max(high, s.key)
	}
	if ascending {
		return
	}
	if low == high {
		slices.SortFunc(slots, func(a, b slot) int {
			if less(a, b, due) {
				return -1
			}
			return 1
		})
		return
	}
	shift := max(bits.Len64(high-low)-bits.Len(uint(len(slots))), 0)
	q.deal(slots, low, shift, int((high-low)>>shift)+1)
	for len(slots) > 0 {
		n, bucket := 1, (slots[0].key-low)>>shift
		for n < len(slots) && (slots[n].key-low)>>shift == bucket {
			n++
		}
		if n > 1 {
			q.sort(slots[:n], due)
		}
		slots = slots[n:]
	}
}

// deal is a counting sort by (key - low) >> shift.
func (q *queue[T]) deal(slots []slot, low uint64, shift, buckets int) {
	q.spare = append(q.spare[:0], slots...)
	q.counts = slices.Grow(q.counts[:0], buckets)[:buckets]
	starts := q.counts
	clear(starts)
	for _, s := range slots {
		starts[(s.key-low)>>shift]++
	}
	var sum int32
	for i, count := range starts {
		starts[i], sum = sum, sum+count
	}
	for _, s := range q.spare {
		start := &starts[(s.key-low)>>shift]
		slots[*start] = s
		*start++
	}
}
