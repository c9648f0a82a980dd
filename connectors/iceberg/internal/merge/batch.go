package merge

import (
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

// Batch collects changes for [Table.Apply], in any order. It spills to disk when memory is short, and fails only
// if that does. It is for one goroutine at a time.
type Batch struct {
	records recordLog
}

// NewBatch returns an empty batch.
func NewBatch(space scratch.Space) *Batch { return &Batch{records: newRecordLog(space)} }

// Upsert adds a row, which replaces the one with its key. It copies the row.
func (b *Batch) Upsert(row datafile.Row) error { return b.records.add([]byte{kindUpsert}, row) }

// Delete adds the removal of a row. It needs only the key, the shard and the order. If the table
// has no key it needs every value, and an update is a Delete and an Upsert with the same order.
func (b *Batch) Delete(row datafile.Row) error { return b.records.add([]byte{kindDelete}, row) }

// Size returns the bytes that the changes take.
func (b *Batch) Size() int64 { return b.records.data.Len() }

// Free empties the batch.
func (b *Batch) Free() { b.records.free() }

const kindUpsert, kindDelete = 0, 1

// recordLog is a list of records that may be larger than memory. It is read back in parts.
type recordLog struct {
	space scratch.Space
	data  spool.Buffer
	parts []logPart
	// partSize limits the memory that the work on a part takes.
	partSize int64
	record   []byte
}

type logPart struct {
	size    int64
	records int
}

// workPerRecord is about the memory that sorting and resolving a change takes, besides its row.
const workPerRecord = 256

func (p logPart) memory() int64 { return p.size + int64(p.records)*workPerRecord }

func newRecordLog(space scratch.Space) recordLog {
	return recordLog{space: space, data: space.Pool.NewBuffer(), partSize: min(space.Budget.Limit()/4, 1<<30)}
}

// add appends a record. All heads of a log have one length.
func (l *recordLog) add(head, text []byte) error {
	if len(l.parts) == 0 || l.isPartFull() {
		l.parts = append(l.parts, logPart{})
	}
	l.record = appendText(append(l.record[:0], head...), text)
	last := &l.parts[len(l.parts)-1]
	last.size += int64(len(l.record))
	last.records++
	return l.space.Write(&l.data, l.record)
}

func (l *recordLog) isPartFull() bool {
	return len(l.parts) > 0 && l.parts[len(l.parts)-1].memory() >= l.partSize
}

// eachPart passes the records to visit, a part at a time.
func (l *recordLog) eachPart(visit func(data []byte, records int) error) error {
	var start, largest int64
	for _, part := range l.parts {
		largest = max(largest, part.size)
	}
	buffer := make([]byte, largest)
	for _, part := range slices.Clone(l.parts) { // visit may add records.
		l.space.Pool.Hold(part.memory())
		data := buffer[:part.size]
		_, err := l.data.ReadAt(data, start)
		if err == nil {
			err = l.space.Trim(&l.data)
		}
		if err == nil {
			err = visit(data, part.records)
		}
		l.space.Pool.Hold(-part.memory())
		if err != nil {
			return err
		}
		start += part.size
	}
	return nil
}

func (l *recordLog) free() {
	l.data.Free()
	l.parts, l.record = nil, nil
}
