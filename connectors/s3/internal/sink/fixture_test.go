package sink

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sinktest"
)

type confluentConfig struct{ Config }

func (c *confluentConfig) Define(d *connect.ConfigDef) { c.Config.Define(d, javaconfig.Confluent) }

func parse(t testing.TB, props connect.Props) *Config {
	t.Helper()
	config := &confluentConfig{}
	if err := connect.Parse(config, connect.Props{"format.class": "JsonFormat", "flush.size": "1000"}.With(props)); err != nil {
		t.Fatal(err)
	}
	return &config.Config
}

func hourly(extractor string) connect.Props {
	return connect.Props{
		"partitioner.class": "TimeBasedPartitioner", "path.format": "YYYY-MM-dd-HH", "partition.duration.ms": "3600000",
		"locale": "en", "timezone": "UTC", "timestamp.extractor": extractor, "timestamp.field": "ts",
	}
}

// fixture is a task with the partition t-0, on a fake clock that starts at midnight
// UTC on 1 January 2000.
type fixture struct {
	*testing.T
	worker sinktest.Worker
	env    *connect.SinkEnv
	store  *memoryStore
	task   *Task
	tp     connect.TopicPartition
	next   int64
}

func run(t *testing.T, props connect.Props, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, tp: connect.TopicPartition{Topic: "t"}, store: newMemoryStore()}
		f.env = f.worker.Env(256 << 20)
		f.check(f.restart(props, f.worker.Claim(f.tp)))
		defer func() {
			f.check(f.task.Close())
			if f.env.Memory.Used() != 0 || len(f.store.uploads) != 0 {
				t.Errorf("%d bytes and %d uploads are left", f.env.Memory.Used(), len(f.store.uploads))
			}
		}()
		test(f)
	})
}

func (f *fixture) restart(props connect.Props, claim connect.Claim) error {
	if f.task != nil {
		f.check(f.task.Close())
	}
	f.task, f.next = NewTask(parse(f, props), f.store, f.env), claim.Start
	return f.task.Open(f.Context(), []connect.Claim{claim})
}

// setBudget starts the task afresh in a worker with so much memory.
func (f *fixture) setBudget(bytes int64) {
	f.check(f.task.Close())
	f.env.Memory = connect.NewBudget(bytes)
	f.task = NewTask(f.task.config, f.store, f.env)
	f.check(f.task.Open(f.Context(), []connect.Claim{f.worker.Claim(f.tp)}))
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
	synctest.Wait()
}

func (f *fixture) batch(lines ...string) *connect.SinkBatch {
	batch := sinktest.Batch(f.tp, f.next, lines...)
	f.next = batch.Next
	return batch
}

func (f *fixture) put(lines ...string) {
	f.Helper()
	f.check(f.task.Put(f.Context(), f.batch(lines...)))
}

func (f *fixture) tick() { f.Helper(); f.check(f.task.Tick(f.Context())) }

func (f *fixture) flush() {
	f.Helper()
	_, err := f.task.Flush(f.Context(), nil)
	f.check(err)
}

func (f *fixture) revoke(lost bool) error {
	return f.task.Revoke(f.Context(), []connect.TopicPartition{f.tp}, lost)
}

// want checks the committed offset, and each object's key below topics/t/.
func (f *fixture) want(committed int64, keys ...string) {
	f.Helper()
	got := slices.Sorted(maps.Keys(f.store.objects))
	for i := range got {
		got[i] = strings.TrimPrefix(got[i], "topics/t/")
	}
	if commit := f.worker.Claim(f.tp).Committed; !slices.Equal(got, keys) || commit.Offset != committed {
		f.Fatalf("got %q with %v, want %q with offset %d", got, commit, keys, committed)
	}
}

func (f *fixture) wantError(err error, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			f.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}
