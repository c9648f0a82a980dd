package column_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func TestShardsShareAPlanUnlessASettingTellsThemApart(t *testing.T) {
	var options column.Options
	err := connect.Parse(&options, connect.Props{"column.mask.with.3.chars": "d.masked.name", "column.exclude.list": "d.cut.name"})
	if err != nil {
		t.Fatal(err)
	}
	planner, cat := column.Planner{Options: &options}, tabledef.New("utf8mb4", 0)
	var previous *column.Plan
	for _, shard := range []struct {
		name, want string
		shares     bool
	}{{"a", "ada", false}, {"b", "ada", true}, {"masked", "***", false}, {"c", "ada", false}, {"cut", "", false}, {"e", "ada", false}} {
		changes, err := ddl.Apply(cat, "CREATE TABLE d."+shard.name+" (id INT, name TEXT)", ddl.Context{})
		if err != nil {
			t.Fatal(err)
		}
		plan, err := planner.Plan(column.Source{Table: changes[0].Table})
		if err != nil {
			t.Fatal(err)
		}
		row := column.Row{Value: []connect.Value{{}, connect.String("")}}
		err = plan.DecodeText(&column.Decoder{Arena: new(connect.Arena)}, []byte("\x017\x03ada")[:2+4*min(len(shard.want), 1)], row)
		shares := previous != nil && &plan.ValueFields[0] == &previous.ValueFields[0]
		if err != nil || row.Value[1].Text() != shard.want || shares != shard.shares || plan.Source().Table.ID.Name != shard.name {
			t.Errorf("%s gave %v, %v, and shares: %t", shard.name, row.Value, err, shares)
		}
		previous = plan
	}
}
