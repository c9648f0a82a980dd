// Package tabletest is a pipeline in memory, for tests of the table model and of what is built on it.
// Its MySQL tables and its files are made up, and the transforms and converters between them are the real ones.
package tabletest

import (
	"errors"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/file"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/route"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/transforms"
)

// Unwrap is the source's config that the manual recommends. Its one transform has the alias unwrap.
var Unwrap = connect.Props{
	"transforms":             "unwrap",
	"transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
	"transforms.unwrap.delete.tombstone.handling.mode": "rewrite",
	"transforms.unwrap.add.fields":                     "name,db,table,source.order,source.ts_ms,file,pos,row",
}

// Pipeline is one source, named east, and one sink. The sink lands shop.orders and shop.orders_N in the table orders.
type Pipeline struct {
	Source *table.Source
	Files  *Files

	t        testing.TB
	database *database
}

// New takes the transforms and converters of the two connectors. The sink's config has a transform with the alias merge.
func New(t testing.TB, source, sink connect.Props, extra ...connect.Plugin) *Pipeline {
	t.Helper()
	worker := newWorker(t, extra)
	sourceSpec, err := worker.Parse(connect.Props{"name": "east", "connector.class": "FileStreamSource", "topic": "unused", "file": "unused"}.With(source))
	check(t, err)
	sinkSpec, err := worker.Parse(connect.Props{
		"name": "warehouse", "connector.class": "FileStreamSink", "topics.regex": `east\.shop\..*`,
		"transforms": "merge", "transforms.merge.type": "RegexRouter",
		"transforms.merge.regex": `east\.shop\.(.*?)(_\d+)?$`, "transforms.merge.replacement": "$1",
	}.With(sink))
	check(t, err)
	p := &Pipeline{t: t, Files: &Files{Path: "dt=2026-03-01", Content: map[string][]string{}}, database: &database{}}
	toFiles, err := route.New(t.Context(), sourceSpec, sinkSpec, p.Files)
	check(t, err)
	p.Source = &table.Source{Connector: "east", Database: p.database, Route: toFiles}
	return p
}

func newWorker(t testing.TB, extra []connect.Plugin) *spec.Worker {
	t.Helper()
	props := connect.Props{
		"bootstrap.servers": "unused.invalid:9092", "group.id": "unused",
		"key.converter": "JsonConverter", "key.converter.schemas.enable": "false",
		"value.converter": "JsonConverter", "value.converter.schemas.enable": "false",
	}
	providers, err := spec.ParseProviders(props)
	check(t, err)
	registry, err := plugins.New(slices.Concat(file.Plugins(), transforms.Plugins(), converters.Plugins(), extra)...)
	check(t, err)
	worker := &spec.Worker{Providers: providers, Plugins: registry}
	check(t, providers.ParseResolved(worker, props))
	return worker
}

// Build returns the model of the pipeline's tables.
func (p *Pipeline) Build() ([]*table.Table, error) {
	tables, failures, err := table.Build(p.t.Context(), []*table.Source{p.Source}, p.Files, nil)
	for _, failure := range failures {
		err = errors.Join(err, failure)
	}
	return tables, err
}

// Table returns the model of the pipeline's only table.
func (p *Pipeline) Table() *table.Table {
	p.t.Helper()
	tables, err := p.Build()
	if err != nil || len(tables) != 1 {
		p.t.Fatalf("got %d tables, %v", len(tables), err)
	}
	return tables[0]
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
