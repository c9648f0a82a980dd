//go:build servers && long

package operate

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// awaitReply polls a route of the console until its reply is as wanted.
func awaitReply[Reply any](t *testing.T, d *deployment, path string, isWanted func(Reply) bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var reply Reply
		err := d.workers[0].REST.Call(t.Context(), http.MethodGet, path, nil, &reply)
		if err == nil && !isWanted(reply) {
			err = fmt.Errorf("%s answers %s", path, d.workers[0].Do(t, http.MethodGet, path, nil).Body)
		}
		return err
	})
}

func TestTasksReportTheTruth(t *testing.T) {
	d := startDeployment(t)
	w := d.workers[0]
	const connector, tables = consoleapi.ConnectorPath + "?connector=", consoleapi.TablesPath + "?connector="
	addSink := func(name, key, value string) {
		sink := d.load(t, "s3-sink.json")
		sink.Config["topics.dir"], sink.Config[key] = name, value
		delete(sink.Config, "millrace.sources")
		w.CreateConnector(t, name, sink.Config)
	}

	t.Run("an idle table is fresh, and shards merge", func(t *testing.T) {
		d.db.Exec(t, "CREATE TABLE shop.idle (id INT PRIMARY KEY, a INT)", "ALTER TABLE shop.idle RENAME COLUMN a TO b",
			"CREATE TABLE shop.gone (id INT PRIMARY KEY)", "DROP TABLE shop.gone")
		awaitReply(t, d, tables+"shop&q=idle", func(r consoleapi.Tables) bool {
			return r.Total == 1 && r.Tables[0].FreshnessSeconds != nil && r.Tables[0].FreshnessSeconds.Value < 5
		})
		awaitReply(t, d, tables+"shop&q=gone", func(r consoleapi.Tables) bool { return r.Total == 0 })
		awaitReply(t, d, tables+"warehouse&q=orders", func(r consoleapi.Tables) bool {
			return r.Total == 1 && len(r.Tables[0].Origins) == 3 && r.Tables[0].FreshnessSeconds != nil && r.Tables[0].Rate != nil && r.Tables[0].Rate.Value > 0
		})
		awaitReply(t, d, consoleapi.TablePath+"?connector=shop&table=shop.idle", func(r consoleapi.Columns) bool {
			return len(r.History) == 2 && fmt.Sprint(r.History[0].Changes) == "[renamed a to b]"
		})
	})

	t.Run("sinks say what is wrong", func(t *testing.T) {
		addSink("nothing", "topics.regex", "shop")
		addSink("keys", "key.converter.schemas.enable", "true")
		awaitReply(t, d, connector+"keys", func(r consoleapi.Connector) bool {
			lag := r.Summary.LagSeconds
			return r.Summary.Health == consoleapi.HealthFailed && strings.Contains(r.Tasks[0].Trace, "key.converter") && len(r.Errors) == 1 && lag != nil && lag.Value > 0
		})
		awaitReply(t, d, connector+"nothing", func(r consoleapi.Connector) bool {
			return r.Summary.Health == consoleapi.HealthWarning && strings.Contains(r.Tasks[0].Trace, "No topic matches topics.regex")
		})
	})

	t.Run("a snapshot counts all its tables, and pauses", func(t *testing.T) {
		d.db.Exec(t, "CREATE DATABASE big", "CREATE TABLE big.a (id INT PRIMARY KEY, text TEXT)", "CREATE TABLE big.b LIKE big.a",
			"INSERT INTO big.a WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT i, REPEAT('x', 5000) FROM n",
			"INSERT INTO big.b SELECT * FROM big.a", "ANALYZE TABLE big.a, big.b")
		source := d.load(t, "mysql-source.json")
		for key, value := range map[string]string{
			"database.include.list": "big", "topic.prefix": "big", "database.server.id": "5402", "schema.history.internal.kafka.topic": "history.big",
			"millrace.snapshot.max.rows.per.second": "5",
		} {
			source.Config[key] = value
		}
		w.CreateConnector(t, "big", source.Config)
		awaitReply(t, d, connector+"big", func(r consoleapi.Connector) bool {
			s := r.Summary.Snapshot
			return s != nil && !s.Paused && s.Tables == 2 && s.Rows != nil && *s.Rows > 1200 && s.SecondsLeft != nil
		})
		w.Call(t, http.MethodPut, "/connectors/big/pause", nil, nil)
		awaitReply(t, d, connector+"big", func(r consoleapi.Connector) bool {
			s := r.Summary.Snapshot
			return s != nil && s.Paused && s.SecondsLeft == nil
		})
		w.Call(t, http.MethodDelete, "/connectors/big", nil, nil)
	})

	t.Run("a stopped source keeps its series, even on a new worker", func(t *testing.T) {
		d.setTableAside(t)
		awaitReply(t, d, connector+"shop", func(r consoleapi.Connector) bool { return r.Summary.Tables != nil && r.Summary.Tables.SetAside == 1 })
		w.StopConnector(t, "shop")
		w.Terminate(t)
		w.Restart(t)
		testenv.Eventually(t, func() error {
			const thirtyDays = 30 * 24 * 3600
			lag, left := w.Metric(t, "millrace_mysql_lag_seconds"), w.Metric(t, "millrace_mysql_binlog_retention_left_seconds")
			return errors.Join(differ("a lag", lag > 0, true), differ("the retention", math.Abs(lag+left-thirtyDays) < 5, true),
				differ("the tables set aside", w.Metric(t, "millrace_mysql_table_set_aside"), 1))
		})
		awaitReply(t, d, connector+"shop", func(r consoleapi.Connector) bool {
			return r.Summary.LagSeconds != nil && r.Summary.LagSeconds.Value > 0
		})
	})
}
