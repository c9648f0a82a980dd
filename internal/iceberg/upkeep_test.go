package iceberg_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// addSnapshots adds snapshots that share the latest one's files, which is far quicker than committing.
func (f *fixture) addSnapshots(count int, apart time.Duration, summary map[string]string) {
	parent := f.latest().Head()
	var updates []iceberg.Update
	for range count {
		f.clock.advance(apart)
		number := parent.SequenceNumber + 1
		parent = &iceberg.Snapshot{ID: number, ParentID: &parent.ID, SequenceNumber: number, Millis: f.clock.now().UnixMilli(), ManifestList: parent.ManifestList, Summary: iceberg.NewSummary(summary)}
		updates = append(updates, iceberg.Update{Action: iceberg.AddSnapshot, Snapshot: parent}, iceberg.SetRef("main", iceberg.Ref{Type: "branch", SnapshotID: number}))
	}
	f.alter(updates...)
}

var ours = map[string]string{"engine-name": "millrace", "operation": "append"}

func TestWhatExpires(t *testing.T) {
	for name, c := range map[string]struct {
		properties map[string]string
		history    func(f *fixture)
		want       int
	}{
		"at most 100 by default":          {history: func(f *fixture) { f.addSnapshots(150, time.Second, ours) }, want: 100},
		"five days by default":            {history: func(f *fixture) { f.addSnapshots(9, day, ours) }, want: 6},
		"the latest of an idle table":     {history: func(f *fixture) { f.clock.advance(100 * day) }, want: 1},
		"the table's age lifts the limit": {map[string]string{"history.expire.max-snapshot-age-ms": "129000"}, func(f *fixture) { f.addSnapshots(150, time.Second, ours) }, 130},
		"the table's least number":        {map[string]string{"history.expire.min-snapshots-to-keep": "8"}, func(f *fixture) { f.addSnapshots(9, day, ours) }, 8},
		"nothing without gc":              {map[string]string{"gc.enabled": "False "}, func(f *fixture) { f.addSnapshots(9, day, ours) }, 10},
		"another writer's changes are kept": {want: 121, history: func(f *fixture) {
			f.addSnapshots(1, time.Second, map[string]string{"operation": "replace"})
			f.addSnapshots(1, time.Second, map[string]string{"operation": "append"})
			f.addSnapshots(120, time.Second, ours)
		}},
		"a branch has its own limits": {want: 3 + 6, history: func(f *fixture) {
			f.addSnapshots(5, day, ours)
			f.alter(iceberg.SetRef("audit", iceberg.Ref{Type: "branch", SnapshotID: f.latest().HeadID(), MinSnapshotsToKeep: 3}))
			f.addSnapshots(9, day, ours)
		}},
		"a tag goes at the table's age for refs": {map[string]string{"history.expire.max-ref-age-ms": "1000"}, func(f *fixture) {
			f.alter(iceberg.SetRef("release", iceberg.Ref{Type: "tag", SnapshotID: f.latest().HeadID()}))
			f.addSnapshots(9, day, ours)
		}, 6},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.properties)
			f.append(1)
			c.history(f)
			f.upkeep()
			if m := f.latest(); len(m.Snapshots) != c.want || len(m.SnapshotLog) > c.want {
				t.Errorf("the table has %d snapshots and %d in its log, want %d", len(m.Snapshots), len(m.SnapshotLog), c.want)
			}
			f.wantRows(1)
		})
	}
}

func TestAnotherEnginesTableKeepsItsHistory(t *testing.T) {
	f := newFixture(t, nil)
	f.alter(iceberg.Update{Action: iceberg.RemoveProperties, Removals: []string{"millrace.created"}})
	theirs := must(iceberggo.NewDataFileBuilder(f.latest().Spec(), iceberggo.EntryContentData, foreignFile, iceberggo.ParquetFile, nil, nil, nil, 1, 3)).Build()
	must(0, iceberg.WriteBytes(t.Context(), f.warehouse, foreignFile, []byte("[1]")))
	f.commit(&iceberg.Change{Add: []iceberggo.DataFile{theirs, f.dataFile(2)}})
	f.addSnapshots(30, day, map[string]string{"operation": "append"})
	history := f.latest().Head()
	passing := f.append(3)
	var all []string
	for _, live := range f.files().Data {
		all = append(all, live.File.FilePath())
	}
	f.commit(&iceberg.Change{Base: f.files(), Rewrite: true, Remove: all, Add: []iceberggo.DataFile{f.dataFile(1, 2, 3)}})
	f.clock.advance(6 * day)
	f.upkeep()
	if kept := len(f.latest().Snapshots); kept != 30+1 || f.exists(passing.FilePath()) {
		t.Fatalf("the table has %d snapshots, or a file that only ours had", kept)
	}
	if rows := f.rowsOf(must(f.other(nil).table.FilesAt(t.Context(), history))); !slices.Equal(rows, []int{1, 2}) {
		t.Fatalf("their latest snapshot has the rows %v", rows)
	}

	f.alter(iceberg.Update{Action: iceberg.SetProperties, Properties: map[string]string{"history.expire.max-snapshot-age-ms": "1000"}})
	f.upkeep()
	if kept := len(f.latest().Snapshots); kept != 1 || f.exists(foreignFile) {
		t.Errorf("with an age of its own, the table has %d snapshots, or their file", kept)
	}
}

func TestALimitThatIsNoNumberExpiresNothing(t *testing.T) {
	f := newFixture(t, map[string]string{"history.expire.max-snapshot-age-ms": "30d"})
	f.append(1)
	f.addSnapshots(9, day, ours)
	err := f.table.Upkeep(t.Context())
	if !strings.Contains(fmt.Sprint(err), `max-snapshot-age-ms is "30d"`) || len(f.latest().Snapshots) != 10 {
		t.Errorf("got %v, and %d snapshots", err, len(f.latest().Snapshots))
	}
}

func TestATagKeepsItsFilesForItsTimeFromNow(t *testing.T) {
	f := newFixture(t, nil)
	file := f.append(1)
	f.clock.advance(30 * day)
	f.commit(&iceberg.Change{Base: f.files(), Remove: []string{file.FilePath()}, Tag: "before-floor", TagFor: 7 * day})
	for _, after := range []time.Duration{7*day - time.Minute, 2 * time.Hour} {
		f.clock.advance(after)
		f.upkeep()
		_, tagged := f.latest().Refs["before-floor"]
		if want := after > day; tagged != want || f.exists(file.FilePath()) != want {
			t.Errorf("after another %s: the tag is there: %t; its file: %t", after, tagged, f.exists(file.FilePath()))
		}
	}
}

func TestARunningQueryHasAnHour(t *testing.T) {
	f := newFixture(t, nil)
	file := f.append(1)
	f.clock.advance(30 * day)
	f.commit(&iceberg.Change{Base: f.files(), Remove: []string{file.FilePath()}})
	f.upkeep()
	f.clock.advance(59 * time.Minute)
	f.upkeep()
	f.other(nil).upkeep() // A new writer takes the file for an orphan.
	if len(f.latest().Snapshots) != 1 || !f.exists(file.FilePath()) {
		t.Fatal("the snapshot has not expired, or its file is gone too soon")
	}
	f.clock.advance(time.Minute)
	f.upkeep()
	if f.exists(file.FilePath()) {
		t.Error("the file is still there")
	}
}

func TestARollbackKeepsItsFiles(t *testing.T) {
	f := newFixture(t, nil)
	kept := f.append(1)
	first := f.latest().HeadID()
	dropped := f.dataFile(2)
	f.commit(&iceberg.Change{Base: f.files(), Remove: []string{kept.FilePath()}, Add: []iceberggo.DataFile{dropped}})
	f.other(nil).alter(iceberg.SetRef("main", iceberg.Ref{Type: "branch", SnapshotID: first}))
	f.clock.advance(6 * day)
	f.upkeep()
	f.wantRows(1)
	if f.exists(dropped.FilePath()) {
		t.Error("the file of the abandoned snapshot is still there")
	}
}

func TestOnlyOurOwnOrphansAreRemoved(t *testing.T) {
	f := newFixture(t, nil)
	definition := iceberg.Definition{Schema: iceberggo.NewSchema(0, id), Location: f.latest().Location}
	neighbour := must(iceberg.Create(t.Context(), f.warehouse, iceberg.Name{Namespace: "shop", Table: "renamed"}, definition, iceberg.Options{Now: f.clock.now}))
	others := []string{foreignFile, neighbour.NewDataLocation("", "parquet")}
	for _, location := range others {
		must(0, iceberg.WriteBytes(t.Context(), f.warehouse, location, nil))
	}
	f.append(1)
	orphan := f.dataFile(2).FilePath()
	f.clock.advance(30 * day)
	f.upkeep()
	if !f.exists(orphan) {
		t.Fatal("the orphan is gone, though a late request could still commit it")
	}
	f.append(3)
	f.clock.advance(day)
	f.upkeep()
	if f.exists(orphan) || !f.exists(others[0]) || !f.exists(others[1]) {
		t.Errorf("the store has %q", slices.Sorted(maps.Keys(f.warehouse.Sizes())))
	}
}

func TestMetadataStaysBounded(t *testing.T) {
	newFixture(t, map[string]string{"history.expire.max-snapshot-age-ms": "180000"}).wantBoundedMetadata(24, 8)
}

// wantBoundedMetadata commits each minute.
func (f *fixture) wantBoundedMetadata(count, limit int) {
	t := f.t
	for i := range count {
		f.append(i)
		f.clock.advance(time.Minute)
		f.upkeep()
		m := f.table.Metadata()
		others := len(f.warehouse.Sizes()) - (i + 1)
		if len(m.Snapshots) > limit || len(m.SnapshotLog) > limit || others > 2*limit+4 {
			t.Fatalf("after %d commits: %d snapshots, %d in the log, and %d files that are not data", i+1, len(m.Snapshots), len(m.SnapshotLog), others)
		}
	}
	if manifests := f.manifests(f.latest().Head()); len(manifests) > 6+count/500 {
		t.Errorf("the table has %d manifests", len(manifests))
	}
}

func TestOldSnapshotsThatAreKeptHaveNoOrphans(t *testing.T) {
	f := newFixture(t, map[string]string{"history.expire.min-snapshots-to-keep": "3"})
	f.append(1)
	second := f.append(2)
	f.clock.advance(10 * day)
	f.commit(&iceberg.Change{Base: f.files(), Remove: []string{second.FilePath()}})
	f.upkeep()
	if !f.exists(second.FilePath()) {
		t.Error("the file of the second snapshot is gone")
	}
}

func TestAFileOfVectorsStaysWhileAnotherManifestNeedsIt(t *testing.T) {
	f := newFixture(t, map[string]string{"format-version": "3", "history.expire.max-snapshot-age-ms": "0"},
		iceberggo.PartitionField{SourceIDs: []int{2}, Name: "region", Transform: iceberggo.IdentityTransform{}})
	a := must(f.writeFile(iceberggo.EntryContentData, map[int]any{1000: int32(7)}, 2, []int{1, 2})).Build()
	f.alter(iceberg.Update{Action: iceberg.AddSpec, Spec: iceberggo.UnpartitionedSpec}, iceberg.Update{Action: iceberg.SetDefaultSpec, SpecID: new(-1)})
	b := f.dataFile(3, 4)
	vectors := must(f.writeDeletes(map[iceberggo.DataFile][]uint64{a: {0}, b: {0}}))
	f.commit(&iceberg.Change{Base: f.files(), Add: append(vectors, a, b)})
	f.commit(f.deletion(a, 0, 1))
	f.clock.advance(time.Second)
	f.upkeep()
	f.wantRows(4)
}
