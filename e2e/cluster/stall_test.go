//go:build servers

package cluster

import (
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestASourceSaysThatKafkaTakesNoRecords(t *testing.T) {
	t.Parallel()
	target, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "short"))
	check(t, err)
	defer target.Close()
	var repaired atomic.Bool
	target.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		target.KeepControl()
		topic, reply := request.(*kmsg.ProduceRequest).Topics[0], request.ResponseKind().(*kmsg.ProduceResponse)
		reply.Topics = []kmsg.ProduceResponseTopic{{
			Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.NotEnoughReplicas.Code}},
		}}
		return reply, nil, !repaired.Load()
	})
	w, addr := startWorker(t, newGroup(t)), target.ListenAddrs()[0]
	name := addCounter(t, w, "topic", "short", "count", "1", "producer.override.bootstrap.servers", addr, "admin.override.bootstrap.servers", addr)
	testenv.Eventually(t, func() error {
		return lacks("the trace", awaitState(t, w, name, "RUNNING"), "Waiting since", "Kafka to acknowledge", "short")
	})
	repaired.Store(true)
	testenv.Eventually(t, func() error { return differ("the trace", awaitState(t, w, name, "RUNNING"), "") })
}
