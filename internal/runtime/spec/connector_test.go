package spec

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
)

// These plugins only have settings, except that the source also splits its work.
type (
	testSource struct {
		connect.SourceConnector
		tasks  int
		phrase string
	}
	testSink      struct{ connect.SinkConnector }
	testConverter struct {
		connect.Converter
		style string
	}
	testTransform struct{ connect.Transform }
)

func (s *testSource) Define(d *connect.ConfigDef) {
	d.Int(&s.tasks, "wanted.tasks", "").Default("1")
	d.Password(&s.phrase, "phrase", "")
}

func (s *testSource) TaskConfigs(connect.Props, int) ([]connect.Props, error) {
	return slices.Repeat([]connect.Props{{"login": "u:" + s.phrase}}, s.tasks), nil
}

func (testSink) Define(*connect.ConfigDef)           {}
func (testTransform) Define(*connect.ConfigDef)      {}
func (c *testConverter) Define(d *connect.ConfigDef) { d.String(&c.style, "style", "") }

var (
	sourceConfig = connect.Props{"name": "c", "connector.class": "Source"}
	sinkConfig   = connect.Props{"name": "c", "connector.class": "Sink", "topics": "t"}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorker(t *testing.T, props connect.Props) *Worker {
	t.Helper()
	named := func(class string) connect.PluginInfo { return connect.PluginInfo{Class: class} }
	registry, err := plugins.New(
		connect.SourcePlugin{PluginInfo: named("Source"), New: func() connect.SourceConnector { return &testSource{} }},
		connect.SinkPlugin{PluginInfo: named("Sink"), New: func() connect.SinkConnector { return testSink{} }},
		connect.ConverterPlugin{PluginInfo: named("Plain"), New: func() connect.Converter { return &testConverter{} }},
		connect.TransformPlugin{PluginInfo: named("Keep"), New: func() connect.Transform { return testTransform{} }})
	must(t, err)
	props = connect.Props{
		"bootstrap.servers": "kafka:9092", "group.id": "connect-cluster", "key.converter": "Plain", "value.converter": "Plain", "header.converter": "Plain",
	}.With(props)
	providers, err := ParseProviders(props)
	must(t, err)
	worker := &Worker{Plugins: registry, Providers: providers}
	must(t, connect.Parse(worker, props))
	return worker
}

func TestAConfigThatCannotWorkHasItsKeyNamed(t *testing.T) {
	worker := newWorker(t, connect.Props{"connector.client.config.override.policy": "Principal"})
	oneTransform := sourceConfig.With(connect.Props{"transforms": "a", "transforms.a.type": "Keep"})
	for _, c := range []struct {
		base, edits connect.Props
		want        string
	}{
		{sourceConfig, connect.Props{"name": "a\x00b"}, "name: "},
		{sourceConfig, connect.Props{"value.converter": "Keep"}, "value.converter: invalid value"},
		{sourceConfig, connect.Props{"producer.override.acks": "1"}, "producer.override.acks: the worker's connector.client.config.override.policy (Principal)"},
		{sourceConfig, connect.Props{"exactly.once.support": "required"}, "exactly.once.support: this cluster does not"},
		{sourceConfig, connect.Props{"topic.creation.default.partitions": "0"}, "topic.creation.default.replication.factor: "},
		{oneTransform, connect.Props{"transforms": "a,a"}, "listed twice"},
		{oneTransform, connect.Props{"transforms.a.predicate": "p"}, "transforms.a.predicate: "},
		{oneTransform, connect.Props{"transforms.a.negate": "true"}, "nothing to negate"},
		{sinkConfig, connect.Props{"topics": ""}, "topics: set one of"},
		{sinkConfig, connect.Props{"topics.regex": ".*"}, "topics.regex: set only one of"},
		{sinkConfig, connect.Props{"errors.deadletterqueue.topic.name": "t"}, "would read its own dead letters"},
		{sinkConfig, connect.Props{"name": "cluster"}, "which is the cluster's group.id"},
	} {
		if _, err := worker.Parse(c.base); err != nil {
			t.Errorf("%v: %v", c.base, err)
		}
		if _, err := worker.Parse(c.base.With(c.edits)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.edits, err, c.want)
		}
	}
}

func TestConverterSettingsCountOnlyBesideTheirConverter(t *testing.T) {
	worker := newWorker(t, connect.Props{"value.converter.style": "the worker's"})
	for want, edits := range map[string]connect.Props{
		`"the worker's", 1 warnings`: {"value.converter.style": "own"},
		`"own", 0 warnings`:          {"value.converter": "Plain", "value.converter.style": "own"},
		`"", 0 warnings`:             {"value.converter": "Plain"},
	} {
		parsed, err := worker.Parse(sourceConfig.With(edits))
		must(t, err)
		converter, err := parsed.Value.Build()
		must(t, err)
		if got := fmt.Sprintf("%q, %d warnings", converter.(*testConverter).style, len(parsed.Warnings())); got != want {
			t.Errorf("%v: got %s, want %s", edits, got, want)
		}
	}
}

func TestANewTopicGetsTheFirstGroupThatMatches(t *testing.T) {
	parsed, err := newWorker(t, nil).Parse(sourceConfig.With(connect.Props{
		"topic.creation.groups": "a,b", "topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "3",
		"topic.creation.a.include": "big.*", "topic.creation.a.exclude": ".*-old", "topic.creation.a.partitions": "8",
		"topic.creation.b.include": "other, big.*", "topic.creation.b.cleanup.policy": "compact",
	}))
	must(t, err)
	for name, want := range map[string]string{"big": "8 3 map[]", "big-old": "1 3 map[cleanup.policy:compact]", "small": "1 3 map[]"} {
		topic, err := parsed.Source.NewTopic(name)
		must(t, err)
		if got := fmt.Sprint(topic.Partitions, topic.Replication, topic.Settings); got != want || topic.Name != name {
			t.Errorf("%s: got %+v, want %s", name, topic, want)
		}
	}
}

func TestAConnectorMayAskForTooManyTasksOnlyIfThatIsAllowed(t *testing.T) {
	for enforce, want := range map[string]int{"true": 0, "false": 2} {
		parsed, err := newWorker(t, nil).Parse(sourceConfig.With(connect.Props{"wanted.tasks": "2", "tasks.max.enforce": enforce}))
		must(t, err)
		if tasks, err := parsed.TaskConfigs(); len(tasks) != want || (err == nil) != (want > 0) {
			t.Errorf("tasks.max.enforce=%s: got %v, %v", enforce, tasks, err)
		}
	}
}

func TestEachProvidersSecretStaysOutOfTaskConfigsAndTraces(t *testing.T) {
	allowed := t.TempDir()
	must(t, os.WriteFile(filepath.Join(allowed, "all"), []byte("phrase=hush-hush"), 0o600))
	must(t, os.WriteFile(filepath.Join(allowed, "phrase"), []byte("hush-hush"), 0o600))
	t.Setenv("PHRASE", "hush-hush")
	worker := newWorker(t, connect.Props{
		"config.providers": "file,dir,env", "config.providers.file.class": "FileConfigProvider", "config.providers.file.param.allowed.paths": allowed,
		"config.providers.dir.class": "DirectoryConfigProvider", "config.providers.env.class": "EnvVarConfigProvider",
	})
	for _, placeholder := range []string{"${file:" + allowed + "/all:phrase}", "${dir:" + allowed + ":phrase}", "${env:PHRASE}"} {
		config := sourceConfig.With(connect.Props{"phrase": placeholder})
		parsed, err := worker.Parse(config)
		must(t, err)
		tasks, err := parsed.TaskConfigs()
		must(t, err)
		seen, trace := parsed.instance.(*testSource).phrase, worker.MaskText("refused hush-hush", config)
		if seen != "hush-hush" || tasks[0]["login"] != "u:"+placeholder || strings.Contains(trace, "hush") {
			t.Errorf("%s: the connector sees %q, its task has %v, and a trace says %q", placeholder, seen, tasks[0], trace)
		}
	}
	outside := sourceConfig.With(connect.Props{"phrase": "${file:" + allowed + "/../all:phrase}"})
	if _, err := worker.Parse(outside); err == nil || !strings.Contains(err.Error(), "outside the provider's allowed.paths") {
		t.Errorf("a file outside allowed.paths gives %v", err)
	}
}
