package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

const sinkName = "warehouse"

var errDown = errors.New("it is down")

// world is a source named east, Kafka, the sink's tasks and its bucket, in memory. It is the loop's
// [table.Upstream], [connect.GapLog], [table.FloorStore] and [Destination]. One goroutine at a time uses it.
type world struct {
	pipeline *tabletest.Pipeline
	config   Config
	now      time.Time
	// request is called with the method's name before and after each request takes effect. An error fails the request.
	request func(method string) error

	tables      map[string]*worldTable
	position    int64
	logReplaced bool
	// lastGaps is returned again while it is true. If frozen is set, that is not checked.
	lastGaps   *connect.Gaps
	frozen     bool
	reported   map[string]bool
	losses     []table.TopicLoss
	files      map[string][]table.StoredFloor
	handedOver []string
	// strayTopic, if set, is a topic of the sink that east does not write.
	strayTopic string
}

// worldTable is a MySQL table with a topic of one partition.
type worldTable struct {
	definition *tabletest.Table
	// rows holds the keys that MySQL has, each with the order of its insert.
	rows  map[int]string
	gaps  connect.TableGaps
	topic []change
	// settled is the sink's offset, and landed holds the order of each key's latest landed row.
	settled int
	landed  map[int]string

	reload connect.Floor
	// unread are the keys that a reload has yet to send, and covers counts the gaps that it began after.
	unread []int
	covers int
}

type change struct {
	key   int
	order string
}

func newWorld(t testing.TB, source, sink connect.Props, names ...string) *world {
	t.Helper()
	w := &world{
		pipeline: tabletest.New(t, tabletest.Unwrap.With(source), nil), now: time.Unix(1772323200, 0), request: func(string) error { return nil },
		tables: map[string]*worldTable{}, reported: map[string]bool{}, files: map[string][]table.StoredFloor{},
	}
	w.configure(t, sink)
	for _, name := range names {
		w.create(name)
	}
	return w
}

func (w *world) configure(t testing.TB, sink connect.Props) {
	t.Helper()
	w.config = Config{}
	if err := connect.Parse(&w.config, connect.Props{table.SourcesSetting: "east"}.With(sink)); err != nil {
		t.Fatal(err)
	}
}

func (w *world) create(name string) {
	w.tables[name] = &worldTable{definition: w.pipeline.Create(name, tabletest.Column(1, "id", "int")), rows: map[int]string{}, landed: map[int]string{}}
}

func (w *world) place() connect.Floor {
	w.position++
	return connect.Floor{Order: fmt.Sprintf("%08d", w.position), File: "binlog.000001", Pos: w.position, Recorded: w.now}
}

func (w *world) write(name string, key int) {
	t, order := w.tables[name], w.place().Order
	t.rows[key] = cmp.Or(t.rows[key], order)
	t.topic = append(t.topic, change{key, order})
}

func (w *world) truncate(name string) {
	clear(w.tables[name].rows)
	w.tables[name].gaps.Emptied = w.place()
}

func (w *world) dropPartition(name string, key int) {
	t := w.tables[name]
	delete(t.rows, key)
	t.gaps.Stale = append(t.gaps.Stale, connect.Gap{Cause: "a partition was dropped", OnlyRemovesRows: true})
}

func (w *world) beginReload(name string) {
	t := w.tables[name]
	t.reload, t.unread, t.covers = w.place(), slices.Sorted(maps.Keys(t.rows)), len(t.gaps.Stale)
}

// continueReload sends one row, or records the floor.
func (w *world) continueReload(name string) {
	switch t := w.tables[name]; {
	case t.reload.Order == "":
	case len(t.unread) > 0:
		if t.rows[t.unread[0]] != "" {
			w.write(name, t.unread[0])
		}
		t.unread = t.unread[1:]
	default:
		t.reload.Recorded = w.now
		t.gaps.Reloaded, t.gaps.Stale, t.gaps.MendRequested = t.reload, t.gaps.Stale[t.covers:], false
		t.reload = connect.Floor{}
	}
}

func (w *world) reload(name string) {
	for w.beginReload(name); w.tables[name].reload.Order != ""; {
		w.continueReload(name)
	}
}

func (w *world) land(name string, records int) {
	t := w.tables[name]
	for end := min(t.settled+records, len(t.topic)); t.settled < end; t.settled++ {
		t.landed[t.topic[t.settled].key] = t.topic[t.settled].order
	}
}

// lose passes a record without landing it. The loss takes the place of the topic's last one.
func (w *world) lose(name string, recurs bool) {
	t := w.tables[name]
	if t.settled == len(t.topic) {
		return
	}
	t.settled++
	w.losses = slices.DeleteFunc(w.losses, func(loss table.TopicLoss) bool { return loss.Topic == topicOf(name) })
	w.losses = append(w.losses, table.TopicLoss{Topic: topicOf(name), ID: fmt.Sprint(name, t.settled), Cause: "records were lost", Time: w.now, Recurs: recurs})
}

func topicOf(name string) string { return "east.shop." + name }

func (w *world) storedFloor(name string) (floor connect.Floor) {
	for _, lines := range w.files {
		for _, line := range lines {
			if line.Table == name {
				floor = line.Floor()
			}
		}
	}
	return floor
}

// do gives a request's effect a time of its own, between which and the caller's other things may happen.
func (w *world) do(method string, effect func()) error {
	if err := w.request(method); err != nil {
		return err
	}
	effect()
	return w.request(method)
}

func (w *world) Gaps(context.Context) (gaps *connect.Gaps, _ error) {
	if w.frozen {
		return w.lastGaps, nil
	}
	err := w.do("Gaps", func() {
		gaps = &connect.Gaps{ByTable: map[connect.TableName]connect.TableGaps{}, LogReplaced: w.logReplaced}
		for name, t := range w.tables {
			gaps.ByTable[connect.TableName{Database: "shop", Table: name}] = t.gaps
			gaps.Definitions += int64(len(t.definition.Versions))
		}
		if reflect.DeepEqual(gaps, w.lastGaps) {
			gaps = w.lastGaps
		}
		w.lastGaps = gaps
	})
	return gaps, err
}

func (w *world) RequestMend(_ context.Context, names []connect.TableName) error {
	return w.do("RequestMend", func() {
		for _, name := range names {
			gaps := &w.tables[name.Table].gaps
			gaps.MendRequested = len(gaps.Stale) > 0
		}
	})
}

func (w *world) ReportLoss(_ context.Context, loss connect.Loss) error {
	return w.do("ReportLoss", func() {
		if gaps := &w.tables[loss.Tables[0].Table].gaps; !w.reported[loss.ID] {
			gaps.Stale = append(gaps.Stale, connect.Gap{Cause: loss.Cause, Sink: loss.Sink})
		}
		w.reported[loss.ID] = true
	})
}

// worldDatabase is the pipeline's database with the world's gaps.
type worldDatabase struct {
	connect.GapLog
	connect.ChangeLog
	world *world
}

func (worldDatabase) Name() string { return "east" }
func (worldDatabase) Close() error { return nil }

func (d worldDatabase) Tables(ctx context.Context) (copies []*connect.Table, _ error) {
	tables, err := d.world.pipeline.Source.Database.Tables(ctx)
	for _, t := range tables {
		copies = append(copies, new(*t))
	}
	return copies, errors.Join(err, d.world.request("Tables"))
}

func (w *world) OpenSource(_ context.Context, connector string, _ table.Layout) (*table.Source, error) {
	if connector != "east" {
		return nil, errDown
	}
	source := *w.pipeline.Source
	source.Database = worldDatabase{GapLog: w, world: w}
	return &source, w.request("OpenSource")
}

func (w *world) Progress(_ context.Context, topics []string) (map[connect.TopicPartition]table.Progress, error) {
	progress := map[connect.TopicPartition]table.Progress{}
	return progress, w.do("Progress", func() {
		for name, t := range w.tables {
			if slices.Contains(topics, topicOf(name)) {
				progress[connect.TopicPartition{Topic: topicOf(name)}] = table.Progress{Settled: int64(t.settled), End: int64(len(t.topic))}
			}
		}
	})
}

func (w *world) Extents(context.Context) (map[connect.TopicPartition]connect.Extent, error) {
	return map[connect.TopicPartition]connect.Extent{{Topic: w.strayTopic}: {}}, nil
}

// RoutedTopic is only asked about the stray topic, which has its table's name.
func (*world) RoutedTopic(topic string) (string, error) { return topic, nil }

func (*world) SourceOffsets(context.Context, string) ([]connect.SourcePosition, error) {
	return nil, nil
}
func (*world) TableSources() []string      { return []string{"east", "west"} }
func (*world) ConfigVersion(string) string { return "1" }
func (w *world) Losses() []table.TopicLoss { return slices.Clone(w.losses) }

func (*world) StoreSkips(context.Context, map[connect.TopicPartition]connect.Commit) error {
	return nil
}

func (*world) AddLoss(context.Context, string, string, string) error { return errors.ErrUnsupported }

func (w *world) Load(_ context.Context, name string) (lines []table.StoredFloor, exists bool, _ error) {
	err := w.do("Load", func() { lines, exists = w.files[name] })
	return lines, exists, err
}

func (w *world) Store(_ context.Context, name string, lines []table.StoredFloor) error {
	return w.do("Store", func() { w.files[name] = lines })
}

func (w *world) SetTables(tables []*table.Table) {
	for _, t := range tables {
		w.handedOver = append(w.handedOver, t.Name)
	}
}

// task is a loop and its followers, whose rounds the test runs.
type task struct {
	world     *world
	loop      *Loop
	followers []*follower
}

func (w *world) start(t testing.TB) *task {
	t.Helper()
	env := &connect.SinkEnv{TaskEnv: connecttest.NewEnv(), Upstream: w, TopicRouter: w}
	env.Connector = sinkName
	loop, err := NewLoop(Options{Config: new(w.config), Env: env, Layout: w.pipeline.Files, Floors: w, Destination: w})
	if err != nil {
		t.Fatal(err)
	}
	loop.floors.maxRequests = 1
	started := &task{world: w, loop: loop}
	for _, connector := range loop.followers.sources() {
		started.followers = append(started.followers, newFollower(connector, w, loop.tables.builder))
	}
	return started
}

func (k *task) follow() {
	for _, f := range k.followers {
		_ = f.round(context.Background(), k.world.now) // The view has the error.
	}
}

func (k *task) act() *report {
	views := map[string]*sourceView{}
	for _, f := range k.followers {
		views[f.connector] = f.view.Load()
	}
	return k.loop.round(context.Background(), k.world.now, views)
}

func (k *task) round() *report {
	k.world.now = k.world.now.Add(interval)
	k.follow()
	return k.act()
}
