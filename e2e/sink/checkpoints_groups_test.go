//go:build servers

package sink

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/runtime/task/supervisor"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
	"github.com/millrace-cdc/millrace/transforms"
)

// tableConnector runs the tasks of a [tables] sink in the test's own process, on a real broker.
// It reads the topics NAME.TABLE_SHARD, and routes each to TABLE.
type tableConnector struct {
	*tables
	name   string
	kafka  *testenv.KafkaServer
	host   *task.Host
	config connect.Props
	// trace is the latest that a task has reported. The tables' lock guards it.
	trace string
}

func newTableConnector(t *testing.T) *tableConnector {
	c := &tableConnector{tables: newTables(t), name: testenv.Unique("tables"), kafka: testenv.Kafka(t)}
	registry, err := plugins.New(slices.Concat(transforms.Plugins(), converters.Plugins(), []connect.Plugin{connect.SinkPlugin{
		PluginInfo: connect.PluginInfo{Class: "Tables"}, New: func() connect.SinkConnector { return c.tables },
	}})...)
	check(t, err)
	c.host = &task.Host{
		Spec: &spec.Worker{Plugins: registry}, State: new(state.Config), Loggers: logging.New(slog.DiscardHandler, "INFO"),
		Memory: connect.NewBudget(1 << 20), Metrics: new(task.Metrics),
	}
	worker := connect.Props(c.kafka.WorkerProps()).With(connect.Props{"key.converter": "StringConverter", "value.converter": "StringConverter"})
	check(t, errors.Join(connect.Parse(&c.host.Config, worker), connect.Parse(c.host.Spec, worker), connect.Parse(c.host.State, worker)))
	c.host.Stores, err = state.Open(t.Context(), c.host.State, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(c.host.Stores.Close)
	c.config = connect.Props{
		"name": c.name, "connector.class": "Tables", "topics.regex": c.name + `\..*`,
		"transforms": "merge", "transforms.merge.type": "RegexRouter", "transforms.merge.regex": `.*\.(.*)_\d+`, "transforms.merge.replacement": "$1",
		"consumer.override.metadata.max.age.ms": "100", "consumer.override.heartbeat.interval.ms": "50",
	}
	return c
}

func (c *tableConnector) startTask(number int) (stop func()) {
	runner := supervisor.Start(c.host, task.Job{
		ID: state.WorkID{Connector: c.name, Task: number}, ConnectorConfig: c.config, TaskConfig: c.config,
		Report: func(current state.State, trace string) {
			if current == state.Failed {
				c.t.Errorf("task %d failed: %s", number, trace)
			}
			if trace != "" {
				c.locked(func() { c.trace = trace })
			}
		},
	})
	stop = sync.OnceFunc(runner.Stop)
	c.t.Cleanup(stop)
	return stop
}

func (c *tableConnector) createTopic(shard string, partitions int32) connect.TopicPartition {
	c.kafka.CreateTopic(c.t, c.name+"."+shard, partitions)
	return connect.TopicPartition{Topic: c.name + "." + shard}
}

// produce writes each of the words as a record.
func (c *tableConnector) produce(tp connect.TopicPartition, words string) {
	var records []*kgo.Record
	for word := range strings.FieldsSeq(words) {
		records = append(records, &kgo.Record{Topic: tp.Topic, Value: []byte(word)})
	}
	check(c.t, c.kafka.Client(c.t, kgo.UnknownTopicRetries(-1)).ProduceSync(c.t.Context(), records...).FirstErr())
}

// expectClaim checks the latest claim of a partition, and all the gaps that the status topic holds.
func (c *tableConnector) expectClaim(tp connect.TopicPartition, want string) {
	c.t.Helper()
	c.await(want, func() string {
		got := fmt.Sprint("start ", c.claims[tp].Start, ", gap ", c.claims[tp].Gap)
		for _, gap := range c.host.Stores.Statuses.Gaps(c.name) {
			got += fmt.Sprintf(", %s %d-%d", gap.Cause, gap.First, gap.Last)
		}
		return got
	})
}

func TestASinkIsReadFromItsOwnCheckpoints(t *testing.T) {
	t.Parallel()
	c := newTableConnector(t)
	tp := c.createTopic("orders_1", 1)
	// run starts a task, and stops it when the topic's rows are as wanted. That commits its offsets.
	run := func(wantRows, wantClaim string) {
		t.Helper()
		stop := c.startTask(0)
		c.awaitSpread(1, 1)
		c.awaitRows(tp.Topic, wantRows)
		c.expectClaim(tp, wantClaim)
		stop()
	}
	c.produce(tp, "a b")
	run("a b", "start 0, gap false")
	afterB := c.checkpoints[tp]

	// The destination is ahead of the group, as after a crash between the two commits.
	var behind kadm.Offsets
	behind.AddOffset(tp.Topic, 0, 1, -1)
	check(t, c.kafka.Admin(t).CommitAllOffsets(t.Context(), "connect-"+c.name, behind))
	c.produce(tp, "c")
	run("a b c", "start 2, gap false")

	// The destination is behind the group, as after it was restored from a backup.
	c.checkpoints[tp] = afterB
	c.rows[tp.Topic] = []string{"a", "b"}
	run("a b c", "start 2, gap false")

	// Retention has passed the checkpoint, though not the group's commit.
	c.checkpoints[tp] = afterB
	c.rows[tp.Topic] = nil
	c.produce(tp, "d")
	removeRecords(t, c.kafka, tp.Topic, 3)
	run("d", "start 3, gap true, retention 2-2")
	_, err := c.host.Stores.Statuses.AcknowledgeGaps(t.Context(), c.name)
	check(t, err)

	// A new topic has the name. However often the old checkpoint is offered, that is one gap, and no new record is skipped.
	c.kafka.RecreateTopic(t, tp.Topic, 1, nil)
	run("d", "start 0, gap true, recreation 4-4")
	c.produce(tp, "e f g h i")
	run("d e f g h i", "start 0, gap true, recreation 4-4")
	run("d e f g h i", "start 5, gap false, recreation 4-4")
}

func TestASinkGoesBackWhileItRuns(t *testing.T) {
	t.Parallel()
	c := newTableConnector(t)
	orders, users := c.createTopic("orders_1", 1), c.createTopic("users_1", 1)
	var numbers []string
	for i := range 1000 { // several batches from one fetch
		numbers = append(numbers, fmt.Sprint(i))
	}
	c.rollBackAt = "300"
	c.produce(orders, strings.Join(numbers, " "))
	c.produce(users, "a b")
	c.startTask(0)
	c.awaitRows(orders.Topic, strings.Join(numbers, " "))
	c.await("", func() string { return c.rollBackAt })
	c.produce(users, "c")
	c.awaitRows(users.Topic, "a b c")
}

// Open fails the test if two tasks ever have parts of one table.
func TestEachTableHasOneWriterThroughRebalances(t *testing.T) {
	t.Parallel()
	c := newTableConnector(t)
	for _, table := range []string{"a", "b", "c", "d"} {
		c.createTopic(table+"_1", 2)
		c.createTopic(table+"_2", 1)
	}
	stopFirst := c.startTask(0)
	c.awaitSpread(12, 4)
	c.startTask(1)
	c.awaitSpread(12, 2, 2)

	var before map[string]*tableTask
	c.locked(func() { before = c.writers() })
	shard := c.createTopic("a_3", 1)
	c.produce(shard, "x y")
	c.awaitSpread(13, 2, 2)
	c.await("true", func() string { return fmt.Sprint(maps.Equal(before, c.writers())) })

	c.startTask(2)
	c.awaitSpread(13, 1, 1, 2)
	stopFirst()
	c.awaitSpread(13, 2, 2)
	c.produce(shard, "z")
	c.awaitRows(shard.Topic, "x y z")
}

func TestASinkWithGroupsNeverSharesItsConsumerGroup(t *testing.T) {
	t.Parallel()
	c := newTableConnector(t)
	tp := c.createTopic("orders_1", 1)
	c.produce(tp, "a")
	// This consumer offers the protocols that Java's does.
	poll := func() (*kgo.Client, kgo.Fetches) {
		other := c.kafka.Client(t, kgo.ConsumerGroup("connect-"+c.name), kgo.ConsumeTopics(tp.Topic), kgo.DisableAutoCommit(),
			kgo.Balancers(kgo.RangeBalancer(), kgo.CooperativeStickyBalancer()))
		return other, other.PollFetches(t.Context())
	}
	other, fetches := poll()
	check(t, fetches.Err())
	c.startTask(0)
	c.await("true 0", func() string {
		return fmt.Sprint(strings.Contains(c.trace, "has members that would split them"), len(c.claims))
	})
	other.Close()
	c.awaitRows(tp.Topic, "a")

	_, fetches = poll()
	if !errors.Is(fetches.Err(), kerr.InconsistentGroupProtocol) {
		t.Errorf("the other consumer got %d records and the error %v", fetches.NumRecords(), fetches.Err())
	}
}
