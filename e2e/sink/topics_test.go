//go:build servers

package sink

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// awaitLines waits until the bucket has so many lines, all different.
func (s env) awaitLines(t *testing.T, w *testenv.Worker, name string, want int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		w.RequireNoFailure(t, name)
		lines, distinct := 0, map[string]bool{}
		for _, content := range s.store.Objects(t, name) {
			for line := range strings.Lines(string(content)) {
				lines, distinct[line] = lines+1, true
			}
		}
		if lines != want || len(distinct) != want {
			return fmt.Errorf("the bucket has %d lines, of which %d differ; want %d, in %v", lines, len(distinct), want, slices.Sorted(maps.Keys(s.store.Objects(t, name))))
		}
		return nil
	})
}

func TestATopicThatIsCreatedAgainLandsBesideTheOldOne(t *testing.T) {
	s := env{testenv.Kafka(t), testenv.MinIO(t)}
	for name, around := range map[string]func(t *testing.T, w *testenv.Worker, connector string, change func()){
		"running": func(_ *testing.T, _ *testenv.Worker, _ string, change func()) { change() },
		"paused": func(t *testing.T, w *testenv.Worker, connector string, change func()) {
			w.Call(t, http.MethodPut, "/connectors/"+connector+"/pause", nil, nil)
			w.AwaitTasks(t, connector, "PAUSED")
			change()
			w.Call(t, http.MethodPut, "/connectors/"+connector+"/resume", nil, nil)
		},
		"with no worker": func(t *testing.T, w *testenv.Worker, _ string, change func()) {
			w.Kill(t)
			change()
			w.Restart(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			topic := testenv.Unique("rows")
			w := testenv.StartWorker(t, s.kafka.WorkerProps())
			f := newRowProducer(t, s.kafka, 1, topic)
			check(t, f.produce(t, 100, 10))
			connector := s.create(t, w, f, map[string]string{
				"tasks.max": "1", "flush.size": "50", "rotate.schedule.interval.ms": "-1", "partitioner.class": "DefaultPartitioner",
				"millrace.replay.replace": "true", "consumer.override.metadata.max.age.ms": "500",
			})
			f.awaitCommits(t, s.kafka, w, connector)
			around(t, w, connector, func() {
				s.kafka.RecreateTopic(t, topic, 1, nil)
				f.client = s.kafka.Client(t, kgo.UnknownTopicRetries(-1))
				check(t, f.produce(t, 300, 10))
			})
			s.awaitLines(t, w, connector, 400)
			awaitTrace(t, w, connector, "was deleted and created again")
		})
	}
}

func TestOpenObjectsSurviveNewTopics(t *testing.T) {
	s := env{testenv.Kafka(t), testenv.MinIO(t)}
	prefix := testenv.Unique("rows")
	w := testenv.StartWorker(t, s.kafka.WorkerProps())
	f := newRowProducer(t, s.kafka, 1, prefix+"_a", prefix+"_b")
	check(t, f.produce(t, 5, 10))
	name := s.create(t, w, f, map[string]string{
		"topics": "", "topics.regex": prefix + "_.*", "tasks.max": "2", "consumer.override.metadata.max.age.ms": "100",
		"rotate.schedule.interval.ms": "-1", "rotate.interval.ms": "4000", "timestamp.extractor": "Wallclock", "path.format": "YYYY",
	})
	const mostTopics = 60
	for i := 0; len(s.countOffsets(t, name)) < 2; i++ {
		if i == mostTopics {
			t.Fatal("nothing lands while new topics keep coming")
		}
		s.kafka.CreateTopic(t, fmt.Sprint(prefix, "_", i), 1)
		time.Sleep(500 * time.Millisecond)
	}
	f.awaitCommits(t, s.kafka, w, name)
	s.countOffsets(t, name).wantEachOnce(t, f)
}

func TestATopicThatIsDeletedBeforeItsRecordsLandShowsInTheTrace(t *testing.T) {
	s := env{testenv.Kafka(t), testenv.MinIO(t)}
	topic := testenv.Unique("rows")
	w := testenv.StartWorker(t, s.kafka.WorkerProps())
	f := newRowProducer(t, s.kafka, 1, topic)
	check(t, f.produce(t, 5, 10))
	name := s.create(t, w, f, map[string]string{"tasks.max": "1", "rotate.schedule.interval.ms": "-1", "consumer.override.metadata.max.age.ms": "100"})
	w.AwaitLog(t, "count=1 new=1")
	_, err := s.kafka.Admin(t).DeleteTopic(t.Context(), topic)
	check(t, err)
	awaitTrace(t, w, name, "was deleted before the sink had finished its records from offset 0 on")
}
