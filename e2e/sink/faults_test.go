//go:build servers && long

package sink

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestFaultsAndResets(t *testing.T) {
	onEachStore(t, func(t *testing.T, s env) {
		for _, c := range []struct {
			name string
			test func(env, *testing.T, *testenv.Worker, *rowProducer)
		}{
			{"a reset repeats records unless they replace the old ones", env.resets},
			{"retention is reported", env.retention},
			{"a kill leaves no upload behind", env.abandonedUpload},
			{"DuckDB reads a tree of Parquet", env.parquetTree},
			{"an outage loses nothing", env.outage},
		} {
			t.Run(c.name, func(t *testing.T) {
				c.test(s, t, testenv.StartWorker(t, s.kafka.WorkerProps()), newRowProducer(t, s.kafka, 3, testenv.Unique("rows")))
			})
		}
	})
}

// replay lands the records again from an offset, with other settings.
func (s env) replay(t *testing.T, w *testenv.Worker, f *rowProducer, name string, from int64, edits map[string]string) {
	t.Helper()
	w.StopConnector(t, name)
	var offsets []any
	for _, o := range f.partitions {
		offsets = append(offsets, map[string]any{
			"partition": map[string]any{"kafka_topic": o.Topic, "kafka_partition": o.Partition},
			"offset":    map[string]any{"kafka_offset": from},
		})
	}
	w.Call(t, http.MethodPatch, "/connectors/"+name+"/offsets", map[string]any{"offsets": offsets}, nil)
	w.Call(t, http.MethodPut, "/connectors/"+name+"/config", s.config(name, f, edits), nil)
	w.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)
}

func (s env) resets(t *testing.T, w *testenv.Worker, f *rowProducer) {
	check(t, f.produce(t, 1000, 10))
	name := s.create(t, w, f, map[string]string{"flush.size": "100", "rotate.schedule.interval.ms": "-1"})
	f.awaitCommits(t, s.kafka, w, name)
	first := s.store.Objects(t, name)

	s.replay(t, w, f, name, 850, map[string]string{"flush.size": "70"})
	f.awaitCommits(t, s.kafka, w, name)
	second := s.store.Objects(t, name)
	if missing, repeated := countOffsets(t, second).compare(f); missing != 0 || repeated == 0 {
		t.Fatalf("a plain reset left %d missing and %d repeated", missing, repeated)
	}
	maps.DeleteFunc(first, func(key string, _ []byte) bool { return second[key] != nil })
	if len(first) > 0 {
		t.Fatalf("a plain reset deleted %d objects", len(first))
	}

	s.replay(t, w, f, name, 250, map[string]string{"flush.size": "3", "s3.compression.type": "gzip", "millrace.replay.replace": "true"})
	awaitMetric(t, w, "millrace_s3_deleted_objects_total")
	w.Restart(t)
	f.awaitCommits(t, s.kafka, w, name)
	third := s.store.Objects(t, name)
	countOffsets(t, third).wantEachOnce(t, f)
	maps.DeleteFunc(third, func(key string, _ []byte) bool { return strings.HasSuffix(key, ".gz") })
	if kept := countOffsets(t, third)[f.partitions[0]]; len(kept) != 200 {
		t.Errorf("%d records are in old objects, want those before the segment that holds offset 250", len(kept))
	}
}

func (s env) retention(t *testing.T, w *testenv.Worker, f *rowProducer) {
	check(t, f.produce(t, 10, 10))
	name := s.create(t, w, f, nil)
	f.awaitCommits(t, s.kafka, w, name)
	w.StopConnector(t, name)
	check(t, f.produce(t, 10, 10))
	var upTo kadm.Offsets
	upTo.AddOffset(f.partitions[0].Topic, 0, 17, -1)
	_, err := s.kafka.Admin(t).DeleteRecords(t.Context(), upTo)
	check(t, err)
	w.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)
	f.awaitCommits(t, s.kafka, w, name)
	w.AwaitLog(t, "first_missing=10 last_missing=16")
	if missing, repeated := s.countOffsets(t, name).compare(f); missing != 7 || repeated != 0 || w.Metric(t, "millrace_sink_offsets_missed") != 7 {
		t.Errorf("%d records are missing and %d repeated", missing, repeated)
	}
}

func (s env) abandonedUpload(t *testing.T, w *testenv.Worker, f *rowProducer) {
	check(t, f.produce(t, 12, 500_000))
	name := s.create(t, w, f, map[string]string{
		"flush.size": "13", "rotate.schedule.interval.ms": "-1", "s3.part.size": "5242880", "partitioner.class": "DefaultPartitioner", "tasks.max": "1",
	})
	testenv.Eventually(t, func() error {
		if n := s.uploads(t, name); n != len(f.partitions) {
			return fmt.Errorf("%d uploads have begun", n)
		}
		return nil
	})
	w.Restart(t)
	check(t, f.produce(t, 1, 10))
	f.awaitCommits(t, s.kafka, w, name)
	s.countOffsets(t, name).wantEachOnce(t, f)
	if n := s.uploads(t, name); n != 0 {
		t.Errorf("%d uploads are left", n)
	}
}

func (s env) parquetTree(t *testing.T, w *testenv.Worker, f *rowProducer) {
	const envelope = `{"schema":{"type":"struct","fields":[{"field":"city","type":"string"},{"field":"__ts_ms","type":"int64"}]},` +
		`"payload":{"city":%q,"__ts_ms":%d}}` + "\n"
	lines := fmt.Sprintf(envelope+envelope+envelope, "a/b", firstHour, "杭州", firstHour, "a/b", firstHour+1)
	s.kafka.Kcat(t, lines, "-P", "-t", f.partitions[0].Topic, "-p", "0")
	f.ends[f.partitions[0]] = 3
	name := s.create(t, w, f, map[string]string{
		"format.class": "ParquetFormat", "value.converter.schemas.enable": "true",
		"partitioner.class": "millrace.FieldAndTimePartitioner", "partition.field.name": "city",
	})
	f.awaitCommits(t, s.kafka, w, name)
	dir := t.TempDir()
	for key, content := range s.store.Objects(t, name) {
		check(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(key)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, key), content, 0o600))
	}
	got, err := servers.DuckDB(t.Context(), dir, "SELECT city, dt, hour, count(*) AS n "+
		"FROM read_parquet('topics/merged/*/*/*/*.snappy.parquet', hive_partitioning = true) GROUP BY ALL ORDER BY city")
	want := `{"city":"a/b","dt":"2023-11-15","hour":"06","n":2}` + "\n" + `{"city":"杭州","dt":"2023-11-15","hour":"06","n":1}` + "\n"
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func (s env) outage(t *testing.T, w *testenv.Worker, f *rowProducer) {
	check(t, f.produce(t, 100, 10))
	name := s.create(t, w, f, map[string]string{"tasks.max": "1"})
	f.awaitCommits(t, s.kafka, w, name)
	s.store.Kill(t)
	check(t, f.produce(t, 100, 10))
	if trace := w.AwaitTasks(t, name, "RESTARTING").Tasks[0].Trace; !strings.Contains(trace, "nothing is lost") {
		t.Errorf("got %s", trace)
	}
	s.store.Restart(t)
	f.awaitCommits(t, s.kafka, w, name)
	s.countOffsets(t, name).wantEachOnce(t, f)
}

func onEachStore(t *testing.T, test func(t *testing.T, s env)) {
	t.Run("MinIO", func(t *testing.T) { test(t, env{testenv.Kafka(t), testenv.StartMinIO(t)}) })
	t.Run("SeaweedFS", func(t *testing.T) { test(t, env{testenv.Kafka(t), testenv.StartSeaweedFS(t)}) })
}

func (s env) uploads(t *testing.T, bucket string) int {
	t.Helper()
	listed, err := s.store.Client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &bucket})
	check(t, err)
	return len(listed.Uploads)
}

func awaitMetric(t *testing.T, w *testenv.Worker, name string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if w.Metric(t, name) == 0 {
			return fmt.Errorf("%s of %s is still 0", name, w.ID)
		}
		return nil
	})
}
