package compare

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/connectors/mysql"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/transforms"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func structOf(name string, members ...any) *connect.Struct {
	s := &connect.Struct{Schema: &connect.Schema{Type: connect.TypeStruct, Name: name, Optional: true}}
	for pair := range slices.Chunk(members, 2) {
		schema, v := &connect.Schema{Type: connect.TypeString, Optional: true, Default: connect.String("new")}, connect.Value{}
		switch member := pair[1].(type) {
		case string:
			schema, v = &connect.Schema{Type: connect.TypeString}, connect.String(member)
		case int:
			schema, v = &connect.Schema{Type: connect.TypeInt64}, connect.Int64(int64(member))
		case *connect.Struct:
			schema, v = member.Schema, member.Value()
		}
		s.Schema.Fields, s.Values = append(s.Schema.Fields, connect.Field{Name: pair[0].(string), Schema: schema}), append(s.Values, v)
	}
	return s
}

// insert is a change whose status is a NULL with the default "new". Its row has a column that is named like a clock reading.
func insert() connect.Record {
	row, key := structOf("db.shop.t.Value", "id", 1, "card", "4111", "status", nil, "ts_ms", 5), structOf("db.shop.t.Key", "id", 1)
	source := structOf("Source", "version", "ours", "name", "db", "ts_ms", 1000, "db", "shop", "table", "t", "file", "b.1", "pos", 4)
	event := structOf("db.shop.t.Envelope", "before", row, "after", row, "source", source, "op", "c", "ts_ms", 2000)
	event.Values[0] = connect.Value{}
	return connect.Record{
		Topic: "db.shop.t", Partition: connect.NoPartition, Timestamp: connect.NoTimestamp,
		KeySchema: key.Schema, Key: key.Value(), ValueSchema: event.Schema, Value: event.Value(),
	}
}

func newOutput(t testing.TB, config connect.Props, live release) (*output, connect.Props) {
	worker, err := workerconfig.ParseInherited(workerconfig.SingleWorkerProperties("unused.invalid:1", ""),
		workerconfig.Plugins{Always: slices.Concat(mysql.Plugins(), converters.Plugins(), transforms.Plugins())})
	check(t, err)
	config = connect.Props{
		"name": "c", "connector.class": "MySqlConnector", "database.hostname": "unused.invalid", "database.user": "u", "topic.prefix": "db",
		"database.history.kafka.topic": "h", "database.history.kafka.bootstrap.servers": "unused.invalid:1",
		"key.converter": "JsonConverter", "key.converter.schemas.enable": "false", "value.converter": "JsonConverter", "value.converter.schemas.enable": "false",
	}.With(config)
	parsed, err := worker.Parse(config)
	check(t, err)
	o := &output{board: newBoard(live, nil), fields: newFieldReader(false), live: live}
	for _, e := range []**encoder{&o.encoder, &o.trials} {
		*e, err = newEncoder(t.Context(), parsed)
		check(t, err)
	}
	if replacesNulls(parsed) {
		o.differences = []connect.JavaDifference{nullDefault}
	}
	return o, config
}

func TestDifferencesAreSortedByEvidence(t *testing.T) {
	const envelope = `{"before":null,"after":{"id":1,"card":"4111","status":null,"ts_ms":5},` +
		`"source":{"version":"3.7.1","name":"db","ts_ms":1000,"db":"shop","table":"t","file":"b.1","pos":4},"op":"c","ts_ms":2345}`
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(envelope) }
	unwrap := connect.Props{
		"transforms": "u,r", "transforms.u.type": "ExtractNewRecordState", "transforms.u.add.fields": "ts_ms",
		"transforms.r.type": "org.apache.kafka.connect.transforms.ReplaceField$Value", "transforms.r.renames": "__ts_ms:seen",
	}
	masked := connect.Props{"transforms": "u,m", "transforms.u.type": "ExtractNewRecordState", "transforms.m.fields": "card", "transforms.m.type": "org.apache.kafka.connect.transforms.MaskField$Value"}
	const same, deliberate, unexplained = "shop.t 1 0 0", "shop.t 0 1 0", "shop.t 0 0 1"
	for name, c := range map[string]struct {
		config       connect.Props
		live         release
		java         string
		want, secret string
	}{
		"another clock and version": {java: envelope, want: same},
		"a NULL as its default":     {java: edited(`"status":null`, `"status":"new"`), want: deliberate + `|value.after.status: Java has "new", Millrace null`},
		"a NULL as another value":   {java: edited(`"status":null`, `"status":"old"`), want: unexplained + `|Java has "old", Millrace null`},
		"a default and a change": {
			java: edited(`"status":null`, `"status":"new"`, "4111", "4112"), want: unexplained + `|value.after.card: Java has "4112", Millrace "4111"`, secret: "status",
		},
		"a default that Java is told not to write": {
			config: connect.Props{"value.converter.replace.null.with.default": "false"}, java: edited(`"status":null`, `"status":"new"`), want: unexplained,
		},
		"the time of the change":         {java: edited("1000", "1001"), want: unexplained + "|value.source.ts_ms"},
		"a column named like a clock":    {java: edited(`"ts_ms":5`, `"ts_ms":6`), want: unexplained + "|value.after.ts_ms"},
		"a clock that is left out":       {java: edited(`,"ts_ms":2345`, ""), want: unexplained + "|value.ts_ms: Java has nothing"},
		"a number as text":               {java: edited(`"id":1`, `"id":"1"`), want: unexplained},
		"an older release's envelope":    {live: release{1, 0}, java: edited(`"before":null,`, "", `,"ts_ms":2345`, ""), want: same},
		"an older release's other value": {live: release{1, 0}, java: edited(`"card":"4111"`, `"card":null`), want: unexplained},
		"a snapshot's row":               {java: edited(`"pos":4`, `"pos":4,"snapshot":"incremental"`), want: "1 records of a snapshot|only Millrace has"},
		"another connector's row":        {java: edited(`"name":"db"`, `"name":"west"`), want: "1 records of other connectors|only Millrace has"},
		"a clock that was renamed":       {config: unwrap, java: `{"id":1,"card":"4111","status":null,"ts_ms":5,"seen":2345}`, want: same},
		"a plain row's own ts_ms":        {config: unwrap, java: `{"id":1,"card":"4111","status":null,"ts_ms":6,"seen":2345}`, want: unexplained},
		"a mask that Java ignores":       {config: masked, java: `{"id":1,"card":"4111","status":null,"ts_ms":5}`, want: unexplained + "|value.card|not shown", secret: "4111"},
		"text for the terminal":          {java: "\x1b[2J", want: "only Java has", secret: "\x1b"},
	} {
		o, config := newOutput(t, c.config, cmp.Or(c.live, currentRelease))
		check(t, o.add(insert()))
		tp := connect.TopicPartition{Topic: "db.shop.t"}
		m := &message{topic: tp.Topic, key: contentOf([]byte(`{"id":1}`)), value: contentOf([]byte(c.java))}
		o.board.addJava(&entry{partition: tp, body: m}, "db", false)
		var out strings.Builder
		report{o.board.settle(horizon{passed: kafka.Offsets{tp: 1}, overtaken: math.MaxInt64, due: 1}), o.differences, hidesColumns(config)}.print(&out)
		text := strings.Join(strings.Fields(out.String()), " ")
		for want := range strings.SplitSeq(c.want, "|") {
			if !strings.Contains(text, want) || c.secret != "" && strings.Contains(text, c.secret) {
				t.Errorf("%s: want %q without %q in\n%s", name, want, c.secret, &out)
			}
		}
	}
}

func TestASchemaIsComparedToo(t *testing.T) {
	of := func(typ string) *message {
		return &message{value: contentOf([]byte(`{"schema":{"type":"struct","fields":[{"type":"` + typ + `"}]},"payload":{"a":1}}`))}
	}
	for _, older := range []bool{false, true} {
		r := newFieldReader(older)
		differs := func(a, b string) bool { return r.summarize(of(a), nil).digest != r.summarize(of(b), nil).digest }
		if !differs("int32", "int64") || differs("int16", "int8") == older {
			t.Errorf("older: %t", older)
		}
		if got := r.diff(of("int32"), of("int64"), nil); !slices.Equal(got, []fieldDiff{{"value's schema.fields[0].type", `"int32"`, `"int64"`}}) {
			t.Errorf("got %v", got)
		}
	}
}

func TestAPrivateLogWritesNothingAndMissesLaterRecords(t *testing.T) {
	ctx, kafka := t.Context(), connecttest.NewEnv().Logs
	read := func(log connect.Log, from int64) (text string) {
		_, err := log.Read(ctx, from, func(r connect.LogRecord) error {
			text += fmt.Sprintf("%d%s ", r.Offset, r.Value)
			return nil
		})
		check(t, err)
		return text
	}
	stored, _ := kafka.OpenLog(ctx, connect.LogConfig{Topic: "h"})
	private, _ := privateLogs{kafka}.OpenLog(ctx, connect.LogConfig{Topic: "h"})
	check(t, stored.Append(ctx, connect.LogRecord{Value: []byte("old")}))
	first := read(private, 0)
	check(t, errors.Join(stored.Append(ctx, connect.LogRecord{Value: []byte("live")}), private.Append(ctx, connect.LogRecord{Value: []byte("own")})))
	if got := []string{first, read(private, 0), read(private, 1), read(stored, 0)}; !slices.Equal(got, []string{"0old ", "0old 1own ", "1own ", "0old 1live "}) {
		t.Errorf("got %q", got)
	}
}
