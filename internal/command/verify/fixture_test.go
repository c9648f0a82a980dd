package verify

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

const keysPerRequest = 25

// fixture is a [livePipeline] in memory, in which everything has landed at once.
type fixture struct {
	*tabletest.Pipeline
	t       testing.TB
	options options
	policy  table.GapPolicy
	gaps    connect.Gaps
	// meanwhile is called after each reading of MySQL, unless it is nil.
	meanwhile func()
	// mirror is compared in place of the files, unless it is nil. The files are then the records in Kafka.
	mirror *mirror

	mu sync.Mutex
	// requests are those of --repair.
	requests []pipeline.RepairRequest
}

type databaseWithGaps struct {
	connect.Database
	gaps *connect.Gaps
}

func (d databaseWithGaps) Gaps(context.Context) (*connect.Gaps, error) { return d.gaps, nil }

func newFixture(t testing.TB, source, sink connect.Props) *fixture {
	f := &fixture{Pipeline: tabletest.New(t, source, sink), t: t, gaps: connect.Gaps{ByTable: map[connect.TableName]connect.TableGaps{}}}
	f.Source.Database = databaseWithGaps{f.Source.Database, &f.gaps}
	return f
}

// empty gives a table a floor above all that has landed.
func (f *fixture) empty(t *tabletest.Table) {
	t.Stored = nil
	highest := ""
	for _, lines := range f.Files.Content {
		r, _ := f.Table().ParseRow([]byte(lines[0]))
		highest = max(highest, r.Text(f.Table().Metadata.Order))
	}
	name := connect.TableName{Database: t.Database, Table: t.Name}
	f.gaps.ByTable[name] = connect.TableGaps{Emptied: connect.Floor{Order: max(highest, f.gaps.Of(name).Emptied.Order) + "0"}}
}

func (f *fixture) tables(ctx context.Context) ([]*table.Table, []*table.Failure, error) {
	tables, err := f.Build()
	return tables, nil, err
}

func (*fixture) awaitSources(context.Context) error { return nil }

func (*fixture) awaitMends(context.Context, []*table.Table) error { return nil }

func (f *fixture) awaitSink(_ context.Context, tables []*table.Table) ([]table.Suspect, error) {
	if f.meanwhile != nil {
		f.meanwhile()
	}
	for _, t := range tables {
		for _, s := range t.Shards {
			s.Floor = f.gaps.Of(s.ID.Name()).Emptied
		}
	}
	return nil, nil
}

func (f *fixture) repair(_ context.Context, _ string, request pipeline.RepairRequest) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = append(f.requests, request)
	return nil
}

// run returns what the command prints, and its error.
func (f *fixture) run() (string, error) {
	var out strings.Builder
	v := f.options.newVerifier(&out, &progress{out: io.Discard})
	v.pipeline, v.scope = f, scope{files: f.Files, policy: &f.policy, keys: f.options.keys}
	if f.mirror != nil {
		v.scope.files, v.scope.mirror = nil, f.mirror
	}
	if f.options.repair {
		v.repairs = newRepairer(f.t.Context(), f.repair)
		v.repairs.maxKeys = keysPerRequest
	}
	err := v.end(v.run(f.t.Context()))
	return out.String(), err
}

// expect takes a part of the command's error, or "" for none, and all lines of its report in any order.
func (f *fixture) expect(wantErr string, want ...string) {
	f.t.Helper()
	out, err := f.run()
	got := strings.Split(strings.TrimSpace(out), "\n")
	slices.Sort(got)
	slices.Sort(want)
	// A line that ends in … may go on.
	same := func(got, want string) bool {
		start, goesOn := strings.CutSuffix(want, "…")
		return got == want || goesOn && strings.HasPrefix(got, start)
	}
	if !slices.EqualFunc(got, want, same) || (err == nil) != (wantErr == "") || !strings.Contains(fmt.Sprint(err), wantErr) {
		f.t.Errorf("got %v after\n%s", err, out)
	}
}

func ints(numbers ...int32) (row []connect.Value) {
	for _, n := range numbers {
		row = append(row, connect.Int32(n))
	}
	return row
}

// create adds a table of INT columns.
func (f *fixture) create(name string, columns ...string) *tabletest.Table {
	var definitions []connect.Column
	for id, column := range columns {
		definitions = append(definitions, tabletest.Column(id, column, "int"))
	}
	return f.Create(name, definitions...)
}

// insert adds a row to MySQL, and lands it.
func insert(t *tabletest.Table, row ...connect.Value) {
	t.Stored = append(t.Stored, row)
	t.Land("c", row...)
}
