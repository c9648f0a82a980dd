package connect

import (
	"context"
	"time"
)

// ChangeLog is a [Database]'s log of changes, such as MySQL's binlog. It gives meaning to the connector's offset,
// so that no other package needs to know the offset's members.
type ChangeLog interface {
	// Partition is the key under which the connector's offset is stored.
	Partition() SourcePartition
	// Progress says what a connector with this offset is doing. offset is nil if none is stored.
	Progress(offset SourceOffset) SourceProgress
	// End returns the end of the log.
	End(ctx context.Context) (LogPosition, error)
	// Find returns the last position at or before a target. It fails unless the connector could start there.
	Find(ctx context.Context, target LogTarget) (StartPosition, error)
}

// SourceProgress is what a source's offset says beyond its position in the log.
type SourceProgress struct {
	// InSnapshot means that the first snapshot is not finished, so the log is not being read yet.
	InSnapshot bool
	// Reloading means that some tables are being read in chunks beside the log, or are queued for that.
	Reloading bool
	// CompleteUntil is a time on the server before which every committed change has been delivered. It is zero if unknown.
	CompleteUntil time.Time
}

// LogTarget says where to read a log from: Time unless it is zero, else File and Pos, else after GTIDs.
type LogTarget struct {
	Time  time.Time
	File  string
	Pos   int64
	GTIDs string
}

// LogPosition is a place between two transactions of a [ChangeLog].
type LogPosition interface {
	String() string
	// ReachedBy reports whether a connector with this offset has delivered every change before the position.
	ReachedBy(offset SourceOffset) (bool, error)
	// Offset returns the offset that makes the connector start at the position. It keeps whatever the
	// current offset holds besides a position, such as the tables that wait for a snapshot.
	Offset(current SourceOffset) SourceOffset
}

// StartPosition is a position that a connector could start from.
type StartPosition struct {
	LogPosition
	// NextTransaction is the time of the transaction that follows, or zero if none does.
	NextTransaction time.Time
	// BytesAfter is how much of the log follows.
	BytesAfter int64
}
