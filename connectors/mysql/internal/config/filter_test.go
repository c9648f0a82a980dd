package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func filterOf(t *testing.T, props connect.Props) *Filter {
	t.Helper()
	var c Config
	if err := connect.Parse(&c, required.With(props)); err != nil {
		t.Fatal(err)
	}
	return &c.Filter
}

func tableIDs(names ...string) (ids []tabledef.TableID) {
	for _, name := range names {
		database, table, _ := strings.Cut(name, ".")
		ids = append(ids, tabledef.TableID{Database: database, Name: table})
	}
	return ids
}

func TestCapturedTablesFollowTheIncludeList(t *testing.T) {
	f := filterOf(t, connect.Props{"table.include.list": `shop\.z, .*\.a.*`, "database.exclude.list": "crm", "signal.data.collection": "crm.signals"})
	got := f.Captured(tableIDs("shop.ab", "shop.b", "crm.a", "mysql.audit", "shop.aa", "shop.z", "crm.signals"))
	if want := tableIDs("crm.signals", "shop.z", "shop.aa", "shop.ab"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if f.Snapshots(got[0]) || !f.Snapshots(got[1]) {
		t.Error("a snapshot should read every captured table but the signal table")
	}
}

func TestAddedTablesAreThoseThatTheOldListsLeftOut(t *testing.T) {
	old := filterOf(t, connect.Props{"database.include.list": "shop", "table.exclude.list": "shop.b"}).Lists()
	got, err := filterOf(t, nil).AddedSince(old, tableIDs("shop.a", "shop.b", "crm.a"))
	if want := tableIDs("shop.b", "crm.a"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestKeyColumnsReplaceThePrimaryKey(t *testing.T) {
	f := filterOf(t, connect.Props{"message.key.columns": "shop.a:c,b; shop.b:absent"})
	for name, want := range map[string][]int{"a": {2, 1}, "b": {0}, "c": {0}} {
		table := &tabledef.Table{
			ID: tabledef.TableID{Database: "shop", Name: name}, Columns: []tabledef.Column{{Name: "id"}, {Name: "b"}, {Name: "c"}}, Key: []string{"id"},
		}
		if got := f.KeyColumns(table); !slices.Equal(got, want) {
			t.Errorf("shop.%s: got %v, want %v", name, got, want)
		}
	}
}
