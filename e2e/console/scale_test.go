//go:build servers && long

package console

import (
	"fmt"
	"maps"
	"net/http"
)

func leadsToOneFailedAmongMany(p *page) {
	c := p.cluster
	worker := c.startWorkers(p.t, 1, nil)[0]
	p.proxy = startProxy(p.t, worker)
	idle := fileSource(p.t)
	for i := range 499 {
		worker.Call(p.t, http.MethodPost, "/connectors", config{"name": fmt.Sprintf("source-%03d", i), "config": idle, "initial_state": "STOPPED"}, nil)
	}
	failing := fileSink(p.t, "unread")
	failing["file"] = p.t.TempDir()
	worker.CreateConnector(p.t, "the-last-by-name", failing)

	p.open("")
	p.see(".heading", "1 connector needs attention", "500 connectors")
	p.expect(`$$(".row").length`, 500.0)
	p.look("many-connectors")
	p.browser.Emulate(p.t, phoneWidth, phoneHeight, "light")
	p.expectInSight(row("the-last-by-name"), "Failed", "is a directory")

	// An error shows where the user is, far down the list.
	p.proxy.broken.Store(true)
	p.click(row("source-400") + "[name=resume]")
	p.expectInSight("dialog", "Resume source-400", "502")
	p.proxy.broken.Store(false)
	p.confirm()
	p.see(row("source-400")+".badge", "Running")

	p.fill("[type=search]", "source-25")
	p.expect(`$$(".row").length`, 10.0)
	p.fill("[type=search]", "")
	p.click("[value=trouble]")
	p.expect(`$$(".row").length`, 1.0)
	p.click(".row a.name")
	p.expectInSight("main .note", "is a directory")
}

func listsManyTables(p *page) {
	c := p.cluster
	statements := []string{"SET SESSION sql_log_bin = 0", "CREATE DATABASE tenants"}
	for i := range 5000 {
		statements = append(statements, fmt.Sprintf("CREATE TABLE tenants.t%04d (id INT PRIMARY KEY) ENGINE = MyISAM", i))
	}
	c.west.Exec(p.t, statements...)
	settings := c.source(p.t, c.west, "tenants", "tenants")
	settings["snapshot.mode"] = "no_data"
	c.add(p.t, "tenants", settings)
	c.api.AwaitTasks(p.t, "tenants", "RUNNING")
	p.open("connectors/tenants/tables")
	p.see("#pages", "1–100 of 5,000")
	p.see("#connector .badge", "Running")
	p.click("[name=next]")
	p.browser.Reload(p.t)
	p.see("#tables tbody tr", "tenants.t0100")
	p.fill("[type=search]", "T499")
	p.expect(`$$("#tables tbody tr").length`, 10.0)

	c.west.Exec(p.t, "SET SESSION binlog_format = STATEMENT", "INSERT INTO tenants.t4321 VALUES (1)")
	p.fill("[type=search]", "")
	p.browser.Point(p.t, "h1")
	p.see("#tables tbody tr", "tenants.t4321", "Set aside")
	p.look("many-tables")
}

func showsASnapshot(p *page) {
	c := p.cluster
	c.east.Exec(p.t, "CREATE DATABASE archive", "USE archive", "CREATE TABLE first (id INT PRIMARY KEY)", "CREATE TABLE second LIKE first",
		"INSERT INTO first WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT i FROM n",
		"INSERT INTO second SELECT * FROM first", "ANALYZE TABLE first, second")
	settings := c.source(p.t, c.east, "old", "archive")
	maps.Copy(settings, config{"millrace.snapshot.resumable": true, "millrace.snapshot.max.rows.per.second": 10, "incremental.snapshot.chunk.size": 10})
	c.add(p.t, "archive", settings)
	p.open("")
	p.see(row("archive")+".snapshot", "0 of 2 tables", "of about 2,000 rows", "left")
	// The first table alone would take less than two minutes.
	p.expect(`/[23] min/.test($(".snapshot").textContent) && $("progress").position > 0 && $("progress").position < 0.5`, true)
	p.look("snapshot")
	p.click(row("archive") + "[name=pause]")
	p.see(row("archive")+".snapshot", "paused")
	p.open("connectors/archive")
	p.click("[name=stop]")
	p.confirm()
	p.see("#connector .badge", "Stopped")
	p.expectNo(".snapshot:not(.halted)")
}
