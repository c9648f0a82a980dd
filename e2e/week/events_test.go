//go:build servers && (long || hive || iceberg)

package week_test

import (
	"fmt"
	"strings"
	"testing"
)

// event is one thing that happens in the week, besides changes of rows.
type event struct {
	name string
	run  func(t *testing.T, w *week)
}

// alter changes every shard of a table, one after another, while rows change.
func alter(table, clause string) event {
	return event{"ALTER " + table + " " + clause, func(t *testing.T, w *week) {
		w.eachShard(t, table, func(s *server, shard string) { s.exec(t, "ALTER TABLE "+shard+" "+clause) })
	}}
}

func (w *week) eachShard(t *testing.T, table string, change func(s *server, shard string)) {
	for _, s := range w.servers {
		for _, shard := range s.shards(t, table) {
			change(s, shard)
			s.exec(t, w.writes(t, s, shard, 2)...)
		}
	}
}

// onShard runs statements on a random shard of a table. They may name it as SHARD, and its database as DATABASE_OF_SHARD.
func onShard(table string, statements ...string) event {
	return event{strings.Join(statements, "; "), func(t *testing.T, w *week) {
		s := w.servers[w.random.IntN(len(w.servers))]
		shards := s.shards(t, table)
		shard := shards[w.random.IntN(len(shards))]
		database, _, _ := strings.Cut(shard, ".")
		t.Logf("on %s %s", s.name, shard)
		script := []string{"DROP TABLE IF EXISTS scratch.copy, scratch.old"}
		for _, statement := range statements {
			script = append(script, strings.NewReplacer("DATABASE_OF_SHARD", database, "SHARD", shard).Replace(statement))
		}
		s.exec(t, script...)
	}}
}

// cutOver alters every shard as gh-ost does.
func cutOver(table, clause string) event {
	return event{"gh-ost " + table + " " + clause, func(t *testing.T, w *week) {
		w.eachShard(t, table, func(s *server, shard string) {
			database, name, _ := strings.Cut(shard, ".")
			ghost, old := fmt.Sprintf("%s._%s_gho", database, name), fmt.Sprintf("%s._%s_del", database, name)
			s.exec(t, "CREATE TABLE "+ghost+" LIKE "+shard, "ALTER TABLE "+ghost+" "+clause, "INSERT INTO "+ghost+" SELECT * FROM "+shard,
				"RENAME TABLE "+shard+" TO "+old+", "+ghost+" TO "+shard, "DROP TABLE "+old)
		})
	}}
}

// events each happen once, in any order.
var events = []event{
	// DDL that leaves the values as they are.
	alter("orders", "ADD state INT NOT NULL DEFAULT 3 AFTER id"),
	alter("orders", "ADD big BIGINT DEFAULT 9007199254740993"),
	alter("orders", "ADD promised DATE DEFAULT '2001-02-03'"),
	alter("orders", "DROP gone, ADD gone VARCHAR(20) DEFAULT 'again'"),
	alter("orders", "RENAME COLUMN a TO b, RENAME COLUMN b TO a"),
	alter("orders", "MODIFY qty BIGINT FIRST"),
	alter("orders", "MODIFY price DECIMAL(24,6) NOT NULL"),
	alter("orders", "MODIFY made DATETIME(6)"),
	alter("users", "DROP born"),
	cutOver("orders", "CHANGE note remark VARCHAR(40)"),

	// DDL that rewrites values.
	alter("orders", "MODIFY rate DECIMAL(18,2)"),
	alter("orders", "MODIFY paid DATETIME(1)"),
	alter("orders", "MODIFY code VARCHAR(20)"),
	alter("orders", "MODIFY shipped DATETIME"),
	alter("users", "ADD joined DATETIME DEFAULT CURRENT_TIMESTAMP"),
	alter("users", "MODIFY nick VARCHAR(2) NOT NULL"),
	alter("events", "DROP PRIMARY KEY, ADD PRIMARY KEY (id, kind)"),

	// Rows that go or come without row events.
	onShard("orders", "TRUNCATE SHARD"),
	onShard(keyless, "TRUNCATE SHARD"),
	onShard("orders", "DROP TABLE SHARD"),
	onShard("orders", "CREATE TABLE scratch.copy LIKE SHARD", "DROP TABLE SHARD", "CREATE TABLE SHARD LIKE scratch.copy"),
	onShard("orders", "RENAME TABLE SHARD TO shop.orders_7"),
	onShard("orders", "CREATE TABLE shop.orders_8 LIKE SHARD", "INSERT INTO shop.orders_8 SELECT * FROM SHARD"),
	onShard("orders", "CREATE TABLE scratch.copy LIKE SHARD", "INSERT INTO scratch.copy SELECT * FROM SHARD WHERE id % 2 = 0",
		"UPDATE scratch.copy SET price = 1.5", "RENAME TABLE SHARD TO scratch.old, scratch.copy TO SHARD"),
	onShard("users", "CREATE DATABASE tenant_5", "CREATE TABLE tenant_5.users LIKE SHARD", "DROP DATABASE DATABASE_OF_SHARD"),
	onShard("events", "ALTER TABLE SHARD DROP PARTITION p0"),
	onShard("events", "ALTER TABLE SHARD TRUNCATE PARTITION p2"),
	onShard("events", "CREATE TABLE scratch.copy LIKE SHARD", "ALTER TABLE scratch.copy REMOVE PARTITIONING",
		"INSERT INTO scratch.copy VALUES (7, 70, '2020-01-01')", "ALTER TABLE SHARD EXCHANGE PARTITION p1 WITH TABLE scratch.copy"),
	onShard("customers", "DELETE FROM SHARD WHERE id < 8"),
	onShard("customers", "UPDATE SHARD SET id = id + 100 WHERE id BETWEEN 10 AND 20"),

	// Faults.
	{"kill a worker", killWorker}, {"kill a worker", killWorker}, {"kill a worker", killWorker},
	{"purge the binlog while the workers are down", purgeBinlog},
	{"fail over to a replica that lacks the last changes", failOver},
}

func killWorker(t *testing.T, w *week) { w.workers[w.random.IntN(len(w.workers))].Restart(t) }

func purgeBinlog(t *testing.T, w *week) {
	for _, worker := range w.workers {
		worker.Kill(t)
	}
	west := w.servers[1]
	w.traffic(t, west, 6)
	west.exec(t, "FLUSH BINARY LOGS")
	newest := west.db.Query(t, "SHOW BINARY LOG STATUS")[0][0]
	w.await(t, func() error { // MySQL keeps a file for as long as it sends it to a worker, even a dead one.
		west.exec(t, "PURGE BINARY LOGS TO '"+newest+"'")
		if files := west.db.Query(t, "SHOW BINARY LOGS"); len(files) > 1 {
			return fmt.Errorf("the binlog still has %v", files)
		}
		return nil
	})
	for _, worker := range w.workers {
		worker.Restart(t)
	}
}

func failOver(t *testing.T, w *week) {
	east := w.servers[0]
	executed := east.db.Query(t, "SELECT @@GLOBAL.gtid_executed")[0][0]
	if timedOut := w.replica.Query(t, "SELECT WAIT_FOR_EXECUTED_GTID_SET('"+executed+"', 120)")[0][0]; timedOut != "0" {
		t.Fatal("the replica has not caught up")
	}
	w.replica.Exec(t, "STOP REPLICA", "RESET REPLICA ALL")
	w.traffic(t, east, 4)
	w.awaitRead(t, east)
	east.db.Kill(t)
	east.db = w.replica
	w.eastAddress.PointAt(w.replica.Addr())
}
