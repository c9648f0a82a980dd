package consoleapi

import "time"

// Tables is a page of a connector's tables. Trouble comes first, and equals are in order of name.
type Tables struct {
	Now time.Time `json:"now"`
	// Total counts the tables that match, on all pages.
	Total  int     `json:"total"`
	Tables []Table `json:"tables"`
	// Problem says why tables or figures may be missing.
	Problem string `json:"problem,omitempty"`
}

// Table is a table that a source captures, or that a sink writes.
type Table struct {
	// Name is DATABASE.TABLE for a source, and the name in the warehouse for a sink.
	Name  string     `json:"name"`
	State TableState `json:"state"`
	// Problem says why it is set aside, stale or suspect.
	Problem *Problem `json:"problem,omitempty"`
	// Rate is in records a second.
	Rate *Figure `json:"rate,omitempty"`
	// LagSeconds is how far Kafka's copy is behind the server. Only a source's tables have it.
	LagSeconds *Figure `json:"lag_seconds,omitempty"`
	// FreshnessSeconds is how far the warehouse's copy is behind the server. For a source, it is that of its slowest sink.
	FreshnessSeconds *Figure `json:"freshness_seconds,omitempty"`
	// Snapshot is set while the table is being read.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	// Origins are the captured tables that feed a sink's table, if the sink knows them.
	Origins []Origin `json:"origins,omitempty"`
}

// Origin is a table of a source.
type Origin struct {
	Connector string `json:"connector"`
	Table     string `json:"table"`
}

// TableState is what is happening to a table.
type TableState string

// The states of a table, worst first.
const (
	// TableSetAside means that its changes are not delivered.
	TableSetAside TableState = "set_aside"
	// TableSuspect means that the warehouse may have wrong rows, and TableStale that the source knows of a gap.
	TableSuspect TableState = "suspect"
	TableStale   TableState = "stale"
	TableLoading TableState = "loading"
	// TableQueued waits for a snapshot.
	TableQueued TableState = "queued"
	TableOK     TableState = "ok"
)

// Columns is the definition of a captured table, and its history.
type Columns struct {
	Now     time.Time `json:"now"`
	Name    string    `json:"name"`
	Columns []Column  `json:"columns"`
	// History is newest first. The last entry is the first known definition, and has no changes.
	History []Definition `json:"history"`
}

// Column is a column of a captured table.
type Column struct {
	Name string `json:"name"`
	// Type is the server's, such as "decimal(10,2)" or "int unsigned".
	Type    string `json:"type"`
	NotNull bool   `json:"not_null"`
	InKey   bool   `json:"in_key"`
	// Masked means that a setting masks or truncates its values.
	Masked  bool   `json:"masked"`
	Comment string `json:"comment,omitempty"`
}

// Definition is one version of a table's columns.
type Definition struct {
	// At is when it took effect, and Position where in the server's log.
	At       *time.Time `json:"at,omitempty"`
	Position string     `json:"position,omitempty"`
	// Changes say how it differs from the one before, such as "renamed price to amount".
	Changes []string `json:"changes"`
}
