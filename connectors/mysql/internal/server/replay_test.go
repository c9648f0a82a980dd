package server_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var onEveryServer = mysqltest.Scenarios{"binlog status": binlogStatus, "visible commits": visibleCommits}

func TestMySQL(t *testing.T) {
	scenarios := mysqltest.Scenarios{
		"facts": facts, "queries": queries, "tables": tables, "labels": labels,
		"unfit settings": unfitSettings, "missing grants": missingGrants, "replaced server": replacedServer, "stopped replica": stoppedReplica,
	}
	maps.Copy(scenarios, onEveryServer)
	mysqltest.Run(t, mysqltest.MySQL, scenarios)
}

func TestMySQL57(t *testing.T) { mysqltest.Run(t, mysqltest.MySQL57, onEveryServer) }

func TestMariaDB(t *testing.T) { mysqltest.Run(t, mysqltest.MariaDB, onEveryServer) }

var items = tabledef.TableID{Database: "shop", Name: "items"}

func facts(h *mysqltest.Replay) {
	h.SetGlobal("binlog_expire_logs_seconds", "7200")
	srv, _ := h.Open()
	h.Check(srv.CheckSettings())
	uuid := h.Query("SELECT @@server_uuid")[0][0]
	h.Equal("release", srv.Version/100, 804)
	h.Equal("account", srv.Account, "'cdc'@'%'")
	h.Equal("identity", srv.Identity(), "1/"+uuid)
	h.Equal("own and other origin", []bool{srv.IsOrigin(uuid), srv.IsOrigin("other")}, []bool{true, false})
	h.Equal("retention", srv.Retention(), 7200.0)
	h.Equal("dating by commit", srv.DatesByCommit(), true)
}

func queries(h *mysqltest.Replay) {
	_, conn := h.Open()
	rows, err := conn.Query("SELECT 1, NULL, 'é' UNION SELECT 2, '', REPEAT('x', 200000)")
	h.Check(err)
	h.Equal("rows", rows, [][]string{{"1", "", "é"}, {"2", "", strings.Repeat("x", 200000)}})
	_, err = conn.Row("SELECT 1 FROM shop.items", 1)
	h.ExpectError(err, "gave no answer to SELECT 1")
	err = conn.Exec("SELECT absent")
	h.Equal("code of an unknown column", server.Code(err), uint16(1054))
	h.Equal("retrying it", connect.IsRetriable(err), false)
	number, err := conn.Number("SELECT 6 * 7") // The connection outlives the server's refusal.
	h.Check(err)
	h.Equal("number", number, int64(42))
	h.Check(conn.Exec("SET timestamp = 1000000000.5, time_zone = '+05:00'"))
	now, err := conn.Now()
	h.Check(err)
	h.Equal("time", now.UnixMilli(), int64(1000000000500))
}

func tables(h *mysqltest.Replay) {
	odd := tabledef.TableID{Database: "shop", Name: "it's `odd`"}
	h.Exec("CREATE TABLE `it's ``odd``` (n INT) ENGINE=MyISAM", "INSERT INTO `it's ``odd``` VALUES (1), (2)", "CREATE VIEW a_view AS SELECT 1")
	h.UseAccount("SELECT ON shop.*")
	_, conn := h.Open()
	ids, err := conn.Tables()
	h.Check(err)
	view := tabledef.TableID{Database: "shop", Name: "a_view"}
	h.Equal("listing two tables and a view", []bool{slices.Contains(ids, odd), slices.Contains(ids, items), slices.Contains(ids, view)}, []bool{true, true, false})
	h.Check(conn.Pin(odd))
	create, err := conn.ShowCreate(odd)
	h.Check(err)
	h.Equal("definition", strings.Split(create, "\n")[:2], []string{"CREATE TABLE `it's ``odd``` (", "  `n` int DEFAULT NULL"})
	estimate, err := conn.EstimateRows(odd)
	h.Check(err)
	h.Equal("estimate", estimate, int64(2))
}

// labels has an account that may not create a temporary table, so only labels that a row has can be found.
func labels(h *mysqltest.Replay) {
	h.Exec("ALTER TABLE items ADD e ENUM('😀', '😎') COLLATE utf8mb4_bin, ADD s SET('a', '🍎', 'c') COLLATE utf8mb4_bin", "INSERT INTO items VALUES (1, '', 2, 7)")
	srv, _ := h.Open()
	for _, c := range []struct {
		column tabledef.Column
		index  int
		want   string
	}{
		{tabledef.Column{Name: "e", Type: tabledef.Enum}, 1, "😎"},
		{tabledef.Column{Name: "e", Type: tabledef.Enum}, 0, ""},
		{tabledef.Column{Name: "s", Type: tabledef.Set}, 1, "🍎"},
		{tabledef.Column{Name: "dropped", Type: tabledef.Enum}, 0, ""},
	} {
		label, err := srv.Label(h.Context(), items, &c.column, c.index)
		h.Check(err)
		h.Equal(fmt.Sprint("label ", c.index, " of ", c.column.Name), label, c.want)
	}
}

func unfitSettings(h *mysqltest.Replay) {
	h.SetGlobal("binlog_format", "MIXED")
	h.SetGlobal("binlog_row_image", "MINIMAL")
	srv, _ := h.Open()
	h.ExpectError(srv.CheckSettings(), "binlog_format=MIXED", "binlog_row_image=MINIMAL")
}

func missingGrants(h *mysqltest.Replay) {
	const remedy = "GRANT REPLICATION CLIENT ON *.* TO 'limited'@'%'"
	h.UseAccount()
	srv, conn := h.Open()
	_, err := srv.Head(conn)
	h.ExpectError(err, "read the binlog's position", remedy)
	_, err = srv.Files(conn)
	h.ExpectError(err, "list the binlog's files", remedy)
	_, err = srv.Replication(conn)
	h.ExpectError(err, "see a replica's delay", remedy)
}

func replacedServer(h *mysqltest.Replay) {
	srv, _ := h.Open()
	_, err := srv.Dial(h.Context())
	h.Check(err)
	h.SetGlobal("server_id", "2")
	_, err = srv.Dial(h.Context())
	h.ExpectError(err, "leads to server 2 and not to server 1")
	h.Equal("retrying", connect.IsRetriable(err), true)
}

func stoppedReplica(h *mysqltest.Replay) {
	h.Exec("CHANGE REPLICATION SOURCE TO SOURCE_HOST = 'never.started.invalid'")
	h.Cleanup(func() { h.Exec("RESET REPLICA ALL") })
	srv, conn := h.Open()
	replication, err := srv.Replication(conn)
	h.Check(err)
	h.Equal("replication", replication, server.Replication{
		Unknown: "replication from never.started.invalid to run; if this server has been promoted, run RESET REPLICA ALL",
	})
}

func binlogStatus(h *mysqltest.Replay) {
	h.Exec("FLUSH BINARY LOGS", "INSERT INTO items VALUES (1, 'pen')", "DO SLEEP(0.5)") // MariaDB adds a checkpoint a moment after a new file.
	srv, conn := h.Open()
	head, err := srv.Head(conn)
	h.Check(err)
	h.Equal("head", connect.SourceOffset{"file": head.File, "pos": head.Pos}, h.Head())
	if srv.GTIDs {
		h.Equal("transactions", head.GTIDs.Count(), uint64(3)) // CREATE DATABASE, CREATE TABLE and INSERT
	}
	files, err := srv.Files(conn)
	h.Check(err)
	h.Equal("files after the first", files[1:], []server.File{{Name: "binlog.000002", Size: head.Pos}})
	filter, err := srv.BinlogFilter(conn)
	h.Check(errors.Join(err, srv.CheckLogsReplication(conn)))
	h.Equal("logging every database", filter.IsEmpty(), true)
}

// visibleCommits finds an idle server, on which there is nothing to wait for.
func visibleCommits(h *mysqltest.Replay) {
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	srv, conn := h.Open()
	head, err := srv.Head(conn)
	h.Check(err)
	ctx, cancel := context.WithTimeout(h.Context(), h.Patience)
	defer cancel()
	h.Check(srv.AwaitVisible(ctx, conn, head, func() (int64, error) { return 0, nil }))
	if srv.MariaDB { // It tells the position of its latest commit, so a later position is waited for.
		head.Pos++
		cancel()
		h.Equal("waiting for a later position", srv.AwaitVisible(ctx, conn, head, nil), context.Canceled)
	}
}
