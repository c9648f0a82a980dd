package appender

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

var creating = connect.Props{"iceberg.tables": "db.t", "iceberg.tables.auto-create-enabled": "true"}

func TestAFieldWithoutAColumnIsLostOnlyIfTheConfigSaysSo(t *testing.T) {
	records := []string{`{"id":1}`, `null`, `{"id":2,"note":null}`, `{"id":3,"note":"x"}`, `{"id":4}`}
	for evolve, want := range map[string]string{"true": "1,null 2,null 3,x 4,null", "false": "1 2 3 4"} {
		w := newWorld(t, creating.With(connect.Props{"iceberg.tables.evolve-schema-enabled": evolve}), records)
		must(0, w.drain())
		w.expectRows("db.t", want)
	}
	w := newWorld(t, creating, records)
	expectError(t, w.drain(), "table db.t", "field note", "iceberg.tables.evolve-schema-enabled")
	w.expectRows("db.t", "1 2")
	if w.commits[0].Offset != 3 {
		t.Errorf("the group's offset is %d, not that of the refused record", w.commits[0].Offset)
	}
}

func TestDynamicRouting(t *testing.T) {
	dynamic := connect.Props{"iceberg.tables.dynamic-enabled": "true", "iceberg.tables.route-field": "to"}
	records := []string{`{"to":"DB.A"}`, `{"to":"db.b"}`, `{"to":"b"}`, `{"id":1}`, `{"to":"db.a"}`}
	for create, c := range map[string]struct {
		rows     string
		rejected int
	}{"true": {"DB.A db.a", 2}, "false": {"", 2}, "": {"", 5}} {
		w := newWorld(t, dynamic.With(connect.Props{"iceberg.tables.auto-create-enabled": create}), records)
		w.tolerant = true
		must(0, w.drain())
		w.expectRows("db.a", c.rows)
		if len(w.rejected) != c.rejected {
			t.Errorf("with auto-create-enabled=%s, rejected %q", create, w.rejected)
		}
	}
}

func TestARecordThatOneTableRefusesReachesTheOthersOnce(t *testing.T) {
	w := newWorld(t, creating.With(connect.Props{"iceberg.tables": "db.text,db.whole"}), []string{`{"v":1}`, `{"v":2.75}`, `{"v":3}`})
	schema := iceberggo.NewSchema(0, iceberggo.NestedField{ID: 1, Name: "v", Type: iceberggo.StringType{}})
	must(iceberg.Create(t.Context(), w.warehouse, iceberg.Name{Namespace: "db", Table: "text"}, iceberg.Definition{Schema: schema}, iceberg.Options{}))
	expectError(t, w.drain(), "table db.whole", "column v", "fraction")
	w.expectRows("db.text", "1")
	w.tolerant = true
	must(0, w.drain())
	w.expectRows("db.text", "1 2.75 3")
	w.expectRows("db.whole", "1 3")
}

func TestAnOperatorsRewindAppendsAgainEvenPastAStalledTask(t *testing.T) {
	w := newWorld(t, creating, []string{`{"id":1}`, `{"id":2}`, `{"id":3}`})
	stalled := must(w.start(nil))
	must(0, errors.Join(stalled.take(0), stalled.read(2), stalled.commit()))
	w.commits[0] = connect.Commit{Offset: 1}
	must(0, w.drain())
	must(0, stalled.read(1))
	if err := stalled.commit(); !errors.Is(err, connect.ErrPartitionsLost) {
		t.Errorf("the stalled task's commit: %v", err)
	}
	must(0, w.drain())
	w.expectRows("db.t", "1 2 2 3")
}

func TestMistakesInTheConfigNameTheirSetting(t *testing.T) {
	records := []string{`{"id":1,"ts":5}`}
	expectError(t, newWorld(t, connect.Props{"iceberg.tables": "db.t"}, records).drain(), "db.t does not exist", "auto-create-enabled")
	for _, partitions := range []string{"region", "day(ts)", "bucket(id)"} {
		w := newWorld(t, creating.With(connect.Props{"iceberg.tables.default-partition-by": partitions}), records)
		expectError(t, w.drain(), "default-partition-by", partitions)
	}
}

func TestRowsGoToDiskWhenMemoryIsShort(t *testing.T) {
	var records []string
	for i := range 300 {
		records = append(records, fmt.Sprintf(`{"id":%d,"text":%q}`, i, strings.Repeat("x", 10000)))
	}
	w := newWorld(t, creating.With(connect.Props{
		"iceberg.tables.default-partition-by": "bucket(id, 2)", "iceberg.tables.write-props.write.target-file-size-bytes": "100000",
	}), records)
	w.budget = connect.NewBudget(1 << 20)
	k := must(w.start(nil))
	must(0, k.take(0))
	for range 30 {
		must(0, k.read(10))
		if w.budget.Used() > 1<<20 {
			t.Fatalf("the task holds %d bytes", w.budget.Used())
		}
	}
	must(0, k.commit())
	files := must(must(w.table("db.t")).Files(t.Context())).Data
	if ids := slices.Compact(w.rows("db.t", "id")); len(ids) != 300 || len(files) <= 2 {
		t.Errorf("%d rows landed in %d files", len(ids), len(files))
	}
}

type controlTopic struct {
	events     [][]byte
	hasOffsets bool
}

func (c controlTopic) ReadPending(_ context.Context, _, _ string, visit func(connect.LogRecord)) (bool, error) {
	for _, event := range c.events {
		visit(connect.LogRecord{Value: event})
	}
	return c.hasOffsets, nil
}

func TestWhenJavasSinkCanBeTakenOver(t *testing.T) {
	event := func(kind, micros int64, group string) []byte {
		data := append([]byte("\xc2\x01\x00\x02{}"), make([]byte, 16)...)
		return append(binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(data, kind), micros), int64(len(group))), group...)
	}
	written, complete := event(dataWritten, 5, "connect-sink"), event(commitComplete, 9, "connect-sink")
	for name, c := range map[string]struct {
		topic controlTopic
		loses bool
	}{
		"files after the offset":         {controlTopic{[][]byte{written}, true}, true},
		"files that the commit missed":   {controlTopic{[][]byte{written, complete}, true}, true},
		"no commit ever":                 {controlTopic{[][]byte{written}, false}, true},
		"offsets that Kafka has dropped": {controlTopic{[][]byte{written, complete}, false}, false},
		"other events":                   {controlTopic{[][]byte{complete, event(dataWritten, 5, "connect-other"), written[:20], nil}, true}, false},
	} {
		err := CheckTakeover(t.Context(), c.topic, newWorld(t, creating).config)
		if errors.Is(err, errUncommittedFiles) != c.loses {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAListedTableTakesWholeMatchesOfItsRegex(t *testing.T) {
	w := newWorld(t, creating.With(connect.Props{
		"iceberg.tables": "db.a, db.b", "iceberg.tables.route-field": "to", "iceberg.table.db.a.route-regex": "ab?", "iceberg.table.db.b.route-regex": "ab|7",
	}), []string{`{"to":"a"}`, `{"to":"ab"}`, `{"to":"abc"}`, `{"to":7}`, `{"to":null}`})
	must(0, w.drain())
	w.expectRows("db.a", "a ab")
	w.expectRows("db.b", "7 ab")
}

func TestOneOfATablesWritersCompactsItAndExpiresItsSnapshots(t *testing.T) {
	const commits = 14
	records := make([][]string, 2)
	for i := range 2 * commits {
		records[i%2] = append(records[i%2], fmt.Sprintf(`{"id":%d}`, i))
	}
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, creating.With(connect.Props{"iceberg.tables.auto-create-props.history.expire.max-snapshot-age-ms": "1000"}), records...)
		writers := []*worker{must(w.start(nil)), must(w.start(nil))}
		for i, k := range writers {
			k.compactInline()
			must(0, k.take(int32(i)))
		}
		for range commits {
			time.Sleep(time.Hour)
			for _, k := range writers {
				must(0, errors.Join(k.read(1), k.task.Tick(t.Context()), k.task.Tick(t.Context())))
			}
		}
		table := must(w.table("db.t"))
		files, snapshots, rows := len(must(table.Files(t.Context())).Data), len(table.Metadata().Snapshots), w.rows("db.t")
		if files > 12 || snapshots > 6 || len(rows) != 2*commits || len(slices.Compact(rows)) != 2*commits {
			t.Errorf("%d files and %d snapshots hold the rows %v", files, snapshots, rows)
		}
		if writers[1].task.tables.all[0].upkeep.compactor != nil {
			t.Error("both writers compact")
		}
	})
}

func TestEachTableReportsItsOwnRows(t *testing.T) {
	dynamic := connect.Props{"iceberg.tables.dynamic-enabled": "true", "iceberg.tables.route-field": "to", "iceberg.tables.auto-create-enabled": "true"}
	k := must(newWorld(t, dynamic, []string{`{"to":"db.a"}`, `{"to":"db.b"}`, `{"to":"db.a"}`}).start(nil))
	defer k.close()
	must(0, errors.Join(k.take(0), k.read(3), k.task.Tick(t.Context())))
	topics := []string{topicPartition(0).Topic}
	want := []connect.TableReport{{Name: "db.a", Topics: topics, Records: 2}, {Name: "db.b", Topics: topics, Records: 1}}
	if got := k.task.ReportTables(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestLargeBuffersWriteAtOnceAndKeepToTheFileSize(t *testing.T) {
	const rows = 100
	var records []string
	for i := range rows {
		records = append(records, fmt.Sprintf(`{"id":%d,"text":"%s"}`, i, strings.Repeat("a", 64<<10)))
	}
	w := newWorld(t, creating.With(connect.Props{
		"iceberg.tables.write-props.write.parquet.compression-codec": "uncompressed", "iceberg.tables.write-props.write.parquet.dict-size-bytes": "0",
		"iceberg.tables.write-props.write.target-file-size-bytes": "2500000",
	}), records)
	k := must(w.start(nil))
	must(0, errors.Join(k.take(0), k.read(rows)))
	if b := k.task.tables.all[0].buffers[0]; b.out == nil || b.count == 0 {
		t.Errorf("%d rows wait; want some in a full file, and the others to wait", b.count)
	}
	must(0, k.commit())
	table := k.task.tables.all[0].handle
	ids, files := w.rows(table.Name().String(), "id"), must(table.Files(t.Context())).Data
	if len(ids) != rows || len(slices.Compact(ids)) != rows || len(files) != 3 {
		t.Errorf("got the ids %v in %d files", ids, len(files))
	}
}
