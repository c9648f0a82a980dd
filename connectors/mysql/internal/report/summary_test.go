package report_test

import (
	"fmt"
	"maps"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func firstLoadOf(paused bool, names ...string) report.Queue {
	return report.Queue{Paused: paused, Tables: func(yield func(tabledef.TableID, bool) bool) {
		for _, name := range names {
			if !yield(tabledef.TableID{Database: "shop", Name: name}, true) {
				return
			}
		}
	}}
}

func tablesByName(r *report.Reporter) map[string]connect.TableReport {
	byName := map[string]connect.TableReport{}
	for _, t := range r.ReportTables() {
		byName[t.Name] = t
	}
	return byName
}

func TestTheTimeLeftCoversAllTablesAndNoPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _, _ := newReporter()
		expect := func(want string) {
			t.Helper()
			p := r.Report().Snapshot
			got := fmt.Sprintf("%s, %d of %d tables, %d rows", p.State, p.TablesDone, p.Tables, p.Rows)
			if p.EstimatedRows != nil {
				got += fmt.Sprint(" of ", *p.EstimatedRows)
			}
			if p.SecondsLeft != nil {
				got += fmt.Sprint(", ", *p.SecondsLeft, " s")
			}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		r.SetQueue(firstLoadOf(false, "a", "b"))
		scan := r.BeginScan("shop.a", 0, 200)
		time.Sleep(10 * time.Second)
		scan.Add(100)
		expect("running, 0 of 2 tables, 100 rows")
		if len(r.EstimatesWanted()) != 1 || len(r.Unestimated()) != 1 {
			t.Fatalf("it wants estimates for %v", r.Unestimated())
		}
		r.SetEstimate(r.Unestimated()[0], 800)
		expect("running, 0 of 2 tables, 100 rows of 1000, 90 s")

		r.SetQueue(firstLoadOf(true, "a", "b"))
		scan.End(false)
		expect("paused, 0 of 2 tables, 100 rows of 1000")
		time.Sleep(time.Hour)
		r.SetQueue(firstLoadOf(false, "a", "b"))
		scan = r.BeginScan("shop.a", 100, 200)
		scan.Add(100)
		scan.End(true)
		expect("running, 1 of 2 tables, 200 rows of 1000, 80 s")
		r.SetQueue(firstLoadOf(false, "b"))
		expect("running, 1 of 2 tables, 200 rows of 1000, 80 s")
		r.SetQueue(report.Queue{})
		if p := r.Report().Snapshot; p != nil {
			t.Errorf("a snapshot that was stopped is shown as %+v", p)
		}
	})
}

func TestAnIdleTableIsFreshUnlessItIsSetAsideOrNeverLoaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _, _ := newReporter()
		for _, name := range []string{"shop.idle", "shop.bad", "shop.new"} {
			r.Tables.Add(name, "east."+name)
		}
		if lag := r.Report().LagSeconds; lag != nil {
			t.Errorf("before it has read anything, it is %v s behind", *lag)
		}
		r.SetAside.Add("shop.bad", "a bad row", report.Place{})
		r.SetQueue(firstLoadOf(false, "new"))
		r.Reached(0)
		tables := tablesByName(r)
		if !tables["shop.idle"].CompleteUntil.Equal(time.Now()) || !tables["shop.bad"].CompleteUntil.IsZero() || !tables["shop.new"].CompleteUntil.IsZero() {
			t.Errorf("got %+v", tables)
		}
		r.End()
		time.Sleep(time.Second)
		if got := r.Report(); *got.LagSeconds != 1 || time.Until(got.LogExpires) != 3599*time.Second {
			t.Errorf("a second after its end it is %v s behind, and its binlog expires at %v", *got.LagSeconds, got.LogExpires)
		}
	})
}

func TestASummaryOfManyStaleTablesIsShortAndBeginsWithThoseThatNeedAPerson(t *testing.T) {
	r, _, _ := newReporter()
	stale := make([]report.StaleTable, 5000)
	for i := range stale {
		stale[i] = report.StaleTable{Table: fmt.Sprint("shop.t", i), Causes: []string{"a gap"}, Mend: report.MendWaiting}
	}
	stale[4000].Mend = report.MendRefused
	r.Stale.Set(stale)
	got := r.Report()
	want := []connect.Remedy{{Action: connect.ActionReload, Tables: []string{"shop.t4000"}}}
	if len(got.Notices) != connect.MaxNotices || got.Tables.Stale != 5000 || !reflect.DeepEqual(got.Notices[0].Remedies, want) || !got.Notices[1].Passing {
		t.Errorf("got %+v", got)
	}
}

func TestAStoredOffsetTellsTheLagUnlessItWasEdited(t *testing.T) {
	now := time.Unix(5000, 0)
	offset := position.Position{File: "binlog.000001", Pos: 4}.OffsetWithChecksum(1)
	maps.Copy(offset, connect.SourceOffset{"ts_sec": int64(4000), position.KeyRetention: "3600", "millrace_set_aside": `[{"table":"shop.a"}]`})
	metrics := &mysqltest.Metrics{}
	got := report.FromOffset(offset, now, metrics)
	if *got.LagSeconds != 1000 || got.LogExpires.Unix() != 7600 || got.Tables.SetAside != 1 ||
		metrics.Metric("millrace_mysql_binlog_retention_left_seconds") != 2600 || metrics.Metric("millrace_mysql_table_set_aside", "table", "shop.a") != 1 {
		t.Errorf("got %+v", got)
	}
	offset[position.KeyRetention] = "+Inf"
	if got := report.FromOffset(offset, now, metrics); !got.LogExpires.IsZero() {
		t.Errorf("a binlog that is kept for ever expires at %v", got.LogExpires)
	}
	offset["pos"] = int64(99)
	if got := report.FromOffset(offset, now, metrics); got.LagSeconds != nil {
		t.Errorf("after an edit it is %v s behind", *got.LagSeconds)
	}
}

func BenchmarkReportOfManyTables(b *testing.B) {
	r, _, _ := newReporter()
	for i := range 5000 {
		r.Tables.Add(fmt.Sprint("shop.t", i), "topic")
	}
	r.Reached(0)
	b.Run("summary", func(b *testing.B) {
		for b.Loop() {
			r.Report()
		}
	})
	b.Run("tables", func(b *testing.B) {
		for b.Loop() {
			r.ReportTables()
		}
	})
}
