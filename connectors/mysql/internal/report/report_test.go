package report_test

import (
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
)

func newReporter() (*report.Reporter, *mysqltest.Metrics, *strings.Builder) {
	metrics, log := &mysqltest.Metrics{}, &strings.Builder{}
	env := &connect.SourceEnv{TaskEnv: &connect.TaskEnv{Metrics: metrics, Logger: slog.New(slog.NewTextHandler(log, nil))}}
	return report.New(env, "mysql", "east", 3600), metrics, log
}

func TestWarningsAreAllCountedAndLoggedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, metrics, log := newReporter()
		r.Warn(report.SkippedEvent, "shop.a", "first")
		r.Warn(report.SkippedEvent, "shop.a", "first")
		r.Count(report.SkippedEvent, "shop.a")
		r.Warn(report.SkippedEvent, "shop.b", "first")
		time.Sleep(time.Minute)
		r.Warn(report.SkippedEvent, "shop.a", "first")
		r.Warn(report.SkippedEvent, "shop.a", "second")
		counted := metrics.Metric("millrace_mysql_warnings_total", "kind", "skipped_event", "table", "shop.a")
		if logged := strings.Count(log.String(), "table=shop.a"); counted != 5 || logged != 3 || !strings.Contains(log.String(), "table=shop.b") {
			t.Errorf("counted %v warnings, and logged:\n%s", counted, log)
		}
	})
}

func TestLagGrowsOnceTheServerIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, metrics, _ := newReporter()
		expectLag := func(want float64) {
			t.Helper()
			lag, left := metrics.Metric("millrace_mysql_lag_seconds"), metrics.Metric("millrace_mysql_binlog_retention_left_seconds")
			debezium := metrics.Metric("debezium_metrics_MilliSecondsBehindSource", "plugin", "mysql", "name", "east", "context", "streaming")
			if lag != want || left != 3600-want || debezium != want*1000 {
				t.Errorf("the lag is %v s or %v ms, with %v s of retention left; want a lag of %v s", lag, debezium, left, want)
			}
		}
		r.Reached(10 * time.Second)
		time.Sleep(2 * time.Second)
		expectLag(10)
		time.Sleep(3 * time.Second)
		expectLag(15)
		r.Reached(0)
		expectLag(0)
	})
}

func TestLagGrowsWhileKafkaIsDownAlthoughTheBinlogIsRead(t *testing.T) {
	metrics := &mysqltest.Metrics{}
	env := &connect.SourceEnv{TaskEnv: &connect.TaskEnv{Metrics: metrics}, Stalled: func() time.Duration { return time.Hour }}
	report.New(env, "mysql", "east", 3700).Reached(0)
	if lag, left := metrics.Metric("millrace_mysql_lag_seconds"), metrics.Metric("millrace_mysql_binlog_retention_left_seconds"); lag != 3600 || left != 100 {
		t.Errorf("the lag is %v s, with %v s of retention left", lag, left)
	}
}

func TestScanEstimatesFromThisRunsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, metrics, _ := newReporter()
		expect := func(want report.Progress) {
			t.Helper()
			want.Table = "shop.a"
			if got := r.Scans(); len(got) != 1 || got[0] != want || metrics.Metric("millrace_mysql_snapshot_progress_ratio", "table", "shop.a") != want.Percent/100 {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
		scan := r.BeginScan("shop.a", 400, 1000)
		time.Sleep(10 * time.Second)
		scan.Add(100)
		expect(report.Progress{State: "running", Rows: 500, Percent: 50, SecondsLeft: 50})
		scan.Add(700)
		expect(report.Progress{State: "running", Rows: 1200, Percent: 99})
		scan.End(true)
		scan.End(false)
		expect(report.Progress{State: "done", Rows: 1200, Percent: 100})
	})
}

func TestTablesStaySetAsideThroughTheOffset(t *testing.T) {
	r, metrics, log := newReporter()
	first, offset := report.NewSetAside(r), connect.SourceOffset{}
	first.Add("shop.a", "bad row", report.Place{File: "binlog.000001", Pos: 4})
	first.Add("shop.a", "a later bad row", report.Place{File: "binlog.000001", Pos: 99})
	first.Add("shop.b", "bad DDL", report.Place{})
	first.Remove("shop.b")
	first.Store(offset)

	kept, answer := report.NewSetAside(r), httptest.NewRecorder()
	_, err := kept.Restore(offset, true)
	kept.ServeHTTP(answer, nil)
	const want = `[{"table":"shop.a","cause":"bad row","first_missed":{"file":"binlog.000001","pos":4}}]` + "\n"
	if err != nil || answer.Body.String() != want || metrics.Metric("millrace_mysql_table_set_aside", "table", "shop.a") != 1 {
		t.Errorf("got %s and %v", answer.Body, err)
	}

	dropped := report.NewSetAside(r)
	if _, err := dropped.Restore(offset, false); err != nil || dropped.Has("shop.a") || !strings.Contains(log.String(), "since binlog.000001:4 were missed") {
		t.Errorf("with the setting off, got %v and the log:\n%s", err, log)
	}
	if _, err := dropped.Restore(connect.SourceOffset{"millrace_set_aside": "["}, true); err == nil {
		t.Error("a damaged list was accepted")
	}
}
