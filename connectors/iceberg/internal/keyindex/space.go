package keyindex

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

// Space is the memory and the disk that the caches of one task share.
type Space struct {
	Budget *connect.Budget
	Pool   *spool.Pool
	// MaxSpill is how many bytes the pool may have on disk.
	MaxSpill int64
}

// HasRoom reports whether an index may take more entries. It leaves half of the spill space free, for merging runs.
func (s Space) HasRoom(entries int64) bool {
	size := entries * EntrySize
	return s.Pool.Usage().Disk+size <= s.MaxSpill/2 || s.Budget.Used()+size <= s.Budget.Limit()/4
}

// Trim moves a buffer to disk if more than half of the budget is in use. The other half is for work that cannot be spilled.
func (s Space) Trim(b *spool.Buffer) error {
	if s.Budget.Used() <= s.Budget.Limit()/2 {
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
	before := b.Len()
	_, _ = b.Write(p) // It never fails.
	if before/blockSize == b.Len()/blockSize {
		return nil
	}
	return s.Trim(b)
}

// blockSize is the most that is read from a buffer at once, and the least that is spilled.
const blockSize = 64 << 10
