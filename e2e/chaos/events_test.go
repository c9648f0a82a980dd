//go:build servers && long

package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// events is a topic with a sink and a bucket of its own, for the faults that make Kafka lose records.
// Those would make the shop's files differ from MySQL through no fault of Millrace's.
type events struct {
	*env
	// name is the topic's and the bucket's.
	name string

	mu         sync.Mutex
	partitions int
	sent       int
	// seen holds every line that the bucket has been seen to have.
	seen map[string]bool
}

// One replica may run ahead, and the other may then be elected.
var eventsSettings = map[string]*string{"min.insync.replicas": new("1"), "unclean.leader.election.enable": new("true")}

func (e *events) faults() []fault {
	locked := func(inject func(ctx context.Context, which int) error) func(context.Context, int, func()) error {
		return func(ctx context.Context, which int, _ func()) error {
			e.mu.Lock()
			defer e.mu.Unlock()
			return inject(ctx, which)
		}
	}
	return []fault{
		{"create a topic again", "recreation", locked(e.recreate)},
		{"add partitions", "growth", locked(e.grow)},
		{"elect a leader uncleanly", "brokers", locked(e.electUncleanly)},
	}
}

// send adds different records to each partition.
func (e *events) send(ctx context.Context, each int, partitions int) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(e.directAddresses()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(100*time.Millisecond), kgo.RecordDeliveryTimeout(recoveryTimeout))
	if err != nil {
		return err
	}
	defer client.Close()
	var records []*kgo.Record
	for i := range each * partitions {
		e.sent++
		records = append(records, &kgo.Record{Topic: e.name, Partition: int32(i % partitions), Value: []byte(strconv.Itoa(e.sent))})
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

func (e *events) landed(ctx context.Context) (map[string]bool, error) {
	objects, err := servers.Objects(ctx, e.store.Client, e.name)
	lines := map[string]bool{}
	for _, content := range objects {
		for line := range strings.FieldsSeq(string(content)) {
			lines[line] = true
		}
	}
	maps.Copy(e.seen, lines)
	return lines, err
}

// waitBriefly gives the last record some time, since other faults may hold the sink up for longer.
func (e *events) waitBriefly(ctx context.Context) {
	_ = servers.Poll(ctx, 5*time.Second, func() error {
		if lines, err := e.landed(ctx); err != nil || !lines[strconv.Itoa(e.sent)] {
			return errors.New("not yet")
		}
		return nil
	})
}

func (e *events) recreate(ctx context.Context, which int) error {
	if e.sent > 0 {
		e.waitBriefly(ctx)
	}
	e.partitions = 1
	if err := servers.RecreateTopic(ctx, e.admin, e.name, 1, 2, eventsSettings); err != nil {
		return err
	}
	return servers.Poll(ctx, recoveryTimeout, func() error { return e.send(ctx, 10+100*which, 1) })
}

func (e *events) grow(ctx context.Context, _ int) error {
	e.partitions++
	if err := e.addPartitions(ctx, e.name, e.partitions); err != nil {
		return err
	}
	return servers.Poll(ctx, recoveryTimeout, func() error { return e.send(ctx, 10, e.partitions) })
}

// electUncleanly makes the first partition lose its last 40 records, and then sends 20, 60 or 100 new ones.
func (e *events) electUncleanly(ctx context.Context, which int) error {
	before, err := e.awaitFirstPartition(ctx, func(p kadm.PartitionDetail) bool { return len(p.ISR) == 2 })
	if err != nil {
		return err
	}
	behind := before.ISR[1-slices.Index(before.ISR, before.Leader)]
	leader, follower := e.brokers[before.Leader-1], e.brokers[behind-1]
	follower.Kill()
	if _, err := e.awaitFirstPartition(ctx, func(p kadm.PartitionDetail) bool { return slices.Equal(p.ISR, []int32{before.Leader}) }); err != nil {
		return err
	}
	if err := e.send(ctx, 40, 1); err != nil {
		return err
	}
	e.waitBriefly(ctx)
	leader.Kill()
	if err := follower.Restart(ctx); err != nil {
		return err
	}
	if _, err := e.awaitFirstPartition(ctx, func(p kadm.PartitionDetail) bool { return p.Leader == behind }); err != nil {
		return err
	}
	return errors.Join(e.send(ctx, 20+40*which, 1), leader.Restart(ctx), e.awaitReplicas(ctx))
}

func (e *events) awaitFirstPartition(ctx context.Context, wanted func(kadm.PartitionDetail) bool) (p kadm.PartitionDetail, _ error) {
	err := servers.Poll(ctx, recoveryTimeout, func() error {
		topics, err := e.admin.ListTopics(ctx, e.name)
		p = topics[e.name].Partitions[0]
		if err == nil && !wanted(p) {
			return fmt.Errorf("%s-0 is led by %d, with %v in sync", e.name, p.Leader, p.ISR)
		}
		return err
	})
	return p, err
}

// verify requires that the bucket holds every record that Kafka has, and every line that it has ever held.
func (e *events) verify(ctx context.Context) error {
	records, readErr := servers.ReadTopic(ctx, e.brokers[0].Addr, e.name)
	lines, err := e.landed(ctx)
	if err := errors.Join(readErr, err); err != nil {
		return err
	}
	for _, r := range records {
		if !lines[string(r.Value)] {
			return fmt.Errorf("the record %s, at offset %d of %s-%d, has not landed", r.Value, r.Offset, r.Topic, r.Partition)
		}
	}
	for line := range e.seen {
		if !lines[line] {
			return fmt.Errorf("the record %s had landed, and is gone", line)
		}
	}
	return nil
}
