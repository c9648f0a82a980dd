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
	{"lag and retention", lagMetrics, func(s server) bool { return s.gtids && isMySQL8(s) }},
}

func orderOfRandomHistory(h *harness) {
	const keys = 12
	random, m := rand.New(rand.NewPCG(*seed, 2)), h.mirror()
	h.insertEach("items", keys, "$n, 'first'")
	h.StartServing()
	write := func() string { return randomWrite(random, keys) }
	places := []connect.SourceOffset{h.Head()}
	events := []func(){
		func() { h.Exec("FLUSH BINARY LOGS") },
		func() { h.Call("POST", "snapshot", `{"data-collections":["shop.items"]}`, 200) },
		func() { h.crash(2); h.StartServing() },
		func() { h.Stop(); h.Store(places[random.IntN(len(places))], nil); h.StartServing() },
		func() {
			h.Exec("XA START 'x'", write(), "XA END 'x'", "XA PREPARE 'x'")
			h.Call("POST", "repair", `{"table":"shop.items","keys":[{"id":1},{"id":2},{"id":3}]}`, 200)
			h.Exec("XA COMMIT 'x'")
		},
		func() {
			h.Stop()
			h.Props["snapshot.mode"] = "always"
			h.StartServing()
			h.Props["snapshot.mode"] = "initial"
		},
	}
	for _, i := range slices.Concat(random.Perm(len(events)), random.Perm(len(events))) {
		if isMySQL8(h.db) {
			h.Exec(fmt.Sprint("SET binlog_transaction_compression = ", random.IntN(2)))
		}
		h.Exec("BEGIN", write(), write(), write(), "COMMIT", write())
		h.Drain()
		events[i]()
		h.expectMirrored(m)
		places = append(places, h.Head())
	}
}

// orderAcrossServers goes to a replica, whose positions are lower, and then resets its binlog.
func orderAcrossServers(h *harness, replica server) {
	m := h.mirror()
	h.Exec("FLUSH BINARY LOGS", "FLUSH BINARY LOGS", "INSERT INTO items VALUES (1, 'first')")
	h.Start()
	h.Exec("UPDATE items SET name = 'primary'")
	h.expectMirrored(m)
	h.awaitReplica(replica)
	h.Stop()
	h.moveTo(replica)
	h.Exec(replica.replication("STOP"), "UPDATE items SET name = 'replica'", "FLUSH BINARY LOGS", "UPDATE items SET name = 'rotated'")
	h.Start()
	h.expectMirrored(m)
	h.Stop()
	h.Exec("RESET BINARY LOGS AND GTIDS", "UPDATE items SET name = 'reset'")
	h.Props["snapshot.mode"] = "when_needed"
	h.Start()
	h.expectMirrored(m)
}

// lagMetrics watches an idle task, and then one that has ended.
func lagMetrics(h *harness) {
	const lag, left = "millrace_mysql_lag_seconds", "millrace_mysql_binlog_retention_left_seconds"
	h.SetGlobal("binlog_expire_logs_seconds", "7200")
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Drain()
	debezium := func(attribute string) float64 {
		return h.Metric("debezium_metrics_"+attribute, "plugin", "mysql", "name", "east", "context", "streaming")
	}
	h.Await("no lag", func() bool {
		return h.Metric(lag) == 0 && h.Metric(left) == 7200 && debezium("Connected") == 1 && debezium("TotalNumberOfEventsSeen") == 1
	})
	h.Stop()
	h.Await("the lag to grow", func() bool {
		return h.Metric(lag) > 3 && h.Metric(left) < 7197 && debezium("Connected") == 0 && debezium("MilliSecondsBehindSource") > 3000
	})
}
