//go:build servers && bench

package warehouse_test

import (
	"flag"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var repairKeys = flag.Int("keys", 500_000, "the rows of BenchmarkRepair's table")

// BenchmarkRepair times a snapshot of a table until it has landed. Then it changes every row behind the binlog's back,
// and times verify without and with --repair. The repair's own time is the difference.
func BenchmarkRepair(b *testing.B) {
	db := testenv.StartMySQL(b)
	db.Exec(b, "CREATE DATABASE shop", "CREATE TABLE shop.orders_0 (id BIGINT PRIMARY KEY, customer INT, note VARCHAR(40), price DECIMAL(10,2), made DATETIME, state INT)")
	s := startPipeline(b, map[string]*testenv.MySQLServer{"east": db}, nil, nil)
	s.worker.StopConnector(b, "east")
	db.Exec(b, "SET sql_log_bin = 0", fmt.Sprint("SET cte_max_recursion_depth = ", *repairKeys), fmt.Sprintf(
		"INSERT INTO shop.orders_0 WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < %d) "+
			"SELECT id, id %% 1000, MD5(id), id / 100, FROM_UNIXTIME(1700000000 + id), 0 FROM ids", *repairKeys))
	s.worker.Call(b, http.MethodDelete, "/connectors/east/offsets", nil, nil)
	seconds := func(work func()) float64 {
		start := time.Now()
		work()
		return time.Since(start).Seconds()
	}

	snapshot := seconds(func() {
		s.put(b, "east", "resume")
		testenv.Within(b, 20*time.Minute, func() error { return s.hasCommitted(b, *repairKeys) })
	})
	db.Exec(b, "SET sql_log_bin = 0", "UPDATE shop.orders_0 SET state = 1")
	comparison := seconds(func() { s.verify(b, "--timeout", "20m").expect(b, 1, fmt.Sprint(*repairKeys, " stale")) })
	both := seconds(func() {
		s.verify(b, "--timeout", "20m", "--repair").expect(b, 0, fmt.Sprint(*repairKeys, " keys were sent"))
	})
	s.verify(b, "--timeout", "20m").expect(b, 0)

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(snapshot, "snapshot-s")
	b.ReportMetric(comparison/snapshot, "verify/snapshot")
	b.ReportMetric((both-comparison)/snapshot, "repair/snapshot")
	b.ReportMetric(both/snapshot, "both/snapshot")
}

// hasCommitted fails until the sink has landed a number of records.
func (s *pipeline) hasCommitted(b *testing.B, records int) error {
	var reply struct {
		Offsets []struct{ Offset map[string]int }
	}
	s.worker.Call(b, http.MethodGet, "/connectors/warehouse/offsets", nil, &reply)
	for _, partition := range reply.Offsets {
		records -= partition.Offset["kafka_offset"]
	}
	if records > 0 {
		return fmt.Errorf("%d records have not landed", records)
	}
	return nil
}
