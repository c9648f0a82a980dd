package gaps

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps/settings"
)

// Start says under which epoch and settings a task writes from a position on. It is recorded only if either has changed.
type Start struct {
	Epoch    uint32          `json:"epoch"`
	Settings settings.Stored `json:"settings"`
	File     string          `json:"file,omitempty"`
	Pos      int64           `json:"pos,omitempty"`
	GTIDs    string          `json:"gtids,omitempty"`
	// Seconds is a time that no change after the position precedes, or 0 if none is known.
	Seconds int64 `json:"seconds,omitempty"`
}

// Stop is the committed offset at the end of a task. The next task learns from it which way a person has moved the offset.
type Stop struct {
	ServerID uint32 `json:"serverId"`
	File     string `json:"file"`
	Pos      int64  `json:"pos"`
	GTIDs    string `json:"gtids,omitempty"`
}

// LastRun returns the latest start and stop. Either is nil if there is none.
func (j *Journal) LastRun() (*Start, *Stop) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.fold.start, j.fold.stop
}

// IsStale reports whether a table has an open gap.
func (j *Journal) IsStale(table connect.TableName) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.fold.table(table).open) > 0
}

// IsDropped reports whether the records say that no table has a name.
func (j *Journal) IsDropped(table connect.TableName) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.fold.table(table).dropped
}
