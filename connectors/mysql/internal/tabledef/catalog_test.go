package tabledef_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func id(database, name string) tabledef.TableID {
	return tabledef.TableID{Database: database, Name: name}
}

func names(tables []*tabledef.Table) (list []string) {
	for _, t := range tables {
		list = append(list, t.ID.String())
	}
	return list
}

func TestLetterCaseFollowsTheServer(t *testing.T) {
	for setting, folds := range []bool{false, true, true} {
		c := tabledef.New("latin1", setting)
		table := &tabledef.Table{ID: id("Shop", "Äpfel")}
		c.Put(table)
		c.PutDatabase("Shop", "gbk")
		_, known := c.Database("SHOP")
		matches := []bool{c.Table(id("SHOP", "äpfel")) == table, len(c.TablesIn("SHOP")) == 1, known, c.DatabaseCharset("SHOP") == "gbk"}
		if c.Table(table.ID) != table || !slices.Equal(names(c.Tables()), []string{"Shop.Äpfel"}) {
			t.Errorf("lower_case_table_names=%d: the table is not kept under its own spelling", setting)
		}
		c.Remove(id("shop", "ÄPFEL"))
		c.RemoveDatabase("shop")
		_, known = c.Database("Shop")
		matches = append(matches, c.Len() == 0, !known)
		if slices.Contains(matches, !folds) {
			t.Errorf("lower_case_table_names=%d: other spellings match %v, want all %v", setting, matches, folds)
		}
	}
}

func TestTablesAreOrderedAndNamesWithDotsStayApart(t *testing.T) {
	c := tabledef.New("latin1", 0)
	for _, table := range []tabledef.TableID{id("b", "x"), id("a.b", "c"), id("a", "z"), id("a", "b.c"), id("a", "z")} {
		c.Put(&tabledef.Table{ID: table})
	}
	if got := names(c.Tables()); !slices.Equal(got, []string{"a.b.c", "a.z", "a.b.c", "b.x"}) {
		t.Errorf("all tables: %q", got)
	}
	if got := names(c.TablesIn("a")); !slices.Equal(got, []string{"a.b.c", "a.z"}) {
		t.Errorf("tables in a: %q", got)
	}
}

func TestADatabaseWithoutACharsetTakesTheServers(t *testing.T) {
	c := tabledef.New("latin1", 0)
	c.PutDatabase("own", "gbk")
	c.PutDatabase("bare", "")
	c.ServerCharset = "big5"
	for database, want := range map[string]string{"own": "gbk", "bare": "big5", "unknown": "big5"} {
		if got := c.DatabaseCharset(database); got != want {
			t.Errorf("%s has %s, want %s", database, got, want)
		}
	}
}

func TestCatalogCloneIsIndependent(t *testing.T) {
	c := tabledef.New("latin1", 1)
	table := &tabledef.Table{ID: id("d", "t")}
	c.Put(table)
	c.PutDatabase("d", "gbk")
	clone := c.Clone()
	if clone.Table(id("D", "T")) != table {
		t.Error("the clone does not share the table, or does not fold names")
	}
	clone.Remove(table.ID)
	clone.PutDatabase("d", "big5")
	if c.Table(table.ID) != table || c.DatabaseCharset("d") != "gbk" {
		t.Error("a change to the clone reached the original")
	}
}

// Reflection finds the slices, so one that is added to Table but not to Clone fails.
func TestTableCloneSharesNoSlice(t *testing.T) {
	table := &tabledef.Table{ID: id("d", "t")}
	for _, field := range reflect.ValueOf(table).Elem().Fields() {
		if field.Kind() == reflect.Slice {
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		}
	}
	clone := table.Clone()
	if !reflect.DeepEqual(clone, table) {
		t.Errorf("the clone is %+v", clone)
	}
	for info, field := range reflect.ValueOf(*table).Fields() {
		if field.Kind() == reflect.Slice && field.Pointer() == reflect.ValueOf(*clone).FieldByName(info.Name).Pointer() {
			t.Errorf("the clone shares %s", info.Name)
		}
	}
}

func TestColumnNamesMatchInAnyLetterCase(t *testing.T) {
	table := tabledef.Table{Columns: []tabledef.Column{{Name: "id"}, {Name: "Größe"}}}
	for name, want := range map[string]int{"ID": 0, "GRÖßE": 1, "i": -1} {
		if got := table.ColumnIndex(name); got != want {
			t.Errorf("%s is at %d, want %d", name, got, want)
		}
	}
}

// The families are ranges of constants, which a new type in the wrong place would join.
func TestTypeFamilies(t *testing.T) {
	for _, family := range []struct {
		has  func(tabledef.Type) bool
		want []string
	}{
		{tabledef.Type.IsInteger, []string{"tinyint", "smallint", "mediumint", "int", "bigint"}},
		{tabledef.Type.HasCharset, []string{"char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set"}},
		{tabledef.Type.IsBinary, []string{"binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob"}},
		{tabledef.Type.IsSpatial, []string{
			"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection",
		}},
	} {
		var got []string
		for typ := range tabledef.Inet6 + 1 {
			if name := typ.String(); family.has(typ) {
				got = append(got, name)
			}
		}
		if !slices.Equal(got, family.want) {
			t.Errorf("got %q, want %q", got, family.want)
		}
	}
}
