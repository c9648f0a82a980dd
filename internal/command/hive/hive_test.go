package hive

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

func noFloors(context.Context, []*table.Table) ([]table.Suspect, error) { return nil, nil }

func TestWhatIsPrinted(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	p.Create("orders", tabletest.Column(0, "id", "int")).Land(debezium.OpCreate, connect.Int32(1))
	p.Create("log", tabletest.Column(0, "line", "varchar")).Versions[0].Key = nil
	opened := &pipeline.Pipeline{Sources: []*table.Source{p.Source}, Files: p.Files}
	for _, c := range []struct {
		options
		want, note string
	}{
		{options{dialect: "Spark ", print: "tables"}, "LOCATION 's3a://warehouse/ods/orders/'", "log: there is no view of the latest rows"},
		{options{dialect: "hive", print: "job", location: "oss://b/"}, "LOCATION 'oss://b/ods/orders/dt=", "log: there is no full table"},
		{options{dialect: "duckdb", print: "tables"}, "'s3://warehouse/ods/orders/*/*.json*'", "log: it is left out"},
		{options{dialect: "hive", print: "full", from: "old", tables: []string{"orders"}}, "STORED AS PARQUET", ""},
		{options{dialect: "hive", print: "full", tables: []string{"order"}}, "nothing lands in a directory", ""},
		{options{dialect: "hive", print: "job", from: "old"}, "go with --print full", ""},
		{options{dialect: "trino", print: "tables"}, "expected hive or spark or duckdb", ""},
	} {
		var out, notes strings.Builder
		c.storedAs = "parquet"
		err := c.normalize()
		if err == nil {
			err = printScript(t.Context(), opened, noFloors, &c.options, &out, &notes)
		}
		if err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), c.want) || !strings.Contains(notes.String(), c.note) {
			t.Errorf("%+v prints\n%s\n%s", c.options, &out, &notes)
		}
	}
}

func TestASuspectTableFailsTheCommandAfterItsScript(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	floor := p.Floor()
	p.Create("orders", tabletest.Column(0, "id", "int"))
	setFloors := func(_ context.Context, tables []*table.Table) ([]table.Suspect, error) {
		shard := tables[0].Shards[0]
		shard.Floor = floor
		return []table.Suspect{{Table: "orders", Shard: shard.ID, Suspicion: table.Suspicion{Cause: "a partition was dropped"}}}, nil
	}
	var out, notes strings.Builder
	err := printScript(t.Context(), &pipeline.Pipeline{Sources: []*table.Source{p.Source}, Files: p.Files}, setFloors, &options{dialect: "hive", print: "tables"}, &out, &notes)
	if err == nil || !strings.Contains(err.Error(), "orders (east shop.orders): a partition was dropped") || !strings.Contains(out.String(), "'"+floor.Order+"'") {
		t.Errorf("got %v after\n%s", err, &out)
	}
}

func TestTheFirstLineIsWhatSinceTakes(t *testing.T) {
	for since, want := range map[string]string{"2026-03-01T00:00:00.001Z": "<nil>", "2026-03-01T00:00:00.001Z@Asia/Tokyo": "Asia/Tokyo"} {
		var o options
		if err := o.parseTimes(since, ""); err != nil || fmt.Sprint(o.since.Zone) != want || o.since.Time.UnixMilli() != 1772323200001 {
			t.Errorf("%s gives %+v, %v", since, o.since, err)
		}
	}
}
