package tabledef_test

import (
	"reflect"
	"runtime"
	"testing"
	"weak"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func shard(labels ...string) *tabledef.Table {
	t := &tabledef.Table{Columns: []tabledef.Column{{Name: "id", TypeName: "INT"}, {Name: "state", TypeName: "ENUM", Labels: labels}}}
	t.ShareColumns()
	return t
}

func TestOnlyEqualColumnsAreShared(t *testing.T) {
	first, second, other := shard("open"), shard("open"), shard("open", "paid")
	if &first.Columns[0] != &second.Columns[0] {
		t.Error("two shards hold a list each")
	}
	if got := [][]string{first.Columns[1].Labels, other.Columns[1].Labels}; !reflect.DeepEqual(got, [][]string{{"open"}, {"open", "paid"}}) {
		t.Errorf("tables with the same names and types have the labels %q", got)
	}
}

func TestSharingKeepsNoColumnsAlive(t *testing.T) {
	columns := weak.Make(&shard("gone").Columns[0])
	runtime.GC()
	if columns.Value() != nil {
		t.Error("the columns outlive their last table")
	}
}
