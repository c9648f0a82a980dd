//go:build servers

package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestConnectorsWrittenForDebezium3(t *testing.T) { runScenario(t, "today", ".json.gz", 3) }

// runScenario runs the connectors of a folder in testdata, unedited but for their addresses.
// They must give files with this extension, and topics with this many partitions.
func runScenario(t *testing.T, name, extension string, partitions int) {
	t.Parallel()
	p := newPipeline(t, name)
	p.addShop(t, "east", testenv.GTIDs(true))
	p.addShop(t, "west", testenv.GTIDs(false))
	first := testenv.StartWorker(t, p.props)
	p.createSources(t, first)
	p.createSink(t, first)
	p.checkTopics(t, partitions)

	t.Log("both servers' shards merge into one tree, by binlog time")
	p.writeInThePast(t)
	checkOldHour(t, p.awaitLanded(t, first), extension)
	positions := p.binlogPositions(t)

	t.Log("a second worker takes some tasks, and all of them when the first is killed")
	stopWriting := p.keepWriting(t)
	second := testenv.StartWorker(t, p.props)
	p.awaitOwners(t, first, second)
	p.awaitMoreObjects(t, first)
	first.Kill(t)
	p.awaitOwners(t, second)

	t.Log("a worker that runs every task is killed and restarted")
	p.awaitMoreObjects(t, second)
	second.Restart(t)
	p.awaitMoreObjects(t, second)
	stopWriting()
	p.awaitLanded(t, second)

	t.Log("an offset edited with kcat rewinds each source to before the column changes")
	for i, s := range p.shops {
		p.rewindSource(t, second, s, positions[i])
	}
	p.awaitLanded(t, second)

	t.Log("a reset of the consumer group lands everything again")
	p.rewindSink(t, second)
	p.awaitLanded(t, second)
	second.Terminate(t)
}

// checkTopics checks that the shards share a topic, that no other table has one, and the partition count.
func (p *pipeline) checkTopics(t *testing.T, partitions int) {
	t.Helper()
	topics, err := p.kafka.Admin(t).ListTopics(t.Context())
	check(t, err)
	for _, s := range p.shops {
		got := slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, s.Server+".") })
		if !slices.Equal(got, topicsOf(s)) {
			t.Fatalf("the topics of %s are %v, want %v", s.Server, got, topicsOf(s))
		}
		for _, topic := range got {
			if n := len(topics[topic].Partitions); n != partitions {
				t.Errorf("%s has %d partitions, want %d", topic, n, partitions)
			}
		}
		if !topics.Has("history." + s.Server) {
			t.Errorf("%s has no schema history among %v", s.Server, topics.Names())
		}
	}
}

// writeInThePast logs rows at 06:13 on 15 November 2023 in Shanghai. A server with GTIDs logs the commit time too.
func (p *pipeline) writeInThePast(t *testing.T) {
	t.Helper()
	for _, s := range p.shops {
		check(t, s.Exec("SET timestamp = 1700000000, original_commit_timestamp = 1700000000000000"))
		check(t, s.Exec("BEGIN"))
		check(t, s.InsertEverywhere())
		check(t, s.Exec("COMMIT"))
		check(t, s.Exec("SET timestamp = DEFAULT, original_commit_timestamp = DEFAULT"))
	}
}

func checkOldHour(t *testing.T, landed []shop.Landed, extension string) {
	t.Helper()
	got := map[string]int{}
	for _, row := range landed {
		prefix := "ods/shop_orders/dt=2023-11-15/hour=06/" + row.Key.Server + ".shop.orders+"
		if strings.HasPrefix(row.Object, prefix) && strings.HasSuffix(row.Object, extension) {
			got[row.Key.Server+"."+row.Key.Table]++
		}
	}
	check(t, shop.Diff(got, map[string]int{
		"east.orders_0": 1, "east.orders_1": 1, "east.orders_2": 1,
		"west.orders_0": 1, "west.orders_1": 1, "west.orders_2": 1,
	}))
}

// keepWriting changes rows, and now and then columns, on every server until stop is called. The shops must not be used
// meanwhile.
func (p *pipeline) keepWriting(t *testing.T) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var writers errgroup.Group
	for _, s := range p.shops {
		writers.Go(func() error { return write(ctx, s) })
	}
	stop = func() {
		cancel()
		check(t, writers.Wait())
	}
	t.Cleanup(stop)
	return stop
}

// write spreads the column changes over 16 seconds, so that some fall while a source is down. When ctx ends, it makes
// those that are left without a pause.
func write(ctx context.Context, s *shop.Shop) error {
	const pause, perAlter, limit = 80 * time.Millisecond, 50, 5000
	for n := 1; n <= limit; n++ {
		altering := n <= perAlter*shop.ColumnChanges
		if err := s.Transact(); err != nil {
			return err
		}
		if altering && n%perAlter == 0 {
			if _, err := s.AlterNext(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			if !altering {
				return nil
			}
		case <-time.After(pause):
		}
	}
	return fmt.Errorf("the test still ran after %d transactions", limit)
}

// awaitMoreObjects returns as soon as the sink publishes, so a kill that follows tends to fall inside a rotation.
func (p *pipeline) awaitMoreObjects(t *testing.T, w *testenv.Worker) {
	t.Helper()
	before := len(p.store.Keys(t, sinkName))
	p.eventually(t, w, func() error {
		if len(p.store.Keys(t, sinkName)) <= before {
			return fmt.Errorf("the bucket still has %d objects", before)
		}
		return nil
	})
}
