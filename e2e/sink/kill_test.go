//go:build servers && long

package sink

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var (
	kills = flag.Int("kills", 50, "how many workers to kill on each store")
	seed  = flag.Uint64("seed", 1, "chooses the victims and the moments")
)

// keepProducing adds about 2,400 rows a second to twelve partitions, for twenty minutes at most.
func keepProducing(t *testing.T, f *rowProducer) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(stopped)
		for range 24_000 {
			if err := f.produce(t, 10, 100); err != nil {
				stopped <- err
				return
			}
			select {
			case <-stopping:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	return func() { close(stopping); check(t, <-stopped) }
}

func TestKillsUnderLoadLeaveEachOffsetOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, s env) {
		random := rand.New(rand.NewPCG(*seed, 0))
		props := s.kafka.WorkerProps()
		props["session.timeout.ms"] = "3000"
		props["millrace.memory.budget.bytes"] = "1048576" // so that a backlog spills to disk
		workers := []*testenv.Worker{testenv.StartWorker(t, props), testenv.StartWorker(t, props)}
		f := newRowProducer(t, s.kafka, 6, testenv.Unique("east"), testenv.Unique("west"))
		connectors := []string{
			s.create(t, workers[0], f, map[string]string{"flush.size": "700"}),
			s.create(t, workers[0], f, map[string]string{
				"timestamp.extractor": "Wallclock", "partition.duration.ms": "3000", "path.format": "'second'=HH-mm-ss",
				"rotate.schedule.interval.ms": "700", "s3.compression.type": "gzip",
			}),
		}
		stopProducing := keepProducing(t, f)
		for kill := range *kills {
			victim := workers[random.IntN(len(workers))]
			awaitMetric(t, victim, "millrace_s3_objects_total") // wait until it writes
			if kill%10 == 5 {
				thaw := victim.Freeze(t) // it wakes after its partitions have moved
				time.Sleep(6 * time.Second)
				thaw()
			}
			time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
			victim.Restart(t)
		}
		stopProducing()
		for _, connector := range connectors {
			f.awaitCommits(t, s.kafka, workers[0], connector)
			objects := s.store.Objects(t, connector)
			countOffsets(t, objects).wantEachOnce(t, f)
			t.Logf("%s: %d records in %d objects", connector, f.ends[f.partitions[0]]*int64(len(f.partitions)), len(objects))
		}
		replays := strings.Count(workers[0].Log()+workers[1].Log(), "Replaying a pending segment")
		t.Logf("%d kills left %d segments pending", *kills, replays)
		if replays == 0 {
			t.Error("no kill fell between the end of a segment and its commit, so the run proves nothing")
		}
	})
}
