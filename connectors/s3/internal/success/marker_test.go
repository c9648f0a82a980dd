package success

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// fixture is a bucket, two sources and a topic.
type fixture struct {
	store.Browser
	config      Config
	partitioner partition.Config
	offsets     map[string]connect.SourceOffset
	extent      connect.Extent

	mu            sync.Mutex
	metadataByKey map[string]string
	// putsLeft fails the write at which it reaches 0.
	putsLeft int
}

func (f *fixture) Define(d *connect.ConfigDef) {
	f.partitioner.Define(d)
	f.config.Define(d, &f.partitioner)
}

var hourly = connect.Props{
	Setting: "east, west", "topics.dir": "ods", "partitioner.class": "TimeBasedPartitioner",
	"path.format": "dd/HH", "partition.duration.ms": "3600000", "locale": "en", "timezone": "UTC",
}

func newFixture(t *testing.T, edits connect.Props, keys ...string) *fixture {
	f := &fixture{offsets: map[string]connect.SourceOffset{}, metadataByKey: map[string]string{}, extent: connect.Extent{End: 5, Committed: 5}}
	if err := connect.Parse(f, hourly.With(edits)); err != nil {
		t.Fatal(err)
	}
	for _, key := range keys {
		f.metadataByKey[key] = ""
	}
	return f
}

func (f *fixture) marker() *Marker {
	return NewMarker(&f.config, &f.partitioner, f, &connect.SinkEnv{TaskEnv: connecttest.NewEnv(), Upstream: f})
}

func (f *fixture) SourceOffsets(_ context.Context, source string) ([]connect.SourcePosition, error) {
	return []connect.SourcePosition{{Offset: f.offsets[source]}}, nil
}

func (f *fixture) Extents(context.Context) (map[connect.TopicPartition]connect.Extent, error) {
	return map[connect.TopicPartition]connect.Extent{{Topic: "ours"}: f.extent}, nil
}

func (f *fixture) Put(_ context.Context, key, metadata string, _ objectstore.Body) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.putsLeft--
	if f.putsLeft == 0 {
		return errors.New("the store is down")
	}
	f.metadataByKey[key] = metadata
	return nil
}

func (f *fixture) Metadata(_ context.Context, key string) (string, error) {
	return f.metadataByKey[key], nil
}

func (f *fixture) Search(_ context.Context, prefix string, visit func(string) bool) (bool, error) {
	return slices.ContainsFunc(slices.Sorted(maps.Keys(f.metadataByKey)), func(key string) bool { return strings.HasPrefix(key, prefix) && visit(key) }), nil
}

func (f *fixture) Directories(_ context.Context, prefix string) (found []string, _ error) {
	for _, key := range slices.Sorted(maps.Keys(f.metadataByKey)) {
		if top, _, below := strings.Cut(strings.TrimPrefix(key, prefix), "/"); below {
			found = append(found, prefix+top+"/")
		}
	}
	return slices.Compact(found), nil
}

func (f *fixture) advance(t *testing.T, to string, sources ...string) {
	at, err := time.Parse(time.DateTime, to)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range sources {
		f.offsets[source] = connect.SourceOffset{debezium.OffsetWatermark: at.UnixMilli()}
	}
}

// step expects an error that holds wantError, unless that is empty, and then the marked directories.
func (f *fixture) step(t *testing.T, m *Marker, wantError, want string) {
	t.Helper()
	if err := m.Step(t.Context()); (err == nil) != (wantError == "") || err != nil && !strings.Contains(err.Error(), wantError) {
		t.Errorf("got the error %v, want %q", err, wantError)
	}
	var marked []string
	for _, key := range slices.Sorted(maps.Keys(f.metadataByKey)) {
		if directory, isMarker := strings.CutSuffix(key, "/"+markerName); isMarker {
			marked = append(marked, strings.TrimPrefix(directory, "ods/"))
		}
	}
	if got := strings.Join(marked, " "); got != want {
		t.Errorf("marked %q, want %q", got, want)
	}
}

func TestAnHourWaitsForEverySourceAndThenForTheSink(t *testing.T) {
	f := newFixture(t, nil, "ods/t/01/08/ours+0+0.json", "ods/theirs/01/02/other+0+0.json")
	m := f.marker()
	f.advance(t, "2026-03-01 12:00:00", "east")
	f.step(t, m, "west has no watermark", "")
	f.advance(t, "2026-03-01 08:59:59.999", "west")
	f.step(t, m, "", "")
	f.advance(t, "2026-03-01 09:00:00", "west")
	f.extent.End = 9
	f.step(t, m, "", "")
	// Records that have come since hold nothing back, and a later watermark needs its own ends.
	f.advance(t, "2026-03-01 11:30:00", "west")
	f.extent = connect.Extent{End: 20, Committed: 9}
	f.step(t, m, "", "t/01/08")
	f.step(t, m, "", "t/01/08")

	// A successor fills the hours that were being marked.
	f.extent.Committed, f.putsLeft = 20, 2
	f.step(t, m, "the store is down", "t/01/08 t/01/09")
	m = f.marker()
	f.step(t, m, "", "t/01/08 t/01/09 t/01/10")

	f.advance(t, "2026-03-01 05:00:00", "west") // rewound
	f.step(t, m, "", "t/01/08 t/01/09 t/01/10")
	f.advance(t, "2026-03-01 12:00:00", "west")
	f.offsets["west"][debezium.OffsetSetAside] = "[...]"
	f.step(t, m, "set a table aside", "t/01/08 t/01/09 t/01/10")
}

func TestARepeatedHourIsMarkedAfterItsSecondRun(t *testing.T) {
	// Berlin has 02:00 to 03:00 from 00:00 to 02:00 UTC.
	f := newFixture(t, connect.Props{"timezone": "Europe/Berlin", "partition.duration.ms": "1800000", "path.format": "ddHHmm"},
		"ods/db/t/250130/ours+0+0.json")
	m := f.marker()
	for _, at := range []string{"00:00:00", "00:45:00", "01:15:00"} {
		f.advance(t, "2026-10-25 "+at, "east", "west")
		f.step(t, m, "", "db/t/250130")
	}
	f.advance(t, "2026-10-25 02:00:00", "east", "west")
	f.step(t, m, "", "db/t/250130 db/t/250200 db/t/250230")
}

func TestMarkersLieBesideTheObjectsWhenSlashesCollapse(t *testing.T) {
	f := newFixture(t, connect.Props{"topics.dir": "/ods/", "path.format": "/dd//HH"}, "ods/t/01/08/ours+0+0.json")
	f.partitioner.Names.CollapseSlashes()
	f.advance(t, "2026-03-01 09:00:00", "east", "west")
	f.step(t, f.marker(), "", "t/01/08")
}

func TestOnlyTimeDirectoriesCanBeMarked(t *testing.T) {
	for _, edits := range []connect.Props{
		{"partitioner.class": "DefaultPartitioner"}, {"s3.schema.partition.affix.type": "PREFIX"}, {"partition.duration.ms": "1"},
		{"partitioner.class": "FieldAndTimePartitioner", "partition.field.name": "a"}, {"directory.delim": "-"},
	} {
		if problems := connect.Validate(&fixture{}, hourly.With(edits)); len(problems) != 1 || problems[0].Key != Setting {
			t.Errorf("%v: got %v", edits, problems)
		}
	}
}
