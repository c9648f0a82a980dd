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

// rig is a task with the partition t-0, on a fake clock that starts at midnight
// UTC on 1 January 2000.
type rig struct {
	*testing.T
	worker sinktest.Worker
	env    *connect.SinkEnv
	store  *memoryStore
	task   *Task
	tp     connect.TopicPartition
	next   int64
}

func run(t *testing.T, props connect.Props, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, tp: connect.TopicPartition{Topic: "t"}, store: newMemoryStore()}
		r.env = r.worker.Env(256 << 20)
		r.check(r.restart(props, r.worker.Claim(r.tp)))
		defer func() {
			r.check(r.task.Close())
			if r.env.Memory.Used() != 0 || len(r.store.uploads) != 0 {
				t.Errorf("%d bytes and %d uploads are left", r.env.Memory.Used(), len(r.store.uploads))
			}
		}()
		test(r)
	})
}

func (r *rig) restart(props connect.Props, claim connect.Claim) error {
	if r.task != nil {
		r.check(r.task.Close())
	}
	r.task, r.next = NewTask(parse(r, props), r.store, r.env), claim.Start
	return r.task.Open(r.Context(), []connect.Claim{claim})
}

// setBudget starts the task afresh in a worker with so much memory.
func (r *rig) setBudget(bytes int64) {
	r.check(r.task.Close())
	r.env.Memory = connect.NewBudget(bytes)
	r.task = NewTask(r.task.config, r.store, r.env)
	r.check(r.task.Open(r.Context(), []connect.Claim{r.worker.Claim(r.tp)}))
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	synctest.Wait()
}

func (r *rig) batch(lines ...string) *connect.SinkBatch {
	batch := sinktest.Batch(r.tp, r.next, lines...)
	r.next = batch.Next
	return batch
}

func (r *rig) put(lines ...string) { r.Helper(); r.check(r.task.Put(r.Context(), r.batch(lines...))) }

func (r *rig) tick() { r.Helper(); r.check(r.task.Tick(r.Context())) }

func (r *rig) flush() {
	r.Helper()
	_, err := r.task.Flush(r.Context(), nil)
	r.check(err)
}

func (r *rig) revoke(lost bool) error {
	return r.task.Revoke(r.Context(), []connect.TopicPartition{r.tp}, lost)
}

// want checks the committed offset, and each object's key below topics/t/.
func (r *rig) want(committed int64, keys ...string) {
	r.Helper()
	got := slices.Sorted(maps.Keys(r.store.objects))
	for i := range got {
		got[i] = strings.TrimPrefix(got[i], "topics/t/")
	}
	if commit := r.worker.Claim(r.tp).Committed; !slices.Equal(got, keys) || commit.Offset != committed {
		r.Fatalf("got %q with %v, want %q with offset %d", got, commit, keys, committed)
	}
}

func (r *rig) wantError(err error, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}
