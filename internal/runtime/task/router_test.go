package task

import (
	"errors"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/transforms"
)

type idleSink struct{ connect.SinkConnector }

func (idleSink) Define(*connect.ConfigDef) {}

func newWorker(t *testing.T) *spec.Worker {
	t.Helper()
	sink := connect.SinkPlugin{PluginInfo: connect.PluginInfo{Class: "Idle"}, New: func() connect.SinkConnector { return new(idleSink) }}
	registry, err := plugins.New(append(append(transforms.Plugins(), converters.Plugins()...), sink)...)
	worker := &spec.Worker{Plugins: registry}
	err = errors.Join(err, connect.Parse(worker, connect.Props{
		"bootstrap.servers": "127.0.0.1:1", "group.id": "g", "key.converter": "StringConverter", "value.converter": "StringConverter",
	}))
	if err != nil {
		t.Fatal(err)
	}
	return worker
}

func TestTopicsAreRoutedByTheTransformsThatIgnoreContent(t *testing.T) {
	worker := newWorker(t)
	for chain, want := range map[string]string{
		"":                   "shard1.orders",
		"merge":              "orders",
		"extract,drop,merge": "orders",
		"tombstones":         "shard1.orders",
		"merge,daily":        "an error",
	} {
		connector, err := worker.Parse(connect.Props{
			"name": "c", "connector.class": "Idle", "topics": "t", "transforms": chain,
			"transforms.merge.type": "RegexRouter", "transforms.merge.regex": `shard\d\.(.*)`, "transforms.merge.replacement": "$1",
			"transforms.extract.type": "ExtractField$Value", "transforms.extract.field": "after",
			"transforms.drop.type": "org.apache.kafka.connect.transforms.Filter", "transforms.daily.type": "TimestampRouter",
			"transforms.tombstones.type": "RegexRouter", "transforms.tombstones.regex": ".*", "transforms.tombstones.replacement": "deleted",
			"transforms.tombstones.predicate": "null", "predicates": "null", "predicates.null.type": "RecordIsTombstone",
		})
		if err != nil {
			t.Fatal(err)
		}
		got, err := NewTopicRouter(connector.Chain).RoutedTopic("shard1.orders")
		if err != nil {
			got = "an error"
		}
		if got != want {
			t.Errorf("with %q: got %s, %v; want %s", chain, got, err, want)
		}
	}
}

func TestASourcesTopicIsGuessedThroughTheRouterOfShards(t *testing.T) {
	connector, err := newWorker(t).Parse(connect.Props{
		"name": "c", "connector.class": "Idle", "topics": "t", "transforms": "shards,extract",
		"transforms.shards.type": "io.debezium.transforms.ByLogicalTableRouter", "transforms.shards.topic.regex": `(.*)_\d+`,
		"transforms.shards.topic.replacement": "$1", "transforms.extract.type": "ExtractField$Value", "transforms.extract.field": "after",
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := NewTopicGuesser(connector.Chain).RoutedTopic("east.shop.orders_7"); got != "east.shop.orders" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestAConvertersErrorSaysWhichPartItFailedOn(t *testing.T) {
	connector, err := newWorker(t).Parse(connect.Props{"name": "c", "connector.class": "Idle", "topics": "t"})
	if err != nil {
		t.Fatal(err)
	}
	stages, cause := &Stages{spec: connector}, errors.New("no JSON")
	for want, fault := range map[string]*Fault{"key.converter": stages.KeyFault(cause), "value.converter": stages.ValueFault(cause)} {
		if got := fault.Error(); !strings.HasPrefix(got, want) || !strings.HasSuffix(got, "no JSON") {
			t.Errorf("got %q for %s", got, want)
		}
	}
}
