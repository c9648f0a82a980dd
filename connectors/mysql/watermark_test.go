//go:build servers

package mysql_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

func (h *harness) watermark() time.Time {
	millis, _ := h.LastOffset()["millrace_watermark"].(int64)
	return time.UnixMilli(millis)
}

func watermark(h *harness) {
	h.refuseLateRecords()
	h.Exec("CREATE TABLE slow (id INT PRIMARY KEY)", "INSERT INTO slow VALUES (1), (2), (3)")
	h.UseAccount("SELECT, PROCESS, REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
	h.resumable("1")
	h.Props["millrace.snapshot.max.rows.per.second"] = "2"
	h.Exec("BEGIN", "INSERT INTO items VALUES (1, 'pen')")
	h.Start()
	h.Await("a watermark", func() bool { return h.watermark().UnixMilli() > 0 })
	for _, c := range h.AllCommits() {
		if c.Offset["millrace_watermark"] != nil && c.Lines < 3 {
			h.Fatalf("the offset %v has a watermark before the snapshot's last row", c.Offset)
		}
	}
	time.Sleep(1500 * time.Millisecond) // The watermark gets its chance to pass the open transaction.
	h.Exec("COMMIT")
	h.Expect("r slow id=1", "r slow id=2", "r slow id=3", "c items id=1 name=pen")
	now := time.Now()
	h.Await("the watermark to move while idle", func() bool { return h.watermark().After(now) })
}

// refuseLateRecords turns the watermark on, and fails the task on a record that is dated before it, or whose date had to be moved up to it.
func (h *harness) refuseLateRecords() {
	h.Cleanup(func() {
		if h.Metric("millrace_mysql_warnings_total", "kind", "late_change", "table", "shop.items") > 0 {
			h.Error("the watermark did not wait for a change")
		}
	})
	h.refuseEarlyDates()
}

func (h *harness) refuseEarlyDates() {
	h.Props["millrace.source.watermark"] = "true"
	h.Deliver = func(record *connect.Record) (string, error) {
		if dated := time.UnixMilli(record.Value.Struct().Get("source").Struct().Get("ts_ms").Int()); dated.Before(h.watermark()) {
			return "", fmt.Errorf("a record of %v follows the watermark %v", dated, h.watermark())
		}
		return mysqltest.Describe(record), nil
	}
}

func watermarkAndXA(h *harness) {
	h.refuseLateRecords()
	h.Start()
	h.Await("a watermark", func() bool { return h.watermark().UnixMilli() > 0 })
	end := h.prepare("slow", "INSERT INTO items VALUES (1, 'pen')")
	time.Sleep(2500 * time.Millisecond) // The watermark gets its chance to pass the prepared rows.
	end("COMMIT")
	h.Expect("c items id=1 name=pen")
	now := time.Now()
	h.Await("the watermark to move on", func() bool { return h.watermark().After(now) })
}

func watermarkAndEarlierXA(h *harness) {
	h.refuseEarlyDates()
	end := h.prepare("early", "INSERT INTO items VALUES (1, 'pen')")
	prepared := time.Now()
	h.Props["snapshot.mode"] = "no_data"
	h.Props["snapshot.locking.mode"] = "none"
	h.UseAccount(captureGrants)
	h.Start()
	h.Await("the watermark to pass the prepared rows", func() bool { return h.watermark().After(prepared) })
	end("COMMIT")
	h.Expect("c items id=1 name=pen")
	h.ExpectWarning("late_change", "shop.items")
}

func watermarkWithoutProcessGrant(h *harness) {
	h.refuseEarlyDates()
	h.Start()
	h.Exec("BEGIN", "INSERT INTO items VALUES (1, 'pen')")
	inserted := time.Now()
	h.Await("the watermark to pass the open transaction", func() bool { return h.watermark().After(inserted) })
	h.Exec("COMMIT")
	h.Expect("c items id=1 name=pen")
}

func TestWatermarkOfADelayedReplica(t *testing.T) {
	t.Parallel()
	primary := startServer(t)
	replica := replicaOf(t, primary)
	h := newHarness(t, primary)
	h.awaitReplica(replica)
	h.moveTo(replica)
	h.Exec("STOP REPLICA", "CHANGE REPLICATION SOURCE TO SOURCE_DELAY=4", "START REPLICA")
	h.refuseLateRecords()
	h.Start()
	h.Await("a watermark", func() bool { return h.watermark().UnixMilli() > 0 })
	for id, change := range [][]string{{"DO 0"}, {"STOP REPLICA IO_THREAD"}} {
		h.Exec(change...)
		primary.Exec(t, fmt.Sprintf("INSERT INTO shop.items VALUES (%d, 'pen')", id))
		time.Sleep(3 * time.Second) // The watermark gets its chance to pass the row that has not arrived.
		h.Exec("START REPLICA")
		h.Await("the row", func() bool { return len(h.AllLines()) > id })
	}
}
