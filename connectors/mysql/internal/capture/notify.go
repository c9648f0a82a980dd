package capture

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Notifier writes Debezium's notifications about one snapshot, to the log and to the next batch.
type Notifier struct {
	Source Source
	Out    *Output
	// SignalID is that of an incremental snapshot's signal, and "" for any other snapshot.
	SignalID string
	Tables   []tabledef.TableID
}

// NotificationsEnabled reports whether a [Notifier] writes anything.
func (s Source) NotificationsEnabled() bool {
	return s.Config.Notifications.Topic != "" || s.Config.Notifications.Log
}

// Started announces the snapshot and its tables.
func (n Notifier) Started() {
	if n.SignalID == "" {
		n.send("STARTED")
	} else {
		n.Step("STARTED")
	}
	n.Step("DATA_COLLECTIONS_RESOLVED")
}

// InProgress announces that a table is being read. pairs are further names and values.
func (n Notifier) InProgress(id tabledef.TableID, pairs ...string) {
	n.Step("IN_PROGRESS", append(pairs, "current_collection_in_progress", id.String())...)
}

// TableRead announces that a table has been read to its end.
func (n Notifier) TableRead(id tabledef.TableID, rows int64) {
	if rows == 0 && n.SignalID != "" {
		n.tableEnded(id, rows, "EMPTY")
	} else {
		n.tableEnded(id, rows, "SUCCEEDED")
	}
}

// TableFailed announces that a table is left out after an error.
func (n Notifier) TableFailed(id tabledef.TableID, rows int64) {
	n.tableEnded(id, rows, "SQL_EXCEPTION")
}

func (n Notifier) tableEnded(id tabledef.TableID, rows int64, status string) {
	n.Step("TABLE_SCAN_COMPLETED", "scanned_collection", id.String(), "total_rows_scanned", strconv.FormatInt(rows, 10), "status", status)
}

// Completed announces the snapshot's end.
func (n Notifier) Completed() { n.send("COMPLETED") }

// Step sends a notification that lists the snapshot's tables.
func (n Notifier) Step(kind string, pairs ...string) {
	if !n.Source.NotificationsEnabled() {
		return
	}
	names := make([]string, len(n.Tables))
	for i, id := range n.Tables {
		names[i] = id.String()
	}
	n.send(kind, append(pairs, "data_collections", strings.Join(names, ","))...)
}

func (n Notifier) send(kind string, pairs ...string) {
	cfg := n.Source.Config
	message := record.Notification{
		ID: cmp.Or(n.SignalID, uuid.NewString()), Type: kind, Aggregate: "Initial Snapshot",
		Data: map[string]string{"connector_name": cfg.Records.Prefix},
	}
	if n.SignalID != "" {
		message.Aggregate = "Incremental Snapshot"
	}
	for pair := range slices.Chunk(pairs, 2) {
		message.Data[pair[0]] = pair[1]
	}
	if cfg.Notifications.Log {
		n.Source.Report.Log.Info("notification", "id", message.ID, "aggregate_type", message.Aggregate, "type", kind, "additional_data", message.Data)
	}
	if cfg.Notifications.Topic != "" {
		n.Out.Write(func(w *record.Writer) { w.Notification(message) })
	}
}
