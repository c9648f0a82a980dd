package record

import (
	"slices"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// RowsEvent is a binlog event with rows of a captured table, not yet decoded.
type RowsEvent struct {
	Table  *Table
	Layout *column.Layout
	Kind   column.RowsKind
	Body   []byte
	// Origin.Row is the first row to write: earlier ones were delivered before.
	Origin Origin
}

func (e *RowsEvent) imagesPerRow() int32 {
	if e.Kind == column.UpdateRows || e.Kind == column.PartialUpdateRows {
		return 2
	}
	return 1
}

// LastRow returns the number of the event's last row, or 0 for the zero event.
func (e *RowsEvent) LastRow() int32 {
	if e.Layout == nil {
		return 0
	}
	var count int32
	images, err := e.Layout.Images(e.Kind, e.Body)
	for ; err == nil && images.More(); count++ {
		err = images.Skip()
	}
	return max(count/e.imagesPerRow()-1, 0)
}

// image is one state of a row. The zero image stands for none.
type image struct{ key, row connect.Value }

func (w *Writer) newImage(t *Table) (image, column.Row) {
	row := w.batch.Struct(t.row)
	if t.key == nil {
		return image{row: row.Value()}, column.Row{Value: row.Values}
	}
	key := w.batch.Struct(t.key)
	return image{key.Value(), row.Value()}, column.Row{Value: row.Values, Key: key.Values}
}

// Rows writes an event's records, and returns how many rows it read.
func (w *Writer) Rows(e *RowsEvent) (count int, err error) {
	images, err := e.Layout.Images(e.Kind, e.Body)
	w.setOrigin(&e.Origin, e.Table.ID.Database, e.Table.ID.Name)
	if err == nil && e.Origin.Row > 0 {
		err = w.skipDelivered(e, &images)
	}
	for err == nil && images.More() {
		w.batch.Spill()
		w.setRow(&e.Origin, e.Origin.Row+int32(count))
		err = w.nextRow(e, &images)
		if err == nil {
			count++
		}
	}
	return count, err
}

// skipDelivered skips the rows that Debezium's offset counts as done. If the last of them changes a key,
// it is written again, since Debezium may have stored the offset after its delete and before its create.
func (w *Writer) skipDelivered(e *RowsEvent, images *column.Images) (err error) {
	for skip := (e.Origin.Row - 1) * e.imagesPerRow(); err == nil && skip > 0 && images.More(); skip-- {
		err = images.Skip()
	}
	if err != nil || !images.More() {
		return err
	}
	first, second, err := w.readRow(e, images)
	if err == nil && e.imagesPerRow() == 2 && !first.key.Equal(second.key) {
		w.setRow(&e.Origin, e.Origin.Row-1)
		w.update(e.Table, first, second)
	}
	return err
}

func (w *Writer) readRow(e *RowsEvent, images *column.Images) (first, second image, err error) {
	first, target := w.newImage(e.Table)
	err = images.Next(&w.decoder, target)
	if err == nil && e.imagesPerRow() == 2 {
		second, target = w.newImage(e.Table)
		err = images.Next(&w.decoder, target)
	}
	return first, second, err
}

func (w *Writer) nextRow(e *RowsEvent, images *column.Images) error {
	first, second, err := w.readRow(e, images)
	switch {
	case err != nil:
	case e.Kind == column.WriteRows:
		w.change(e.Table, debezium.OpCreate, first.key, connect.Value{}, first.row, w.headers)
	case e.Kind == column.DeleteRows:
		w.delete(e.Table, first, w.headers)
	default:
		w.update(e.Table, first, second)
	}
	return err
}

func (w *Writer) update(t *Table, before, after image) {
	sameKey := before.key.Equal(after.key)
	switch {
	case sameKey && w.config.Records.SkipUnchanged && before.row.Equal(after.row):
	case sameKey:
		w.change(t, debezium.OpUpdate, after.key, before.row, after.row, w.headers)
	default:
		w.delete(t, before, w.headersWith("__debezium.newkey", t.keySchema(after.key), after.key))
		w.change(t, debezium.OpCreate, after.key, connect.Value{}, after.row, w.headersWith("__debezium.oldkey", t.keySchema(before.key), before.key))
	}
}

func (w *Writer) headersWith(name string, schema *connect.Schema, key connect.Value) []connect.Header {
	return slices.Concat([]connect.Header{{Key: name, Schema: schema, Value: key}}, w.headers)
}

func (w *Writer) delete(t *Table, before image, headers []connect.Header) {
	w.change(t, debezium.OpDelete, before.key, before.row, connect.Value{}, headers)
	if w.config.Records.Tombstones {
		r := w.batch.Add(t.topic)
		r.KeySchema, r.Key = t.keySchema(before.key), before.key
		r.Headers = headers
	}
}

func (w *Writer) change(t *Table, operation string, key, before, after connect.Value, headers []connect.Header) {
	envelope := w.batch.Struct(t.envelopeSchema(before, after))
	nanos := w.now.UnixNano()
	v := envelope.Values[:envelopeNanos+1]
	v[envelopeBefore], v[envelopeAfter] = before, after
	v[envelopeSource] = w.newStruct(w.source, w.sourceBlock[:]...)
	v[envelopeOperation] = connect.String(operation)
	v[envelopeMillis], v[envelopeMicros], v[envelopeNanos] = connect.Int64(nanos/1e6), connect.Int64(nanos/1e3), connect.Int64(nanos)
	if w.Tally != nil && w.sourceBlock[sourceSnapshot].IsNull() {
		v[envelopeTransaction] = w.countRecord(t.Name)
	}
	r := w.batch.Add(t.topic)
	r.KeySchema, r.Key = t.keySchema(key), key
	r.ValueSchema, r.Value = envelope.Schema, envelope.Value()
	r.Headers = headers
}

// Truncate writes the record of a TRUNCATE.
func (w *Writer) Truncate(t *Table, o *Origin) {
	w.setOrigin(o, t.ID.Database, t.ID.Name)
	w.change(t, debezium.OpTruncate, connect.Value{}, connect.Value{}, connect.Value{}, w.headers)
}

// SnapshotRow is one row of a snapshot's query, as the server sent it.
type SnapshotRow struct {
	Packet []byte
	Marker Marker
}

// SnapshotRows writes a record for each row, and returns how many it wrote.
func (w *Writer) SnapshotRows(t *Table, o *Origin, rows []SnapshotRow) (int, error) {
	w.setOrigin(o, t.ID.Database, t.ID.Name)
	numbered := w.config.Records.Order && !t.HasKey()
	for i, row := range rows {
		w.batch.Spill()
		if numbered {
			w.numberRow(o)
		}
		read, target := w.newImage(t)
		if err := t.Plan.DecodeText(&w.decoder, row.Packet, target); err != nil {
			return i, err
		}
		w.sourceBlock[sourceSnapshot] = connect.String(string(row.Marker))
		w.change(t, debezium.OpRead, read.key, connect.Value{}, read.row, w.headers)
	}
	return len(rows), nil
}

// numberRow gives a snapshot's row an order of its own. Without a key, only that tells two equal rows from one that was delivered twice.
// The number is a suffix, so that the row still ranks below any later read at the same position.
func (w *Writer) numberRow(o *Origin) {
	var text [position.OrderLength + 17]byte
	numbered := strconv.AppendUint(append(o.Order.Append(text[:0], o.Row), '-'), w.keylessRows.Add(1), 16)
	w.sourceBlock[sourceOrder] = w.batch.String(numbered)
}

// AbsentRows writes a delete for each result row of the plan's KeySelectList.
func (w *Writer) AbsentRows(t *Table, o *Origin, keys [][]byte) error {
	w.setOrigin(o, t.ID.Database, t.ID.Name)
	for _, packet := range keys {
		w.batch.Spill()
		before, target := w.newImage(t)
		if err := t.Plan.DecodeAbsent(&w.decoder, packet, target); err != nil {
			return err
		}
		w.delete(t, before, w.headers)
	}
	return nil
}

// Trace returns the table, as database.table, and the binlog position that a change record came from.
func (f *Format) Trace(r *connect.Record) (table string, at report.Place, found bool) {
	if r.Value.IsNull() || len(r.ValueSchema.Fields) <= envelopeSource || r.ValueSchema.Fields[envelopeSource].Schema != f.source {
		return "", at, false
	}
	source := r.Value.Struct().Values[envelopeSource].Struct().Values
	at = report.Place{File: source[sourceFile].Text(), Pos: source[sourcePos].Int()}
	if gtid := source[sourceGTID]; !gtid.IsNull() {
		at.GTID = gtid.Text()
	}
	return source[sourceDatabase].Text() + "." + source[sourceTable].Text(), at, true
}
