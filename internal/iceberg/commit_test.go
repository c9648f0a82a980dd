package iceberg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

func inBothVersions(t *testing.T, test func(t *testing.T, f *fixture)) {
	for _, version := range []string{"2", "3"} {
		t.Run("v"+version, func(t *testing.T) { test(t, newFixture(t, map[string]string{"format-version": version})) })
	}
}

func (f *fixture) wantError(change *iceberg.Change, want error) {
	f.t.Helper()
	err := f.table.Commit(f.t.Context(), change)
	if !errors.Is(err, want) {
		f.t.Fatalf("got %v, want %v", err, want)
	}
}

func TestSeveralWritersAppend(t *testing.T) {
	f := newFixture(t, nil)
	var writers sync.WaitGroup
	for i := range 3 {
		writer := f.other(nil)
		writers.Go(func() {
			writer.append(2 * i)
			writer.append(2*i + 1)
		})
	}
	writers.Wait()
	f.wantRows(0, 1, 2, 3, 4, 5)
}

func TestACompactionIsCheckedAgainstOtherCommits(t *testing.T) {
	inBothVersions(t, func(t *testing.T, f *fixture) {
		a, b := f.append(1, 2), f.append(3, 4)
		compaction := func(rows ...int) *iceberg.Change {
			return &iceberg.Change{Base: f.files(), Rewrite: true, Remove: []string{a.FilePath()}, Add: []iceberggo.DataFile{f.dataFile(rows...)}}
		}
		stale, other := compaction(1, 2), f.other(nil)
		other.commit(other.deletion(a, 0))
		f.wantError(stale, iceberg.ErrConflict)

		fresh, lateDeletion := compaction(2), other.deletion(a, 0, 1)
		third := f.other(nil)
		third.commit(third.deletion(b, 1))
		f.commit(fresh)
		other.wantError(lateDeletion, iceberg.ErrConflict)
		f.wantRows(2, 3)
		summary := f.latest().Head().Summary
		if summary.Get("operation") != "replace" || summary.Get("removed-delete-files") != "1" || summary.Get("deleted-records") != "2" {
			t.Errorf("the summary is %v", summary)
		}
	})
}

func TestADeleteFileGoesWithItsLastDataFile(t *testing.T) {
	f := newFixture(t, nil)
	a, b := f.append(1, 2), f.append(3, 4)
	f.commit(&iceberg.Change{Base: f.files(), Add: must(f.writeDeletes(map[iceberggo.DataFile][]uint64{a: {0}, b: {0}}))})
	f.commit(f.deletion(a, 0, 1))
	f.wantRows(4)
	last := f.deletion(a, 0, 1)
	last.Remove = []string{b.FilePath()}
	f.commit(last)
	if summary := f.latest().Head().Summary; summary.Get("total-delete-files") != "1" || summary.Get("operation") != "delete" {
		t.Errorf("the summary is %v", summary)
	}
}

func TestRemovingADeleteFileThatAnotherRepeats(t *testing.T) {
	f := newFixture(t, nil)
	a, b := f.append(1, 2), f.append(3, 4)
	first := must(f.writeDeletes(map[iceberggo.DataFile][]uint64{a: {0}}))
	f.commit(&iceberg.Change{Base: f.files(), Add: first})
	both := must(f.writeDeletes(map[iceberggo.DataFile][]uint64{a: {0}, b: {0}}))
	f.commit(&iceberg.Change{Base: f.files(), Add: both, RemoveDeletes: []string{first[0].FilePath()}})
	f.wantRows(2, 4)
	if total := f.latest().Head().Summary.Get("total-delete-files"); total != "1" {
		t.Errorf("the table has %s delete files", total)
	}
}

func TestAnUpgradeToVersion3(t *testing.T) {
	f := newFixture(t, nil)
	a := f.append(1, 2, 3)
	f.commit(f.deletion(a, 0))
	stale := f.deletion(a, 0, 1)
	f.alter(iceberg.Update{Action: iceberg.UpgradeFormatVersion, FormatVersion: 3})
	f.wantError(stale, iceberg.ErrConflict)
	f.commit(f.deletion(a, 0, 1))
	f.wantRows(3)
	live := f.files().Data[0]
	if len(live.Deletes) != 1 || !iceberg.IsVector(live.Deletes[0]) || live.File.FirstRowID() == nil {
		t.Errorf("the file has the deletes %v and the first row ID %v", live.Deletes, live.File.FirstRowID())
	}
	f.needs(f.latest().Head())
}

func TestRowIDsSurviveMergedManifests(t *testing.T) {
	f := newFixture(t, map[string]string{"format-version": "3"})
	firstRowIDs := map[string]int64{}
	for i := range 4 {
		f.append(2*i, 2*i+1)
		for _, live := range f.files().Data {
			location := live.File.FilePath()
			if known, found := firstRowIDs[location]; found && known != *live.File.FirstRowID() {
				t.Fatalf("the first row ID went from %d to %d", known, *live.File.FirstRowID())
			}
			firstRowIDs[location] = *live.File.FirstRowID()
		}
	}
}

func TestALatePropertyCannotUndoALaterOne(t *testing.T) {
	f := newFixture(t, nil)
	zombie := f.other(func(r icebergtest.Request) icebergtest.Fault {
		if r.Operation == "write" {
			return icebergtest.None
		}
		return icebergtest.LateRequest
	})
	zombie.wantError(&iceberg.Change{Properties: map[string]string{"offset": "1"}}, iceberg.ErrUnknownOutcome)
	f.commit(&iceberg.Change{Properties: map[string]string{"offset": "2"}})
	f.warehouse.DeliverLate()
	if got := f.latest().Properties["offset"]; got != "2" {
		t.Errorf("the offset is %s", got)
	}
}

func TestALostReplyWhoseSnapshotHasExpiredStaysUnknown(t *testing.T) {
	f := newFixture(t, nil)
	var offline bool
	writer := f.other(func(r icebergtest.Request) icebergtest.Fault {
		if offline = offline || r.Operation == "commit"; offline {
			return icebergtest.LostReply
		}
		return icebergtest.None
	})
	change := &iceberg.Change{Add: []iceberggo.DataFile{f.dataFile(1)}}
	writer.wantError(change, iceberg.ErrUnknownOutcome)
	f.append(2)
	f.append(3)
	f.clock.advance(6 * day)
	f.upkeep()
	offline = false
	writer.wantError(change, iceberg.ErrUnknownOutcome)
	f.wantRows(1, 2, 3)
}

func TestAFileOfYesterdayIsRefused(t *testing.T) {
	f := newFixture(t, nil)
	file, attachment := f.dataFile(1), f.table.NewMetadataLocation("keys")
	f.clock.advance(25 * time.Hour)
	f.wantError(&iceberg.Change{Add: []iceberggo.DataFile{file}}, iceberg.ErrConflict)
	f.wantError(&iceberg.Change{Properties: map[string]string{"millrace.keys": attachment}}, iceberg.ErrConflict)
}

func TestATableThatWasReplacedTakesNoCommit(t *testing.T) {
	f := newFixture(t, nil)
	f.warehouse.Drop(orders)
	must(iceberg.Create(t.Context(), f.warehouse, orders, iceberg.Definition{Schema: iceberggo.NewSchema(0, id)}, iceberg.Options{}))
	f.wantError(&iceberg.Change{Add: []iceberggo.DataFile{f.dataFile(1)}}, iceberg.ErrNoSuchTable)
	f.wantRows()
}

func TestSchemaChanges(t *testing.T) {
	f := newFixture(t, map[string]string{"format-version": "3"})
	with := func(name string) *iceberg.Change {
		added := iceberggo.NestedField{ID: 3, Name: name, Type: iceberggo.PrimitiveTypes.Int64, InitialDefault: int64(math.MaxInt64)}
		return &iceberg.Change{Schema: iceberggo.NewSchema(0, id, region, added)}
	}
	same, different := f.other(nil), f.other(nil)
	f.commit(with("price"))
	same.commit(with("price"))
	different.wantError(with("size"), iceberg.ErrConflict)
	m := f.latest()
	if got := m.Schema().Field(2); got.Name != "price" || got.InitialDefault != int64(math.MaxInt64) || *m.Head().SchemaID != 1 {
		t.Errorf("the field is %v, and the snapshot's schema is %d", got, *m.Head().SchemaID)
	}
	f.commit(&iceberg.Change{Schema: iceberggo.NewSchema(7, id, region)})
	if m := f.latest(); m.CurrentSchemaID != 0 || m.LastColumnID != 3 || len(m.Schemas) != 2 {
		t.Errorf("after the drop, the schema is %d of %d, and the last column is %d", m.CurrentSchemaID, len(m.Schemas), m.LastColumnID)
	}
}

func TestPartitionsSurviveChangesOfTheSpecAndTheSchema(t *testing.T) {
	f := newFixture(t, nil, iceberggo.PartitionField{SourceIDs: []int{2}, Name: "地区.id", Transform: iceberggo.IdentityTransform{}})
	add := func(value any, row int) iceberggo.DataFile {
		file := must(f.writeFile(iceberggo.EntryContentData, map[int]any{1000: value}, 1, []int{row})).Build()
		f.commit(&iceberg.Change{Add: []iceberggo.DataFile{file}})
		return file
	}
	first := add(int32(7), 0)
	add(int32(8), 1)
	add(nil, 2)
	wider := region
	wider.Type = iceberggo.PrimitiveTypes.Int64
	f.commit(&iceberg.Change{Schema: iceberggo.NewSchema(0, id, wider)})
	add(int64(math.MaxInt64), 3)
	f.alter(iceberg.Update{Action: iceberg.AddSpec, Spec: iceberggo.UnpartitionedSpec}, iceberg.Update{Action: iceberg.SetDefaultSpec, SpecID: new(-1)})
	f.commit(&iceberg.Change{Schema: iceberggo.NewSchema(0, id)})
	f.commit(&iceberg.Change{Base: f.files(), Remove: []string{first.FilePath()}, Add: []iceberggo.DataFile{f.dataFile(4)}})
	var got []string
	for _, live := range f.other(nil).files().Data {
		got = append(got, fmt.Sprint(live.File.SpecID(), live.File.Partition()))
	}
	if want := []string{"0 map[1000:8]", "0 map[1000:<nil>]", "0 map[1000:9223372036854775807]", "1 map[]"}; !slices.Equal(got, want) {
		t.Errorf("the partitions are %q, want %q", got, want)
	}
}

func TestEqualityDeletesApplyToOlderFilesOnly(t *testing.T) {
	f := newFixture(t, nil)
	f.append(1)
	equality := must(f.writeFile(iceberggo.EntryContentEqDeletes, nil, 1, nil)).EqualityFieldIDs([]int{1}).Build()
	f.commit(&iceberg.Change{Base: f.files(), Add: []iceberggo.DataFile{equality, f.dataFile(1)}})
	if data := f.files().Data; len(data[0].Deletes) != 1 || len(data[1].Deletes) != 0 {
		t.Errorf("the files have %d and %d deletes", len(data[0].Deletes), len(data[1].Deletes))
	}
}

func TestACommitLeavesTheBulkOfATableAlone(t *testing.T) {
	f := newFixture(t, nil)
	var files []iceberggo.DataFile
	for i := range 1600 {
		files = append(files, f.dataFile(i))
	}
	f.commit(&iceberg.Change{Add: files})
	bulk := f.manifests(f.latest().Head())
	writer := f.other(func(r icebergtest.Request) icebergtest.Fault {
		if slices.ContainsFunc(bulk, func(m iceberggo.ManifestFile) bool { return m.FilePath() == r.Target }) {
			t.Errorf("a %s of a full manifest", r.Operation)
		}
		return icebergtest.None
	})
	writer.upkeep()
	for range 3 {
		writer.append(-2)
		f.clock.advance(time.Hour)
	}
	f.alter(iceberg.Update{Action: iceberg.SetProperties, Properties: map[string]string{"history.expire.max-snapshot-age-ms": "1"}})
	must(0, writer.table.Refresh(t.Context()))
	writer.upkeep()
	if m := f.latest(); len(m.Snapshots) != 1 || len(f.needs(m.Head())) != len(f.warehouse.Sizes()) {
		t.Errorf("%d snapshots need %d of %d files", len(m.Snapshots), len(f.needs(m.Head())), len(f.warehouse.Sizes()))
	}
}

func TestAnEncryptedTableIsRefused(t *testing.T) {
	f := newFixture(t, map[string]string{"encryption.key-id": "main"})
	err := f.table.Commit(t.Context(), &iceberg.Change{})
	if err == nil || !strings.Contains(err.Error(), "encryption.key-id") {
		t.Errorf("got %v", err)
	}
}
