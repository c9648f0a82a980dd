//go:build servers

package sink

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// env is a broker and a store. Each connector writes to a bucket of its name.
type env struct {
	kafka *testenv.KafkaServer
	store *testenv.S3Server
}

// config merges the rowProducer's topics into one tree by the hour of their rows.
func (s env) config(name string, f *rowProducer, edits map[string]string) map[string]string {
	var topics []string
	for _, o := range f.partitions {
		topics = append(topics, o.Topic)
	}
	config := map[string]string{
		"connector.class": "io.confluent.connect.s3.S3SinkConnector", "tasks.max": "4", "topics": strings.Join(slices.Compact(topics), ","),
		"storage.class": "S3Storage", "store.url": s.store.URL, "s3.region": s.store.Region, "s3.bucket.name": name,
		"aws.access.key.id": s.store.AccessKey, "aws.secret.access.key": s.store.SecretKey,
		"format.class": "JsonFormat", "value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": "false",
		"flush.size": "100000", "rotate.schedule.interval.ms": "1000",
		"partitioner.class": "TimeBasedPartitioner", "path.format": "'dt'=YYYY-MM-dd/'hour'=HH", "partition.duration.ms": "3600000",
		"locale": "en", "timezone": "Asia/Shanghai", "timestamp.extractor": "RecordField", "timestamp.field": "__ts_ms",
		"transforms": "merge", "transforms.merge.type": "org.apache.kafka.connect.transforms.RegexRouter",
		"transforms.merge.regex": ".*", "transforms.merge.replacement": "merged",
		"consumer.override.session.timeout.ms": "3000", "consumer.override.heartbeat.interval.ms": "300",
	}
	maps.Copy(config, edits)
	return config
}

func (s env) create(t *testing.T, w *testenv.Worker, f *rowProducer, edits map[string]string) (name string) {
	t.Helper()
	name = testenv.Unique("sink")
	s.store.CreateBucket(t, name)
	w.CreateConnector(t, name, s.config(name, f, edits))
	return name
}

func (s env) countOffsets(t *testing.T, bucket string) offsetCounts {
	t.Helper()
	return countOffsets(t, s.store.Objects(t, bucket))
}
