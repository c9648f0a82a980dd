//go:build servers && long

package cluster

import (
	"errors"
	"net/http"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestExactlyOnceWhileTheStateTopicsGainPartitions(t *testing.T) {
	t.Parallel()
	group := newGroup(t, "exactly.once.source.support", "enabled", "offset.storage.partitions", "5")
	w := startWorker(t, group)
	name := addCounter(t, w)
	awaitProgress(t, 1, reader(t, name))
	grown, err := testenv.Kafka(t).Admin(t).UpdatePartitions(t.Context(), 50, group["offset.storage.topic"], group["status.storage.topic"])
	check(t, err)
	check(t, grown.Error())
	testenv.Eventually(t, func() error {
		ends, err := testenv.Kafka(t).Admin(t).ListEndOffsets(t.Context(), group["offset.storage.topic"])
		return errors.Join(err, ends.Error(), differ("the partitions", len(ends[group["offset.storage.topic"]]), 50))
	})
	for restart := range 4 {
		if restart == 3 {
			w.Terminate(t)
			w.Restart(t)
		} else {
			w.Call(t, http.MethodPost, "/connectors/"+name+"/tasks/0/restart", nil, nil)
		}
		awaitProgress(t, 1, reader(t, name))
	}
	_, repeats := checkCounts(t, reader(t, name)())
	check(t, differ("the repeated records", repeats, 0))
}

func TestAWorkerStopsWhenAStateTopicIsCreatedAgain(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"offset", "status", "config"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			group := newGroup(t)
			w, topic := startWorker(t, group), group[kind+".storage.topic"]
			testenv.Kafka(t).RecreateTopic(t, topic, 1, map[string]*string{"cleanup.policy": new("compact")})
			w.AwaitLog(t, "millrace: topic "+topic+" has been deleted")
		})
	}
}

func TestASourceFindsTheLimitOfATopicThatItMayNotDescribe(t *testing.T) {
	t.Parallel()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.MaxVersions(kversion.V2_2_0()))
	check(t, err)
	t.Cleanup(fake.Close)
	fake.ControlKey(int16(kmsg.DescribeConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		reply := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		reply.Resources = []kmsg.DescribeConfigsResponseResource{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return reply, nil, true
	})
	kafka := &testenv.KafkaServer{Addr: fake.ListenAddrs()[0]}
	w := startWorker(t, groupOn(kafka))
	for topic, c := range map[string]struct {
		limit, padding string
		count          int
	}{"small": {"20000", "450", 2000}, "large": {"3000000", "2000000", 2}} {
		check(t, fake.CreateTopic(topic, 1, map[string]string{"max.message.bytes": c.limit}))
		name := addCounter(t, w, "topic", topic, "count", strconv.Itoa(c.count), "pause.ms", "0", "padding", c.padding,
			"producer.override.max.request.size", "2147483647", "producer.override.linger.ms", "200")
		testenv.Eventually(t, func() error {
			w.RequireNoFailure(t, name)
			distinct := map[string]bool{}
			for _, value := range valuesOf(kafka.ReadTopic(t, topic)) {
				distinct[value] = true
			}
			return differ("the records of "+topic, len(distinct), c.count)
		})
	}
}
