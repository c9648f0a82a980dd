package table

import (
	"context"
	"encoding/json"
	"errors"
)

// MirrorSink is a sink connector that can keep tables with the rows that MySQL has.
// Its methods are called on an instance filled in from the connector's config, outside its tasks.
type MirrorSink interface {
	// IsMirror reports whether the config asks for that. Only then may the other methods be called.
	IsMirror() bool
	OpenMirror(ctx context.Context, connector string) (Mirror, error)
	// TableSettings returns the settings of the connector with this name.
	TableSettings(connector string) SinkSettings
}

// ErrOtherColumns means that a mirrored table has the columns of an earlier or a later time than its model.
var ErrOtherColumns = errors.New("the mirror does not have today's columns")

// Mirror is the tables of a [MirrorSink]. It only reads.
type Mirror interface {
	Layout
	// Load returns the floors that a table has applied. It is safe for concurrent use.
	Load(ctx context.Context, table string) (floors []StoredFloor, exists bool, err error)
	// Snapshot returns a table as it is now, which is empty if the sink has not created it. It may fail with [ErrOtherColumns].
	Snapshot(ctx context.Context, t *Table) (MirrorSnapshot, error)
	// Canonical is [Field.Canonical], but gives the text that a [MirroredRow] has for the same value.
	Canonical(f *Field, value json.RawMessage, to Type) (text string, ok bool)
	Close()
}

// MirrorSnapshot is one state of a mirrored table.
type MirrorSnapshot interface {
	// Files returns how many files hold its rows.
	Files() int
	// Rows visits the rows of one of the files. It is safe for concurrent use. A row is valid only until visit returns.
	Rows(ctx context.Context, file int, visit func(*MirroredRow) error) error
}

// MirroredRow is a row that a query of a mirror shows.
type MirroredRow struct {
	Shard ShardID
	// Order is the source.order of the row's last change.
	Order string
	// Value returns a column's canonical text. If the column's type cannot hold the value, it returns false.
	Value func(c *Column) (text string, ok bool)
}
