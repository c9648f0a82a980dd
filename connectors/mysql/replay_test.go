package mysql_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/connectors/mysql"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

// These scenarios need no server. Those of the other files run on real ones, under the build tag "servers".

func TestReplayedStart(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"contract of a source":   keepsSourceContract,
		"snapshot modes":         followsSnapshotModes,
		"damaged history":        recoversDamagedHistory,
		"offset past purged DDL": refusesOffsetPastPurgedDDL,
		"unfit server":           refusesUnfitServer,
	})
}

func keepsSourceContract(h *mysqltest.Replay) {
	h.Props["snapshot.mode"] = "never"
	h.Exec("INSERT INTO items VALUES (1, REPEAT('x', 65535)), (2, REPEAT('y', 65535))", "UPDATE items SET id = 3, name = 'pen' WHERE id = 1", "INSERT INTO items VALUES (4, 'ink')")
	h.Props["extended.headers.enabled"] = "false" // They name the run.
	plugin := mysql.Plugins()[0].(connect.SourcePlugin)
	newConnector := plugin.New
	plugin.New = func() connect.SourceConnector { return undatedConnector{newConnector()} }
	records, err := connecttest.CheckSource(connecttest.SourceCase{Plugin: plugin, Config: h.Props, Count: 6, Timeout: h.Patience})
	h.Check(err)
	var got []string
	for _, r := range records {
		got = append(got, strings.TrimRight(mysqltest.Describe(&r), "xy"))
	}
	h.Compare(got, []string{"c items id=1 name=", "c items id=2 name=", "d items id=1 name=", "tombstone items id=1", "c items id=3 name=pen", "c items id=4 name=ink"})
}

// undatedConnector removes the time at which each record was made, since CheckSource wants equal records from each run.
type undatedConnector struct{ connect.SourceConnector }

func (c undatedConnector) StartTask(ctx context.Context, env *connect.SourceEnv) (connect.SourceTask, error) {
	task, err := c.SourceConnector.StartTask(ctx, env)
	return undatedTask{task}, err
}

type undatedTask struct{ connect.SourceTask }

func (t undatedTask) Run(ctx context.Context, out connect.SourceOutput) error {
	return t.SourceTask.Run(ctx, undatedOutput{out})
}

type undatedOutput struct{ connect.SourceOutput }

func (o undatedOutput) Emit(ctx context.Context, size int, fill func(*connect.SourceBatch) error) error {
	return o.SourceOutput.Emit(ctx, size, func(batch *connect.SourceBatch) error {
		err := fill(batch)
		for _, r := range batch.Records {
			if !r.Value.IsNull() {
				fields := r.Value.Struct().Values
				clear(fields[len(fields)-3:]) // ts_ms, ts_us and ts_ns
			}
		}
		return err
	})
}

func followsSnapshotModes(h *mysqltest.Replay) {
	const read, created = "r items id=1 name=pen", "c items id=1 name=pen"
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	for _, c := range []struct {
		mode               string
		atFirst, atRestart []string
	}{
		{"initial", []string{read}, nil},
		{"when_needed", []string{read}, nil},
		{"always", []string{read}, []string{read}},
		{"no_data", nil, nil},
		{"never", []string{created}, nil},
	} {
		h.Log(c.mode)
		h.Props["snapshot.mode"] = c.mode
		h.Commits, h.History.Records = nil, nil
		h.Start()
		h.Expect(c.atFirst...)
		h.Restart()
		h.Expect(c.atRestart...)
		h.Stop()
	}
	h.Commits, h.History.Records = nil, nil
	h.Props["snapshot.mode"] = "recovery"
	h.Launch()
	h.ExpectFailure("needs a stored offset")
	h.Props["snapshot.mode"] = "initial_only"
	h.Launch()
	h.Check(h.AwaitEnd())
	h.Compare(h.Take(), []string{read})
}

func recoversDamagedHistory(h *mysqltest.Replay) {
	h.Start()
	h.Stop()
	offset, history := h.LastOffset(), h.History.Records
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Store(connect.SourceOffset{"file": offset["file"], "pos": int64(4)}, nil)
	h.Launch()
	h.ExpectFailure("begins after the offset")
	for want, left := range map[string][]connect.LogRecord{"holds no definitions": nil, "has lost its first records": history[len(history)-1:]} {
		h.Store(offset, nil)
		h.History.Records = slices.Clone(left)
		h.Props["snapshot.mode"] = "initial"
		h.Launch()
		h.ExpectFailure(want, "snapshot.mode=recovery")
		h.Props["snapshot.mode"] = "recovery"
		h.Start()
		h.Expect("c items id=1 name=pen")
		h.Stop()
	}
}

func refusesOffsetPastPurgedDDL(h *mysqltest.Replay) {
	h.Props["snapshot.mode"] = "initial_only" // With no dump open, the server can purge its file at once.
	h.Launch()
	h.Check(h.AwaitEnd())
	h.Exec("ALTER TABLE items RENAME COLUMN name TO title", "FLUSH BINARY LOGS", "PURGE BINARY LOGS TO 'binlog.000002'")
	h.Props["snapshot.mode"] = "initial"
	h.Launch()
	h.ExpectFailure("has purged the transactions", "millrace reset capture")
	h.Store(h.Head(), nil)
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Launch()
	h.ExpectFailure("shop.items", "neither in the schema history nor still in the binlog")
	h.Props["snapshot.mode"] = "recovery"
	h.Start()
	h.Expect("c items id=1 title=pen")
}

func refusesUnfitServer(h *mysqltest.Replay) {
	h.UseAccount("SELECT, RELOAD, REPLICATION CLIENT ON *.*")
	h.Launch()
	h.ExpectFailure("GRANT REPLICATION SLAVE ON *.* TO 'limited'@'%'")
	h.SetGlobal("binlog_row_image", "MINIMAL")
	h.Launch()
	h.ExpectFailure("binlog_row_image=MINIMAL")
}
