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
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

const heapLimit = 128 << 20

// fillBlackHole logs rows of a mebibyte each in one transaction, and stores none.
func (h *harness) fillBlackHole(rows int) (lines []string) {
	h.Exec("CREATE TABLE hole (id INT, body LONGBLOB) ENGINE=BLACKHOLE")
	h.Start()
	h.Stop()
	h.Exec("BEGIN", "INSERT INTO items VALUES (1, 'first')")
	for id := range rows {
		h.Exec(fmt.Sprintf("INSERT INTO hole VALUES (%d, REPEAT('x', 1 << 20))", id))
		lines = append(lines, fmt.Sprint(id))
	}
	h.Exec("COMMIT")
	return lines
}

// watchBlackHole makes a line of each row's id, fails on a growing heap, and notes the positions.
func (h *harness) watchBlackHole(positions *[]int64) {
	h.Deliver = func(record *connect.Record) (string, error) {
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
	h := newHarness(t, startServer(t))
	want := h.fillBlackHole(rows)
	var positions []int64
	h.watchBlackHole(&positions)
	h.Start()
	h.Expect(want...)
	h.Stop()
	if !slices.IsSorted(positions) || positions[rows-1] <= math.MaxUint32 {
		t.Fatalf("the rows' positions do not rise past 4 GiB; the last is %d", positions[rows-1])
	}

	inside := h.Commits[slices.IndexFunc(h.Commits, func(c mysqltest.Commit) bool { return c.Lines == rows-unread })].Offset
	const rotateEventSize = 44
	files := h.Query("SHOW BINARY LOGS")
	size, err := strconv.ParseInt(files[len(files)-2][1], 10, 64)
	h.Check(err)
	after := connect.SourceOffset{"file": inside["file"], "pos": size - rotateEventSize}
	h.Exec("INSERT INTO hole VALUES (-1, '')")
	for _, byPlace := range []string{"false", "true"} {
		h.Props["gtid.ignore.on.recovery"] = byPlace
		h.Store(inside, nil)
		h.Start()
		h.Expect(slices.Concat(want[rows-unread:], []string{"-1"})...)
		h.Stop()
		h.Store(after, nil)
		h.Start()
		h.Expect("-1")
		h.Stop()
	}
}

func TestCompressedTransactionLargerThanTheHeap(t *testing.T) {
	h := newHarness(t, startServer(t))
	h.Exec("SET binlog_transaction_compression = ON")
	want := h.fillBlackHole(600)
	var positions []int64
	h.watchBlackHole(&positions)
	h.Start()
	h.Expect(want...)
	if positions[0] != positions[len(positions)-1] {
		t.Error("the server did not compress the transaction")
	}
}
