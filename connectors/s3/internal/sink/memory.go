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
)

const (
	// A task that holds less than one in minorShare of the budget leaves it to the
	// others to make room for this long, since its own objects would be tiny.
	minorShare    = 16
	minorPatience = time.Second
)

// pushBack holds up consuming while memory is short and uploads are about to
// free some of this task's.
func (t *Task) pushBack(ctx context.Context) error {
	if err := t.freeMemory(); err != nil || !t.env.Memory.Exceeded() {
		return err
	}
	var inDrafts int64
	for _, w := range t.writers {
		inDrafts += w.draft.held()
	}
	return t.await(ctx, func() bool { return !t.env.Memory.Exceeded() || t.pool.Usage().Memory <= inDrafts })
}

// freeMemory shrinks the largest drafts until the worker is back within its
// budget, or enough is on its way out. It seals only what it cannot move out of
// memory, since sealing makes objects smaller.
func (t *Task) freeMemory() error {
	budget := t.env.Memory
	if !budget.Exceeded() {
		t.shortSince = time.Time{}
		return nil
	}
	// The margin spares the next batch from going through all this again.
	room := budget.Limit() - budget.Limit()/minorShare - (budget.Used() - t.pool.Usage().Memory)
	if fits, err := t.shrinkLargest(room, (*draft).held, (*writer).offload); fits || err != nil {
		t.shortSince = time.Time{}
		return err
	}
	if t.leavesItToOthers() {
		return nil
	}
	t.shortSince = time.Now()
	_, err := t.shrinkLargest(room, (*draft).size, (*writer).sealEarly)
	return err
}

// leavesItToOthers reports whether this task's drafts are too small to be worth sealing.
func (t *Task) leavesItToOthers() bool {
	if t.shortSince.IsZero() {
		t.shortSince = time.Now()
	}
	var held, content int64
	for _, w := range t.writers {
		for _, o := range w.draft.objects {
			held, content = held+o.fixed+o.spillable(), content+o.spillable()
		}
	}
	// Without content in memory the drafts do not grow, so they can wait for good.
	return held < t.env.Memory.Limit()/minorShare && (content == 0 || time.Since(t.shortSince) < minorPatience)
}

// shrinkLargest goes through the drafts by a measure, until together they fit in room.
func (t *Task) shrinkLargest(room int64, measure func(*draft) int64, shrink func(*writer) error) (fits bool, _ error) {
	type measured struct {
		*writer
		measure, held int64
	}
	var writers []measured
	var total int64
	for _, w := range t.writers {
		if held := w.draft.held(); held > 0 {
			writers, total = append(writers, measured{w, measure(&w.draft), held}), total+held
		}
	}
	slices.SortFunc(writers, func(a, b measured) int {
		return cmp.Or(cmp.Compare(b.measure, a.measure), a.partition.Compare(b.partition))
	})
	for _, w := range writers {
		if total <= room {
			break
		}
		if err := shrink(w.writer); err != nil {
			return false, err
		}
		total -= w.held - w.draft.held()
	}
	return total <= room, nil
}

// offload sends early parts, and moves the rest to disk.
func (w *writer) offload() error {
	for _, o := range w.draft.objects {
		if o.canSendEarly() {
			o.sendPart(w.background)
		}
		// A cut that is being replayed cannot be sealed early, so the limit gives way.
		if limit := w.config.spillBytes; limit == 0 || w.replay == nil && w.pool.Usage().Disk >= limit {
			continue
		}
		if err := o.spill(); err != nil {
			w.warnOfDisk(err)
			break
		}
	}
	return nil
}

func (s *shared) warnOfDisk(err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // each attempt has another file name
	}
	s.env.WarnOnce(fmt.Sprintf("Cannot write a temporary file in %s (%v), so objects get smaller when memory is short; "+
		"point TMPDIR at a disk with room, or raise millrace.memory.budget.bytes", os.TempDir(), err))
}

func (w *writer) sealEarly() error {
	if !w.canRotate() {
		return nil
	}
	w.metrics.memoryCuts.Add(1)
	return w.seal()
}
