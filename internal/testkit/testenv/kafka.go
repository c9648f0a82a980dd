package testenv

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// KafkaServer is a single Apache Kafka broker. It creates topics on first use, with one partition.
type KafkaServer struct {
	process
	// Addr is the host:port for bootstrap.servers.
	Addr string
}

// Kafka returns the broker that the package's tests share. They must not stop it.
func Kafka(t testing.TB) *KafkaServer {
	t.Helper()
	k := shared.kafka.get(t, func() (*servers.Kafka, error) {
		return servers.StartKafka(t.Context(), servers.KafkaOptions{})
	}, (*servers.Kafka).Close)
	return &KafkaServer{process: process{k.Process}, Addr: k.Addr}
}

// StartKafka starts a broker for this test alone. props, which may be nil, override the broker's properties.
func StartKafka(t testing.TB, props map[string]string) *KafkaServer {
	t.Helper()
	k, err := servers.StartKafka(t.Context(), servers.KafkaOptions{Properties: props})
	check(t, err)
	return &KafkaServer{process: own(t, k.Process), Addr: k.Addr}
}

// Client returns a client that is closed when the test ends.
func (k *KafkaServer) Client(t testing.TB, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(k.Addr)}, opts...)...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// Admin returns an admin client that is closed when the test ends.
func (k *KafkaServer) Admin(t testing.TB) *kadm.Client {
	t.Helper()
	return kadm.NewClient(k.Client(t))
}

// CreateTopic creates a topic with the broker's default settings, and waits until the broker serves it.
func (k *KafkaServer) CreateTopic(t testing.TB, topic string, partitions int32) {
	t.Helper()
	admin := kadm.NewClient(k.Client(t, kgo.MetadataMinAge(100*time.Millisecond)))
	created, err := admin.CreateTopic(t.Context(), partitions, 1, nil, topic)
	check(t, err)
	check(t, servers.AwaitTopic(t.Context(), admin, created))
}

// RecreateTopic deletes a topic and creates it again. settings may be nil.
func (k *KafkaServer) RecreateTopic(t testing.TB, topic string, partitions int32, settings map[string]*string) {
	t.Helper()
	admin := kadm.NewClient(k.Client(t, kgo.MetadataMinAge(100*time.Millisecond)))
	check(t, servers.RecreateTopic(t.Context(), admin, topic, partitions, 1, settings))
}

// Produce writes each record to the topic and partition that it names, and waits for the broker's answer.
func (k *KafkaServer) Produce(t testing.TB, records ...*kgo.Record) {
	t.Helper()
	// A busy broker calls a new topic unknown for longer than the client's few retries last.
	client := k.Client(t, kgo.AllowAutoTopicCreation(), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.UnknownTopicRetries(-1), kgo.RecordDeliveryTimeout(2*time.Minute), kgo.MetadataMinAge(100*time.Millisecond))
	check(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

// ReadTopic returns the committed records that a topic holds now, by partition and then by offset. A topic that does
// not exist holds none.
func (k *KafkaServer) ReadTopic(t testing.TB, topic string) []*kgo.Record {
	t.Helper()
	var records []*kgo.Record
	Eventually(t, func() (err error) { // A topic that was just created has no leader for a moment.
		records, err = servers.ReadTopic(t.Context(), k.Addr, topic)
		return err
	})
	return records
}

// AwaitRecords waits until a topic holds at least n records, and returns them all.
func (k *KafkaServer) AwaitRecords(t testing.TB, topic string, n int) []*kgo.Record {
	t.Helper()
	var records []*kgo.Record
	Eventually(t, func() error {
		records = k.ReadTopic(t, topic)
		if len(records) < n {
			return fmt.Errorf("%s holds %d records, want %d", topic, len(records), n)
		}
		return nil
	})
	return records
}

// Kcat runs kcat against the broker and returns what it prints.
func (k *KafkaServer) Kcat(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	program, err := servers.KcatProgram(t.Context())
	check(t, err)
	cmd := exec.CommandContext(t.Context(), program, append([]string{"-b", k.Addr}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("kcat %q: %v\n%s", args, err, &stderr)
	}
	return string(out)
}
