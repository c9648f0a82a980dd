package connect

import (
	"context"
	"time"
)

// GapLog is a source's durable record of gaps: changes to its tables for which the database's log has no rows,
// such as a TRUNCATE or a dropped partition.
type GapLog interface {
	// Gaps returns what the source has recorded so far. Each call reads only what is new since the last.
	// If nothing is, it may return the same pointer again. Nobody changes the result.
	Gaps(ctx context.Context) (*Gaps, error)
	// RequestMend asks the source's task to reload stale tables. The request is stored, and holds until a table is reloaded.
	RequestMend(ctx context.Context, tables []TableName) error
	// ReportLoss makes tables stale, because a sink has missed some of their records. Reporting a loss again does nothing.
	ReportLoss(ctx context.Context, loss Loss) error
}

// TableName names a table of one [Database].
type TableName struct{ Database, Table string }

func (n TableName) String() string { return n.Database + "." + n.Table }

// Gaps is the state of a [GapLog].
type Gaps struct {
	ByTable map[TableName]TableGaps
	// Others is the state of any table that is not in ByTable.
	Others TableGaps
	// Definitions changes whenever [Database.Tables] may return something new.
	Definitions int64
	// LogReplaced means that the source has gone on in another server's log, or in one that was reset.
	// Since then, a file and a position alone do not tell which of two rows is the later.
	LogReplaced bool
}

// Of returns the state of a table.
func (g *Gaps) Of(table TableName) TableGaps {
	if state, found := g.ByTable[table]; found {
		return state
	}
	return g.Others
}

// TableGaps says which of a table's delivered rows are dead, and whether the rest can be trusted.
type TableGaps struct {
	// Emptied is where the table was last truncated, dropped, created or renamed away.
	Emptied Floor
	// Reloaded is where the last complete reload began. Kafka has every row of that reload,
	// but a reader may drop the rows below this floor only once it has read them all.
	Reloaded Floor
	// ReloadBegan is when that reload began.
	ReloadBegan time.Time
	// Stale lists the gaps above both floors, oldest first. While there is one, some rows may be wrong, missing or dead.
	Stale []Gap
	// MendRequested means that the source has been asked to reload the table, and has not finished that yet.
	MendRequested bool
	// MendRefused, unless empty, says why the source will not reload the table, and what to do instead.
	MendRefused string
}

// Floor is a place in a table's changes below which every delivered row is dead. The zero Floor is below all rows.
type Floor struct {
	// Order is compared, as text, with a row's source.order.
	Order string
	// File and Pos are for a row that lacks source.order: it is dead if its own file and position are less.
	// File is empty once the log has been replaced, since positions then do not compare.
	File string
	Pos  int64
	// Recorded is when the source recorded the floor.
	Recorded time.Time
}

// Gap is an event that has made a table stale.
type Gap struct {
	// Cause says what happened, such as "ALTER TABLE dropped a partition at binlog.000012:8731".
	Cause    string
	Recorded time.Time
	// OnlyRemovesRows is true for a gap that concerns nobody who keeps removed rows, such as a dropped partition.
	OnlyRemovesRows bool
	// Sink is the connector that has reported the gap as its [Loss], or "".
	Sink string
}

// Loss is a run of a source's records that a sink has not written.
type Loss struct {
	// Sink is the connector's name, and ID tells this loss from its others.
	Sink, ID string
	Tables   []TableName
	Cause    string
}
