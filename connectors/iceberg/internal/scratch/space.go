// Package scratch decides which of a task's buffers stay in memory, and which go to its spill file.
package scratch

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

const (
	// minSpill is the least that is worth a write to disk while a buffer grows.
	minSpill = 64 << 10
	// maxInMemory keeps one large buffer from pushing out many small ones.
	maxInMemory = 16 << 20
)

// Space is the memory and the disk that one task works with. It is safe for concurrent use.
type Space struct {
	Budget *connect.Budget
	Pool   *spool.Pool
	// MaxSpill is how many bytes the pool should have on disk.
	MaxSpill int64
}

// NewSpace returns a space with a pool of its own, which the caller closes.
func NewSpace(budget *connect.Budget, maxSpill int64) Space {
	return Space{Budget: budget, Pool: spool.NewPool(budget), MaxSpill: maxSpill}
}

// HasRoom reports whether a cache may grow by size bytes. It leaves half of the spill space for work in progress.
func (s Space) HasRoom(size int64) bool {
	return s.Pool.Usage().Disk+size <= s.MaxSpill/2 || s.Budget.Used()+size <= s.Budget.Limit()/4
}

// Trim moves a buffer to disk if more than half of the budget is in use. The other half is for work that cannot be spilled.
func (s Space) Trim(b *spool.Buffer) error {
	if s.Budget.Used() <= s.Budget.Limit()/2 && b.Usage().Memory <= maxInMemory {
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
		n := min(len(p), minSpill-int(b.Len()%minSpill))
		_, _ = b.Write(p[:n]) // It never fails.
		p = p[n:]
		if b.Len()%minSpill == 0 {
			err := s.Trim(b)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
