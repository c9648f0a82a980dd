package binlog_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

func TestMySQLDumps(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"events": eventsAsTheServerListsThem, "by GTID": dumpByGTID, "omitted rows": omittedRows, "refusals": refusals,
	})
}

func TestMySQL57Dumps(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL57, mysqltest.Scenarios{"events": eventsAsTheServerListsThem})
}

func TestMariaDBDumps(t *testing.T) {
	mysqltest.Run(t, mysqltest.MariaDB, mysqltest.Scenarios{
		"events": eventsAsTheServerListsThem, "by GTID": dumpByGTID, "omitted rows": omittedRows,
	})
}

// eventsAsTheServerListsThem compares the reader's positions and GTIDs with SHOW BINLOG EVENTS.
func eventsAsTheServerListsThem(h *mysqltest.Replay) {
	h.Exec("BEGIN", "INSERT INTO items VALUES (1, 'pen')", "UPDATE items SET name = 'ink'", "COMMIT",
		"XA START 'x'", "DELETE FROM items", "XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'")
	listed := h.Query("SHOW BINLOG EVENTS")
	srv, _ := h.Open()
	transactions := 0
	h.Check(binlog.Scan(h.Context(), srv, "binlog.000001", position.FirstEvent, func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		if e.Start == e.End { // The server made it up for the dump.
			return true, nil
		}
		const pos, end, info = 1, 4, 5
		want := listed[0]
		listed = listed[1:]
		h.Equal("positions", fmt.Sprint(e.Start, e.End), want[pos]+" "+want[end])
		if e.IsGTID() && srv.GTIDs && !strings.Contains(want[info], tx.GTID.String()) {
			h.Errorf("got the GTID %s for %s", tx.GTID, want[info])
		}
		if step == binlog.Ends {
			transactions++
		}
		return true, nil
	}))
	h.Equal("events left", len(listed), 0)
	h.Equal("transactions", transactions, 5) // two CREATEs, the plain one, and the two halves of XA
}

func dumpByGTID(h *mysqltest.Replay) {
	srv, conn := h.Open()
	head, err := srv.Head(conn)
	h.Check(err)
	h.Exec("DROP TABLE items", "FLUSH BINARY LOGS", "CREATE TABLE later (n INT)")
	var got []string
	h.Check(binlog.ScanToEnd(h.Context(), srv, binlog.Request{GTIDs: head.GTIDs}, func(e *binlog.Event, step binlog.Step, _ *binlog.Transaction) (bool, error) {
		if step != binlog.Ends {
			return true, nil
		}
		q, err := e.Query()
		got = append(got, fmt.Sprintf("%s %s %.10s", e.File, q.Database, q.SQL))
		return true, err
	}))
	h.Compare(got, []string{"binlog.000001 shop DROP TABLE", "binlog.000002 shop CREATE TAB"})
}

// omittedRows has a large row in each of two tables, plain and compressed, and wants only those of one table whole.
func omittedRows(h *mysqltest.Replay) {
	const size = 150000
	srv, _ := h.Open()
	insert := []string{fmt.Sprintf("INSERT INTO wanted VALUES (REPEAT('x', %d))", size), "INSERT INTO omitted SELECT * FROM wanted LIMIT 1"}
	h.Exec(append([]string{"CREATE TABLE wanted (body LONGTEXT)", "CREATE TABLE omitted LIKE wanted"}, insert...)...)
	if srv.MariaDB {
		h.SetGlobal("log_bin_compress", "ON")
	} else {
		h.Exec("SET binlog_transaction_compression = ON")
	}
	h.Exec(insert...)
	var whole []bool
	omit := binlog.Omissions{RowsOf: func(m binlog.TableMap) bool { return m.Table == "omitted" }}
	h.Check(binlog.ScanRows(h.Context(), srv, "binlog.000001", position.FirstEvent, omit, func(e *binlog.Event, _ binlog.Step, _ *binlog.Transaction) (bool, error) {
		if e.IsRows() {
			whole = append(whole, bytes.Contains(e.Body, bytes.Repeat([]byte("x"), size)))
		}
		return true, nil
	}))
	h.Equal("whole rows", whole, []bool{true, false, true, false})
}

func refusals(h *mysqltest.Replay) {
	srv, _ := h.Open()
	h.Check(binlog.CheckAccess(h.Context(), srv))
	_, err := binlog.CreatedAt(h.Context(), srv, "binlog.000009")
	h.ExpectError(err, "the server cannot send its binlog", "restart the task")
	h.UseAccount("SELECT ON *.*")
	srv, _ = h.Open()
	h.ExpectError(binlog.CheckAccess(h.Context(), srv), "GRANT REPLICATION SLAVE ON *.* TO 'limited'@'%'")
}
