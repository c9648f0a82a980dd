package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	// A task that holds less than 1/smallHolderDivisor of the budget is a small holder. Closing its
	// segments would make tiny objects, so it waits smallHolderWait for other tasks to make room.
	smallHolderDivisor = 16
	smallHolderWait    = time.Second
	// The task frees 1/marginDivisor of the budget more than it must, so that the next batch fits too.
	marginDivisor = 16
)

// memoryLimiter keeps a task's open segments within the worker's memory budget. Only the task's goroutine uses it.
type memoryLimiter struct {
	*resources
	writers map[connect.TopicPartition]*writer // the task's own map
	// exceededSince is when the budget was first found exceeded, or zero.
	exceededSince time.Time
}

// applyBackpressure frees memory, and then blocks for as long as the budget is
// exceeded and uploads are about to free more of this task's.
func (m *memoryLimiter) applyBackpressure(ctx context.Context) error {
	if err := m.free(); err != nil || !m.env.Memory.Exceeded() {
		return err
	}
	var inOpenSegments int64
	for _, w := range m.writers {
		inOpenSegments += w.open.memory()
	}
	return m.supervisor.await(ctx, func() bool { return !m.env.Memory.Exceeded() || m.pool.Usage().Memory <= inOpenSegments })
}

// free shrinks the largest open segments until the worker is within its budget, or will be after the uploads.
// It closes segments only if moving their content out of memory is not enough, since that makes objects smaller.
func (m *memoryLimiter) free() error {
	budget := m.env.Memory
	if !budget.Exceeded() {
		m.exceededSince = time.Time{}
		return nil
	}
	usedByOthers := budget.Used() - m.pool.Usage().Memory
	room := budget.Limit() - budget.Limit()/marginDivisor - usedByOthers
	fits, err := m.shrinkLargest(room, (*openSegment).memory, m.offload)
	if fits || err != nil {
		m.exceededSince = time.Time{}
		return err
	}
	if m.exceededSince.IsZero() {
		m.exceededSince = time.Now()
	}
	if m.shouldWaitForOthers() {
		return nil
	}
	m.exceededSince = time.Now()
	_, err = m.shrinkLargest(room, (*openSegment).size, m.closeEarly)
	return err
}

// shouldWaitForOthers reports whether this task's open segments are too small to be worth closing yet.
func (m *memoryLimiter) shouldWaitForOthers() bool {
	var memory, content int64
	for _, w := range m.writers {
		for _, o := range w.open.objects {
			memory += o.buffer.memory()
			content += o.buffer.spillable()
		}
	}
	smallHolder := memory < m.env.Memory.Limit()/smallHolderDivisor
	// If all content is on disk, the segments' memory does not grow, so they can wait without limit.
	return smallHolder && (content == 0 || time.Since(m.exceededSince) < smallHolderWait)
}

// shrinkLargest shrinks the open segments, largest first by measure, until together they fit in room.
func (m *memoryLimiter) shrinkLargest(room int64, measure func(*openSegment) int64, shrink func(*writer) error) (fits bool, _ error) {
	type candidate struct {
		*writer
		measure, memory int64
	}
	var candidates []candidate
	var total int64
	for _, w := range m.writers {
		if memory := w.open.memory(); memory > 0 {
			candidates = append(candidates, candidate{w, measure(&w.open), memory})
			total += memory
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.measure, a.measure), a.partition.Compare(b.partition))
	})
	for _, c := range candidates {
		if total <= room {
			break
		}
		if err := shrink(c.writer); err != nil {
			return false, err
		}
		total -= c.memory - c.open.memory()
	}
	return total <= room, nil
}

// offload uploads the content that is large enough for a part, and spills the rest to disk.
func (m *memoryLimiter) offload(w *writer) error {
	for _, o := range w.open.objects {
		if o.canSendEarly() {
			o.sendPart(w.partitionCtx)
		}
		if !m.maySpill(w) {
			continue
		}
		if err := o.buffer.spill(); err != nil {
			m.warnOfDisk(err)
			break
		}
	}
	return nil
}

func (m *memoryLimiter) maySpill(w *writer) bool {
	limit := m.config.spillBytes
	// A segment that is being replayed cannot be closed early, so it may exceed the limit.
	return limit > 0 && (w.replay != nil || m.pool.Usage().Disk < limit)
}

func (m *memoryLimiter) warnOfDisk(err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // each attempt has another file name
	}
	m.env.WarnOnce(fmt.Sprintf("Cannot write a temporary file in %s (%v), so objects get smaller when memory is short; "+
		"point TMPDIR at a disk with room, or raise millrace.memory.budget.bytes", os.TempDir(), err))
}

func (m *memoryLimiter) closeEarly(w *writer) error {
	if !w.canRotate() {
		return nil
	}
	m.metrics.closedEarly.Add(1)
	return w.closeSegment()
}
