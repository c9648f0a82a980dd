//go:build servers && long

package mysql_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

const heapLimit = 128 << 20

// fillBlackHole logs rows of a mebibyte each in one transaction, and stores none.
func (r *rig) fillBlackHole(rows int) (lines []string) {
	r.exec("CREATE TABLE hole (id INT, body LONGBLOB) ENGINE=BLACKHOLE")
	r.start()
	r.stop()
	r.exec("BEGIN", "INSERT INTO items VALUES (1, 'first')")
	for id := range rows {
		r.exec(fmt.Sprintf("INSERT INTO hole VALUES (%d, REPEAT('x', 1 << 20))", id))
		lines = append(lines, fmt.Sprint(id))
	}
	r.exec("COMMIT")
	return lines
}

// watchHole makes a line of each row's id, fails on a growing heap, and notes the positions.
func (r *rig) watchHole(positions *[]int64) {
	r.deliver = func(record *connect.Record) (string, error) {
		if record.Topic != "east.shop.hole" {
			return "", nil
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		if memory.HeapAlloc > heapLimit {
			return "", fmt.Errorf("the heap has grown to %d MiB", memory.HeapAlloc>>20)
		}
		envelope := record.Value.Struct()
		*positions = append(*positions, envelope.Get("source").Struct().Get("pos").Int())
		return fmt.Sprint(envelope.Get("after").Struct().Get("id").Int()), nil
	}
}

// TestTransactionPast4GiB is not parallel, since it measures the process's heap.
func TestTransactionPast4GiB(t *testing.T) {
	const rows, unread = 4200, 20
	r := newRig(t, startServer(t))
	want := r.fillBlackHole(rows)
	var positions []int64
	r.watchHole(&positions)
	r.start()
	r.expect(want...)
	r.stop()
	if !slices.IsSorted(positions) || positions[rows-1] <= math.MaxUint32 {
		t.Fatalf("the rows' positions do not rise past 4 GiB; the last is %d", positions[rows-1])
	}

	inside := r.commits[slices.IndexFunc(r.commits, func(c commit) bool { return c.lines == rows-unread })].offset
	const rotateEventSize = 44
	files := r.db.Query(t, "SHOW BINARY LOGS")
	size, err := strconv.ParseInt(files[len(files)-2][1], 10, 64)
	r.check(err)
	after := connect.SourceOffset{"file": inside["file"], "pos": size - rotateEventSize}
	r.exec("INSERT INTO hole VALUES (-1, '')")
	for _, byPlace := range []string{"false", "true"} {
		r.props["gtid.ignore.on.recovery"] = byPlace
		r.store(inside, nil)
		r.start()
		r.expect(slices.Concat(want[rows-unread:], []string{"-1"})...)
		r.stop()
		r.store(after, nil)
		r.start()
		r.expect("-1")
		r.stop()
	}
}

func TestCompressedTransactionLargerThanTheHeap(t *testing.T) {
	r := newRig(t, startServer(t))
	r.exec("SET binlog_transaction_compression = ON")
	want := r.fillBlackHole(600)
	var positions []int64
	r.watchHole(&positions)
	r.start()
	r.expect(want...)
	if positions[0] != positions[len(positions)-1] {
		t.Error("the server did not compress the transaction")
	}
}
