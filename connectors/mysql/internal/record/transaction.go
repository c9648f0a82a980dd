package record

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// KeyTransactionID names the open transaction in an offset.
const KeyTransactionID = "transaction_id"

const keyTableCount = "transaction_data_collection_order_"

// Tally counts one transaction's change records.
type Tally struct {
	id     string
	total  int64
	counts map[string]int64
	// tables are the keys of counts, in the order of their first records.
	tables []string
}

// RestoreTally returns the tally that an offset holds, or nil.
func RestoreTally(offset connect.SourceOffset) *Tally {
	id, _ := offset[KeyTransactionID].(string)
	if id == "" {
		return nil
	}
	t := &Tally{id: id, counts: map[string]int64{}}
	for _, key := range slices.Sorted(maps.Keys(offset)) {
		if table, found := strings.CutPrefix(key, keyTableCount); found {
			count, _ := offset[key].(int64)
			t.tables = append(t.tables, table)
			t.counts[table] = count
			t.total += count
		}
	}
	return t
}

// Store adds the tally to an offset.
func (t *Tally) Store(offset connect.SourceOffset) {
	offset[KeyTransactionID] = t.id
	for table, count := range t.counts {
		offset[keyTableCount+table] = count
	}
}

func (w *Writer) countRecord(table string) connect.Value {
	t := w.Tally
	if t.counts[table] == 0 {
		t.tables = append(t.tables, table)
	}
	t.total++
	t.counts[table]++
	return w.newStruct(w.transactionBlock, connect.String(t.id), connect.Int64(t.total), connect.Int64(t.counts[table]))
}

// Begin writes a transaction's first marker, and starts to count its records.
func (w *Writer) Begin(id string, micros int64) {
	w.Tally = &Tally{id: id, counts: map[string]int64{}}
	w.marker("BEGIN", connect.Value{}, connect.Value{}, micros)
}

// End writes the last marker of the open transaction, if there is one.
func (w *Writer) End(micros int64) {
	t := w.Tally
	if t == nil {
		return
	}
	collections := w.batch.Values(len(t.tables))
	for i, table := range javafmt.HashMapOrder(t.tables) {
		collections[i] = w.newStruct(w.collection, connect.String(table), connect.Int64(t.counts[table]))
	}
	w.marker("END", connect.Int64(t.total), connect.Array(collections), micros)
	w.Tally = nil
}

func (w *Writer) marker(status string, count, collections connect.Value, micros int64) {
	id := connect.String(w.Tally.id)
	r := w.batch.Add(w.config.Records.TransactionTopic)
	r.KeySchema, r.Key = w.transactionKey, w.newStruct(w.transactionKey, id)
	r.ValueSchema = w.transaction
	r.Value = w.newStruct(w.transaction, connect.String(status), id, count, collections, connect.Int64(micros/1000))
}
