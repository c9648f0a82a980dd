//go:build servers

package cluster

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// sharedWorker runs the connectors of all these tests, to show that a fault in one harms no other.
type sharedWorker struct {
	*testenv.Worker
	group   props
	secrets string
}

func TestTasks(t *testing.T) {
	t.Parallel()
	const provider = "org.apache.kafka.common.config.provider."
	w := sharedWorker{secrets: t.TempDir()}
	w.group = newGroup(t, "config.providers", "file,dir,env", "config.providers.file.class", provider+"FileConfigProvider",
		"config.providers.file.param.allowed.paths", w.secrets, "config.providers.dir.class", provider+"DirectoryConfigProvider",
		"config.providers.env.class", provider+"EnvVarConfigProvider", "connector.client.config.override.policy", "Allowlist",
		"connector.client.config.override.allowlist", "compression.type,max.request.size,auto.offset.reset")
	w.Worker = startWorker(t, w.group, "PHRASE=hush-env")
	bystander := addCounter(t, w.Worker)
	stalled := addCounter(t, w.Worker, pickyAbout("0:0", "transforms.p.how", "retriable", "errors.tolerance", "all")...)
	t.Run("panics", w.panics)
	t.Run("source errors", w.sourceErrors)
	t.Run("registry outage", w.registryOutage)
	t.Run("registry order", w.registryOrder)
	t.Run("dead letters", w.deadLetters)
	t.Run("sink stops at a bad record", w.sinkStops)
	t.Run("oversized record", w.oversized)
	t.Run("restarts", w.restarts)
	t.Run("topic creation", w.topicCreation)
	t.Run("client overrides", w.overrides)
	t.Run("config providers", w.providers)
	t.Run("pause", w.pause)
	t.Run("misplaced offset edits", w.misplacedOffsetEdits)
	testenv.Eventually(t, func() error {
		return lacks("the stalled task's trace", awaitState(t, w.Worker, stalled, "RESTARTING"), "not to my taste")
	})
	check(t, differ("the bystander's trace", awaitState(t, w.Worker, bystander, "RUNNING"), ""))
	awaitProgress(t, 1, reader(t, bystander))
	check(t, differ("the bystander's starts", strings.Count(w.Log(), `has started" connector=`+bystander+" "), 1))
}

func pickyAbout(value string, more ...string) []string {
	return append([]string{"transforms", "p", "transforms.p.type", "Picky", "transforms.p.value", value}, more...)
}

func (w sharedWorker) panics(t *testing.T) {
	for _, place := range []string{"start", "run", "fill", "group", "background"} {
		check(t, lacks("the trace", awaitState(t, w.Worker, addCounter(t, w.Worker, "panic.in", place), "FAILED"), "on purpose in "+place))
	}
	source := addCounter(t, w.Worker, pickyAbout("0:1", "transforms.p.how", "panic", "errors.tolerance", "all")...)
	sink, _ := addFileSink(t, w.Worker, addCounter(t, w.Worker, "count", "1"), pickyAbout("0:0", "transforms.p.how", "panic")...)
	for _, name := range []string{source, sink} {
		check(t, lacks("the trace", awaitState(t, w.Worker, name, "FAILED"), "panic: not to my taste"))
	}
	name := addCounter(t, w.Worker, "panic.in", "configs")
	testenv.Eventually(t, func() error {
		status, _ := w.REST.Status(t.Context(), name)
		return lacks("the connector's status", fmt.Sprint(status.Connector), "FAILED", "on purpose in configs")
	})
}

func (w sharedWorker) sourceErrors(t *testing.T) {
	strict := addCounter(t, w.Worker, pickyAbout("0:2", "count", "4")...)
	tolerant := addCounter(t, w.Worker, pickyAbout("0:2", "count", "4", "errors.tolerance", "all")...)
	retriable := pickyAbout("0:2", "count", "4", "transforms.p.how", "retriable", "errors.retry.delay.max.ms", "50")
	retriesForEver := addCounter(t, w.Worker, slices.Concat(retriable, []string{"transforms.p.times", "3", "errors.retry.timeout", "-1"})...)
	retriesBriefly := addCounter(t, w.Worker, slices.Concat(retriable, []string{"errors.retry.timeout", "300", "errors.tolerance", "all"})...)

	stuck := addCounter(t, w.Worker, pickyAbout("none", "topic", strings.Repeat("a", 60)+"b", "transforms.p.predicate", "slow",
		"predicates", "slow", "predicates.slow.type", "TopicNameMatches", "predicates.slow.pattern", `(a+)+\1`)...)
	check(t, lacks("the trace", awaitState(t, w.Worker, stuck, "FAILED"), "transforms.p.predicate", "TopicNameMatches"))
	for name, setting := range map[string]string{strict: "errors.tolerance", retriesBriefly: "errors.retry.timeout"} {
		check(t, lacks("the trace", awaitState(t, w.Worker, name, "FAILED"), "transforms.p", "not to my taste", setting))
		awaitValues(t, reader(t, name), "0:0", "0:1")
		check(t, lacks("the offsets", string(w.Do(t, http.MethodGet, "/connectors/"+name+"/offsets", nil).Body), `"next":2`))
	}
	awaitValues(t, reader(t, retriesForEver), "0:0", "0:1", "0:2", "0:3")
	awaitValues(t, reader(t, tolerant), "0:0", "0:1", "0:3")
	check(t, differ("the skipped records", metric(t, w.Worker, `kafka_connect_task_error_total_records_skipped{connector="`+tolerant+`",task="0"}`), "1"))
}

func produce(t *testing.T, values ...string) (topic string) {
	t.Helper()
	topic = testenv.Unique("topic")
	testenv.Kafka(t).CreateTopic(t, topic, 1)
	for _, value := range values {
		testenv.Kafka(t).Produce(t, &kgo.Record{Topic: topic, Key: []byte("k"), Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "own", Value: []byte("h")}}})
	}
	return topic
}

func (w sharedWorker) deadLetters(t *testing.T) {
	topic, deadLetterTopic := produce(t, `"a"`, `{broken`, `"bad"`, `"z"`), testenv.Unique("dead-letters")
	name, lines := addFileSink(t, w.Worker, topic, pickyAbout("bad", "value.converter", "JsonConverter", "value.converter.schemas.enable", "false",
		"errors.tolerance", "all", "errors.deadletterqueue.topic.name", deadLetterTopic, "errors.deadletterqueue.topic.replication.factor", "1",
		"errors.deadletterqueue.context.headers.enable", "true")...)
	awaitValues(t, lines, "a", "z")
	awaitValues(t, reader(t, deadLetterTopic), `{broken`, `"bad"`)
	originals := testenv.Kafka(t).ReadTopic(t, topic)
	for i, deadLetter := range testenv.Kafka(t).ReadTopic(t, deadLetterTopic) {
		headers := props{}
		for _, header := range deadLetter.Headers {
			headers[strings.TrimPrefix(header.Key, "__connect.errors.")] = string(header.Value)
		}
		for key, want := range map[string]string{
			"own": "h", "topic": topic, "partition": "0", "offset": fmt.Sprint(i + 1), "connector.name": name, "task.id": "0",
			"stage": []string{"VALUE_CONVERTER", "TRANSFORMATION"}[i], "class.name": []string{"org.apache.kafka.connect.json.JsonConverter", "test.Picky"}[i],
		} {
			check(t, differ(key, headers[key], want))
		}
		check(t, differ("the key and time", []any{deadLetter.Key, deadLetter.Timestamp}, []any{originals[i+1].Key, originals[i+1].Timestamp}))
	}
	w.awaitOffsets(t, name, `"kafka_offset":4`)
}

func (w sharedWorker) awaitOffsets(t *testing.T, name, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		return lacks("the offsets", string(w.Do(t, http.MethodGet, "/connectors/"+name+"/offsets", nil).Body), want)
	})
}

func (w sharedWorker) sinkStops(t *testing.T) {
	topic := produce(t, "a", "bad", "z")
	name, lines := addFileSink(t, w.Worker, topic, pickyAbout("bad")...)
	check(t, lacks("the trace", awaitState(t, w.Worker, name, "FAILED"), "offset 1 of "+topic, "errors.tolerance"))
	w.awaitOffsets(t, name, `"kafka_offset":1`)
	w.Call(t, http.MethodPatch, "/connectors/"+name+"/config", props{"transforms": ""}, nil)
	awaitValues(t, lines, "a", "bad", "z")
}

func (w sharedWorker) oversized(t *testing.T) {
	name := addCounter(t, w.Worker, "count", "2", "padding", "1500000")
	check(t, lacks("the trace", awaitState(t, w.Worker, name, "FAILED"), name, "1500131 bytes", "producer.override.max.request.size", "max.message.bytes"))
	awaitValues(t, reader(t, name), "0:0")

	t.Log("the settings that the trace names are the whole remedy")
	withHigherLimits := addCounter(t, w.Worker, "count", "2", "padding", "1500000", "producer.override.max.request.size", "2000000",
		"topic.creation.default.partitions", "1", "topic.creation.default.replication.factor", "1", "topic.creation.default.max.message.bytes", "2000000")
	testenv.Kafka(t).AwaitRecords(t, withHigherLimits, 2)
}

func (w sharedWorker) restarts(t *testing.T) {
	dir := t.TempDir()
	needs := []string{"count", "1", "needs", filepath.Join(dir, "needed")}
	add := func(more ...string) string { return addCounter(t, w.Worker, slices.Concat(needs, more)...) }
	manual, autoRestarted := add(), add("millrace.auto.restart.enable", "true")
	retried, givenUp := add("needs.retriable", "true"), add("needs.retriable", "true", "errors.max.retries", "1")
	for name, state := range map[string]string{manual: "FAILED", autoRestarted: "FAILED", retried: "RESTARTING", givenUp: "FAILED"} {
		check(t, lacks("the trace", awaitState(t, w.Worker, name, state), "no such file"))
	}
	writeFile(t, dir, "needed", "")
	awaitValues(t, reader(t, autoRestarted), "0:0")
	awaitValues(t, reader(t, retried), "0:0")
	for _, name := range []string{manual, givenUp} {
		awaitState(t, w.Worker, name, "FAILED")
		w.Call(t, http.MethodPost, "/connectors/"+name+"/restart?includeTasks=true&onlyFailed=true", nil, nil)
		awaitValues(t, reader(t, name), "0:0")
	}
}

func (w sharedWorker) topicCreation(t *testing.T) {
	create := func(topic string) string {
		return addCounter(t, w.Worker, "topic", topic, "count", "1", "topic.creation.default.partitions", "2",
			"topic.creation.default.replication.factor", "-1", "topic.creation.groups", "w", "topic.creation.w.include", "made-wide.*",
			"topic.creation.w.exclude", ".*-not", "topic.creation.w.partitions", "3", "topic.creation.w.cleanup.policy", "compact")
	}
	// The counter's records have no keys.
	check(t, lacks("the trace", awaitState(t, w.Worker, create("made-wide"), "FAILED"), "made-wide", "compacted", "without a key"))
	for _, topic := range []string{"made-wide-not", "made-other"} {
		create(topic)
		awaitValues(t, reader(t, topic), "0:0")
	}
	topics, err := testenv.Kafka(t).Admin(t).ListTopics(t.Context())
	check(t, err)
	for topic, want := range map[string]int{"made-wide": 3, "made-wide-not": 2, "made-other": 2} {
		check(t, differ("the partitions of "+topic, len(topics[topic].Partitions), want))
	}
}

func (w sharedWorker) overrides(t *testing.T) {
	const zstd = 4
	name := addCounter(t, w.Worker, "count", "2", "padding", "1000", "producer.override.compression.type", "zstd")
	check(t, differ("the codec", testenv.Kafka(t).AwaitRecords(t, name, 2)[1].Attrs.CompressionType(), zstd))
	reply := w.Do(t, http.MethodPut, "/connectors/refused/config", props{"connector.class": "Counter", "topic": "t", "producer.override.acks": "0"})
	check(t, lacks("the refusal", string(reply.Body), `"error_code":400`, "producer.override.acks", "Allowlist"))
}

func (w sharedWorker) providers(t *testing.T) {
	for placeholder, secret := range map[string]string{
		"${file:" + writeFile(t, w.secrets, "all.properties", "# saved on Windows\r\nphrase = hush-file\r\n") + ":phrase}": "hush-file",
		"${dir:" + filepath.Dir(writeFile(t, w.secrets, "phrase", "hush-dir\n")) + ":phrase}":                              "hush-dir",
		"${env:PHRASE}": "hush-env",
	} {
		name := addCounter(t, w.Worker, "count", "1", "phrase", placeholder)
		awaitValues(t, reader(t, name), secret+":0")
		check(t, lacks("the stored task configs", fmt.Sprint(reader(t, w.group["config.storage.topic"])()), `"phrase":"`+placeholder+`","task":"0"`))
	}
	outside := writeFile(t, t.TempDir(), "other.properties", "phrase=hush-outside")
	var refusals string
	for key, placeholder := range (props{"phrase": "${file:" + outside + ":phrase}", "count": "${env:PHRASE}"}) {
		reply := w.Do(t, http.MethodPut, "/connectors/refused/config", props{"connector.class": "Counter", "topic": "t", key: placeholder})
		check(t, lacks("the refusal", string(reply.Body), `"error_code":400`, placeholder))
		refusals += string(reply.Body)
	}
	stored := fmt.Sprint(reader(t, w.group["config.storage.topic"])(), reader(t, w.group["status.storage.topic"])())
	for place, text := range (props{"the state topics": stored, "the log": w.Log(), "a refusal": refusals}) {
		if strings.Contains(text, "hush-") {
			t.Errorf("a secret has reached %s", place)
		}
	}
}

func (w sharedWorker) pause(t *testing.T) {
	source := addCounter(t, w.Worker)
	sink, lines := addFileSink(t, w.Worker, source)
	awaitProgress(t, 1, lines)
	w.Call(t, http.MethodPut, "/connectors/"+sink+"/pause", nil, nil)
	awaitState(t, w.Worker, sink, "PAUSED")
	awaitProgress(t, 1, reader(t, source))
	written := len(lines())
	awaitProgress(t, 1, reader(t, source))
	check(t, differ("the lines of the paused sink", len(lines()), written))

	clock := addCounter(t, w.Worker)
	w.Call(t, http.MethodPut, "/connectors/"+source+"/pause", nil, nil)
	awaitState(t, w.Worker, source, "PAUSED")
	w.Call(t, http.MethodPut, "/connectors/"+sink+"/resume", nil, nil)
	awaitProgress(t, 1, reader(t, clock))
	produced := reader(t, source)()
	awaitValues(t, lines, produced...)
	awaitProgress(t, 1, reader(t, clock))
	check(t, differ("the records of the paused source", len(reader(t, source)()), len(produced)))

	w.Call(t, http.MethodPut, "/connectors/"+source+"/resume", nil, nil)
	awaitProgress(t, 1, lines)
}
