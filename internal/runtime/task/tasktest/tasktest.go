// Package tasktest sets up a worker's side of a task for tests that need no server.
package tasktest

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NewHost returns a host that has the built-in converters and the given plugins, but no Kafka.
// overrides are worker properties. Keys and values are converted as strings.
func NewHost(t testing.TB, overrides connect.Props, own ...connect.Plugin) *task.Host {
	t.Helper()
	registry, err := plugins.New(append(converters.Plugins(), own...)...)
	Check(t, err)
	host := &task.Host{
		Spec: &spec.Worker{Plugins: registry}, State: &state.Config{}, Loggers: logging.New(slog.DiscardHandler, "INFO"),
		Memory: connect.NewBudget(1 << 20), Metrics: &task.Metrics{},
	}
	props := connect.Props{
		"bootstrap.servers": "127.0.0.1:0", "group.id": "test", "key.converter": "StringConverter", "value.converter": "StringConverter",
		"offset.storage.partitions": "1", "status.storage.partitions": "1",
	}
	for _, kind := range []string{"config", "offset", "status"} {
		props[kind+".storage.topic"] = kind
		props[kind+".storage.replication.factor"] = "1"
	}
	for _, config := range []connect.Configurable{host.Spec, host.State, &host.Config} {
		Check(t, connect.Parse(config, props.With(overrides)))
	}
	return host
}

// NewHostWithKafka is [NewHost] with an in-process broker, on which the state topics are open.
func NewHostWithKafka(t testing.TB, overrides connect.Props, own ...connect.Plugin) (*task.Host, *kfake.Cluster) {
	t.Helper()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	Check(t, err)
	t.Cleanup(broker.Close)
	host := NewHost(t, overrides.With(connect.Props{"bootstrap.servers": strings.Join(broker.ListenAddrs(), ",")}), own...)
	host.Stores, err = state.Open(t.Context(), host.State, slog.New(slog.DiscardHandler))
	Check(t, err)
	t.Cleanup(host.Stores.Close)
	return host, broker
}

// Source is the Run method of a source task, which also gets its environment.
type Source func(ctx context.Context, env *connect.SourceEnv, out connect.SourceOutput) error

// SourceClass is the class of [Source.Plugin].
const SourceClass = "test.Source"

// Plugin returns s as a plugin.
func (s Source) Plugin() connect.Plugin {
	return connect.SourcePlugin{PluginInfo: connect.PluginInfo{Class: SourceClass}, New: func() connect.SourceConnector { return &source{run: s} }}
}

type source struct {
	run Source
	env *connect.SourceEnv
}

func (*source) Define(*connect.ConfigDef) {}
func (*source) Close() error              { return nil }

func (*source) TaskConfigs(props connect.Props, _ int) ([]connect.Props, error) {
	return []connect.Props{props}, nil
}

func (s *source) StartTask(_ context.Context, env *connect.SourceEnv) (connect.SourceTask, error) {
	s.env = env
	return s, nil
}

func (s *source) Run(ctx context.Context, out connect.SourceOutput) error {
	return s.run(ctx, s.env, out)
}
