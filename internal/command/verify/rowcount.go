package verify

import (
	"bytes"
	"maps"
	"slices"
)

// rowCount is the tally of one content of a row, in a table without a key. Each landed change adds such a row or removes one.
//
// As with a [keyState], MySQL's count must be the count after the last change in the old files, or after a later change.
type rowCount struct {
	inMySQL int
	// steps has what each change adds to the count, by its rank. A change that has landed twice counts once.
	steps   map[string]rowStep
	lastOld []byte
}

// rowStep has both flags for an update that leaves the row's content as it was.
type rowStep struct{ adds, removes bool }

func (c *rowCount) add(e *entry) {
	if e.origin == fromMySQL {
		c.inMySQL++
		return
	}
	if c.steps == nil {
		c.steps = map[string]rowStep{}
	}
	step := c.steps[string(e.rank)]
	c.steps[string(e.rank)] = rowStep{adds: step.adds || !e.deleted, removes: step.removes || e.deleted}
	if e.origin == fromOldFile && bytes.Compare(e.rank, c.lastOld) > 0 {
		c.lastOld = e.rank
	}
}

func (c *rowCount) compare() mismatch {
	landed := 0
	for _, rank := range slices.Sorted(maps.Keys(c.steps)) {
		if rank > string(c.lastOld) && max(landed, 0) == c.inMySQL {
			return mismatch{}
		}
		if c.steps[rank].adds {
			landed++
		}
		if c.steps[rank].removes {
			landed--
		}
	}
	switch surplus := max(landed, 0) - c.inMySQL; {
	case surplus > 0:
		return mismatch{kind: undeleted, rows: surplus}
	case surplus < 0:
		return mismatch{kind: missing, rows: -surplus}
	}
	return mismatch{}
}
