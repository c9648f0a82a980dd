//go:build servers

package sink

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// tables is the destination of a small sink that works as one for database tables would.
// It stores each batch along with its checkpoint, and needs one writer for each table.
type tables struct {
	t *testing.T

	mu sync.Mutex
	// rows holds the values that have come from each topic.
	rows        map[string][]string
	checkpoints map[connect.TopicPartition]connect.Checkpoint
	// claims holds the latest claim of each partition, and owners the task that has it open.
	claims map[connect.TopicPartition]connect.Claim
	owners map[connect.TopicPartition]*tableTask
	// rollBackAt is a value at which the sink once drops the topic's rows, and reads them again.
	rollBackAt string
}

func newTables(t *testing.T) *tables {
	return &tables{
		t: t, rows: map[string][]string{}, checkpoints: map[connect.TopicPartition]connect.Checkpoint{},
		claims: map[connect.TopicPartition]connect.Claim{}, owners: map[connect.TopicPartition]*tableTask{},
	}
}

func (d *tables) locked(use func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	use()
}

// await waits until describe, which runs under the lock, returns want.
func (d *tables) await(want string, describe func() string) {
	d.t.Helper()
	testenv.Eventually(d.t, func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if got := describe(); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func (d *tables) awaitRows(topic, want string) {
	d.t.Helper()
	d.await(want, func() string { return strings.Join(d.rows[topic], " ") })
}

// awaitSpread waits until so many partitions are open, and the tasks have these numbers of tables, in rising order.
func (d *tables) awaitSpread(partitions int, tablesPerTask ...int) {
	d.t.Helper()
	d.await(fmt.Sprint(partitions, tablesPerTask), func() string {
		counts := map[*tableTask]int{}
		for _, writer := range d.writers() {
			counts[writer]++
		}
		return fmt.Sprint(len(d.owners), slices.Sorted(maps.Values(counts)))
	})
}

func (d *tables) writers() map[string]*tableTask {
	writers := map[string]*tableTask{}
	for tp, owner := range d.owners {
		table, _ := owner.PartitionGroup(tp) // Open has checked it
		writers[table] = owner
	}
	return writers
}

func (*tables) Define(*connect.ConfigDef) {}

func (*tables) TaskConfigs(props connect.Props, maxTasks int) ([]connect.Props, error) {
	return slices.Repeat([]connect.Props{props}, maxTasks), nil
}

func (d *tables) StartTask(_ context.Context, env *connect.SinkEnv) (connect.SinkTask, error) {
	return &tableTask{tables: d, env: env}, nil
}

type tableTask struct {
	*tables
	env *connect.SinkEnv
}

func (k *tableTask) PartitionGroup(tp connect.TopicPartition) (string, error) {
	return k.env.TopicRouter.RoutedTopic(tp.Topic)
}

func (k *tableTask) Checkpoints(context.Context, map[connect.TopicPartition]connect.Commit) (map[connect.TopicPartition]connect.Checkpoint, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.checkpoints), nil
}

func (k *tableTask) Open(_ context.Context, claims []connect.Claim) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, claim := range claims {
		table, err := k.PartitionGroup(claim.TopicPartition)
		if err != nil {
			return err
		}
		if writer := k.writers()[table]; writer != nil && writer != k {
			k.t.Errorf("task %d opens %s while task %d writes table %s", k.env.Task, claim, writer.env.Task, table)
		}
		k.claims[claim.TopicPartition] = claim
		k.owners[claim.TopicPartition] = k
	}
	return nil
}

func (k *tableTask) Put(_ context.Context, batch *connect.SinkBatch) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	tp := batch.Original
	table, err := k.PartitionGroup(tp)
	if err != nil {
		return err
	}
	for _, r := range batch.Records {
		if r.Topic != table {
			return fmt.Errorf("a record of %s is routed to %s, not to %s", tp, r.Topic, table)
		}
		if r.Value.Text() == k.rollBackAt {
			k.rollBackAt = ""
			k.rows[tp.Topic] = nil
			k.checkpoints[tp] = k.env.Seeker.Checkpoint(tp, 0)
			k.env.Seeker.Reopen(tp)
			return nil
		}
		k.rows[tp.Topic] = append(k.rows[tp.Topic], strings.Clone(r.Value.Text()))
	}
	k.checkpoints[tp] = k.env.Seeker.Checkpoint(tp, batch.Next)
	return nil
}

func (*tableTask) Flush(_ context.Context, delivered map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	return delivered, nil
}

func (k *tableTask) Revoke(_ context.Context, partitions []connect.TopicPartition, _ bool) error {
	time.Sleep(100 * time.Millisecond) // a task that did not wait for this would open them meanwhile
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, tp := range partitions {
		delete(k.owners, tp)
	}
	return nil
}

func (*tableTask) Tick(context.Context) error { return nil }
func (*tableTask) Close() error               { return nil }
