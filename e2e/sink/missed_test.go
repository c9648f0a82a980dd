//go:build servers

package sink

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// awaitTrace waits until a connector's one task runs, with a trace that holds want, or with none for "".
func awaitTrace(t *testing.T, w *testenv.Worker, name, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if trace := w.AwaitTasks(t, name, "RUNNING").Tasks[0].Trace; !strings.Contains(trace, want) || want == "" && trace != "" {
			return fmt.Errorf("the trace is %q, want %q", trace, want)
		}
		return nil
	})
}

func removeRecords(t *testing.T, kafka *testenv.KafkaServer, topic string, before int64) {
	t.Helper()
	var upTo kadm.Offsets
	upTo.AddOffset(topic, 0, before, -1)
	removed, err := kafka.Admin(t).DeleteRecords(t.Context(), upTo)
	check(t, err)
	check(t, removed.Error())
}

func TestMissedRecordsShowUntilTheyAreAcknowledged(t *testing.T) {
	s := env{testenv.Kafka(t), testenv.MinIO(t)}
	topic := testenv.Unique("rows")
	w := testenv.StartWorker(t, s.kafka.WorkerProps())
	f := newRowProducer(t, s.kafka, 1, topic)
	check(t, f.produce(t, 10, 10))
	name := s.create(t, w, f, map[string]string{"tasks.max": "1"})
	route := "/millrace/connectors/" + name + "/missed"
	wantMetric := func(want bool) {
		t.Helper()
		series := fmt.Sprintf(`millrace_sink_offsets_missed{connector=%q,partition="0",task="0",topic=%q} 7`, name, topic)
		if got := strings.Contains(string(w.Do(t, http.MethodGet, "/metrics", nil).Body), series); got != want {
			t.Errorf("%s is served: %v", series, got)
		}
	}
	// whileStopped adds ten records, of which Kafka removes seven.
	whileStopped := func(also func()) {
		f.awaitCommits(t, s.kafka, w, name)
		w.StopConnector(t, name)
		check(t, f.produce(t, 10, 10))
		removeRecords(t, s.kafka, topic, f.ends[f.partitions[0]]-3)
		also()
		w.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)
		f.awaitCommits(t, s.kafka, w, name)
	}

	whileStopped(func() {})
	w.Restart(t)
	awaitTrace(t, w, name, "Kafka removed offsets 10 to 16 of "+topic+"-0 before the sink read them")
	awaitTrace(t, w, name, "millrace acknowledge "+name)
	wantMetric(true)
	w.Call(t, http.MethodDelete, route, nil, nil)
	awaitTrace(t, w, name, "")
	wantMetric(false)

	whileStopped(func() { // as when the group's offsets expire
		testenv.Eventually(t, func() error {
			_, err := s.kafka.Admin(t).DeleteGroup(t.Context(), "connect-"+name)
			return err
		})
	})
	awaitTrace(t, w, name, " to 26 of "+topic+"-0, and also the group's offset") // from the last progress noted
	w.Call(t, http.MethodDelete, route, nil, nil)

	whileStopped(func() { w.Call(t, http.MethodDelete, "/connectors/"+name+"/offsets", nil, nil) })
	awaitTrace(t, w, name, "")
}

func TestAbortedRecordsLandOnlyIfTheConfigSaysSo(t *testing.T) {
	s := env{testenv.Kafka(t), testenv.MinIO(t)}
	topic := testenv.Unique("rows")
	w := testenv.StartWorker(t, s.kafka.WorkerProps())
	f := newRowProducer(t, s.kafka, 1, topic)
	f.client = s.kafka.Client(t, kgo.TransactionalID(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		check(t, f.client.BeginTransaction())
		check(t, f.produce(t, 5, 10))
		check(t, f.client.EndTransaction(t.Context(), end))
		f.ends[f.partitions[0]]++ // the marker
	}
	for want, edits := range map[int]map[string]string{
		5:  {"tasks.max": "1"},
		10: {"tasks.max": "1", "consumer.override.isolation.level": "read_uncommitted"},
	} {
		name := s.create(t, w, f, edits)
		f.awaitCommits(t, s.kafka, w, name)
		if got := len(s.countOffsets(t, name)[f.partitions[0]]); got != want {
			t.Errorf("with %v, %d records landed, want %d", edits, got, want)
		}
	}
}
