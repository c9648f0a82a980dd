//go:build servers

package sink

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// site is a broker and a store. Each connector writes to a bucket of its name.
type site struct {
	kafka *testenv.KafkaServer
	store *testenv.S3Server
}

// config merges the feed's topics into one tree by the hour of their rows.
func (s site) config(name string, f *feed, edits map[string]string) map[string]string {
	var topics []string
	for _, o := range f.origins {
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

func (s site) create(t *testing.T, w *testenv.Worker, f *feed, edits map[string]string) (name string) {
	t.Helper()
	name = testenv.Unique("sink")
	s.store.CreateBucket(t, name)
	w.CreateConnector(t, name, s.config(name, f, edits))
	return name
}

func (s site) census(t *testing.T, bucket string) census {
	t.Helper()
	return censusOf(t, s.store.Objects(t, bucket))
}
