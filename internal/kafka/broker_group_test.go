//go:build servers

package kafka_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
)

func (c cluster) memberConfig(t *testing.T) *kafka.ConsumerConfig {
	return c.with("group.id", nameOf(t), "heartbeat.interval.ms", "20").consumerConfig(t)
}

func (c cluster) consumer(t *testing.T) *group.Consumer {
	t.Helper()
	consumer := group.NewConsumer(c.client(t), c.memberConfig(t))
	leaveAtEnd(t, consumer.Member)
	return consumer
}

// subscribe waits for a coordinator that is still loading.
func (c cluster) subscribe(t *testing.T, consumer *group.Consumer, topic string) (generation *group.Generation, assigned []connect.TopicPartition) {
	ctx := testCtx(t)
	if err := kafka.RetryAction(ctx, c.client(t), func() (err error) {
		generation, assigned, err = consumer.Subscribe(ctx, []string{topic, "no-such-topic"}, nil)
		return err
	}); err != nil {
		t.Error(err)
	}
	return generation, assigned
}

func committedBy(t *testing.T, c cluster) kafka.Commits {
	t.Helper()
	commits, err := c.client(t).Committed(testCtx(t), nameOf(t))
	check(t, err)
	return commits
}

func testRebalance(t *testing.T, c cluster) {
	ctx, partitions := testCtx(t), c.topic(t, 4, nil)
	first, second, tp := c.with("client.id", "first").consumer(t), c.with("client.id", "second").consumer(t), partitions[0]
	alone, assigned := c.subscribe(t, first, tp.Topic)
	expect(t, "a lone member's partitions", assigned, partitions)

	var (
		secondAssigned []connect.TopicPartition
		joined         = make(chan *group.Generation)
	)
	go func() {
		var generation *group.Generation
		generation, secondAssigned = c.subscribe(t, second, tp.Topic)
		joined <- generation
	}()
	await(t, "the rebalance", alone.Rebalancing())
	// A member finishes its work before it joins again, and may commit one offset twice.
	check(t, alone.Commit(ctx, kafka.Commits{tp: {Offset: 7, Metadata: "pending"}}, nil))
	check(t, alone.Commit(ctx, kafka.Commits{tp: {Offset: 7, Metadata: "done"}}, nil))
	leader, assigned := c.subscribe(t, first, tp.Topic)
	follower := await(t, "the second member", joined)
	expect(t, "leaders", []bool{leader.IsLeader, follower.IsLeader}, []bool{true, false})
	expect(t, "the first's partitions", assigned, []connect.TopicPartition{partitions[0], partitions[2]})
	expect(t, "the second's partitions", secondAssigned, []connect.TopicPartition{partitions[1], partitions[3]})

	expectIs(t, "a commit of the old generation", alone.Commit(ctx, kafka.Commits{tp: {Offset: 1}}, nil), connect.ErrPartitionsLost)
	err := leader.Commit(ctx, kafka.Commits{tp: {Offset: 8, Metadata: strings.Repeat("x", 5000)}}, nil)
	expectPermanent(t, err, tp.String())
	expect(t, "commits", committedBy(t, c), kafka.Commits{tp: {Offset: 7, Metadata: "done"}})

	members, err := c.client(t).DescribeGroup(ctx, nameOf(t))
	check(t, err)
	var described []string
	for _, member := range members {
		described = append(described, member.ClientID+"="+member.ID)
	}
	expect(t, "members", slices.Sorted(slices.Values(described)), []string{"first=" + leader.MemberID, "second=" + follower.MemberID})

	check(t, first.Leave(ctx))
	await(t, "the rebalance after leaving", follower.Rebalancing())
	successor, assigned := c.subscribe(t, second, tp.Topic)
	expect(t, "the successor leads", successor.IsLeader, true)
	expect(t, "the successor's partitions", assigned, partitions)
}

func testEviction(t *testing.T, c cluster) {
	ctx, tp, consumer := testCtx(t), c.topic(t, 1, nil)[0], c.consumer(t)
	evicted, _ := c.subscribe(t, consumer, tp.Topic)
	for range 2 {
		check(t, c.client(t).RemoveMember(ctx, nameOf(t), evicted.MemberID))
	}
	await(t, "the loss", evicted.Lost())
	expectIs(t, "a commit", evicted.Commit(ctx, kafka.Commits{tp: {Offset: 1}}, nil), connect.ErrPartitionsLost)
	expect(t, "commits", committedBy(t, c), kafka.Commits{})
	_, _, err := consumer.Subscribe(ctx, []string{tp.Topic}, nil)
	expectIs(t, "the next join", err, group.ErrEvicted)
	if back, assigned := c.subscribe(t, consumer, tp.Topic); back.MemberID == evicted.MemberID || len(assigned) != 1 {
		t.Errorf("came back as %s with %v", back.MemberID, assigned)
	}
}

func testJoinRefusals(t *testing.T, c cluster) {
	join := func(c cluster, protocolType string) (generation *group.Generation, err error) {
		client := c.client(t)
		member := group.NewMember(client, c.memberConfig(t).Group, protocolType)
		leaveAtEnd(t, member)
		err = kafka.RetryAction(testCtx(t), client, func() (err error) {
			generation, err = member.Join(testCtx(t), []group.Protocol{{Name: "sessioned", Metadata: []byte("mine")}, {Name: "default", Metadata: []byte("older")}},
				func(_ context.Context, round group.Round) (map[string][]byte, error) {
					return map[string][]byte{round.LeaderID: append(round.Members[0].Metadata, "!"...)}, nil
				})
			return err
		})
		return generation, err
	}
	generation, err := join(c, "connect")
	check(t, err)
	expect(t, "protocol and assignment", generation.Protocol+" "+string(generation.Assignment), "sessioned mine!")
	_, err = join(c, "consumer")
	expectPermanent(t, err, "group.id")
	_, err = join(c.with("session.timeout.ms", "300"), "connect")
	expectPermanent(t, err, "group.min.session.timeout.ms")
}

func testClaims(t *testing.T, c cluster) {
	ctx, partitions := testCtx(t), c.topic(t, 4, nil)
	producer, trimmed := c.producer(t), kadm.Offsets{}
	for _, tp := range partitions {
		check(t, producer.Write(ctx, messageTo(tp, "0"), messageTo(tp, "1"), messageTo(tp, "2"), messageTo(tp, "3")))
		trimmed.AddOffset(tp.Topic, tp.Partition, 2, -1)
	}
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(c["bootstrap.servers"]))
	check(t, err)
	defer admin.Close()
	_, err = admin.DeleteRecords(ctx, trimmed)
	check(t, err)
	// Within the log, before it, after it, and none.
	check(t, c.client(t).SetCommitted(ctx, nameOf(t), kafka.Commits{partitions[0]: {Offset: 3}, partitions[1]: {Offset: 1}, partitions[2]: {Offset: 9}}))

	for reset, want := range map[string]int64{"earliest": 2, "latest": 4, "none": connect.NoOffset, "by_duration:PT1H": 2, "By_Duration:PT0S": 4} {
		states, err := c.client(t).Inspect(ctx, c.with("auto.offset.reset", reset).memberConfig(t), partitions, func(state kafka.PartitionState) int32 { return state.CommitEpoch })
		check(t, err)
		var committed []int64
		for _, state := range states {
			expect(t, "the bounds, and the start with "+reset, []int64{state.Oldest, state.End, state.Reset}, []int64{2, 4, want})
			expect(t, "the topic has an id", state.TopicID != "", true)
			committed = append(committed, state.Committed.Offset)
		}
		expect(t, "committed", committed, []int64{3, 1, 9, connect.NoOffset})
	}

	fetcher := kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs}
	err = fetcher.Stream(ctx, at(kafka.Offsets{partitions[0]: 1}), func(context.Context, []kafka.Fetched) error { return errors.New("skipped ahead") })
	expectIs(t, "reading deleted records", err, kafka.ErrOffsetGone)
}

func testOffsetEdits(t *testing.T, c cluster) {
	ctx, client, group, partitions := testCtx(t), c.client(t), nameOf(t), c.topic(t, 2, nil)
	expect(t, "an unknown group's commits", committedBy(t, c), kafka.Commits{})
	check(t, client.DeleteGroup(ctx, group))
	check(t, client.DeleteCommitted(ctx, group, partitions))

	both := kafka.Commits{partitions[0]: {Offset: 0}, partitions[1]: {Offset: 5}}
	check(t, client.SetCommitted(ctx, group, both))
	consumer := c.consumer(t)
	c.subscribe(t, consumer, partitions[0].Topic)
	expectIs(t, "setting", client.SetCommitted(ctx, group, kafka.Commits{partitions[0]: {Offset: 1}}), kafka.ErrGroupActive)
	expectIs(t, "deleting offsets", client.DeleteCommitted(ctx, group, partitions), kafka.ErrGroupActive)
	expectIs(t, "deleting the group", client.DeleteGroup(ctx, group), kafka.ErrGroupActive)
	expect(t, "after refused edits", committedBy(t, c), both)

	check(t, consumer.Leave(ctx))
	check(t, client.DeleteCommitted(ctx, group, partitions[:1]))
	expect(t, "after deleting one", committedBy(t, c), kafka.Commits{partitions[1]: {Offset: 5}})
	check(t, client.DeleteGroup(ctx, group))
	expect(t, "after deleting the group", committedBy(t, c), kafka.Commits{})
}
