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

// Notifier announces the steps of one snapshot with the next batch.
type Notifier struct {
	Task *Task
	// Signal is the id of an incremental snapshot's signal, and "" for any other snapshot.
	Signal string
	Tables []tabledef.TableID
}

// Started announces the snapshot and its tables.
func (n Notifier) Started() {
	if n.Signal == "" {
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

// Scanned announces the end of a table, which with !done was given up.
func (n Notifier) Scanned(id tabledef.TableID, rows int64, done bool) {
	status := "SUCCEEDED"
	switch {
	case !done:
		status = "SQL_EXCEPTION"
	case rows == 0 && n.Signal != "":
		status = "EMPTY"
	}
	n.Step("TABLE_SCAN_COMPLETED", "scanned_collection", id.String(), "total_rows_scanned", strconv.FormatInt(rows, 10), "status", status)
}

// Completed announces the snapshot's end.
func (n Notifier) Completed() { n.send("COMPLETED") }

// Step announces anything that names the snapshot's tables.
func (n Notifier) Step(kind string, pairs ...string) {
	if settings := n.Task.Config.Notifications; settings.Topic == "" && !settings.Log {
		return
	}
	names := make([]string, len(n.Tables))
	for i, id := range n.Tables {
		names[i] = id.String()
	}
	n.send(kind, append(pairs, "data_collections", strings.Join(names, ","))...)
}

func (n Notifier) send(kind string, pairs ...string) {
	t := n.Task
	note := record.Notification{
		ID: cmp.Or(n.Signal, uuid.NewString()), Type: kind, Aggregate: "Initial Snapshot",
		Data: map[string]string{"connector_name": t.Config.Records.Prefix},
	}
	if n.Signal != "" {
		note.Aggregate = "Incremental Snapshot"
	}
	for pair := range slices.Chunk(pairs, 2) {
		note.Data[pair[0]] = pair[1]
	}
	if t.Config.Notifications.Log {
		t.Report.Log.Info("notification", "id", note.ID, "aggregate_type", note.Aggregate, "type", kind, "additional_data", note.Data)
	}
	if t.Config.Notifications.Topic != "" {
		t.Out.Write(func(w *record.Writer) { w.Notification(note) })
	}
}
