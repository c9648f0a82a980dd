package mend

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func TestObstacles(t *testing.T) {
	const overrides, outbox = "snapshot.select.statement.overrides", "io.debezium.transforms.outbox.EventRouter"
	table := &tabledef.Table{ID: tabledef.TableID{Database: "shop", Name: "items"}, Columns: []tabledef.Column{{Name: "kind"}}}
	for _, c := range []struct {
		props connect.Props
		floor string
		want  string
	}{
		{props: connect.Props{}},
		{props: connect.Props{"snapshot.mode": "when_needed", "skipped.operations": "t"}},
		{props: connect.Props{"snapshot.mode": "schema_only"}, want: "Set snapshot.mode=initial"},
		{props: connect.Props{"skipped.operations": "d"}, want: "out of skipped.operations"},
		{props: connect.Props{"gtid.source.includes": "a.*"}, want: "Remove gtid.source.includes"},
		{props: connect.Props{overrides: "shop.items", overrides + ".shop.items": "SELECT 1"}, want: overrides},
		{props: connect.Props{"snapshot.include.collection.list": "shop.parts"}, want: "snapshot.include.collection.list"},
		{props: connect.Props{"snapshot.new.tables": "off"}, want: "millrace.snapshot.new.tables=true"},
		{props: connect.Props{"snapshot.new.tables": "off"}, floor: "1"},
		{props: connect.Props{"transforms": "a, b", "transforms.b.type": outbox, "transforms.b.route.by.field": "kind"}, want: "outbox"},
		{props: connect.Props{"transforms": "b", "transforms.b.type": outbox}},
	} {
		var cfg config.Config
		err := connect.Parse(&cfg, c.props.With(connect.Props{
			"database.hostname": "db", "database.user": "cdc", "topic.prefix": "east",
			"schema.history.internal.kafka.topic": "history", "schema.history.internal.kafka.bootstrap.servers": "kafka:9092",
		}))
		got := Obstacle(&cfg, table.ID, table, connect.TableGaps{Reloaded: connect.Floor{Order: c.floor}})
		if err != nil || (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%v gives %q and %v, want %q", c.props, got, err, c.want)
		}
	}
}
