package fileset

import (
	"math/rand/v2"
	"strconv"
	"testing"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func TestDeleteFilesStayFewAndAreSeldomWrittenAgain(t *testing.T) {
	files := map[string]int64{}
	var written int64
	const commits, each = 1000, 10000
	for commit := range commits {
		count := int64(each)
		for _, location := range toAbsorb(files, count, MaxDeleteFiles) {
			count += files[location]
			delete(files, location)
		}
		files[strconv.Itoa(commit)], written = count, written+count
		if len(files) > MaxDeleteFiles {
			t.Fatalf("commit %d leaves %v", commit, files)
		}
	}
	if copies := written / (commits * each); copies > 30 {
		t.Errorf("a position is written %d times", copies)
	}
}

func TestAnotherSetFindsTheDeletesThroughAnUpgrade(t *testing.T) {
	ctx, warehouse, random := t.Context(), icebergtest.New(nil), rand.New(rand.NewPCG(1, 1))
	name, columns := iceberg.Name{Namespace: "a", Table: "b"}, iceberggo.NewSchema(0, iceberggo.NestedField{ID: 1, Name: "n", Type: iceberggo.Int64Type{}})
	table := must(iceberg.Create(ctx, warehouse, name, iceberg.Definition{Schema: columns}, iceberg.Options{}))
	store := Store{Table: table, Space: scratch.NewSpace(connect.NewBudget(1<<30), 0)}
	set, schema := New(store), must(datafile.NewSchema(columns))
	const rows = 24000
	edit := &Edit{}
	for range 2 {
		writer := store.NewWriter(schema, must(datafile.ParseOptions(nil)), 0, datafile.Partition{})
		for n := range int64(rows) {
			check(writer.Rows.Write(datafile.Row{}.AppendInt(n)))
		}
		check(writer.Close(ctx))
		edit.Added = append(edit.Added, writer.File)
	}
	files, want := edit.Added, []*Positions{Union(), Union()}
	for commit, wantFiles := range []int{1, 2, 2, 1, 2} {
		if commit == 3 {
			must(warehouse.CommitTable(ctx, name, nil, []iceberg.Update{{Action: iceberg.UpgradeFormatVersion, FormatVersion: 3}}))
			check(table.Refresh(ctx))
		}
		check(set.Sync(ctx))
		count, i := 5, []int{0, 1, 0, 1, 1}[commit]
		if commit == 0 {
			count = rows - 1000
		}
		for _, position := range random.Perm(rows)[:count] {
			edit.Delete(files[i], int64(position))
			want[i].Set(uint64(position))
		}
		check(set.Commit(ctx, edit, &iceberg.Change{}))
		edit = &Edit{}

		other := New(store)
		check(other.Sync(ctx))
		if got, _ := other.DeleteFiles(); got != wantFiles {
			t.Errorf("commit %d leaves %d delete files, want %d", commit, got, wantFiles)
		}
		for i, file := range files {
			found := other.files[file.Entry.FilePath()]
			dead := Union(want[i])
			check(store.Scan(ctx, found, found.Dead, schema, func(row datafile.Row, position int64) error {
				if row.Cell(0).Int() != position || want[i].Contains(uint64(position)) {
					t.Fatalf("after commit %d, file %d has the row %d at %d", commit, i, row.Cell(0).Int(), position)
				}
				dead.Set(uint64(position))
				return nil
			}))
			if dead.Cardinality() != rows {
				t.Fatalf("after commit %d, file %d lacks %d rows", commit, i, rows-dead.Cardinality())
			}
		}
	}
}
