package spelling_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

var (
	source = connect.Props{
		"name": "c", "connector.class": "MySqlConnector", "database.hostname": "db", "database.user": "u", "topic.prefix": "p",
		"schema.history.internal.kafka.topic": "h", "schema.history.internal.kafka.bootstrap.servers": "kafka:9092",
		"transforms": "t1", "transforms.t1.type": "io.debezium.transforms.ExtractNewRecordState",
		"predicates": "p", "predicates.p.type": "TopicNameMatches", "predicates.p.pattern": ".*", "value.converter": "JsonConverter",
	}
	s3  = connect.Props{"name": "c", "connector.class": "S3SinkConnector", "topics": "t"}
	oss = s3.With(connect.Props{"connector.class": "OSSSinkConnector"})
)

func newWorker(t *testing.T) *spec.Worker {
	t.Helper()
	registry, err := plugins.New(millrace.Plugins()...)
	check(t, err)
	worker := &spec.Worker{Plugins: registry}
	check(t, connect.Parse(worker, connect.Props{"bootstrap.servers": "kafka:9092", "group.id": "g", "key.converter": "JsonConverter", "value.converter": "JsonConverter"}))
	return worker
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// typosOf returns what is said about the spelling of a new config with further keys.
func typosOf(worker *spec.Worker, base connect.Props, keys ...string) (typos []string) {
	config := connect.Props{}
	for _, key := range keys {
		config[key] = "1"
	}
	report, err := worker.Review(config.With(base), nil)
	if err != nil {
		return []string{err.Error()}
	}
	for _, problem := range report.Problems {
		if strings.Contains(problem.Reason, "no such setting") {
			typos = append(typos, problem.Key+": "+problem.Reason)
		}
	}
	return typos
}

func TestANearMissIsRefusedWithTheRightSpelling(t *testing.T) {
	worker := newWorker(t)
	for key, want := range map[string]string{
		"column.exclude.lsit": "column.exclude.list", "column_exclude_list": "column.exclude.list", "columnExcludeList": "column.exclude.list",
		"COLUMNS-EXCLUDE-LISTS": "column.exclude.list", "column.blaklist": "column.blacklist", "transfroms": "transforms", "task.max": "tasks.max",
		"colum.mask.with.5.chars": "column.mask.with.N.chars", "column_truncate_to_5_chars": "column.truncate.to.N.chars",
		"columns.mask.hash.MD5.with.salt.hush": "column.mask.hash.ALGORITHM", "snapshot.select.statement.override.shop.t": "overrides.DATABASE.TABLE",
		"transforms.t1.add.feilds": "transforms.t1.add.fields", "transform.t1.add.fields": "transforms.t1.add.fields", "transforms.t2.add.fields": "transforms.t1.add.fields",
		"transforms.t1.predicat": "transforms.t1.predicate", "predicates.p.patern": "predicates.p.pattern",
		"value.converter.schema.enable": "value.converter.schemas.enable", "key.converter.schema.enable": "key.converter.schemas.enable",
		"producer.overrides.acks": "producer.override.acks", "consumer.override.max.pol.records": "consumer.override.max.poll.records",
		"schema.history.internal.producer.security.protocl": "producer.security.protocol", "topic.creation.defualt.partitions": "topic.creation.default.partitions",
		"milrace.source.order": "millrace.source.order", "millrace.nothing": "remove it", "millrace.rotate.bytes": "remove it",
		"transforms.t1.millrace.nothing": "remove it", "value.converter.millrace.nothing": "remove it",
	} {
		if got := typosOf(worker, source, key); len(got) != 1 || !strings.Contains(strings.TrimPrefix(got[0], key), want) || strings.Contains(got[0], "hush") {
			t.Errorf("%s: got %q, want %s", key, got, want)
		}
	}
	if got := typosOf(worker, s3, "flush.sise", "locael", "topic.dir"); len(got) != 3 {
		t.Error(got)
	}
}

func TestAnyTwoEditsOfADeclaredKeyAreNoticed(t *testing.T) {
	worker := newWorker(t)
	report, err := worker.Validate(source)
	check(t, err)
	long := slices.DeleteFunc(report.Settings, func(s spec.Setting) bool { return len(s.Name) < 10 })
	rapid.Check(t, func(t *rapid.T) {
		key := []byte(rapid.SampledFrom(long).Draw(t, "setting").Name)
		// A digit is in no known key, so the first edit cannot give another one.
		key[rapid.IntRange(0, len(key)-1).Draw(t, "replaced")] = '7'
		at := rapid.IntRange(0, len(key)).Draw(t, "inserted")
		key = slices.Insert(key, at, rapid.SampledFrom([]byte("ex_-")).Draw(t, "letter"))
		inFamily := strings.HasPrefix(string(key), "snapshot.select.statement.overrides.")
		if got := typosOf(worker, source, string(key)); len(got) != 1 && !inFamily {
			t.Fatalf("%s: %q", key, got)
		}
	})
}

func TestForeignKeysPass(t *testing.T) {
	worker := newWorker(t)
	for _, base := range []connect.Props{source, s3, oss} {
		if got := typosOf(worker, base, "note", "team", "owner", "env", "game", "scale", "topic", "labels.team", "x-cost-centre", "description", "team.millrace.owner",
			" Column.Exclude.List ", "column.mask.with.5.chars", "column.mask.hash.v2.MD5.with.salt.x", "snapshot.select.statement.overrides.shop.t",
			"transforms.t2.type", "transforms.t2.add.fields", "transforms.t1.comment", "boolean.selector", "fs.oss.connection.timeout"); len(got) > 0 {
			t.Error(got)
		}
	}
}

func TestAStoredTypoIsAWarning(t *testing.T) {
	worker := newWorker(t)
	stored := source.With(connect.Props{"column.exclude.lsit": "a", "millrace.gone": "true", "key.converter.schemas.enable": "false"})
	report, err := worker.Review(stored.With(connect.Props{"column.exclude.lsit": "b", "table.include.lsit": "c"}), stored)
	check(t, err)
	if len(report.Problems) != 1 || report.Problems[0].Key != "table.include.lsit" {
		t.Errorf("an edit has the problems %v", report.Problems)
	}
	parsed, err := worker.Parse(stored)
	check(t, err)
	warnings := parsed.Warnings()
	for i, want := range []string{"did you mean column.exclude.list", "millrace.gone", "set key.converter too"} {
		if len(warnings) != 3 || !strings.Contains(warnings[i], want) {
			t.Fatalf("%q lacks %q", warnings, want)
		}
	}
}

func TestNoRecordedSettingOfJavaIsRefused(t *testing.T) {
	for _, file := range []string{"jars.txt", "documented.txt"} {
		text, err := os.ReadFile(file)
		check(t, err)
		checkNoneIsRefused(t, string(text))
	}
}

// checkNoneIsRefused takes lines of a scope and some of its names, and puts each name wherever Java would read it.
func checkNoneIsRefused(t *testing.T, listing string) {
	t.Helper()
	worker, names := newWorker(t), map[string][]string{}
	for line := range strings.Lines(listing) {
		if words := strings.Fields(line); len(words) > 1 && words[0] != "#" {
			names[words[0]] = append(names[words[0]], words[1:]...)
		}
	}
	if len(names) < 4 {
		t.Fatalf("there are only the scopes %v", names)
	}
	try := func(scope string, base connect.Props, prefixes ...string) {
		var keys []string
		for _, name := range names[scope] {
			for _, prefix := range prefixes {
				keys = append(keys, prefix+name)
			}
		}
		if got := typosOf(worker, base, keys...); len(got) > 0 {
			t.Errorf("%s: %q", scope, got)
		}
	}
	for _, base := range []connect.Props{source, s3, oss} {
		for _, scope := range []string{"connect", "worker", "debezium", "s3", "oss"} {
			try(scope, base, "")
		}
		try("client", base, "producer.override.", "consumer.override.", "admin.override.", "producer.", "consumer.")
		try("converter", base, "key.converter.", "header.converter.")
	}
	try("client", source, "schema.history.internal.producer.", "database.history.consumer.", "signal.consumer.")
	try("driver", source, "database.", "driver.")
	try("topic", source.With(connect.Props{"topic.creation.groups": "g"}), "topic.creation.default.", "topic.creation.g.")
	for _, plugin := range worker.Plugins.List(plugins.Converter) {
		try("converter", source.With(connect.Props{"value.converter": plugin.Info().Class}), "value.converter.")
	}
	for _, plugin := range worker.Plugins.List(plugins.Transform, plugins.Predicate) {
		prefix := map[plugins.Kind]string{plugins.Transform: "transforms.t1.", plugins.Predicate: "predicates.p."}[plugins.KindOf(plugin)]
		for _, class := range append([]string{plugin.Info().Class}, plugin.Info().Aliases...) {
			scope, _, _ := strings.Cut(class[strings.LastIndexByte(class, '.')+1:], "$")
			try(scope, source.With(connect.Props{prefix + "type": class}), prefix)
		}
	}
}
