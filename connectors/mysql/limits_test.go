//go:build servers

package mysql_test

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

// These scenarios meet Kafka's limits on a topic's name and a record's size. definitionScenarios lists them.

func sharedTopic(h *harness) {
	h.Exec("CREATE TABLE 订单 (id INT)")
	h.Start()
	h.Exec("RENAME TABLE 订单 TO 货单", "INSERT INTO 货单 VALUES (1)")
	h.Expect("c __ id=1")
	h.Exec("CREATE TABLE 用户 (id INT)", "INSERT INTO 用户 VALUES (2)", "INSERT INTO 货单 VALUES (3)")
	h.ExpectFailure("shop.货单", "shop.用户", "east.shop.__")
	h.Props["table.exclude.list"] = "shop.用户"
	h.Start()
	h.Expect("c __ id=3")

	h.Stop()
	delete(h.Props, "table.exclude.list")
	h.Props["snapshot.mode"] = "always"
	h.Launch()
	h.ExpectFailure("shop.货单", "shop.用户")
}

func oversizedDDL(h *harness) {
	h.Props["include.schema.changes"] = "true"
	h.Props["table.exclude.list"] = "shop.unseen"
	h.Deliver = func(record *connect.Record) (string, error) {
		if record.Topic == "east" && len(record.Value.Struct().Get("ddl").Text()) > 1<<20 {
			return "", fmt.Errorf("a record is too large for topic %s", record.Topic)
		} else if record.Topic == "east" {
			return "", nil
		}
		return mysqltest.Describe(record), nil
	}
	columns := " (id INT /* " + strings.Repeat("x", 1_300_000) + " */)"
	h.Start()
	h.Exec("CREATE TABLE unseen"+columns, "RENAME TABLE unseen TO seen", "INSERT INTO seen VALUES (1)")
	h.Expect("c seen id=1")
	h.Exec("CREATE TABLE large"+columns, "INSERT INTO large VALUES (2)")
	h.ExpectFailure("shop.large", "schema.history.internal.producer.max.request.size")
	for _, entry := range h.History.Records {
		if len(entry.Value) > 1<<20 {
			h.Errorf("the history has a record of %d bytes", len(entry.Value))
		}
	}
	h.Props["include.schema.changes"] = "false"
	h.Props["schema.history.internal.producer.max.request.size"] = "2000000"
	h.Start()
	h.Expect("c large id=2")
}

func hugeDrop(h *harness) {
	const tables = 5000
	h.Props["include.schema.changes"] = "true"
	var dropped, named, largestBatch int
	h.Deliver = func(record *connect.Record) (string, error) {
		if value := record.Value.Struct(); strings.Contains(value.Get("ddl").Text(), "`absent_") {
			dropped, named = dropped+1, named+len(value.Get("source").Struct().Get("table").Text())
			largestBatch = max(largestBatch, len(h.Batch.Records))
		}
		return "", nil
	}
	names := make([]string, tables)
	for i := range names {
		names[i] = fmt.Sprint("absent_", i)
	}
	h.Start()
	h.Exec("DROP TABLE IF EXISTS " + strings.Join(names, ", "))
	h.Expect()
	if dropped != tables || named > tables*2000 || largestBatch > 200 {
		h.Errorf("%d records name %d bytes of tables, in batches of up to %d", dropped, named, largestBatch)
	}
}
