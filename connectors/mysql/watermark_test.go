//go:build servers

package mysql_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

func (r *rig) watermark() time.Time {
	millis, _ := r.offset()["millrace_watermark"].(int64)
	return time.UnixMilli(millis)
}

func watermark(r *rig) {
	r.refuseLateRecords()
	r.exec("CREATE TABLE slow (id INT PRIMARY KEY)", "INSERT INTO slow VALUES (1), (2), (3)")
	r.useAccount("SELECT, PROCESS, REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
	r.resumable("1")
	r.props["millrace.snapshot.max.rows.per.second"] = "2"
	r.exec("BEGIN", "INSERT INTO items VALUES (1, 'pen')")
	r.start()
	r.await("a watermark", func() bool { return r.watermark().UnixMilli() > 0 })
	for _, c := range locked(r.worker, func() []commit { return slices.Clone(r.commits) }) {
		if c.offset["millrace_watermark"] != nil && c.lines < 3 {
			r.Fatalf("the offset %v has a watermark before the snapshot's last row", c.offset)
		}
	}
	time.Sleep(1500 * time.Millisecond) // The watermark gets its chance to pass the open transaction.
	r.exec("COMMIT")
	r.expect("r slow id=1", "r slow id=2", "r slow id=3", "c items id=1 name=pen")
	now := time.Now()
	r.await("the watermark to move while idle", func() bool { return r.watermark().After(now) })
}

// refuseLateRecords turns the watermark on, and fails the task on a record that is dated before it, or had to be dated anew.
func (r *rig) refuseLateRecords() {
	r.Cleanup(func() {
		if r.metric("millrace_mysql_warnings_total", "kind", "late_change", "table", "shop.items") > 0 {
			r.Error("the watermark did not wait for a change")
		}
	})
	r.refuseEarlyDates()
}

func (r *rig) refuseEarlyDates() {
	r.props["millrace.source.watermark"] = "true"
	r.deliver = func(record *connect.Record) (string, error) {
		if dated := time.UnixMilli(record.Value.Struct().Get("source").Struct().Get("ts_ms").Int()); dated.Before(r.watermark()) {
			return "", fmt.Errorf("a record of %v follows the watermark %v", dated, r.watermark())
		}
		return describe(record), nil
	}
}

func watermarkAndXA(r *rig) {
	r.refuseLateRecords()
	r.start()
	r.await("a watermark", func() bool { return r.watermark().UnixMilli() > 0 })
	end := r.prepare("slow", "INSERT INTO items VALUES (1, 'pen')")
	time.Sleep(2500 * time.Millisecond) // The watermark gets its chance to pass the prepared rows.
	end("COMMIT")
	r.expect("c items id=1 name=pen")
	now := time.Now()
	r.await("the watermark to move on", func() bool { return r.watermark().After(now) })
}

func watermarkAndEarlierXA(r *rig) {
	r.refuseEarlyDates()
	end := r.prepare("early", "INSERT INTO items VALUES (1, 'pen')")
	prepared := time.Now()
	r.props["snapshot.mode"], r.props["snapshot.locking.mode"] = "no_data", "none"
	r.useAccount(captureGrants)
	r.start()
	r.await("the watermark to pass the prepared rows", func() bool { return r.watermark().After(prepared) })
	end("COMMIT")
	r.expect("c items id=1 name=pen")
	r.expectWarning("late_change", "shop.items")
}

func watermarkWithoutProcessGrant(r *rig) {
	r.refuseEarlyDates()
	r.start()
	r.exec("BEGIN", "INSERT INTO items VALUES (1, 'pen')")
	inserted := time.Now()
	r.await("the watermark to pass the open transaction", func() bool { return r.watermark().After(inserted) })
	r.exec("COMMIT")
	r.expect("c items id=1 name=pen")
}

func TestWatermarkOfADelayedReplica(t *testing.T) {
	t.Parallel()
	primary := startServer(t)
	replica := replicaOf(t, primary)
	r := newRig(t, primary)
	r.awaitReplica(replica)
	r.moveTo(replica)
	r.exec("STOP REPLICA", "CHANGE REPLICATION SOURCE TO SOURCE_DELAY=4", "START REPLICA")
	r.refuseLateRecords()
	r.start()
	r.await("a watermark", func() bool { return r.watermark().UnixMilli() > 0 })
	for id, change := range [][]string{{"DO 0"}, {"STOP REPLICA IO_THREAD"}} {
		r.exec(change...)
		primary.Exec(t, fmt.Sprintf("INSERT INTO shop.items VALUES (%d, 'pen')", id))
		time.Sleep(3 * time.Second) // The watermark gets its chance to pass the row that has not arrived.
		r.exec("START REPLICA")
		r.await("the row", func() bool { return len(r.allLines()) > id })
	}
}
