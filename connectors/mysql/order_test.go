//go:build servers

package mysql_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

var orderScenarios = []scenario{
	{"order across crashes, rewinds and snapshots", orderOfRandomHistory, anyServer},
	{"watermark", watermark, anyServer},
	{"watermark and a prepared XA transaction", watermarkAndXA, anyServer},
	{"watermark and an XA transaction from before the start", watermarkAndEarlierXA, anyServer},
	{"watermark without the PROCESS grant", watermarkWithoutProcessGrant, anyServer},
	{"lag and retention", lagFigures, func(s server) bool { return s.gtids && isMySQL8(s) }},
}

func orderOfRandomHistory(r *rig) {
	const keys = 12
	random, m := rand.New(rand.NewPCG(*seed, 2)), r.mirror()
	r.insertEach("items", keys, "$n, 'first'")
	r.startServing()
	write := func() string { return randomWrite(random, keys) }
	places := []connect.SourceOffset{r.head()}
	events := []func(){
		func() { r.exec("FLUSH BINARY LOGS") },
		func() { r.call("POST", "snapshot", `{"data-collections":["shop.items"]}`, 200) },
		func() { r.crash(2); r.startServing() },
		func() { r.stop(); r.store(places[random.IntN(len(places))], nil); r.startServing() },
		func() {
			r.exec("XA START 'x'", write(), "XA END 'x'", "XA PREPARE 'x'")
			r.call("POST", "repair", `{"table":"shop.items","keys":[{"id":1},{"id":2},{"id":3}]}`, 200)
			r.exec("XA COMMIT 'x'")
		},
		func() {
			r.stop()
			r.props["snapshot.mode"] = "always"
			r.startServing()
			r.props["snapshot.mode"] = "initial"
		},
	}
	for _, i := range slices.Concat(random.Perm(len(events)), random.Perm(len(events))) {
		if isMySQL8(r.db) {
			r.exec(fmt.Sprint("SET binlog_transaction_compression = ", random.IntN(2)))
		}
		r.exec("BEGIN", write(), write(), write(), "COMMIT", write())
		r.drain()
		events[i]()
		r.expectMirrored(m)
		places = append(places, r.head())
	}
}

// orderAcrossServers goes to a replica, whose positions are lower, and then resets its binlog.
func orderAcrossServers(r *rig, replica server) {
	m := r.mirror()
	r.exec("FLUSH BINARY LOGS", "FLUSH BINARY LOGS", "INSERT INTO items VALUES (1, 'first')")
	r.start()
	r.exec("UPDATE items SET name = 'primary'")
	r.expectMirrored(m)
	r.awaitReplica(replica)
	r.stop()
	r.moveTo(replica)
	r.exec(replica.replication("STOP"), "UPDATE items SET name = 'replica'", "FLUSH BINARY LOGS", "UPDATE items SET name = 'rotated'")
	r.start()
	r.expectMirrored(m)
	r.stop()
	r.exec("RESET BINARY LOGS AND GTIDS", "UPDATE items SET name = 'reset'")
	r.props["snapshot.mode"] = "when_needed"
	r.start()
	r.expectMirrored(m)
}

// lagFigures watches an idle task, and then one that has ended.
func lagFigures(r *rig) {
	const lag, left = "millrace_mysql_lag_seconds", "millrace_mysql_binlog_retention_left_seconds"
	r.setGlobal("binlog_expire_logs_seconds", "7200")
	r.start()
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	r.drain()
	debezium := func(attribute string) float64 {
		return r.metric("debezium_metrics_"+attribute, "plugin", "mysql", "name", "east", "context", "streaming")
	}
	r.await("no lag", func() bool {
		return r.metric(lag) == 0 && r.metric(left) == 7200 && debezium("Connected") == 1 && debezium("TotalNumberOfEventsSeen") == 1
	})
	r.stop()
	r.await("the lag to grow", func() bool {
		return r.metric(lag) > 3 && r.metric(left) < 7197 && debezium("Connected") == 0 && debezium("MilliSecondsBehindSource") > 3000
	})
}
