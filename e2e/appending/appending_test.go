//go:build servers && iceberg

package appending_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestAppendedTables(t *testing.T) {
	l := newLab(t)
	worker := testenv.StartWorker(t, merged(l.kafka.WorkerProps(), props{"scheduled.rebalance.max.delay.ms": "0"}))
	duckDB := l.catalog.StartReader(t, servers.DuckDBReader)
	t.Run("readers", func(t *testing.T) { readInEveryEngine(t, l, worker, duckDB) })
	t.Run("kills", func(t *testing.T) { appendThroughKills(t, l, worker, duckDB) })
}

func readInEveryEngine(t *testing.T, l *lab, worker *testenv.Worker, duckDB testenv.IcebergReader) {
	l.kafka.CreateTopic(t, "types", 1)
	const copies = 300 // enough for dictionaries
	l.produce(t, "types", slices.Repeat(everyTypeRecords, copies)...)
	worker.CreateConnector(t, "types", merged(l.config("types", true), props{"iceberg.tables": "db.flat,db.parted", "iceberg.table.db.parted.partition-by": everyPartition}))
	want := []string{
		`-2|0|NULL|-5|0.0|1e+300|false|NULL||-12.30|1969-12-31|1969-12-31 23:59:59.000000|0|[]|{"n":null}|NULL`,
		`1|-128|7|9223372036854775807|1.5|-0.1|true|订单 and more than sixteen letters|00ff|12.30|2024-02-29|2024-02-29 13:45:00.500000|5|["a","b"]|{"k":1}|{"city":"Oslo","zip":150}`,
	}
	spark := l.catalog.StartReader(t, servers.SparkReader)
	readers := map[string]testenv.IcebergReader{"DuckDB": duckDB, "Spark": spark, "PyIceberg": l.catalog.StartReader(t, servers.PyIcebergReader)}
	for _, table := range []string{"db.flat", "db.parted"} {
		l.awaitRows(t, worker, "types", table, 2*copies)
		for name, reader := range readers {
			rows := sortedRows(reader.Query(t, "SELECT * FROM "+table))
			if count := len(rows); count != 2*copies || !slices.Equal(slices.Compact(rows), want) {
				t.Errorf("%s reads %d rows of %s:\n%q, want\n%q", name, count, table, slices.Compact(rows), want)
			}
		}
		// A wrong bound or partition value would have Spark skip the row's file.
		for _, filter := range []string{
			"id = -2 AND big = -5 AND price = -12.30 AND born = DATE'1969-12-31' AND at = TIMESTAMP'1969-12-31 23:59:59Z' AND NOT yes AND small IS NULL AND f = 0",
			"id = 1 AND big = 9223372036854775807 AND price = 12.30 AND place.city = 'Oslo' AND `a note` = '订单 and more than sixteen letters' AND raw = X'00ff' AND d < 0",
		} {
			if got := spark.Query(t, "SELECT count(*) FROM "+table+" WHERE "+filter).Rows[0][0]; got != fmt.Sprint(copies) {
				t.Errorf("Spark finds %s rows in %s where %s", got, table, filter)
			}
		}
	}
}

func appendThroughKills(t *testing.T, l *lab, worker *testenv.Worker, duckDB testenv.IcebergReader) {
	const name, kills, each = "kills", 6, 2000
	l.kafka.CreateTopic(t, name, 4)
	worker.CreateConnector(t, name, merged(l.config(name, false), props{
		"iceberg.tables": "db.one,db.two", "tasks.max": "2", "iceberg.control.commit.interval-ms": "100", "iceberg.tables.evolve-schema-enabled": "true",
	}))
	for round := range kills {
		var records []string
		for i := range each {
			records = append(records, fmt.Sprintf(`%d => {"id":%[1]d,"added%d":true}`, round*each+i, round))
		}
		l.produce(t, name, records...)
		testenv.Eventually(t, func() error { // Some of the four commits are likely to be missing yet.
			if worker.Metric(t, "millrace_iceberg_append_commits_total") == 0 {
				return fmt.Errorf("nothing was committed in round %d", round)
			}
			return nil
		})
		worker.Kill(t)
		worker.Restart(t)
	}
	expect := func(times int) {
		for _, table := range []string{"db.one", "db.two"} {
			l.awaitRows(t, worker, name, table, times*kills*each)
			if got := fmt.Sprint(duckDB.Query(t, "SELECT count(DISTINCT id), count(*) FROM "+table).Rows); got != fmt.Sprint([][]int{{kills * each, times * kills * each}}) {
				t.Errorf("%s has these distinct ids and rows: %s", table, got)
			}
		}
		worker.StopConnector(t, name)
	}
	expect(1)

	// Offsets that Kafka has lost replay nothing, and those that an operator deletes replay everything.
	if _, err := l.kafka.Admin(t).DeleteGroup(t.Context(), "connect-"+name); err != nil {
		t.Fatal(err)
	}
	worker.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)
	testenv.Eventually(t, func() error {
		if offsets, err := l.kafka.Admin(t).FetchOffsets(t.Context(), "connect-"+name); err != nil || sum(offsets[name]) != kills*each {
			return fmt.Errorf("the sink has not caught up: %v, %w", offsets, err)
		}
		return nil
	})
	expect(1)
	worker.Call(t, http.MethodDelete, "/connectors/"+name+"/offsets", nil, nil)
	worker.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)
	expect(2)
}

func sum(offsets map[int32]kadm.OffsetResponse) (total int64) {
	for _, offset := range offsets {
		total += offset.At
	}
	return total
}
