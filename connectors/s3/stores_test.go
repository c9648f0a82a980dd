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

// fixture is a test's own bucket on a real server, and a stand-in for the worker.
type fixture struct {
	*testing.T
	server *testenv.S3Server
	bucket string
	worker sinktest.Worker
	env    *connect.SinkEnv
}

func newFixture(t *testing.T, server *testenv.S3Server, bucket string) *fixture {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	f := &fixture{T: t, server: server, bucket: bucket}
	f.env = f.worker.Env(256 << 20)
	server.CreateBucket(t, bucket)
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) start(name string, overrides connect.Props) (connect.SinkTask, error) {
	c := Plugins()[0].(connect.SinkPlugin).New()
	props := example(f.T, name).With(connect.Props{"store.url": f.server.URL, "s3.bucket.name": f.bucket}).With(overrides)
	f.check(connect.Parse(c, props))
	task, err := c.StartTask(f.Context(), f.env)
	if err == nil {
		f.Cleanup(func() { f.check(task.Close()) })
	}
	return task, err
}

func (f *fixture) open(name string, overrides connect.Props, partitions ...connect.TopicPartition) connect.SinkTask {
	task, err := f.start(name, overrides)
	f.check(err)
	for _, tp := range partitions {
		f.check(task.Open(f.Context(), []connect.Claim{f.worker.Claim(tp)}))
	}
	return task
}

func (f *fixture) objects() map[string]string {
	objects := map[string]string{}
	for key, content := range f.server.Objects(f.T, f.bucket) {
		if strings.HasSuffix(key, ".gz") {
			r, err := gzip.NewReader(bytes.NewReader(content))
			f.check(err)
			content, err = io.ReadAll(r)
			f.check(err)
		}
		objects[key] = string(content)
	}
	return objects
}

// uploads asks by key, since MinIO finds none by prefix.
func (f *fixture) uploads(key string) int {
	listed, err := f.server.Client.ListMultipartUploads(f.Context(),
		&awss3.ListMultipartUploadsInput{Bucket: &f.bucket, Prefix: &key})
	f.check(err)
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
		f := newFixture(t, server, "merged-"+name)
		shards := []connect.TopicPartition{{Topic: "east.shop.orders"}, {Topic: "west.shop.orders"}}
		task := f.open(name, connect.Props{"flush.size": "1"}, shards...)
		want := map[string]string{}
		for _, tp := range shards {
			batch := sinktest.Batch(tp, 0, row)
			batch.Records[0].Topic = "shop_orders"
			f.check(task.Put(t.Context(), batch))
			want["ods/shop_orders/dt=2023-11-15/hour=06/"+tp.Topic+"+0+0000000000"+extension] = row + "\n"
		}
		f.check(task.Revoke(t.Context(), shards, false))
		if got := f.objects(); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if n := f.uploads("ods/_millrace-write-check"); n != 0 {
			t.Errorf("the write check left %d uploads", n)
		}
	}
}

func oddKeys(t *testing.T, server *testenv.S3Server) {
	f := newFixture(t, server, "odd-keys")
	tp, directory := connect.TopicPartition{Topic: "t"}, "订单 a+b%2F?x=1&y#<z>"
	task := f.open("2019", connect.Props{"flush.size": "1", "topics.dir": directory, "s3.send.digest": "true"}, tp)
	f.check(task.Put(t.Context(), sinktest.Batch(tp, 0, row)))
	f.check(task.Revoke(t.Context(), []connect.TopicPartition{tp}, false))
	if got := f.objects(); got[directory+"/t/dt=2023-11-15/hour=06/t+0+0000000000.json"] != row+"\n" {
		t.Errorf("got %v", got)
	}
}

func largeObjects(t *testing.T, server *testenv.S3Server) {
	f := newFixture(t, server, "parts")
	tp := connect.TopicPartition{Topic: "t"}
	task := f.open("2019", connect.Props{
		"flush.size": "120", "s3.part.size": "5242880", "rotate.schedule.interval.ms": "-1", "s3.send.digest": "true",
	}, tp)
	var lines []string
	for i := range 200 {
		lines = append(lines, fmt.Sprintf(`{"__ts_ms":0,"n":%d,"pad":"%s"}`, i, strings.Repeat("x", 100_000)))
	}
	f.check(task.Put(t.Context(), sinktest.Batch(tp, 0, lines...)))
	const first, second = "ods/t/dt=1970-01-01/hour=08/t+0+0000000000.json", "ods/t/dt=1970-01-01/hour=08/t+0+0000000120.json"
	testenv.Eventually(t, func() error {
		if uploads, used := f.uploads(second), f.env.Memory.Used(); uploads != 1 || used > 5<<20 {
			return fmt.Errorf("the open object has %d uploads, and %d bytes are held", uploads, used)
		}
		return nil
	})
	f.check(task.Revoke(t.Context(), []connect.TopicPartition{tp}, false))
	if got := f.objects(); len(got) != 1 || got[first] != strings.Join(lines[:120], "\n")+"\n" {
		t.Errorf("got %v, with %d bytes in the first", slices.Collect(maps.Keys(got)), len(got[first]))
	}
	if left := f.uploads(first) + f.uploads(second); left != 0 || f.env.Memory.Used() != 0 {
		t.Errorf("%d uploads and %d bytes are left", left, f.env.Memory.Used())
	}
}

func abandonedUploads(t *testing.T, server *testenv.S3Server) {
	f := newFixture(t, server, "abandoned")
	keys := map[string]int{"ods/t/dt=1/t+0+0000000007.json": 0, "ods/t/dt=1/t+1+0000000007.json": 1, "other/t/dt=1/t+0+0000000007.json": 1}
	for key := range keys {
		_, err := server.Client.CreateMultipartUpload(t.Context(), &awss3.CreateMultipartUploadInput{Bucket: &f.bucket, Key: &key})
		f.check(err)
	}
	f.open("2019", nil, connect.TopicPartition{Topic: "t"})
	for key, want := range keys {
		if got := f.uploads(key); got != want {
			t.Errorf("%s has %d uploads", key, got)
		}
	}
}

// land puts lines from the committed offset on, and gives the partition back.
func (f *fixture) land(task connect.SinkTask, tp connect.TopicPartition, lines ...string) {
	f.check(task.Put(f.Context(), sinktest.Batch(tp, f.worker.Claim(tp).Start, lines...)))
	f.check(task.Revoke(f.Context(), []connect.TopicPartition{tp}, false))
}

func tags(t *testing.T, server *testenv.S3Server) {
	f := newFixture(t, server, "tags")
	tp := connect.TopicPartition{Topic: "t"}
	f.worker.Reset(tp, 5)
	f.land(f.open("2019", connect.Props{
		"flush.size": "2", "s3.object.tagging": "true", "s3.object.tagging.key.value.pairs": "team: data",
	}, tp), tp, row, row)
	tagged, err := server.Client.GetObjectTagging(t.Context(),
		&awss3.GetObjectTaggingInput{Bucket: &f.bucket, Key: new("ods/t/dt=2023-11-15/hour=06/t+0+0000000005.json")})
	f.check(err)
	got := map[string]string{}
	for _, tag := range tagged.TagSet {
		got[*tag.Key] = *tag.Value
	}
	if !maps.Equal(got, map[string]string{"startOffset": "5", "endOffset": "6", "recordCount": "2", "team": "data"}) {
		t.Errorf("got %v", got)
	}
}

func replacing(t *testing.T, server *testenv.S3Server) {
	f := newFixture(t, server, "replacing")
	tp := connect.TopicPartition{Topic: "t"}
	settings := connect.Props{"flush.size": "3", "rotate.schedule.interval.ms": "-1", "topics.dir": "订单 a+b", "s3.part.size": "5242880"}
	large := `{"__ts_ms":1700000000000,"pad":"` + strings.Repeat("x", 5<<20) + `"}` // its object goes up in parts
	f.land(f.open("2019", settings, tp), tp, row, row, row, large, row, row, row, row, row)
	f.worker.Reset(tp, 4)
	task := f.open("2019", settings.With(connect.Props{"flush.size": "2", "millrace.replay.replace": "true"}))
	if err := task.Open(t.Context(), []connect.Claim{f.worker.Claim(tp)}); !errors.Is(err, connect.ErrPartitionsLost) {
		t.Fatalf("got %v", err)
	}
	f.check(task.Open(t.Context(), []connect.Claim{f.worker.Claim(tp)}))
	f.land(task, tp, row, row, row, row, row, row)
	want := map[string]string{}
	for offset, rows := range map[int]int{0: 3, 3: 2, 5: 2, 7: 2} {
		want[fmt.Sprintf("订单 a+b/t/dt=2023-11-15/hour=06/t+0+%010d.json", offset)] = strings.Repeat(row+"\n", rows)
	}
	if got := f.objects(); !maps.Equal(got, want) {
		t.Errorf("got %q", slices.Sorted(maps.Keys(got)))
	}
}

func badStarts(t *testing.T, server *testenv.S3Server) {
	f := newFixture(t, server, "start")
	for _, c := range []struct{ key, value, want string }{
		{"s3.bucket.name", "missing", "does not exist; create it"},
		{"aws.access.key.id", "nobody", "refuses the credentials"},
		{"aws.secret.access.key", "hunter2-hunter2", "refuses the credentials"},
		{"store.url", strings.TrimPrefix(f.server.URL, "http://"), "start store.url with http://"},
	} {
		_, err := f.start("2019", connect.Props{c.key: c.value})
		if err == nil || connect.IsRetriable(err) || !strings.Contains(err.Error(), c.want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", c.key, err, c.want)
		}
	}
}

func outage(t *testing.T, server *testenv.S3Server) {
	f := newFixture(t, server, "outage")
	tp, settings := connect.TopicPartition{Topic: "t"}, connect.Props{"flush.size": "2", "s3.retry.backoff.ms": "1"}
	task := f.open("2019", settings, tp)
	f.server.Kill(t)
	f.check(task.Put(t.Context(), sinktest.Batch(tp, 0, row, row)))
	if err := task.Revoke(t.Context(), []connect.TopicPartition{tp}, false); !connect.IsRetriable(err) {
		t.Fatalf("an upload got %v, want a retriable error", err)
	}
	if _, err := f.start("2019", settings); !connect.IsRetriable(err) {
		t.Fatalf("a start got %v, want a retriable error", err)
	}
	f.server.Restart(t)
	task = f.open("2019", settings.With(connect.Props{"flush.size": "100"}), tp)
	f.check(task.Put(t.Context(), sinktest.Batch(tp, 0, row, row, row)))
	f.check(task.Revoke(t.Context(), []connect.TopicPartition{tp}, false))
	want := map[string]string{"ods/t/dt=2023-11-15/hour=06/t+0+0000000000.json": row + "\n" + row + "\n"}
	if got := f.objects(); !maps.Equal(got, want) || f.worker.Claim(tp).Committed.Offset != 2 {
		t.Errorf("got %v and %v", got, f.worker.Claim(tp))
	}
}
