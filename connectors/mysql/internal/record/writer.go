package record

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
)

// Marker is the value of source.snapshot.
type Marker string

// The markers. A record from the binlog has none.
const (
	Streamed     Marker = ""
	InSnapshot   Marker = "true"
	First        Marker = "first"
	FirstInTable Marker = "first_in_data_collection"
	LastInTable  Marker = "last_in_data_collection"
	Last         Marker = "last"
	Incremental  Marker = "incremental"
)

// Origin is what a record's source block says about where it comes from.
type Origin struct {
	Micros   int64
	ServerID uint32
	Row      int32
	GTID     position.GTID
	File     string
	Pos      int64
	// Thread is negative and Query empty if unknown.
	Thread int64
	Query  string
	Marker Marker
	Order  position.Order
}

// Writer adds records to a batch, for one goroutine at a time.
type Writer struct {
	*Format
	batch   *connect.SourceBatch
	decoder column.Decoder
	// now is the processing time of the batch's records, which the envelope's ts_ms shows.
	now time.Time
	// sourceBlock is the source block of the records being written.
	sourceBlock [sourceFields]connect.Value
	// Tally, if set, numbers the rows of the open transaction.
	Tally *Tally
}

// NewWriter returns a writer that tells onFailure of values that it leaves out.
func (f *Format) NewWriter(onFailure func(column.Failure)) *Writer {
	return &Writer{Format: f, decoder: column.Decoder{OnFailure: onFailure}}
}

// Use directs later records to a batch.
func (w *Writer) Use(batch *connect.SourceBatch) {
	w.batch = batch
	w.decoder.Arena = &batch.Arena
	w.now = time.Now()
}

func (w *Writer) setOrigin(o *Origin, database, table string) {
	w.sourceBlock = [sourceFields]connect.Value{
		sourceVersion:   connect.String(buildinfo.Version),
		sourceConnector: connect.String(string(w.config.Flavor)),
		sourceName:      connect.String(w.config.Records.Prefix),
		sourceMillis:    connect.Int64(o.Micros / 1000),
		sourceSnapshot:  textOrNull(string(o.Marker)),
		sourceDatabase:  connect.String(database),
		sourceMicros:    connect.Int64(o.Micros),
		sourceNanos:     connect.Int64(o.Micros * 1000),
		sourceTable:     textOrNull(table),
		sourceServerID:  connect.Int64(int64(o.ServerID)),
		sourceFile:      connect.String(o.File),
		sourcePos:       connect.Int64(o.Pos),
		sourceQuery:     textOrNull(o.Query),
	}
	if !o.GTID.IsZero() {
		var text [96]byte
		w.sourceBlock[sourceGTID] = w.batch.String(o.GTID.Append(text[:0]))
	}
	if o.Thread >= 0 {
		w.sourceBlock[sourceThread] = connect.Int64(o.Thread)
	}
	w.setRow(o, o.Row)
}

func (w *Writer) setRow(o *Origin, row int32) {
	w.sourceBlock[sourceRow] = connect.Int32(row)
	if w.config.Records.Order {
		var text [position.OrderLength]byte
		w.sourceBlock[sourceOrder] = w.batch.String(o.Order.Append(text[:0], row))
	}
}

func textOrNull(text string) connect.Value {
	if text == "" {
		return connect.Value{}
	}
	return connect.String(text)
}

func (w *Writer) newStruct(schema *connect.Schema, values ...connect.Value) connect.Value {
	s := w.batch.Struct(schema)
	copy(s.Values, values)
	return s.Value()
}

// SchemaChange writes the record of one change by a DDL statement. tables lists
// all tables that the statement touches in the same database.
func (w *Writer) SchemaChange(o *Origin, change ddl.Change, tables string) {
	w.setOrigin(o, change.Database, tables)
	if change.Kind == ddl.Other || change.Kind == ddl.AlterDatabase {
		w.sourceBlock[sourceTable] = connect.String("")
	}
	database := connect.String(change.Database)
	r := w.batch.Add(w.config.Records.Prefix)
	r.Partition = 0
	r.Headers = w.headers
	r.KeySchema, r.Key = w.schemaChangeKey, w.newStruct(w.schemaChangeKey, database)
	r.ValueSchema, r.Value = w.schemaChange, w.newStruct(w.schemaChange,
		w.newStruct(w.source, w.sourceBlock[:]...), connect.Int64(w.now.UnixMilli()), database, connect.Value{},
		connect.String(change.SQL), history.TableChanges(w.tableChanges, change, w.config.Records.Comments))
}

// Heartbeat writes a heartbeat record.
func (w *Writer) Heartbeat() {
	r := w.batch.Add(w.config.Records.HeartbeatTopic)
	r.Partition = 0
	r.KeySchema, r.Key = w.heartbeatKey, w.newStruct(w.heartbeatKey, connect.String(w.config.Records.Prefix))
	r.ValueSchema, r.Value = w.heartbeat, w.newStruct(w.heartbeat, connect.Int64(w.now.UnixMilli()))
}
