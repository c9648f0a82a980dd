package merge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

var tableName = iceberg.Name{Namespace: "shop", Table: "orders"}

// The field ids of the tests' table. It starts without extraID.
const idID, valueID, orderID, sourceID, databaseID, tableID, extraID = 1, 2, 3, 4, 5, 6, 7

func column(id int, name string, of iceberggo.Type) iceberggo.NestedField {
	return iceberggo.NestedField{ID: id, Name: name, Type: of}
}

func baseColumns() []iceberggo.NestedField {
	text := iceberggo.StringType{}
	return []iceberggo.NestedField{
		column(idID, "id", iceberggo.Int64Type{}), column(valueID, "value", text), column(orderID, "order", text),
		column(sourceID, "source", text), column(databaseID, "db", text), column(tableID, "table", text),
	}
}

func layoutOf(schema *iceberggo.Schema, keyless bool) Layout {
	layout := Layout{Schema: must(datafile.NewSchema(schema)), Key: []int{idID, sourceID, databaseID, tableID}, Order: orderID, ShardFields: []int{sourceID, databaseID, tableID}}
	if keyless {
		layout.Key = nil
	}
	return layout
}

func shardOf(source string) Shard { return Shard{source, "shop", "orders"} }

func orderText(n int) string { return fmt.Sprintf("00000001-00000007-%016x-8000000000000000", n) }

func rowOf(source string, id int64, value string, order int) datafile.Row {
	return datafile.Row{}.AppendInt(id).AppendString(value).AppendString(orderText(order)).AppendString(source).AppendString("shop").AppendString("orders")
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// lake is a table in memory, with a clock that only the test moves.
type lake struct {
	ctx       context.Context
	now       time.Time
	warehouse *icebergtest.Warehouse
	// other is another engine's handle.
	other   *iceberg.Table
	keyless bool
	doubts  []string
}

type lakeOptions struct {
	version              int
	keyless, partitioned bool
	properties           map[string]string
	columns              []iceberggo.NestedField
}

func newLake(tb testing.TB, options lakeOptions) *lake {
	l := &lake{ctx: tb.Context(), now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), keyless: options.keyless}
	l.warehouse = icebergtest.New(l.clock)
	definition := iceberg.Definition{
		Schema:     iceberggo.NewSchema(0, append(baseColumns(), options.columns...)...),
		Properties: map[string]string{"format-version": strconv.Itoa(max(options.version, 2))},
	}
	maps.Copy(definition.Properties, options.properties)
	if options.partitioned {
		definition.Spec = iceberggo.NewPartitionSpec(iceberggo.PartitionField{
			SourceIDs: []int{valueID}, FieldID: 1000, Name: "initial", Transform: iceberggo.TruncateTransform{Width: 1},
		})
	}
	l.other = must(iceberg.Create(l.ctx, l.warehouse, tableName, definition, iceberg.Options{Now: l.clock}))
	return l
}

func (l *lake) clock() time.Time { return l.now }

// newEnv runs background work at once. Its result still waits for the next Upkeep.
func (l *lake) newEnv(budget, maxSpill int64) *compact.Env {
	env := compact.NewEnv(scratch.NewSpace(connect.NewBudget(budget), maxSpill), slog.New(slog.DiscardHandler))
	env.Now, env.Synchronous = l.clock, true
	return env
}

func (l *lake) open(env *compact.Env, catalog iceberg.Catalog) (*Table, error) {
	handle, err := iceberg.Open(l.ctx, catalog, tableName, iceberg.Options{Now: l.clock, WithoutStatistics: true})
	if err != nil {
		return nil, err
	}
	return Open(l.ctx, env, handle, Options{
		Layout: layoutOf(handle.Metadata().Schema(), l.keyless),
		Doubt:  func(_ context.Context, id, cause string) error { l.doubts = append(l.doubts, id+" "+cause); return nil },
	})
}

// mustOpen also checks at the end of the test that the table gives back all its space.
func (l *lake) mustOpen(tb testing.TB) *Table {
	env := l.newEnv(256<<20, 4<<30)
	table := must(l.open(env, l.warehouse))
	tb.Cleanup(func() {
		table.Close()
		if usage := env.Space.Pool.Usage(); usage.Memory != 0 || usage.Disk != 0 {
			tb.Errorf("a closed table holds %+v", usage)
		}
		env.Space.Pool.Close()
	})
	return table
}

// settle does all the upkeep that is due.
func (l *lake) settle(table *Table) {
	check(table.Upkeep(l.ctx))
	for table.IsCompacting() {
		check(table.Upkeep(l.ctx))
	}
}

func (l *lake) head() *iceberg.Files {
	check(l.other.Refresh(l.ctx))
	return must(l.other.Files(l.ctx))
}

func (l *lake) openFile(file iceberggo.DataFile) *datafile.File {
	content := must(l.warehouse.Read(l.ctx, file.FilePath(), 0, -1))
	return must(datafile.Open(bytes.NewReader(content), int64(len(content))))
}

// deadRows and liveRows read a file as another engine would, with none of package fileset's bookkeeping.
func (l *lake) deadRows(file *iceberg.LiveFile) map[int64]bool {
	dead := map[int64]bool{}
	for _, deletes := range file.Deletes {
		if iceberg.IsVector(deletes) {
			for position := range must(iceberg.ReadVector(l.ctx, l.warehouse, deletes)).Positions() {
				dead[int64(position)] = true
			}
			continue
		}
		check(l.openFile(deletes).ReadDeletes(func(location string, position int64) {
			if location == file.File.FilePath() {
				dead[position] = true
			}
		}))
	}
	return dead
}

func (l *lake) liveRows(schema *iceberggo.Schema, files ...*iceberg.LiveFile) (rows []datafile.Row) {
	for _, file := range files {
		dead := l.deadRows(file)
		options := datafile.ReadOptions{FirstRowID: file.File.FirstRowID(), Sequence: file.SequenceNumber}
		reader := must(l.openFile(file.File).NewReader(must(datafile.NewSchema(schema)), options))
		for row, err := reader.Next(); !errors.Is(err, io.EOF); row, err = reader.Next() {
			check(err)
			if !dead[reader.Position()] {
				rows = append(rows, slices.Clone(row))
			}
		}
	}
	return rows
}

// writeAsOther returns files of the rows, one for each partition.
func (l *lake) writeAsOther(rows []datafile.Row) (files []iceberggo.DataFile) {
	m := l.other.Metadata()
	schema := must(datafile.NewSchema(m.Schema()))
	partitioner := must(datafile.NewPartitioner(m.Spec(), schema))
	partitions := map[string][]datafile.Row{}
	for _, row := range rows {
		key := string(must(partitioner.AppendKey(nil, row)))
		partitions[key] = append(partitions[key], row)
	}
	store := fileset.Store{Table: l.other, Space: scratch.NewSpace(connect.NewBudget(1<<30), 0)}
	for _, key := range slices.Sorted(maps.Keys(partitions)) {
		writer := store.NewWriter(schema, must(datafile.ParseOptions(nil)), m.DefaultSpecID, must(partitioner.Describe(datafile.Row(key))))
		for _, row := range partitions[key] {
			check(writer.Rows.Write(row))
		}
		check(writer.Close(l.ctx))
		files = append(files, writer.File.Entry)
	}
	return files
}

// compactAsOther merges most files into unsorted ones. In version 2 it gives each of the rest a new delete file.
func (l *lake) compactAsOther(random *rand.Rand) {
	base := l.head()
	change := &iceberg.Change{Base: base, Rewrite: true}
	var rows []datafile.Row
	for _, file := range base.Data {
		location, dead := file.File.FilePath(), l.deadRows(file)
		if random.IntN(4) > 0 {
			rows, change.Remove = append(rows, l.liveRows(base.Metadata.Schema(), file)...), append(change.Remove, location)
		} else if len(dead) > 0 && base.Metadata.FormatVersion == 2 {
			change.Add, change.ReplaceDeletes = append(change.Add, l.deleteAsOther(file, dead)), append(change.ReplaceDeletes, location)
		}
	}
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	change.Add = append(change.Add, l.writeAsOther(rows)...)
	check(l.other.Commit(l.ctx, change))
}

func (l *lake) deleteAsOther(file *iceberg.LiveFile, positions map[int64]bool) iceberggo.DataFile {
	var content bytes.Buffer
	writer := datafile.NewDeleteWriter(&content, must(datafile.ParseOptions(nil)))
	for _, position := range slices.Sorted(maps.Keys(positions)) {
		check(writer.Write(file.File.FilePath(), position))
	}
	stats, location := must(writer.Close()), l.other.NewDataLocation("", "parquet")
	check(iceberg.WriteBytes(l.ctx, l.warehouse, location, content.Bytes()))
	entry := must(iceberggo.NewDataFileBuilder(l.other.Metadata().Spec(), iceberggo.EntryContentPosDeletes, location, iceberggo.ParquetFile,
		file.File.Partition(), nil, nil, stats.Rows, stats.Size))
	return entry.LowerBoundValues(stats.LowerBounds).UpperBoundValues(stats.UpperBounds).Build()
}
