//go:build servers || compat

package compat

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
	"github.com/millrace-cdc/millrace/e2e/compat/internal/cases"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// stack is one side of the comparison. Each has its own broker, so that both can use the same topic names.
type stack struct {
	side    string
	kafka   *testenv.KafkaServer
	workers map[string]worker // by time zone
}

type worker struct {
	*servers.Worker
	offsetsTopic string
}

// startStack starts a broker, and a worker for each time zone that the cases ask for.
func startStack(t *testing.T, side string, all []*cases.Case) *stack {
	s := &stack{side: side, kafka: testenv.StartKafka(t, nil), workers: map[string]worker{}}
	for _, c := range all {
		if _, started := s.workers[c.WorkerTimeZone]; !started {
			s.workers[c.WorkerTimeZone] = startWorker(t, side, workerProps(s.kafka), c.WorkerTimeZone)
		}
	}
	return s
}

func workerProps(kafka *testenv.KafkaServer) map[string]string {
	props := kafka.WorkerProps()
	maps.Copy(props, map[string]string{
		"offset.flush.interval.ms":  "200", // A case ends at an offset commit.
		"offset.storage.partitions": "1",
		"session.timeout.ms":        "60000", // No worker dies here, but a busy machine can stall one.
	})
	return props
}

func startWorker(t *testing.T, side string, props map[string]string, zone string) worker {
	if zone == "" {
		zone = "UTC"
	}
	w := worker{offsetsTopic: props["offset.storage.topic"]}
	var err error
	if side == capture.Java {
		t.Setenv("_JAVA_OPTIONS", "-Duser.timezone="+zone) // This variable overrides the command line.
		w.Worker, err = servers.StartJavaConnect(t.Context(), withBothConnectors(t, props), false)
	} else {
		w.Worker, err = servers.StartWorker(t.Context(), testenv.Binary(t), props, "TZ="+zone)
	}
	must(t, err)
	// Each case saves its own stretch of the log, which says more than the tail that testenv would print.
	t.Cleanup(func() {
		for _, alarm := range []string{"WARNING: DATA RACE", "\npanic: "} {
			if _, report, found := strings.Cut(w.Log(), alarm); found {
				t.Errorf("%s: %s%.4000s", side, alarm, report)
			}
		}
		must(t, w.Close())
	})
	return w
}

func withBothConnectors(t *testing.T, props map[string]string) map[string]string {
	mysql, err := servers.DebeziumJars(t.Context())
	must(t, err)
	mariaDB, err := servers.DebeziumMariaDBJars(t.Context())
	must(t, err)
	props = maps.Clone(props)
	props["plugin.path"] = filepath.Dir(mysql) + "," + filepath.Dir(mariaDB)
	return props
}

func (s *stack) topics(t *testing.T) []string {
	var names []string
	await(t, func() error {
		// A client that has listed topics before may answer from its cache.
		fresh := s.kafka.Client(t)
		defer fresh.Close()
		details, err := kadm.NewClient(fresh).ListTopics(t.Context())
		names = details.Names()
		return err
	})
	return names
}

const pollPause = 20 * time.Millisecond

// poll returns the records that have arrived, which may be none.
func poll(t *testing.T, consumer *kgo.Client) []*kgo.Record {
	ctx, cancel := context.WithTimeout(t.Context(), pollPause)
	defer cancel()
	return consumer.PollFetches(ctx).Records()
}

func belongsTo(topic string, c *cases.Case) bool {
	return slices.Contains(strings.Split(topic, "."), c.Name)
}

// records returns all that a case's topics hold.
func (s *stack) records(t *testing.T, c *cases.Case) []capture.Record {
	var records []capture.Record
	for _, topic := range s.topics(t) {
		if !belongsTo(topic, c) {
			continue
		}
		for _, r := range s.kafka.ReadTopic(t, topic) {
			record := capture.Record{Topic: topic, Partition: r.Partition, Key: r.Key, Value: r.Value}
			for _, header := range r.Headers {
				record.Headers = append(record.Headers, capture.Header{Key: header.Key, Value: header.Value})
			}
			records = append(records, record)
		}
	}
	return records
}

// checkNoStrayTopics fails if records went where no case has looked.
func (s *stack) checkNoStrayTopics(t *testing.T, all []*cases.Case) {
	for _, topic := range s.topics(t) {
		claimed := slices.ContainsFunc(all, func(c *cases.Case) bool { return belongsTo(topic, c) })
		if !claimed && !strings.HasPrefix(topic, "cluster-") {
			t.Errorf("%s made the topic %s, which has no case's name between its dots", s.side, topic)
		}
	}
}
