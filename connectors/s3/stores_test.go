//go:build servers

package s3

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sinktest"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// site is a bucket of its own on a real server, and a worker.
type site struct {
	*testing.T
	server *testenv.S3Server
	bucket string
	worker sinktest.Worker
	env    *connect.SinkEnv
}

func newSite(t *testing.T, server *testenv.S3Server, bucket string) *site {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	s := &site{T: t, server: server, bucket: bucket}
	s.env = s.worker.Env(256 << 20)
	server.CreateBucket(t, bucket)
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) start(name string, overrides connect.Props) (connect.SinkTask, error) {
	c := Plugins()[0].(connect.SinkPlugin).New()
	props := example(s.T, name).With(connect.Props{"store.url": s.server.URL, "s3.bucket.name": s.bucket}).With(overrides)
	s.check(connect.Parse(c, props))
	task, err := c.StartTask(s.Context(), s.env)
	if err == nil {
		s.Cleanup(func() { s.check(task.Close()) })
	}
	return task, err
}

func (s *site) open(name string, overrides connect.Props, partitions ...connect.TopicPartition) connect.SinkTask {
	task, err := s.start(name, overrides)
	s.check(err)
	for _, tp := range partitions {
		s.check(task.Open(s.Context(), []connect.Claim{s.worker.Claim(tp)}))
	}
	return task
}

func (s *site) objects() map[string]string {
	objects := map[string]string{}
	for key, content := range s.server.Objects(s.T, s.bucket) {
		if strings.HasSuffix(key, ".gz") {
			r, err := gzip.NewReader(bytes.NewReader(content))
			s.check(err)
			content, err = io.ReadAll(r)
			s.check(err)
		}
		objects[key] = string(content)
	}
	return objects
}

// uploads asks by key, since MinIO finds none by prefix.
func (s *site) uploads(key string) int {
	listed, err := s.server.Client.ListMultipartUploads(s.Context(),
		&awss3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: &key})
	s.check(err)
	return len(listed.Uploads)
}

// On SeaweedFS the same tests run in the long suite.
func TestMinIO(t *testing.T) {
	server := testenv.StartMinIO(t)
	t.Run("a bucket may have Object Lock", func(t *testing.T) { objectLock(t, server) })
	testStore(t, server)
}

func testStore(t *testing.T, server *testenv.S3Server) {
	for _, c := range []struct {
		name string
		test func(*testing.T, *testenv.S3Server)
	}{
		{"merged shards land side by side", mergedShards},
		{"odd text stays text in keys", oddKeys},
		{"large objects go up in parts or are aborted", largeObjects},
		{"abandoned uploads are aborted", abandonedUploads},
		{"objects are tagged", tags},
		{"old objects are replaced", replacing},
		{"a start names cause and remedy", badStarts},
		{"an outage loses nothing", outage},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, server) })
	}
}

const row = `{"id":1,"price":12.30,"__ts_ms":1700000000000,"__source_ts_ms":1700000000000}`

func mergedShards(t *testing.T, server *testenv.S3Server) {
	for name, extension := range map[string]string{"2019": ".json", "today": ".json.gz"} {
		s := newSite(t, server, "merged-"+name)
		shards := []connect.TopicPartition{{Topic: "east.shop.orders"}, {Topic: "west.shop.orders"}}
		task := s.open(name, connect.Props{"flush.size": "1"}, shards...)
		want := map[string]string{}
		for _, tp := range shards {
			batch := sinktest.Batch(tp, 0, row)
			batch.Records[0].Topic = "shop_orders"
			s.check(task.Put(t.Context(), batch))
			want["ods/shop_orders/dt=2023-11-15/hour=06/"+tp.Topic+"+0+0000000000"+extension] = row + "\n"
		}
		s.check(task.Revoke(t.Context(), shards, false))
		if got := s.objects(); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if n := s.uploads("ods/_millrace-write-check"); n != 0 {
			t.Errorf("the write check left %d uploads", n)
		}
	}
}

func oddKeys(t *testing.T, server *testenv.S3Server) {
	s := newSite(t, server, "odd-keys")
	tp, directory := connect.TopicPartition{Topic: "t"}, "订单 a+b%2F?x=1&y#<z>"
	task := s.open("2019", connect.Props{"flush.size": "1", "topics.dir": directory, "s3.send.digest": "true"}, tp)
	s.check(task.Put(t.Context(), sinktest.Batch(tp, 0, row)))
	s.check(task.Revoke(t.Context(), []connect.TopicPartition{tp}, false))
	if got := s.objects(); got[directory+"/t/dt=2023-11-15/hour=06/t+0+0000000000.json"] != row+"\n" {
		t.Errorf("got %v", got)
	}
}

func largeObjects(t *testing.T, server *testenv.S3Server) {
	s := newSite(t, server, "parts")
	tp := connect.TopicPartition{Topic: "t"}
	task := s.open("2019", connect.Props{
		"flush.size": "120", "s3.part.size": "5242880", "rotate.schedule.interval.ms": "-1", "s3.send.digest": "true",
	}, tp)
	var lines []string
	for i := range 200 {
		lines = append(lines, fmt.Sprintf(`{"__ts_ms":0,"n":%d,"pad":"%s"}`, i, strings.Repeat("x", 100_000)))
	}
	s.check(task.Put(t.Context(), sinktest.Batch(tp, 0, lines...)))
	const first, second = "ods/t/dt=1970-01-01/hour=08/t+0+0000000000.json", "ods/t/dt=1970-01-01/hour=08/t+0+0000000120.json"
	testenv.Eventually(t, func() error {
		if uploads, used := s.uploads(second), s.env.Memory.Used(); uploads != 1 || used > 5<<20 {
			return fmt.Errorf("the open object has %d uploads, and %d bytes are held", uploads, used)
		}
		return nil
	})
	s.check(task.Revoke(t.Context(), []connect.TopicPartition{tp}, false))
	if got := s.objects(); len(got) != 1 || got[first] != strings.Join(lines[:120], "\n")+"\n" {
		t.Errorf("got %v, with %d bytes in the first", slices.Collect(maps.Keys(got)), len(got[first]))
	}
	if left := s.uploads(first) + s.uploads(second); left != 0 || s.env.Memory.Used() != 0 {
		t.Errorf("%d uploads and %d bytes are left", left, s.env.Memory.Used())
	}
}

func abandonedUploads(t *testing.T, server *testenv.S3Server) {
	s := newSite(t, server, "abandoned")
	keys := map[string]int{"ods/t/dt=1/t+0+0000000007.json": 0, "ods/t/dt=1/t+1+0000000007.json": 1, "other/t/dt=1/t+0+0000000007.json": 1}
	for key := range keys {
		_, err := server.Client.CreateMultipartUpload(t.Context(), &awss3.CreateMultipartUploadInput{Bucket: &s.bucket, Key: &key})
		s.check(err)
	}
	s.open("2019", nil, connect.TopicPartition{Topic: "t"})
	for key, want := range keys {
		if got := s.uploads(key); got != want {
			t.Errorf("%s has %d uploads", key, got)
		}
	}
}

// land puts lines from the committed offset on, and gives the partition back.
func (s *site) land(task connect.SinkTask, tp connect.TopicPartition, lines ...string) {
	s.check(task.Put(s.Context(), sinktest.Batch(tp, s.worker.Claim(tp).Start, lines...)))
	s.check(task.Revoke(s.Context(), []connect.TopicPartition{tp}, false))
}

func tags(t *testing.T, server *testenv.S3Server) {
	s, tp := newSite(t, server, "tags"), connect.TopicPartition{Topic: "t"}
	s.worker.Reset(tp, 5)
	s.land(s.open("2019", connect.Props{
		"flush.size": "2", "s3.object.tagging": "true", "s3.object.tagging.key.value.pairs": "team: data",
	}, tp), tp, row, row)
	tagged, err := server.Client.GetObjectTagging(t.Context(),
		&awss3.GetObjectTaggingInput{Bucket: &s.bucket, Key: new("ods/t/dt=2023-11-15/hour=06/t+0+0000000005.json")})
	s.check(err)
	got := map[string]string{}
	for _, tag := range tagged.TagSet {
		got[*tag.Key] = *tag.Value
	}
	if !maps.Equal(got, map[string]string{"startOffset": "5", "endOffset": "6", "recordCount": "2", "team": "data"}) {
		t.Errorf("got %v", got)
	}
}

func replacing(t *testing.T, server *testenv.S3Server) {
	s, tp := newSite(t, server, "replacing"), connect.TopicPartition{Topic: "t"}
	settings := connect.Props{"flush.size": "3", "rotate.schedule.interval.ms": "-1", "topics.dir": "订单 a+b", "s3.part.size": "5242880"}
	large := `{"__ts_ms":1700000000000,"pad":"` + strings.Repeat("x", 5<<20) + `"}` // its object goes up in parts
	s.land(s.open("2019", settings, tp), tp, row, row, row, large, row, row, row, row, row)
	s.worker.Reset(tp, 4)
	task := s.open("2019", settings.With(connect.Props{"flush.size": "2", "millrace.replay.replace": "true"}))
	if err := task.Open(t.Context(), []connect.Claim{s.worker.Claim(tp)}); !errors.Is(err, connect.ErrPartitionsLost) {
		t.Fatalf("got %v", err)
	}
	s.check(task.Open(t.Context(), []connect.Claim{s.worker.Claim(tp)}))
	s.land(task, tp, row, row, row, row, row, row)
	want := map[string]string{}
	for offset, rows := range map[int]int{0: 3, 3: 2, 5: 2, 7: 2} {
		want[fmt.Sprintf("订单 a+b/t/dt=2023-11-15/hour=06/t+0+%010d.json", offset)] = strings.Repeat(row+"\n", rows)
	}
	if got := s.objects(); !maps.Equal(got, want) {
		t.Errorf("got %q", slices.Sorted(maps.Keys(got)))
	}
}

func badStarts(t *testing.T, server *testenv.S3Server) {
	s := newSite(t, server, "start")
	for _, c := range []struct{ key, value, want string }{
		{"s3.bucket.name", "missing", "does not exist; create it"},
		{"aws.access.key.id", "nobody", "refuses the credentials"},
		{"aws.secret.access.key", "hunter2-hunter2", "refuses the credentials"},
		{"store.url", strings.TrimPrefix(s.server.URL, "http://"), "start store.url with http://"},
	} {
		_, err := s.start("2019", connect.Props{c.key: c.value})
		if err == nil || connect.IsRetriable(err) || !strings.Contains(err.Error(), c.want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", c.key, err, c.want)
		}
	}
}

func outage(t *testing.T, server *testenv.S3Server) {
	s := newSite(t, server, "outage")
	tp, settings := connect.TopicPartition{Topic: "t"}, connect.Props{"flush.size": "2", "s3.retry.backoff.ms": "1"}
	task := s.open("2019", settings, tp)
	s.server.Kill(t)
	s.check(task.Put(t.Context(), sinktest.Batch(tp, 0, row, row)))
	if err := task.Revoke(t.Context(), []connect.TopicPartition{tp}, false); !connect.IsRetriable(err) {
		t.Fatalf("an upload got %v, want a retriable error", err)
	}
	if _, err := s.start("2019", settings); !connect.IsRetriable(err) {
		t.Fatalf("a start got %v, want a retriable error", err)
	}
	s.server.Restart(t)
	task = s.open("2019", settings.With(connect.Props{"flush.size": "100"}), tp)
	s.check(task.Put(t.Context(), sinktest.Batch(tp, 0, row, row, row)))
	s.check(task.Revoke(t.Context(), []connect.TopicPartition{tp}, false))
	want := map[string]string{"ods/t/dt=2023-11-15/hour=06/t+0+0000000000.json": row + "\n" + row + "\n"}
	if got := s.objects(); !maps.Equal(got, want) || s.worker.Claim(tp).Committed.Offset != 2 {
		t.Errorf("got %v and %v", got, s.worker.Claim(tp))
	}
}
