//go:build servers

package sink

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// firstHour is 06:00 on 15 November 2023 in Shanghai.
const firstHour = 1699999200000

// topicPartition is a Kafka partition.
type topicPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// row is a record's value, which says where in Kafka it is.
type row struct {
	topicPartition
	Offset int64  `json:"offset"`
	Time   int64  `json:"__ts_ms"`
	Pad    string `json:"pad"`
}

// rowProducer fills topics that nothing else writes to, for one goroutine at a time.
type rowProducer struct {
	client     *kgo.Client
	random     *rand.Rand
	partitions []topicPartition
	ends       map[topicPartition]int64
}

func newRowProducer(t *testing.T, kafka *testenv.KafkaServer, partitions int32, topics ...string) *rowProducer {
	// The broker takes a while to create many partitions.
	f := &rowProducer{
		client: kafka.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedRecords(100_000),
			kgo.UnknownTopicRetries(-1), kgo.RecordDeliveryTimeout(testenv.Timeout)),
		random: rand.New(rand.NewPCG(1, 2)), ends: map[topicPartition]int64{},
	}
	for _, topic := range topics {
		kafka.CreateTopic(t, topic, partitions)
		for partition := range partitions {
			f.partitions = append(f.partitions, topicPartition{topic, partition})
		}
	}
	return f
}

// produce adds n rows to each partition, in two hours at random.
func (f *rowProducer) produce(t *testing.T, n, padding int) error {
	var records []*kgo.Record
	pad := strings.Repeat("x", padding)
	for _, o := range f.partitions {
		for range n {
			value, err := json.Marshal(row{o, f.ends[o], firstHour + f.random.Int64N(2*time.Hour.Milliseconds()), pad})
			if err != nil {
				return err
			}
			records = append(records, &kgo.Record{Topic: o.Topic, Partition: o.Partition, Value: value})
			f.ends[o]++
		}
	}
	return f.client.ProduceSync(t.Context(), records...).FirstErr()
}

// awaitCommits waits until a connector has committed all that the topics hold.
func (f *rowProducer) awaitCommits(t *testing.T, kafka *testenv.KafkaServer, w *testenv.Worker, connector string) {
	t.Helper()
	admin := kafka.Admin(t)
	testenv.Within(t, 5*testenv.Timeout, func() error {
		w.RequireNoFailure(t, connector)
		commits, err := admin.FetchOffsets(t.Context(), "connect-"+connector)
		for o, end := range f.ends {
			if commit, _ := commits.Lookup(o.Topic, o.Partition); err == nil && commit.At != end {
				return fmt.Errorf("%v is committed at %d of %d", o, commit.At, end)
			}
		}
		return err
	})
}

// offsetCounts counts how often each offset is in the bucket.
type offsetCounts map[topicPartition]map[int64]int

// add also checks that an object is named after its first row, and that its rows are in order and in their hour.
func (c offsetCounts) add(t *testing.T, key string, content []byte) {
	t.Helper()
	var in io.Reader = bytes.NewReader(content)
	if strings.HasSuffix(key, ".gz") {
		var err error
		in, err = gzip.NewReader(in)
		check(t, err)
	}
	var previous row
	for decoder := json.NewDecoder(in); decoder.More(); {
		var r row
		check(t, decoder.Decode(&r))
		hour := time.UnixMilli(r.Time).In(time.FixedZone("", 8*3600)).Format("/dt=2006-01-02/hour=15/")
		named := strings.HasPrefix(path.Base(key), fmt.Sprintf("%s+%d+%010d.", r.Topic, r.Partition, r.Offset))
		follows := r.topicPartition == previous.topicPartition && r.Offset > previous.Offset
		if named == follows || named != (previous.Topic == "") || strings.Contains(key, "/dt=") && !strings.Contains(key, hour) {
			t.Fatalf("%s holds offset %d of %v, of %s, after offset %d", key, r.Offset, r.topicPartition, hour, previous.Offset)
		}
		if c[r.topicPartition] == nil {
			c[r.topicPartition] = map[int64]int{}
		}
		c[r.topicPartition][r.Offset]++
		previous = r
	}
}

func countOffsets(t *testing.T, objects map[string][]byte) offsetCounts {
	t.Helper()
	c := offsetCounts{}
	for key, content := range objects {
		c.add(t, key, content)
	}
	return c
}

// compare counts the produced records that the bucket lacks, and those that it repeats.
func (c offsetCounts) compare(f *rowProducer) (missing, repeated int) {
	for o, end := range f.ends {
		for offset := range end {
			if count := c[o][offset]; count == 0 {
				missing++
			} else {
				repeated += count - 1
			}
		}
	}
	return missing, repeated
}

func (c offsetCounts) wantEachOnce(t *testing.T, f *rowProducer) {
	t.Helper()
	if missing, repeated := c.compare(f); missing > 0 || repeated > 0 {
		t.Fatalf("%d records are missing, and %d repeated", missing, repeated)
	}
}
