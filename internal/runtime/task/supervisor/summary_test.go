package supervisor

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

var taskOfC = state.WorkID{Connector: "c"}

func TestAFailedTaskKeepsItsRemedyAndItsErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		purged := fmt.Errorf("starting: %w", connect.WithRemedy(errors.New("purged"), connect.Remedy{Action: connect.ActionReset}))
		s := startScripted(t, task.Job{ID: taskOfC}, loseConnection, loseConnection, failWith(purged))
		time.Sleep(time.Hour)
		want := []connect.Remedy{{Action: connect.ActionReset, Connector: "c"}, {Action: connect.ActionRestart, Connector: "c"}}
		if summary := s.Summary(); summary.Failure == nil || !reflect.DeepEqual(summary.Failure.Remedies, want) || summary.Report.LagSeconds != nil {
			t.Errorf("the summary is %+v, with the failure %+v", summary, summary.Failure)
		}

		s.Stop()
		again := start(s.Host, s.Job, func(taskCtx context.Context, a *task.Attempt, _ connect.Configurable) error {
			a.MarkStarted()
			return runUntilStopped(taskCtx, a)
		})
		defer again.Stop()
		synctest.Wait()
		all := s.Host.Errors(taskOfC)
		if len(all) != 2 || all[0].Message != "starting: purged" || all[1].Count != 2 || !all[1].Last.After(all[1].First) || again.Summary().Failure != nil {
			t.Errorf("after a restart the errors are %+v, and the failure %+v", all, again.Summary().Failure)
		}
	})
}

// inSnapshot is a plugin's task that says it takes a snapshot, whatever becomes of it.
type inSnapshot struct{}

func (inSnapshot) Report() connect.Report {
	return connect.Report{Snapshot: &connect.SnapshotProgress{State: connect.SnapshotRunning, SecondsLeft: new(60.0)}}
}

func (inSnapshot) ReportTables() []connect.TableReport {
	return []connect.TableReport{{Name: "t", Snapshot: inSnapshot{}.Report().Snapshot}}
}

func TestASnapshotRunsOnlyWhileItsTaskDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fail := make(chan struct{})
		s := startScripted(t, task.Job{ID: taskOfC}, func(_ context.Context, a *task.Attempt) error {
			a.ReportFrom(inSnapshot{}, nil, nil)
			<-fail
			return errors.New("broken")
		})
		expect := func(want connect.SnapshotState) {
			t.Helper()
			synctest.Wait()
			for _, got := range []*connect.SnapshotProgress{s.Summary().Report.Snapshot, s.Tables().Tables[0].Snapshot} {
				if got.State != want || (got.SecondsLeft != nil) != (want == connect.SnapshotRunning) {
					t.Errorf("got %+v, want it %s", got, want)
				}
			}
		}
		expect(connect.SnapshotRunning)
		s.SetPaused(true)
		expect(connect.SnapshotPaused)
		close(fail)
		expect(connect.SnapshotStopped)
	})
}

func TestAPanicInAReportLeavesTheRestOfTheSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startScripted(t, task.Job{ID: taskOfC}, func(taskCtx context.Context, a *task.Attempt) error {
			a.ReportFrom(struct{ connect.Reporter }{}, nil, nil)
			defer a.Waiting("the server")()
			return runUntilStopped(taskCtx, a)
		})
		time.Sleep(time.Minute)
		if notices := s.Summary().Report.Notices; len(notices) != 1 || notices[0].Kind != connect.NoticeStalled || len(s.Tables().Tables) != 0 {
			t.Errorf("the notices are %+v", notices)
		}
	})
}
