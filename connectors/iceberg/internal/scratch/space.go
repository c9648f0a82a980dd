// Package scratch decides which of a task's buffers stay in memory, and which go to its spill file.
package scratch

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

const (
	// A growing buffer is trimmed after each largeStep bytes. One that is not large has a shorter step, since a task may have thousands.
	smallStep, largeStep = 16 << 10, 64 << 10
	// By default, buffers stay in memory while at most this part of the budget is in use. The rest is for work that cannot be spilled, and for
	// what the budget does not count: the tables' metadata, Kafka's replies, garbage, and the program. A spill file is mostly read from the cache.
	bufferShare = 16
)

// Space is the memory and the disk that one task works with. It is safe for concurrent use.
type Space struct {
	Budget *connect.Budget
	Pool   *spool.Pool
	// MaxSpill is how many bytes the pool should have on disk.
	MaxSpill int64
	// SpillAbove is how many bytes of the budget may be in use before buffers go to disk.
	SpillAbove int64
}

// NewSpace returns a space with a pool of its own, which the caller closes.
func NewSpace(budget *connect.Budget, maxSpill int64) Space {
	return Space{Budget: budget, Pool: spool.NewPool(budget), MaxSpill: maxSpill, SpillAbove: budget.Limit() / bufferShare}
}

// HasRoom reports whether a cache may grow by size bytes. It leaves half of the spill space for work in progress.
func (s Space) HasRoom(size int64) bool {
	return s.Pool.Usage().Disk+size <= s.MaxSpill/2 || s.Budget.Used()+size <= s.Budget.Limit()/4
}

// Trim moves a buffer to disk if memory is short.
func (s Space) Trim(b *spool.Buffer) error {
	if s.Budget.Used() <= s.SpillAbove {
		return nil
	}
	err := b.Spill()
	if err != nil {
		return fmt.Errorf("cannot write the spill file: %w; make room in the temporary folder, or set TMPDIR to another", err)
	}
	return nil
}

// Write appends to a buffer, and trims it now and then.
func (s Space) Write(b *spool.Buffer, p []byte) error {
	for len(p) > 0 {
		step := int64(smallStep)
		if b.Len() >= spool.LargeBuffer {
			step = largeStep
		}
		n := min(len(p), int(step-b.Len()&(step-1)))
		_, _ = b.Write(p[:n]) // It never fails.
		p = p[n:]
		if b.Len()&(step-1) == 0 {
			err := s.Trim(b)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
