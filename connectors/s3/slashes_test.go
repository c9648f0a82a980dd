package s3

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sinktest"
	"github.com/millrace-cdc/millrace/internal/table"
)

// ossBucket is a store in memory, which unlike MinIO takes any key.
type ossBucket struct {
	*testing.T
	objects *s3mem.Backend
	url     string
	// losesReplies makes each PUT take effect and then fail.
	losesReplies atomic.Bool
	worker       sinktest.Worker
	env          *connect.SinkEnv
}

func newOSSBucket(t *testing.T) *ossBucket {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("HADOOP_CONF_DIR", "")
	b := &ossBucket{T: t, objects: s3mem.New()}
	store := gofakes3.New(b.objects).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && b.losesReplies.Load() {
			store.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b.url, b.env = server.URL, b.worker.Env(256<<20)
	b.check(b.objects.CreateBucket("warehouse"))
	return b
}

func (b *ossBucket) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// props are for both classes. Confluent's writes keys as they are spelt.
func (b *ossBucket) props(class, directory, pathFormat string) connect.Props {
	return connect.Props{
		"storage.class": map[string]string{javaconfig.ConfluentConnector: "S3Storage", javaconfig.AliyunConnector: "OSSStorage"}[class],
		"oss.bucket":    "warehouse", "fs.oss.endpoint": b.url, "fs.oss.accessKeyId": "key", "fs.oss.accessKeySecret": "secret",
		"s3.bucket.name": "warehouse", "store.url": b.url, "aws.access.key.id": "key", "aws.secret.access.key": "secret", "s3.part.retries": "1",
		"format.class": "JsonFormat", "flush.size": "1", "topics.dir": directory, "path.format": pathFormat, "timestamp.extractor": "Record",
		"partitioner.class": "TimeBasedPartitioner", "partition.duration.ms": "3600000", "locale": "en", "timezone": "UTC",
	}
}

// land has a new task write the next record.
func (b *ossBucket) land(class, directory, pathFormat string) error {
	c := Plugins()[slices.IndexFunc(Plugins(), func(p connect.Plugin) bool { return p.Info().Class == class })].(connect.SinkPlugin).New()
	b.check(connect.Parse(c, b.props(class, directory, pathFormat)))
	task, err := c.StartTask(b.Context(), b.env)
	b.check(err)
	defer task.Close()
	tp := connect.TopicPartition{Topic: "t"}
	claim := b.worker.Claim(tp)
	b.check(task.Open(b.Context(), []connect.Claim{claim}))
	return errors.Join(task.Put(b.Context(), sinktest.Batch(tp, claim.Start, "{}")), task.Revoke(b.Context(), []connect.TopicPartition{tp}, false))
}

// expect compares the bucket's keys, and those that the commands find.
func (b *ossBucket) expect(directory, pathFormat string, want ...string) {
	b.Helper()
	listed, err := b.objects.ListBucket("warehouse", nil, gofakes3.ListBucketPage{})
	b.check(err)
	var keys []string
	for _, object := range listed.Contents {
		keys = append(keys, object.Key)
	}
	aliyun := Plugins()[1].Instance()
	b.check(connect.Parse(aliyun, b.props(javaconfig.AliyunConnector, directory, pathFormat)))
	reader, err := aliyun.(table.FileSink).OpenFiles(b.Context())
	b.check(err)
	defer reader.Close()
	found, err := reader.List(b.Context(), "t")
	b.check(err)
	path, err := reader.PartitionPath(&connect.Record{})
	b.check(err)
	if first := reader.Directory("t") + path + "/t+0+0000000000.json"; !slices.Equal(keys, want) || !slices.Equal(found, want) || first != want[0] {
		b.Errorf("%s and %s: the bucket has %q, and the commands find %q and expect %s", directory, pathFormat, keys, found, first)
	}
}

func TestOSSKeysHaveNoSpareSlashes(t *testing.T) {
	for _, c := range [][2]string{{"ods/", "YYYY/MM"}, {"/ods", "YYYY/MM"}, {"//ods//", "YYYY/MM"}, {"ods", "/YYYY//MM//"}} {
		b := newOSSBucket(t)
		b.check(b.land(javaconfig.AliyunConnector, c[0], c[1]))
		b.expect(c[0], c[1], "ods/t/1970/01/t+0+0000000000.json")
	}
}

func TestOSSKeysKeepTheSpareSlashesThatTheBucketHas(t *testing.T) {
	for start, c := range map[string][2]string{"ods//t/1970/": {"ods/", "YYYY"}, "ods/t//1970/": {"ods", "/YYYY"}} {
		b := newOSSBucket(t)
		b.losesReplies.Store(true)
		if err := b.land(javaconfig.ConfluentConnector, c[0], c[1]); !connect.IsRetriable(err) {
			t.Fatalf("the cut is not pending: %v", err)
		}
		b.losesReplies.Store(false)
		b.check(b.land(javaconfig.AliyunConnector, c[0], c[1]))
		b.check(b.land(javaconfig.AliyunConnector, c[0], c[1]))
		names := []string{"t+0+0000000000.json", "t+0+0000000001.json"}
		b.expect(c[0], c[1], start+names[0], start+names[1])

		const moved = "ods/t/1970/"
		for _, name := range names {
			_, err := b.objects.CopyObject("warehouse", start+name, "warehouse", moved+name, nil)
			b.check(err)
			_, err = b.objects.DeleteObject("warehouse", start+name)
			b.check(err)
		}
		b.check(b.land(javaconfig.AliyunConnector, c[0], c[1]))
		b.expect(c[0], c[1], moved+names[0], moved+names[1], moved+"t+0+0000000002.json")
	}
}
