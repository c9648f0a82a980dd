package rewind_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/cluster/rewind"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/file"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sentOffsets is a [connectapi.Caller] that keeps the last body, as text.
type sentOffsets string

func (s *sentOffsets) Call(_ context.Context, _, _ string, body, _ any) error {
	*s = sentOffsets(fmt.Sprint(body))
	return nil
}

func TestASinkIsMovedFromWhereItHasStopped(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "early", "late", "new"))
	check(t, err)
	defer broker.Close()
	worker, err := workerconfig.ParseInherited(workerconfig.SingleWorkerProperties(broker.ListenAddrs()[0], ""),
		workerconfig.Plugins{Always: converters.Plugins(), Files: file.Plugins()})
	check(t, err)
	sink, err := worker.Parse(connect.Props{"name": "c", "connector.class": "FileStreamSink", "topics": "early,late,new"})
	check(t, err)
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...))
	check(t, err)
	defer producer.Close()
	client := kafka.NewClient(sink.Admin)
	defer client.Close()
	land := func(topic string, at time.Time) {
		record, err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Timestamp: at}).First()
		check(t, err)
		check(t, client.SetCommitted(t.Context(), sink.Consumer.Group.ID, kafka.Commits{{Topic: topic}: {Offset: record.Offset + 1}}))
	}

	target := time.Now().Add(-time.Hour)
	land("early", target.Add(time.Minute))
	land("late", target.Add(-time.Minute))
	var out strings.Builder
	var sent sentOffsets
	planned, err := (&rewind.Rewinder{Connector: connectapi.Connector{API: &sent}, Out: &out}).Plan(t.Context(), sink, nil, connect.LogTarget{Time: target})
	check(t, err)
	land("late", target.Add(time.Minute))
	land("new", target.Add(time.Minute))
	check(t, planned(t.Context()))

	at := func(topic string, offset int64) connect.SourcePosition {
		return cluster.SinkPosition(connect.TopicPartition{Topic: topic}, offset)
	}
	want := []connect.SourcePosition{at("early", 0), at("late", 1), at("new", 0)}
	if string(sent) != fmt.Sprint(struct{ Offsets any }{want}) || !strings.Contains(out.String(), "late-0: from 2 to 1") {
		t.Errorf("got %v after\n%s", sent, &out)
	}
}
