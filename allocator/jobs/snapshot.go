package jobs

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/sealed"
)

// The body of a snapshot is the length of the allocator's (8 bytes), that snapshot, and a savedQueue in JSON.
// Jobs and tasks are stored as the structs that they are, so a field that those gain is stored too.
var snapshotFormat = sealed.Format{Kind: "job-queue", Version: 1}

type savedQueue struct {
	LastJob, LastTask uint64
	Frameworks        frameworks
	// Jobs has the finished ones in the order of their ends, and then the rest in that of their arrival.
	Jobs []savedJob
}

type savedJob struct {
	Job      Job
	Progress progress
	Tasks    []task `json:",omitempty"`
	Awaits   []ID   `json:",omitempty"`
}

// Snapshot returns the state of the queue and of its allocator, for [Restore]. It may be called at any
// moment, from a callback too.
func (q *Queue) Snapshot() ([]byte, error) {
	var saved savedQueue
	var books []byte
	err := q.ifReady(func() (err error) {
		saved = q.save()
		books, err = q.alloc.Snapshot()
		return err
	})
	if err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(binary.BigEndian.AppendUint64(snapshotFormat.Header(), uint64(len(books))))
	data.Write(books)
	if err := json.NewEncoder(data).Encode(saved); err != nil {
		return nil, fmt.Errorf("snapshot: %w", err)
	}
	return snapshotFormat.Finish(data.Bytes()), nil
}

// save copies all that can change.
func (q *Queue) save() savedQueue {
	saved := savedQueue{LastJob: q.lastJob, LastTask: q.lastTask, Frameworks: maps.Clone(q.frameworks)}
	for _, e := range slices.Concat(q.finished, q.unfinished()) {
		job := savedJob{Job: e.Job, Progress: e.progress}
		job.Progress.Roster = slices.Clone(e.Roster)
		for i := range job.Progress.Roster {
			job.Progress.Roster[i].Vacant = slices.Clone(e.Roster[i].Vacant)
		}
		for _, t := range e.sortedTasks() {
			job.Tasks = append(job.Tasks, *t)
		}
		for _, leader := range q.awaited(e) {
			job.Awaits = append(job.Awaits, leader.ID)
		}
		saved.Jobs = append(saved.Jobs, job)
	}
	return saved
}

// unfinished returns those jobs in the order of their arrival.
func (q *Queue) unfinished() (entries []*entry) {
	for _, e := range q.jobs {
		if !e.IsFinished {
			entries = append(entries, e)
		}
	}
	return sortEntries(entries)
}

// Restore is [New] for a queue that goes on from a snapshot, under the settings that are given here. Its
// clock goes on from there too. Tell its allocator of any agents that have come or gone, and then call
// [Queue.Resume]: until then it does nothing. Bad data gets [allocator.ErrDamaged] or [allocator.ErrVersion].
func Restore(snapshot []byte, settings allocator.Config, config Config) (*Queue, error) {
	q, err := NewDetached(config)
	if err != nil {
		return nil, err
	}
	books, saved, err := decode(snapshot)
	if err != nil {
		return nil, err
	}
	if q.alloc, err = allocator.Restore(books, q.Callbacks(settings)); err != nil {
		return nil, err
	}
	if err := q.load(saved); err != nil {
		return nil, err
	}
	q.notReady = errNotResumed
	return q, nil
}

func decode(snapshot []byte) (books []byte, saved savedQueue, _ error) {
	body, err := snapshotFormat.Open(snapshot)
	if err != nil {
		return nil, saved, err
	}
	const lengthSize = 8
	if len(body) < lengthSize || binary.BigEndian.Uint64(body) > uint64(len(body)-lengthSize) {
		return nil, saved, sealed.Damagedf("its allocator is cut short")
	}
	end := lengthSize + binary.BigEndian.Uint64(body)
	decoder := json.NewDecoder(bytes.NewReader(body[end:]))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&saved); err != nil {
		return nil, saved, sealed.Damagedf("its jobs cannot be read: %w", err)
	}
	if saved.Frameworks == nil { // even an empty queue stores a list, and JSON reads null as a queue with no jobs
		return nil, saved, sealed.Damagedf("its frameworks are missing")
	}
	return body[lengthSize:end], saved, nil
}

func (q *Queue) load(saved savedQueue) error {
	q.lastJob, q.lastTask = saved.LastJob, saved.LastTask
	maps.Copy(q.frameworks, saved.Frameworks)
	for _, job := range saved.Jobs {
		e := &entry{Job: job.Job, progress: job.Progress}
		if err := q.checkLoaded(e, job.Awaits); err != nil {
			return sealed.Damagedf("job %.80q: %v", e.ID, err)
		}
		q.jobs[e.ID] = e
		if e.IsFinished {
			q.remember(e)
		}
		for _, t := range job.Tasks {
			if q.tasks[t.ID] != nil || e.IsFinished {
				return sealed.Damagedf("task %.80q is there twice, or its job has finished", t.ID)
			}
			q.keepTask(e, &t)
		}
	}
	for _, job := range saved.Jobs {
		if slices.ContainsFunc(job.Awaits, func(id ID) bool { return q.jobs[id] == nil || job.Progress.IsFinished }) {
			return sealed.Damagedf("job %.80q follows one that is not there", job.Job.ID)
		}
		q.follow(q.jobs[job.Job.ID], job.Awaits)
	}
	return nil
}

// checkLoaded finds what no queue would have stored.
func (q *Queue) checkLoaded(e *entry, awaits []ID) error {
	other := q.jobs[e.ID]
	isOutcomeSound := e.Outcome.IsFinished() || e.Outcome == 0 && !e.IsFinished
	switch {
	case other != nil && !other.IsFinished:
		return errors.New("it is there twice")
	case !e.hasSoundRoster() || min(e.Starts, e.Succeeded, e.Failed) < 0:
		return errors.New("its counts are off")
	case !isOutcomeSound:
		return errors.New("its outcome is out of range")
	case !q.frameworks.has(e.Framework):
		return errors.New("its framework is not the queue's")
	case len(without(awaits, e.leaders())) > 0:
		return errors.New("it waits for a job that it does not follow")
	}
	return e.validate()
}

func (e *entry) hasSoundRoster() bool {
	return slices.EqualFunc(e.Roster, newRoster(&e.Request), func(has, should part) bool {
		isSamePart := has.Name == should.Name && has.Size == should.Size && has.Least == should.Least
		return isSamePart && len(has.Vacant) <= has.Next && has.Next <= has.Size
	})
}
