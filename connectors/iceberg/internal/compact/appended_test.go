package compact

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestAMergeCopiesLargeFilesAndKeepsDeletes(t *testing.T) {
	const files, rows = 11, 500
	ctx, space := t.Context(), scratch.NewSpace(connect.NewBudget(0), 1<<30)
	defer space.Pool.Close()
	table := must(iceberg.Create(ctx, icebergtest.New(nil), iceberg.Name{Namespace: "shop", Table: "orders"}, iceberg.Definition{
		Schema:     iceberggo.NewSchema(0, iceberggo.NestedField{ID: 1, Name: "id", Type: iceberggo.StringType{}}),
		Properties: map[string]string{"write.parquet.row-group-size-bytes": "10000", "write.parquet.compression-codec": "uncompressed"},
	}, iceberg.Options{}))
	set := fileset.New(fileset.Store{Table: table, Space: space})
	commit := func(edit *fileset.Edit) {
		must(0, set.Commit(ctx, edit, &iceberg.Change{}))
		must(0, set.Sync(ctx))
	}
	must(0, set.Sync(ctx))
	schema, options := must(datafile.NewSchema(table.Metadata().Schema())), must(datafile.ParseOptions(table.Metadata().Properties))
	var want []string
	for range files {
		w := set.Store.NewWriter(schema, options, 0, datafile.Partition{})
		for range rows {
			want = append(want, fmt.Sprintf("%0200d", len(want)))
			must(0, w.Rows.Write(datafile.Row(nil).AppendString(want[len(want)-1])))
		}
		must(0, w.Close(ctx))
		w.Free()
		commit(&fileset.Edit{Added: []*fileset.File{w.File}})
	}
	remove := func(file, position int) {
		var edit fileset.Edit
		edit.Delete(set.Files[file], int64(position))
		commit(&edit)
		want = slices.DeleteFunc(want, func(id string) bool { return id == fmt.Sprintf("%0200d", file*rows+position) })
	}
	remove(2, 7)
	kept := must(table.IO().Read(ctx, set.Files[3].Entry.FilePath(), 4, set.Files[3].Entry.ColumnSizes()[1]))
	must(0, table.Commit(ctx, &iceberg.Change{Properties: map[string]string{"write.parquet.page-row-limit": "100"}})) // Rows that are written again get other pages.

	env := NewEnv(space, slog.New(slog.DiscardHandler))
	env.Synchronous = true
	c := ForAppends(env, table)
	defer c.Close()
	must(0, c.Tick(ctx))
	must(0, set.Sync(ctx))
	remove(5, 9)
	must(0, c.Tick(ctx))
	must(0, set.Sync(ctx))

	var got []string
	must(0, set.Store.Scan(ctx, set.Files[0], set.Files[0].Dead, schema, func(row datafile.Row, _ int64) error {
		got = append(got, string(row.Cell(0)))
		return nil
	}))
	if len(set.Files) != 1 || !slices.Equal(got, want) {
		t.Fatalf("got %d files, and %d rows in the first; want one with %d", len(set.Files), len(got), len(want))
	}
	if !bytes.Contains(must(table.IO().Read(ctx, set.Files[0].Entry.FilePath(), 0, -1)), kept) {
		t.Error("a file without deletes was written again")
	}
}
