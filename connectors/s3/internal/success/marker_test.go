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

// world is a bucket, two sources and a topic.
type world struct {
	store.Browser
	config      Config
	partitioner partition.Config
	offsets     map[string]connect.SourceOffset
	extent      connect.Extent

	mu    sync.Mutex
	notes map[string]string
	// putsLeft fails the write at which it reaches 0.
	putsLeft int
}

func (w *world) Define(d *connect.ConfigDef) {
	w.partitioner.Define(d)
	w.config.Define(d, &w.partitioner)
}

var hourly = connect.Props{
	Setting: "east, west", "topics.dir": "ods", "partitioner.class": "TimeBasedPartitioner",
	"path.format": "dd/HH", "partition.duration.ms": "3600000", "locale": "en", "timezone": "UTC",
}

func newWorld(t *testing.T, edits connect.Props, keys ...string) *world {
	w := &world{offsets: map[string]connect.SourceOffset{}, notes: map[string]string{}, extent: connect.Extent{End: 5, Committed: 5}}
	if err := connect.Parse(w, hourly.With(edits)); err != nil {
		t.Fatal(err)
	}
	for _, key := range keys {
		w.notes[key] = ""
	}
	return w
}

func (w *world) marker() *Marker {
	return NewMarker(&w.config, &w.partitioner, w, &connect.SinkEnv{TaskEnv: connecttest.NewEnv(), Upstream: w})
}

func (w *world) SourceOffsets(_ context.Context, source string) ([]connect.SourcePosition, error) {
	return []connect.SourcePosition{{Offset: w.offsets[source]}}, nil
}

func (w *world) Extents(context.Context) (map[connect.TopicPartition]connect.Extent, error) {
	return map[connect.TopicPartition]connect.Extent{{Topic: "ours"}: w.extent}, nil
}

func (w *world) Put(_ context.Context, key, note string, _ objectstore.Body) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.putsLeft--
	if w.putsLeft == 0 {
		return errors.New("the store is down")
	}
	w.notes[key] = note
	return nil
}

func (w *world) Metadata(_ context.Context, key string) (string, error) { return w.notes[key], nil }

func (w *world) Search(_ context.Context, prefix string, visit func(string) bool) (bool, error) {
	return slices.ContainsFunc(slices.Sorted(maps.Keys(w.notes)), func(key string) bool { return strings.HasPrefix(key, prefix) && visit(key) }), nil
}

func (w *world) Directories(_ context.Context, prefix string) (found []string, _ error) {
	for _, key := range slices.Sorted(maps.Keys(w.notes)) {
		if top, _, below := strings.Cut(strings.TrimPrefix(key, prefix), "/"); below {
			found = append(found, prefix+top+"/")
		}
	}
	return slices.Compact(found), nil
}

func (w *world) advance(t *testing.T, to string, sources ...string) {
	at, err := time.Parse(time.DateTime, to)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range sources {
		w.offsets[source] = connect.SourceOffset{debezium.OffsetWatermark: at.UnixMilli()}
	}
}

// step expects an error that holds complaint, unless that is empty, and then the marked directories.
func (w *world) step(t *testing.T, m *Marker, complaint, want string) {
	t.Helper()
	if err := m.Step(t.Context()); (err == nil) != (complaint == "") || err != nil && !strings.Contains(err.Error(), complaint) {
		t.Errorf("got the error %v, want %q", err, complaint)
	}
	var marked []string
	for _, key := range slices.Sorted(maps.Keys(w.notes)) {
		if directory, isMarker := strings.CutSuffix(key, "/"+markerName); isMarker {
			marked = append(marked, strings.TrimPrefix(directory, "ods/"))
		}
	}
	if got := strings.Join(marked, " "); got != want {
		t.Errorf("marked %q, want %q", got, want)
	}
}

func TestAnHourWaitsForEverySourceAndThenForTheSink(t *testing.T) {
	w := newWorld(t, nil, "ods/t/01/08/ours+0+0.json", "ods/theirs/01/02/other+0+0.json")
	m := w.marker()
	w.advance(t, "2026-03-01 12:00:00", "east")
	w.step(t, m, "west has no watermark", "")
	w.advance(t, "2026-03-01 08:59:59.999", "west")
	w.step(t, m, "", "")
	w.advance(t, "2026-03-01 09:00:00", "west")
	w.extent.End = 9
	w.step(t, m, "", "")
	// Records that have come since hold nothing back, and a later watermark needs its own ends.
	w.advance(t, "2026-03-01 11:30:00", "west")
	w.extent = connect.Extent{End: 20, Committed: 9}
	w.step(t, m, "", "t/01/08")
	w.step(t, m, "", "t/01/08")

	// A successor fills the hours that were being marked.
	w.extent.Committed, w.putsLeft = 20, 2
	w.step(t, m, "the store is down", "t/01/08 t/01/09")
	m = w.marker()
	w.step(t, m, "", "t/01/08 t/01/09 t/01/10")

	w.advance(t, "2026-03-01 05:00:00", "west") // rewound
	w.step(t, m, "", "t/01/08 t/01/09 t/01/10")
	w.advance(t, "2026-03-01 12:00:00", "west")
	w.offsets["west"][debezium.OffsetSetAside] = "[...]"
	w.step(t, m, "set a table aside", "t/01/08 t/01/09 t/01/10")
}

func TestARepeatedHourIsMarkedAfterItsSecondRun(t *testing.T) {
	// Berlin has 02:00 to 03:00 from 00:00 to 02:00 UTC.
	w := newWorld(t, connect.Props{"timezone": "Europe/Berlin", "partition.duration.ms": "1800000", "path.format": "ddHHmm"},
		"ods/db/t/250130/ours+0+0.json")
	m := w.marker()
	for _, at := range []string{"00:00:00", "00:45:00", "01:15:00"} {
		w.advance(t, "2026-10-25 "+at, "east", "west")
		w.step(t, m, "", "db/t/250130")
	}
	w.advance(t, "2026-10-25 02:00:00", "east", "west")
	w.step(t, m, "", "db/t/250130 db/t/250200 db/t/250230")
}

func TestMarkersLieBesideTheObjectsWhenSlashesCollapse(t *testing.T) {
	w := newWorld(t, connect.Props{"topics.dir": "/ods/", "path.format": "/dd//HH"}, "ods/t/01/08/ours+0+0.json")
	w.partitioner.Names.CollapseSlashes()
	w.advance(t, "2026-03-01 09:00:00", "east", "west")
	w.step(t, w.marker(), "", "t/01/08")
}

func TestOnlyTimeDirectoriesCanBeMarked(t *testing.T) {
	for _, edits := range []connect.Props{
		{"partitioner.class": "DefaultPartitioner"}, {"s3.schema.partition.affix.type": "PREFIX"}, {"partition.duration.ms": "1"},
		{"partitioner.class": "FieldAndTimePartitioner", "partition.field.name": "a"}, {"directory.delim": "-"},
	} {
		if problems := connect.Validate(&world{}, hourly.With(edits)); len(problems) != 1 || problems[0].Key != Setting {
			t.Errorf("%v: got %v", edits, problems)
		}
	}
}
