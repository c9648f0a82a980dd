package iceberg_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

const day = 24 * time.Hour

var (
	orders = iceberg.Name{Namespace: "shop", Table: "orders"}
	id     = iceberggo.NestedField{ID: 1, Name: "id", Type: iceberggo.PrimitiveTypes.Int64, Required: true}
	region = iceberggo.NestedField{ID: 2, Name: "region", Type: iceberggo.PrimitiveTypes.Int32}
)

// must returns a value that a test cannot go on without.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type clock struct{ millis atomic.Int64 }

func newClock() *clock {
	c := &clock{}
	c.millis.Store(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	return c
}

func (c *clock) now() time.Time          { return time.UnixMilli(c.millis.Load()) }
func (c *clock) advance(d time.Duration) { c.millis.Add(d.Milliseconds()) }

// fixture is a table whose data files are JSON lists of numbers, and whose position delete files are JSON too.
type fixture struct {
	t         testing.TB
	clock     *clock
	warehouse *icebergtest.Warehouse
	table     *iceberg.Table
}

func newFixture(t testing.TB, properties map[string]string, partitionBy ...iceberggo.PartitionField) *fixture {
	f := &fixture{t: t, clock: newClock()}
	f.warehouse = icebergtest.New(f.clock.now)
	definition := iceberg.Definition{Schema: iceberggo.NewSchema(0, id, region), Spec: iceberggo.NewPartitionSpec(partitionBy...), Properties: properties}
	f.table = must(iceberg.Create(t.Context(), f.warehouse, orders, definition, iceberg.Options{Now: f.clock.now}))
	return f
}

// other returns a second writer of the table.
func (f *fixture) other(fault func(icebergtest.Request) icebergtest.Fault) *fixture {
	other := *f
	var opened atomic.Bool
	client := f.warehouse.WithFaults(func(r icebergtest.Request) icebergtest.Fault {
		if fault == nil || !opened.Load() {
			return icebergtest.None
		}
		return fault(r)
	})
	other.table = must(iceberg.Open(f.t.Context(), client, orders, iceberg.Options{Now: f.clock.now}))
	opened.Store(true)
	return &other
}

func (f *fixture) latest() *iceberg.Metadata { return f.other(nil).table.Metadata() }
func (f *fixture) files() *iceberg.Files     { return must(f.table.Files(f.t.Context())) }

func (f *fixture) commit(change *iceberg.Change) {
	f.t.Helper()
	err := f.table.Commit(f.t.Context(), change)
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) upkeep() {
	f.t.Helper()
	err := f.table.Upkeep(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
}

// alter commits as another engine would.
func (f *fixture) alter(updates ...iceberg.Update) {
	must(f.warehouse.CommitTable(f.t.Context(), orders, nil, updates))
	must(0, f.table.Refresh(f.t.Context()))
}

func (f *fixture) writeFile(content iceberggo.ManifestEntryContent, partition map[int]any, count int, value any) (*iceberggo.DataFileBuilder, error) {
	text, location := must(json.Marshal(value)), f.table.NewDataLocation("", "parquet")
	builder := must(iceberggo.NewDataFileBuilder(f.table.Metadata().Spec(), content, location, iceberggo.ParquetFile, partition, nil, nil, int64(count), int64(len(text))))
	return builder, iceberg.WriteBytes(f.t.Context(), f.table.IO(), location, text)
}

func (f *fixture) dataFile(rows ...int) iceberggo.DataFile {
	return must(f.writeFile(iceberggo.EntryContentData, nil, len(rows), rows)).Build()
}

func (f *fixture) append(rows ...int) iceberggo.DataFile {
	f.t.Helper()
	file := f.dataFile(rows...)
	f.commit(&iceberg.Change{Add: []iceberggo.DataFile{file}})
	return file
}

// writeDeletes writes one file with positions of several data files, as vectors if the table takes those.
func (f *fixture) writeDeletes(positions map[iceberggo.DataFile][]uint64) ([]iceberggo.DataFile, error) {
	var vectors []iceberg.Vector
	var locations []string
	byLocation, count := map[string][]uint64{}, 0
	for file, deleted := range positions {
		bitmap := dv.NewRoaringPositionBitmap()
		for _, position := range deleted {
			bitmap.Set(position)
		}
		vectors, locations = append(vectors, iceberg.Vector{DataFile: file, Positions: bitmap}), append(locations, file.FilePath())
		byLocation[file.FilePath()], count = deleted, count+len(deleted)
	}
	if f.table.Metadata().FormatVersion == 3 || count == 0 {
		return f.table.WriteVectors(f.t.Context(), vectors)
	}
	const filePath = 2147483546
	builder, err := f.writeFile(iceberggo.EntryContentPosDeletes, nil, count, byLocation)
	builder.LowerBoundValues(map[int][]byte{filePath: []byte(slices.Min(locations))}).UpperBoundValues(map[int][]byte{filePath: []byte(slices.Max(locations))})
	return []iceberggo.DataFile{builder.Build()}, err
}

func (f *fixture) deletion(file iceberggo.DataFile, positions ...uint64) *iceberg.Change {
	deletes := must(f.writeDeletes(map[iceberggo.DataFile][]uint64{file: positions}))
	return &iceberg.Change{Base: f.files(), Add: deletes, ReplaceDeletes: []string{file.FilePath()}}
}

// read returns a file's rows, with -1 for each that is deleted. Its requests never fail.
func (f *fixture) read(live *iceberg.LiveFile) (rows []int) {
	load := func(location string, into any) {
		must(0, json.Unmarshal(must(f.warehouse.Read(f.t.Context(), location, 0, -1)), into))
	}
	load(live.File.FilePath(), &rows)
	for _, deletes := range live.Deletes {
		positions := map[string][]uint64{}
		if iceberg.IsVector(deletes) {
			positions[live.File.FilePath()] = slices.Collect(must(iceberg.ReadVector(f.t.Context(), f.warehouse, deletes)).Positions())
		} else {
			load(deletes.FilePath(), &positions)
		}
		for _, position := range positions[live.File.FilePath()] {
			rows[position] = -1
		}
	}
	return rows
}

func (f *fixture) rowsOf(files *iceberg.Files) (rows []int) {
	for _, live := range files.Data {
		rows = append(rows, slices.DeleteFunc(f.read(live), func(row int) bool { return row < 0 })...)
	}
	slices.Sort(rows)
	return rows
}

func (f *fixture) wantRows(want ...int) {
	f.t.Helper()
	if got := f.rowsOf(f.other(nil).files()); !slices.Equal(got, want) {
		f.t.Fatalf("the table has the rows %v, want %v", got, want)
	}
}

// manifests and entries read a snapshot with iceberg-go alone.
func (f *fixture) manifests(snapshot *iceberg.Snapshot) []iceberggo.ManifestFile {
	return must(iceberggo.ReadManifestList(bytes.NewReader(must(f.warehouse.Read(f.t.Context(), snapshot.ManifestList, 0, -1)))))
}

func (f *fixture) entries(manifest iceberggo.ManifestFile) []iceberggo.ManifestEntry {
	return must(iceberggo.ReadManifest(manifest, bytes.NewReader(must(f.warehouse.Read(f.t.Context(), manifest.FilePath(), 0, -1))), true))
}

// needs returns the locations of a snapshot's files, and checks its summary's totals and its row IDs on the way.
func (f *fixture) needs(snapshot *iceberg.Snapshot) []string {
	f.t.Helper()
	locations, totals, rowIDs := []string{snapshot.ManifestList}, map[string]int64{}, map[int64]bool{}
	for _, manifest := range f.manifests(snapshot) {
		locations = append(locations, manifest.FilePath())
		for _, entry := range f.entries(manifest) {
			file := entry.DataFile()
			locations = append(locations, file.FilePath())
			if file.ContentType() != iceberggo.EntryContentData {
				totals["total-delete-files"]++
				totals["total-position-deletes"] += file.Count()
				continue
			}
			totals["total-data-files"]++
			totals["total-records"] += file.Count()
			for i := int64(0); snapshot.FirstRowID != nil && i < file.Count(); i++ {
				rowID := *file.FirstRowID() + i
				if rowIDs[rowID] || rowID >= *snapshot.FirstRowID+*snapshot.AddedRows {
					f.t.Fatalf("the row ID %d is taken, or is past the snapshot's", rowID)
				}
				rowIDs[rowID] = true
			}
		}
	}
	for _, name := range []string{"total-data-files", "total-records", "total-delete-files", "total-position-deletes"} {
		if snapshot.Summary.Get(name) != strconv.FormatInt(totals[name], 10) {
			f.t.Fatalf("the summary has %s=%s, and the manifests %d", name, snapshot.Summary.Get(name), totals[name])
		}
	}
	return locations
}

func (f *fixture) exists(location string) bool {
	_, found := f.warehouse.Sizes()[location]
	return found
}
