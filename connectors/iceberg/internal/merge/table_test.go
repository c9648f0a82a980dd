package merge

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

// apply takes an empty value for a delete.
func (l *lake) apply(table *Table, rows ...datafile.Row) {
	batch := NewBatch(table.env.Space)
	for _, row := range rows {
		if len(row.Cell(1)) == 0 {
			check(batch.Delete(row))
		} else {
			check(batch.Upsert(row))
		}
	}
	check(table.Apply(l.ctx, batch))
}

func (l *lake) commit(table *Table, rows ...datafile.Row) {
	l.apply(table, rows...)
	check(table.Commit(l.ctx, Commit{}))
}

func east(id int64, value string, order int) datafile.Row { return rowOf("east", id, value, order) }

func (l *lake) expect(t *testing.T, files *iceberg.Files, want string) {
	t.Helper()
	var got []string
	for _, row := range l.liveRows(files.Metadata.Schema(), files.Data...) {
		got = append(got, fmt.Sprint(row.Cell(0).Int(), string(row.Cell(1))))
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		t.Fatalf("the table has %q, want %q", got, want)
	}
}

func (l *lake) expectDoubt(t *testing.T, part string) {
	t.Helper()
	if len(l.doubts) != 1 || !strings.Contains(l.doubts[0], part) {
		t.Fatalf("the doubts are %q, want one with %q", l.doubts, part)
	}
	l.doubts = nil
}

func TestAFloorTagsTheRowsItRemovesForAWeek(t *testing.T) {
	l := newLake(t, lakeOptions{})
	table := l.mustOpen(t)
	table.RaiseFloor(shardOf("east"), orderText(1))
	l.commit(table, east(1, "a", 1), east(2, "b", 5), rowOf("west", 3, "c", 1))
	table.RaiseFloor(shardOf("east"), orderText(5))
	l.commit(table)
	l.expect(t, l.head(), "2b 3c")
	for day := 1; day <= 8; day++ {
		l.now = l.now.Add(24*time.Hour - time.Minute)
		l.commit(table)
		l.settle(table)
		refs := maps.Clone(l.head().Metadata.Refs)
		delete(refs, iceberg.MainBranch)
		if (len(refs) == 1) != (day <= 7) {
			t.Fatalf("day %d has the tags %v", day, refs)
		}
		for _, tag := range refs {
			l.expect(t, must(l.other.FilesAt(l.ctx, l.other.Metadata().Snapshot(tag.SnapshotID))), "1a 2b 3c")
		}
	}
}

func TestADroppedColumnLeavesTheFilesOfAnIdleTable(t *testing.T) {
	l := newLake(t, lakeOptions{columns: []iceberggo.NestedField{column(extraID, "secret", iceberggo.StringType{})}})
	withSecret := l.head().Metadata.Schema()
	table := l.mustOpen(t)
	l.commit(table, east(1, "a", 1).AppendString("hush"))
	l.apply(table, east(2, "b", 2).AppendString("hush"))
	check(table.Alter(l.ctx, layoutOf(iceberggo.NewSchema(0, baseColumns()...), false), nil))
	l.commit(table)
	table = l.mustOpen(t)
	l.settle(table)
	l.expect(t, l.head(), "1a 2b")
	for _, row := range l.liveRows(withSecret, l.head().Data...) {
		if row.Cell(6) != nil {
			t.Errorf("a live file still has %q", row.Cell(6))
		}
	}
	for range 7 {
		l.now = l.now.Add(24 * time.Hour)
		l.settle(table)
	}
	for location := range l.warehouse.Sizes() {
		if strings.HasSuffix(location, ".parquet") && l.head().Find(location) == nil {
			t.Errorf("the store still has %s", location)
		}
	}
}

func TestAChangedKeyShowsNoKeyTwice(t *testing.T) {
	l := newLake(t, lakeOptions{})
	table := l.mustOpen(t)
	l.commit(table, east(1, "a", 1), east(2, "a", 2), east(3, "b", 3))
	byValue := layoutOf(l.head().Metadata.Schema(), false)
	byValue.Key = []int{valueID}
	check(table.Alter(l.ctx, byValue, nil))
	l.commit(table, east(4, "b", 4))
	l.expect(t, l.head(), "2a 4b")
	l.expectDoubt(t, "1 rows had the same new key")
}

func TestFloorsAndDeletesOutliveNewShardColumnsAndAWiderKey(t *testing.T) {
	l := newLake(t, lakeOptions{})
	narrow := baseColumns()[:3]
	narrow[0].Type = iceberggo.Int32Type{}
	single := iceberg.Name{Namespace: "shop", Table: "single"}
	l.other = must(iceberg.Create(l.ctx, l.warehouse, single, iceberg.Definition{Schema: iceberggo.NewSchema(0, narrow...)}, iceberg.Options{Now: l.clock}))
	layout := layoutOf(l.other.Metadata().Schema(), false)
	layout.Key, layout.ShardFields, layout.OnlyShard = []int{idID}, nil, shardOf("east")
	table := must(Open(l.ctx, l.newEnv(1<<20, 0), l.other, Options{Layout: layout}))
	defer table.Close()
	table.RaiseFloor(shardOf("east"), orderText(2))
	l.commit(table, east(1, "a", 2), east(2, "", 4))
	check(table.Alter(l.ctx, layoutOf(iceberggo.NewSchema(0, baseColumns()...), false), func(dst, old datafile.Row) (datafile.Row, error) {
		return append(dst, old...).AppendString("east").AppendString("shop").AppendString("orders"), nil
	}))
	l.commit(table, east(1, "b", 5), east(2, "dead", 3), east(3, "dead", 1), rowOf("west", 2, "c", 1))
	l.expect(t, l.head(), "1b 2c")
}

func TestAnotherEnginesChangesAreReported(t *testing.T) {
	l := newLake(t, lakeOptions{})
	table := l.mustOpen(t)
	l.commit(table, east(1, "a", 1), east(2, "b", 2))
	first := l.head().Snapshot.ID

	withoutOrder := datafile.Row{}.AppendInt(9).AppendString("x")
	check(l.other.Commit(l.ctx, &iceberg.Change{Add: l.writeAsOther([]datafile.Row{east(1, "twin", 1), withoutOrder})}))
	l.apply(table, east(1, "c", 3))
	err := table.Commit(l.ctx, Commit{})
	if !connect.IsRetriable(err) {
		t.Fatalf("a commit that raced with another engine's rows: %v", err)
	}
	l.expectDoubt(t, "another engine has changed its rows")
	table = l.mustOpen(t)
	l.commit(table, east(1, "c", 3))
	l.expectDoubt(t, "another engine has changed its rows")
	l.expect(t, l.head(), "1c 2b 9x")
	table.RaiseFloor(shardOf("east"), orderText(2))
	l.commit(table)
	l.expect(t, l.head(), "1c 2b")

	must(l.warehouse.CommitTable(l.ctx, tableName, nil, []iceberg.Update{iceberg.SetRef(iceberg.MainBranch, iceberg.Ref{Type: "branch", SnapshotID: first})}))
	l.settle(table)
	l.now = l.now.Add(time.Hour)
	err = table.Upkeep(l.ctx)
	if !connect.IsRetriable(err) {
		t.Fatalf("the upkeep of an idle table that was rolled back: %v", err)
	}
	l.expectDoubt(t, "rolled back")
	table = l.mustOpen(t)
	l.expectDoubt(t, "rolled back")
	l.commit(table, east(1, "d", 4))
	l.expect(t, l.head(), "1d 2b")

	hidden := &iceberg.Change{Base: l.head(), Rewrite: true, Add: l.writeAsOther([]datafile.Row{east(5, "e", 1)})}
	check(l.other.Commit(l.ctx, hidden))
	l.mustOpen(t)
	l.expectDoubt(t, "from 2 to 3")
}

func TestAZombieCannotCommit(t *testing.T) {
	l := newLake(t, lakeOptions{})
	zombie, successor := l.mustOpen(t), l.mustOpen(t)
	l.apply(zombie, east(1, "old", 1))
	l.commit(successor, east(1, "new", 2))
	err := zombie.Commit(l.ctx, Commit{})
	if !errors.Is(err, ErrOtherWriter) {
		t.Errorf("got %v", err)
	}
	l.expect(t, l.head(), "1new")
}

func TestLostRememberedDeletes(t *testing.T) {
	for _, complete := range []bool{true, false} {
		l := newLake(t, lakeOptions{})
		table := l.mustOpen(t)
		l.commit(table, east(1, "", 2))
		l.now = l.now.Add(time.Hour)
		if complete {
			check(table.Commit(l.ctx, Commit{Complete: l.now}))
		}
		check(l.warehouse.Delete(l.ctx, table.state.Deletes[0].Location))
		l.commit(table, east(1, "a", 1))
		if complete {
			l.expect(t, l.head(), "")
		} else { // The change could also be a new row from a lagging partition.
			first := l.doubts[0]
			l.expectDoubt(t, "remembered deletes were removed")
			l.commit(l.mustOpen(t), east(1, "a", 1))
			l.expectDoubt(t, first) // The same id keeps the table from being reloaded twice.
		}
	}
}

func TestForgottenDeletesCostAnotherShardNoRows(t *testing.T) {
	l := newLake(t, lakeOptions{})
	table := l.mustOpen(t)
	of := func(shard string, id int64, value string, order int) datafile.Row {
		return datafile.Row{}.AppendInt(id).AppendString(value).AppendString(orderText(order)).AppendString("east").AppendString("shop").AppendString(shard)
	}
	l.commit(table, of("paused", 9, "", 2), east(1, "", 50))
	l.now = l.now.Add(time.Hour)
	check(table.Commit(l.ctx, Commit{Complete: l.now}))
	l.now = l.now.Add(rememberFor - time.Hour)
	l.commit(table)
	l.now = l.now.Add(time.Minute)
	l.commit(table, of("joined", 9, "", 40))
	if len(table.state.Deletes) != 1 || table.state.Deletes[0].Count != 1 {
		t.Fatalf("the first deletes have not been forgotten: %+v", table.state.Deletes)
	}
	table = l.mustOpen(t)
	l.commit(table, east(1, "dead", 49), of("paused", 9, "dead", 1), of("paused", 2, "a", 3), of("joined", 3, "b", 4), of("new", 4, "c", 5))
	l.expect(t, l.head(), "2a 3b 4c")
}

func TestCompactionKeepsRowLineage(t *testing.T) {
	l := newLake(t, lakeOptions{version: 3})
	table := l.mustOpen(t)
	lineage := func() (rows []datafile.Row) {
		return l.liveRows(iceberggo.SchemaWithRowLineage(l.head().Metadata.Schema()), l.head().Data...)
	}
	l.commit(table, east(1, "a", 1), east(2, "b", 2))
	before := lineage()[1]
	l.commit(table, east(1, "c", 3))
	after := lineage()
	if len(l.head().Data) != 1 || !slices.Equal(after[1], before) || after[0].Cell(6).Int() < 2 || after[0].Cell(7).Int() != 2 {
		t.Errorf("%d files have %q, after %q", len(l.head().Data), after, before)
	}
}

func TestWritingGoesOnDuringACompaction(t *testing.T) {
	l := newLake(t, lakeOptions{})
	env := l.newEnv(64<<20, 0)
	env.Synchronous, env.MaxInline = false, 0
	var holdNext atomic.Bool
	held, release := make(chan struct{}), make(chan struct{})
	table := must(l.open(env, l.warehouse.WithFaults(func(r icebergtest.Request) icebergtest.Fault {
		if r.Operation == "write" && strings.HasSuffix(r.Target, ".parquet") && holdNext.Swap(false) {
			close(held)
			<-release
		}
		return icebergtest.None
	})))
	defer table.Close()
	l.commit(table, east(1, "a", 1), east(2, "a", 1), east(3, "a", 1), east(4, "a", 1))
	l.commit(table, east(1, "b", 2), east(5, "b", 2))
	holdNext.Store(true)
	check(table.Upkeep(l.ctx))
	<-held
	l.commit(table, east(2, "c", 3), east(5, "", 3))
	l.apply(table, east(3, "d", 4))
	close(release)
	for l.head().Snapshot.Summary.Get("operation") != "replace" {
		check(table.Upkeep(l.ctx))
		time.Sleep(time.Millisecond)
	}
	l.expect(t, l.head(), "1b 2c 3a 4a")
	l.commit(table)
	l.expect(t, l.head(), "1b 2c 3d 4a")
}
