package dev

import (
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// serveKafka runs a broker on listener, which it closes even if it fails to start.
func serveKafka(listener net.Listener, dir string, log *slog.Logger) (stop func() error, err error) {
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		kfake.DataDir(dir),
		kfake.ClusterID("millrace-dev"),
		kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(time.Second),
		// kfake compacts hourly by default, and Connect's state topics rely on compaction.
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "60000"}),
		kfake.WithLogger(brokerLogger{log}),
	)
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("start the embedded broker: %w; to start afresh, delete %s", err, dir)
	}
	cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if metadata, ok := request.(*kmsg.MetadataRequest); ok && metadata.AllowAutoTopicCreation {
			createMissingTopics(cluster, metadata.Topics, log)
		}
		return nil, nil, false // The broker answers as usual.
	})
	return func() error { cluster.Close(); return nil }, nil
}

// createMissingTopics replaces kfake's automatic creation, whose topics are lost when the process is killed.
func createMissingTopics(cluster *kfake.Cluster, topics []kmsg.MetadataRequestTopic, log *slog.Logger) {
	for _, requested := range topics {
		if requested.Topic == nil || cluster.TopicInfo(*requested.Topic) != nil {
			continue
		}
		if err := cluster.CreateTopic(*requested.Topic, 1, nil); err != nil {
			log.Warn("The embedded broker cannot create a topic", "topic", *requested.Topic, "error", err)
		}
	}
}

type brokerLogger struct{ log *slog.Logger }

func (b brokerLogger) Logf(level kfake.LogLevel, format string, args ...any) {
	if level <= kfake.LogLevelWarn {
		b.log.Warn("The embedded broker reports a fault", "error", fmt.Sprintf(format, args...))
	}
}
