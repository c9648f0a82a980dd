// Package gaps keeps the source's record of changes for which the binlog has no rows, and of
// the reloads that make up for them. The records lie in the schema history topic, in a form that
// Debezium skips. A [Journal] appends and follows them, and folds them into a [connect.Gaps].
package gaps

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

// Kind says what a [Record] tells of its tables.
type Kind string

// The kinds of record.
const (
	// Emptied means that every row below the record's place is gone.
	Emptied Kind = "emptied"
	// Dropped is Emptied for a name that has no table afterwards.
	Dropped Kind = "dropped"
	// Stale means that some rows may be wrong, missing or dead. Without a place, it concerns all that was read before the record.
	Stale Kind = "stale"
	// Skipped is Stale for a record that was not delivered. It also keeps a running reload from raising the floor.
	Skipped Kind = "skipped"
	// Lost is a sink's [connect.Loss].
	Lost Kind = "lost"
	// ReloadBegan and Reloaded enclose a reload. Both have the place where it began.
	ReloadBegan Kind = "reload_began"
	Reloaded    Kind = "reloaded"
	// MendRequested asks for a reload of stale tables.
	MendRequested Kind = "mend_requested"
	// MendRefused has the reason as its cause. An empty cause withdraws the refusal.
	MendRefused Kind = "mend_refused"
	// LogReplaced names no table. See [connect.Gaps.LogReplaced].
	LogReplaced Kind = "log_replaced"
	// Started and Stopped name no table, and hold a [Start] or a [Stop].
	Started Kind = "started"
	Stopped Kind = "stopped"
)

// Place is where in a table's changes something happened. See [connect.Floor].
type Place struct {
	Order string `json:"order"`
	File  string `json:"file"`
	Pos   int64  `json:"pos"`
}

// PlaceAt returns the place with an order, at a position in a binlog file.
func PlaceAt(order position.Order, file string, pos int64) Place {
	return Place{Order: string(order.Append(nil, 0)), File: file, Pos: pos}
}

// Record is one entry of the journal.
type Record struct {
	Kind   Kind                `json:"kind"`
	Tables []connect.TableName `json:"-"`
	// All stands for every table that is not dropped, in place of Tables.
	All   bool   `json:"all,omitempty"`
	At    Place  `json:"at,omitzero"`
	Cause string `json:"cause,omitempty"`
	// OnlyRemovesRows is that of [connect.Gap].
	OnlyRemovesRows bool `json:"onlyRemovesRows,omitempty"`
	// Recurs marks a gap that any transaction may repeat. It is left out while an earlier gap needs the same reload.
	Recurs bool `json:"recurs,omitempty"`
	// Sink and LossID identify a loss.
	Sink   string `json:"sink,omitempty"`
	LossID string `json:"lossId,omitempty"`
	Start  *Start `json:"start,omitempty"`
	Stop   *Stop  `json:"stop,omitempty"`
	// Recorded is set by the journal.
	Recorded time.Time `json:"recorded"`
}

const (
	serverPrefix = "millrace-gap:"
	// These keep a stored record well within Kafka's default limit.
	maxTablesPerRecord = 500
	maxCauseSize       = 1000
)

// storedRecord looks like a record of another server, which Debezium and the history's own recovery skip.
type storedRecord struct {
	Source struct {
		Server string `json:"server"`
	} `json:"source"`
	Position struct{} `json:"position"`
	Gap      Record   `json:"millrace_gap"`
	// Tables holds pairs of a database and a table.
	Tables [][2]string `json:"millrace_tables,omitempty"`
}

// encode returns several entries for a record with very many tables.
func encode(prefix string, r Record) (entries []connect.LogRecord) {
	stored := storedRecord{Gap: r}
	stored.Source.Server = serverPrefix + prefix
	parts := slices.Collect(slices.Chunk(r.Tables, maxTablesPerRecord))
	if len(parts) == 0 {
		parts = append(parts, nil)
	}
	for _, part := range parts {
		stored.Tables = stored.Tables[:0]
		for _, name := range part {
			stored.Tables = append(stored.Tables, [2]string{name.Database, name.Table})
		}
		value, _ := json.Marshal(stored) // Strings, numbers and the present time always encode.
		entries = append(entries, connect.LogRecord{Value: value})
	}
	return entries
}

// Decode reports false for an entry of the schema history that is no gap record of the connector with a topic.prefix.
func Decode(prefix string, value []byte) (r Record, ok bool) {
	if !history.MayBeOf(serverPrefix, value) {
		return r, false
	}
	var stored storedRecord
	if json.Unmarshal(value, &stored) != nil || stored.Source.Server != serverPrefix+prefix {
		return r, false
	}
	r = stored.Gap
	for _, name := range stored.Tables {
		r.Tables = append(r.Tables, connect.TableName{Database: name[0], Table: name[1]})
	}
	return r, true
}

func shortened(cause string) string {
	return strings.ToValidUTF8(cause[:min(len(cause), maxCauseSize)], "")
}
