package merge

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
)

// workload makes changes to a table of ten columns of its own, without allocating.
type workload struct {
	random   *rand.Rand
	textKeys bool
	// The keys from first up to next have been inserted, and some of them deleted.
	first, next int64
	order       uint64
	row         datafile.Row
	text        []byte
}

// textKeyID is the column that is the key if the keys are text.
const textKeyID = 7

func workloadColumns() (columns []iceberggo.NestedField) {
	text, number := iceberggo.StringType{}, iceberggo.Int64Type{}
	for i, of := range []iceberggo.Type{text, number, number, iceberggo.DecimalTypeOf(12, 2), iceberggo.Float64Type{}, text, iceberggo.TimestampType{}, iceberggo.BooleanType{}} {
		columns = append(columns, column(textKeyID+i, "c"+strconv.Itoa(i), of))
	}
	return columns
}

func newWorkload() *workload { return &workload{random: rand.New(rand.NewPCG(1, 2))} }

func (w *workload) hex(dst []byte, n uint64) []byte {
	var b [8]byte
	binary.BigEndian.PutUint64(b[:], n)
	return hex.AppendEncode(dst, b[:])
}

func (w *workload) rowOf(id int64) datafile.Row {
	w.order++
	n := w.random.Uint64()
	w.text = w.hex(append(w.hex(append(w.text[:0], "00000001-00000007-"...), w.order/50*4099), '-'), 1<<63+w.order%50)
	row := w.row[:0].AppendInt(id).AppendString("abcdefghijklmnopqrst"[id%20:][:1]).AppendBytes(w.text).AppendString("east").AppendString("shop").AppendString("orders")
	w.text = strconv.AppendInt(append(w.text[:0], "customer-"...), id, 10)
	if w.textKeys {
		w.text = w.hex(w.hex(w.text[:0], uint64(id)*0x9e3779b97f4a7c15), uint64(id)*0xc2b2ae3d27d4eb4f)
	}
	row = row.AppendBytes(w.text).AppendInt(int64(n % 100000)).AppendInt(int64(n >> 60)).AppendInt(int64(n >> 20 % 1000000)).AppendFloat(float64(n>>40%1000) / 8)
	w.text = strconv.AppendUint(append(w.text[:0], "a note about the order "...), n>>30%100000, 10)
	w.row = row.AppendBytes(w.text).AppendInt(1772323200e6 + int64(w.order)*1000).AppendBool(n&1 == 0)
	return w.row
}

// mix is the changes of one commit. Updates and deletes are of random rows, and expired are the oldest rows.
type mix struct{ inserts, updates, deletes, expired int }

func (m mix) size() int { return m.inserts + m.updates + m.deletes + m.expired }

func (w *workload) fill(batch *Batch, m mix) *Batch {
	for range m.inserts {
		check(batch.Upsert(w.rowOf(w.next)))
		w.next++
	}
	for range m.updates {
		check(batch.Upsert(w.rowOf(w.first + w.random.Int64N(w.next-w.first))))
	}
	for range m.deletes {
		check(batch.Delete(w.rowOf(w.first + w.random.Int64N(w.next-w.first))))
	}
	for range m.expired {
		check(batch.Delete(w.rowOf(w.first)))
		w.first++
	}
	return batch
}

// commit also does the upkeep that is due afterwards.
func (w *workload) commit(l *lake, table *Table, m mix) {
	l.now = l.now.Add(time.Minute)
	check(table.Apply(l.ctx, w.fill(NewBatch(table.env.Space), m)))
	check(table.Commit(l.ctx, Commit{Complete: l.now}))
	l.settle(table)
}
