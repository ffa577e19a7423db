package job

import (
	"cmp"
	"time"

	"github.com/google/btree"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/queue"
)

const (
	// MostRemembered is how many interrupted jobs are remembered until they are requested again. The earliest make way.
	MostRemembered = 1 << 16
	// rememberedFor is how long each is. After that, its id is taken to be another job's.
	rememberedFor = 7 * 24 * time.Hour
)

// History is what a job keeps from one request to the next. It lasts while
// the job has a request or a task, or has been interrupted and is remembered.
type History struct {
	Record
	requests, running int
}

// Record is the part of a history that is plain data.
type Record struct {
	Name
	// Age has the allocator's own delay, before any policy of the user's.
	Age
	// Tasks is the most that it has asked for at once.
	Tasks int
	// Served is how many seconds its tasks had run by ServedAsOf, all together.
	Served     float64
	ServedAsOf time.Duration
	// Interruptions counts the tasks that it has lost. Missing are those that it has yet to request again.
	Interruptions, Missing int
	InterruptedAt          time.Duration
	// HasSaved says that a task of it has reported a save.
	HasSaved bool
	// Spec is that of its last request, if its tasks may be moved or have a MaxAway. It is otherwise nil.
	Spec *Spec
}

// Name is what a job is requested again by.
type Name struct{ Framework, Role, ID string }

func (r *Request) name() Name { return Name{r.Seat.Framework.ID, r.Role().Name, r.ID} }

// RunTime returns how long each of its tasks has run, on average and in all its runs.
func (h *History) RunTime(now time.Duration) time.Duration {
	const longest = float64(farthest)
	return time.Duration(min(h.servedBy(now)/float64(h.Tasks)*float64(time.Second), longest))
}

func (h *History) servedBy(now time.Duration) float64 {
	return h.Served + float64(float64(h.running)*(now-h.ServedAsOf).Seconds())
}

// Weigh returns what a loss counts as for the job: twice as much once each of its tasks has been interrupted four times,
// and nine times as much after twenty. So others take their turn.
func (h *History) Weigh(loss float64) float64 {
	tenths := float64(10 + h.Interruptions/h.Tasks)
	return loss * tenths * tenths / 100
}

// histories is those of all jobs.
type histories struct {
	books    *books.Books
	bySerial index.Serial[History]
	// remembered has those with missing tasks, and oldestFirst has the same by when they were interrupted.
	remembered  index.Map[Name, History]
	oldestFirst *btree.BTreeG[*History]
	// doubted may have lost their last use in this event. An accept ends its offers before it launches, so they stay till its end.
	doubted []*History
}

func newHistories(b *books.Books) histories {
	isEarlier := func(a, b *History) bool {
		return cmp.Or(cmp.Compare(a.InterruptedAt, b.InterruptedAt), cmp.Compare(a.Serial, b.Serial)) < 0
	}
	return histories{books: b, oldestFirst: btree.NewG(16, isEarlier)}
}

// HistoryOf returns nil for a task that no request was for.
func (all *Requests) HistoryOf(al *books.Allocation) *History {
	if al.Run().Job == 0 {
		return nil
	}
	return all.histories.bySerial.Get(al.Run().Job)
}

// Unrequested returns a history for a task that has none, as of one that started as soon as it came.
func Unrequested(al *books.Allocation, b *books.Books) *History {
	return &History{Record: Record{Age: Age{Arrived: al.Start()}, Tasks: 1, Served: b.Since(al.Start()).Seconds()}}
}

// GiveHistory gives a request that has just come its job's history, and with that its age. The job is one that
// has been interrupted, or that of the request which it replaces, or else a new one. Replaced may be nil.
func (all *Requests) GiveHistory(r, replaced *Request) {
	now, hs := all.books.Now(), &all.histories
	hs.forgetOld()
	r.Queued = now
	added := r.Count
	if replaced != nil && r.asksNoMoreThan(replaced) {
		r.History, r.Queued, r.HeldSince = replaced.History, replaced.Queued, replaced.HeldSince
		added -= replaced.Waiting()
	}
	if h := hs.remembered.Get(r.name()); h != nil {
		r.History = h
		hs.setMissing(h, h.Missing-max(added, 0))
	}
	if r.History == nil {
		r.History = &History{Record: Record{Name: r.name(), Age: all.newAge(r), ServedAsOf: now}}
		hs.bySerial.Append(r.History.Serial, r.History)
	}
	h := r.History
	h.requests++
	h.Tasks = max(h.Tasks, r.Count)
	h.Spec = nil
	if r.mayBeMoved() || r.MaxAway > 0 {
		h.Spec = r.Spec()
	}
	r.Age = h.Age
	if all.books.Settings.ShortestFirst && r.Saves() {
		r.Delay = r.delayByService()
	}
}

// Saves reports whether its tasks are known to save their work.
func (r *Request) Saves() bool { return r.SaveEvery > 0 || r.History != nil && r.History.HasSaved }

// WaitsOutItsDelay reports whether a job is behind all newcomers for what it has had.
// No room is held for it meanwhile, as they would only displace it again.
func (r *Request) WaitsOutItsDelay() bool {
	b := r.all.books
	return b.Settings.ShortestFirst && r.Saves() && r.CountsFrom() > b.Now() && !r.IsReplacing()
}

// delayByService is for a new request that saves. While it has had little, it goes by its age alone.
func (r *Request) delayByService() time.Duration {
	service := r.all.ServiceOf(r.History, r.leastShare())
	if service.IsLittle() {
		return 0
	}
	return r.Queued - r.Arrived + service.Delay()
}

// ServiceOf returns that of some tasks of a job, which are together that share of the cluster.
func (all *Requests) ServiceOf(h *History, share float64) queue.Service {
	ran, agents := h.RunTime(all.books.Now()), float64(all.books.Agents.Len())
	return queue.Service{Had: share * agents * ran.Seconds(), Waited: max(all.books.Since(h.Arrived)-ran, 0)}
}

// asksNoMoreThan compares each task with those of the request that it replaces.
func (r *Request) asksNoMoreThan(old *Request) bool {
	return r.Seat == old.Seat && r.hasNoLargerTasks(old.Template) && r.Limit() <= old.Limit()
}

// mayBeMoved is false for the tasks of a set or of an elastic gang, whose places and numbers matter to those that stay.
func (r *Request) mayBeMoved() bool { return r.IsRecallable() && !r.IsElastic() && r.Set == "" }

// countRunning is for a task that starts (+1) or ends (-1).
func (hs *histories) countRunning(h *History, change int) {
	now := hs.books.Now()
	h.Served, h.ServedAsOf = h.servedBy(now), now
	h.running += change
	hs.dropIfUnused(h)
}

// interrupt is for a task that is recalled or lost before its time.
func (hs *histories) interrupt(h *History) {
	if other := hs.remembered.Get(h.Name); other != nil && other != h {
		hs.setMissing(other, 0)
	}
	hs.oldestFirst.Delete(h)
	h.Interruptions++
	h.InterruptedAt = hs.books.Now()
	hs.setMissing(h, h.Missing+1)
	hs.forgetOld()
}

func (hs *histories) setMissing(h *History, tasks int) {
	h.Missing = max(tasks, 0)
	if h.Missing > 0 {
		hs.remembered.Put(h.Name, h)
		hs.oldestFirst.ReplaceOrInsert(h)
		return
	}
	hs.remembered.Delete(h.Name)
	hs.oldestFirst.Delete(h)
	hs.dropIfUnused(h)
}

func (hs *histories) stopRemembering(h *History) {
	if h.Missing > 0 {
		hs.setMissing(h, 0)
	}
}

func (hs *histories) forgetOld() {
	for hs.oldestFirst.Len() > 0 {
		oldest, _ := hs.oldestFirst.Min()
		if hs.oldestFirst.Len() <= MostRemembered && hs.books.Since(oldest.InterruptedAt) <= rememberedFor {
			return
		}
		hs.setMissing(oldest, 0)
	}
}

func (h *History) isUsed() bool { return h.requests+h.running+h.Missing > 0 }

func (hs *histories) dropIfUnused(h *History) {
	if !h.isUsed() {
		hs.doubted = append(hs.doubted, h)
	}
}

// Sweep ends each event. It lets go of the histories that are no longer used.
func (all *Requests) Sweep() {
	hs := &all.histories
	if len(hs.doubted) == 0 {
		return
	}
	for _, h := range hs.doubted {
		if !h.isUsed() && hs.bySerial.Get(h.Serial) != nil { // it may have been doubted twice
			hs.bySerial.Delete(h.Serial)
		}
	}
	clear(hs.doubted)
	hs.doubted = index.Trim(hs.doubted[:0], 0)
}

// letGoOfHistory is for a request that has no more tasks waiting or on offer.
func (r *Request) letGoOfHistory() {
	if h := r.History; h != nil {
		h.requests--
		r.all.histories.dropIfUnused(h)
	}
}
