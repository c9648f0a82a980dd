//go:build servers && long

package warehouse_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// landedIDs counts how often each id from 500 on is in a source's plain objects.
func (s *pipeline) landedIDs(t *testing.T, source string) map[int]int {
	t.Helper()
	counts := map[int]int{}
	for key, content := range s.objects(t) {
		for line := range strings.Lines(string(content)) {
			var row struct{ ID int }
			check(t, json.Unmarshal([]byte(line), &row))
			if row.ID >= 500 && strings.Contains(key, s.prefix(source)) {
				counts[row.ID]++
			}
		}
	}
	return counts
}

func TestRewind(t *testing.T) {
	dbs := twoShops(t)
	s := startPipeline(t, dbs, nil, props{"s3.compression.type": "none"})
	for _, name := range s.sources() {
		t.Run(name, func(t *testing.T) { s.checkRewinds(t, name) })
	}

	t.Run("sink", func(t *testing.T) {
		since := time.Now()
		dbs["east"].Exec(t, "INSERT INTO shop.orders_0 (id) VALUES (600)")
		s.awaitLanded(t)
		// The same offsets give the same object, so it is deleted to see it come again.
		for key, content := range s.objects(t) {
			if strings.Contains(string(content), `"id":600`) {
				testenv.MinIO(t).DeleteObject(t, s.bucket, key)
			}
		}
		before := s.landedIDs(t, "east")
		s.millrace(t, "rewind", "warehouse", "--to", "binlog.000001:4").expect(t, 1, "must be a time")
		s.millrace(t, "rewind", "warehouse", "--to", time.Now().Add(time.Hour).Format(time.RFC3339), "--yes").expect(t, 0, "nothing to do")
		s.millrace(t, "rewind", "warehouse", "--to", since.Format(time.RFC3339Nano), "--yes").expect(t, 0, "resumed")
		s.awaitLanded(t)
		before[600]++
		if fmt.Sprint(s.landedIDs(t, "east")) != fmt.Sprint(before) {
			t.Errorf("got %v, want %v", s.landedIDs(t, "east"), before)
		}
	})
}

func (s *pipeline) checkRewinds(t *testing.T, name string) {
	db := s.dbs[name]
	rewind := func(to string, flags ...string) result {
		return s.millrace(t, slices.Concat([]string{"rewind", name, "--to", to}, flags)...)
	}
	head := func() []string { return db.Query(t, "SHOW BINARY LOG STATUS")[0] }
	expect := func(want ...int) {
		t.Helper()
		s.awaitLanded(t)
		if got := s.landedIDs(t, name); !slices.Equal([]int{got[500], got[501], got[502], got[503]}, want) {
			t.Fatalf("the rows landed %v times, want %v", got, want)
		}
	}
	db.Exec(t, "INSERT INTO shop.orders_0 (id) VALUES (500)")
	time.Sleep(time.Second) // Without GTIDs, times are whole seconds.
	between := time.Now()
	db.Exec(t, "INSERT INTO shop.orders_0 (id, note) VALUES (501, 'before DDL')", "FLUSH BINARY LOGS", "ALTER TABLE shop.orders_0 RENAME COLUMN note TO remark")
	start := head()
	db.Exec(t, "BEGIN", "INSERT INTO shop.orders_0 (id) VALUES (502)", "INSERT INTO shop.orders_0 (id) VALUES (503)", "COMMIT")
	end, err := strconv.Atoi(head()[1])
	check(t, err)
	expect(1, 1, 1, 1)

	at := between.In(time.FixedZone("", 8*3600)).Format(time.RFC3339Nano)
	rewind(at).expect(t, 1, "add --yes")
	s.run(t, "n\n", testenv.Binary(t), "rewind", name, "--to", at).expect(t, 0, "Nothing was changed")
	rewind("2001-01-01T00:00:00Z", "--yes").expect(t, 1, "reaches back only to")
	rewind("binlog.000001:4", "--yes").expect(t, 1, "schema history", "begins after")
	rewind("binlog.000077:4", "--yes").expect(t, 1, "has no file binlog.000077")
	rewind("2099-01-01T00:00:00Z", "--yes").expect(t, 1, "no transaction at or after")
	expect(1, 1, 1, 1)

	s.run(t, "Y\r\n", testenv.Binary(t), "rewind", name, "--to", at).expect(t, 0, "from binlog.000001:", "resumed")
	expect(1, 2, 2, 2)
	rewind(fmt.Sprint(start[0], ":", end-40), "--yes").expect(t, 0, "from "+start[0]+":"+start[1]+".")
	expect(1, 2, 3, 3)
	if gtids := start[4]; gtids != "" {
		rewind(gtids, "--yes").expect(t, 0, start[0]+":"+start[1])
		expect(1, 2, 4, 4)
	}

	s.put(t, name, "stop")
	db.Exec(t, "CREATE DATABASE unread")
	ahead := strings.Join(head()[:2], ":")
	rewind(ahead, "--yes").expect(t, 1, "--forward")
	rewind(ahead, "--yes", "--forward").expect(t, 0, "NOT be delivered", "left stopped")
	s.put(t, name, "resume")
	s.worker.AwaitTasks(t, name, "RUNNING")
}

func TestOtherServers(t *testing.T) {
	for _, version := range []string{"5.7", "mariadb"} {
		t.Run(version, func(t *testing.T) {
			db := startShop(t, testenv.MySQLVersion(version))
			s := startPipeline(t, map[string]*testenv.MySQLServer{"east": db}, nil, props{"s3.compression.type": "none"})
			time.Sleep(time.Second) // Their times are whole seconds.
			since := time.Now()
			db.Exec(t, oddRow("binlog"), "INSERT INTO shop.orders_0 (id, a, b) VALUES (500, 1, 2)", "ALTER TABLE shop.orders_0 CHANGE a b INT, CHANGE b a INT",
				"INSERT INTO shop.orders_0 (id, a, b) VALUES (501, 1, 2)")
			s.awaitLanded(t)
			s.millrace(t, "rewind", "east", "--to", since.Format(time.RFC3339), "--yes").expect(t, 0)
			s.awaitLanded(t)
			if fmt.Sprint(s.landedIDs(t, "east")) != "map[500:2 501:2]" {
				t.Errorf("the rows landed %v times", s.landedIDs(t, "east"))
			}
			duckDB.install(t, s)
			duckDB.expect(t, s, s.hive(t, "--dialect", "duckdb")+duckDB.selection("view", "__name, __table, "+earlyColumns[0], "shop_orders_latest"),
				map[string][]string{"view": s.orders(t, earlyColumns)})
		})
	}
}
