package ddl_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl/ddltest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// FuzzApply checks that any text either fails and changes nothing, or leaves
// well-formed tables; and that no table which was handed out ever changes.
func FuzzApply(f *testing.F) {
	const model = "CREATE TABLE t (a INT PRIMARY KEY, b ENUM('x') DEFAULT 'x', c TEXT, FOREIGN KEY (a) REFERENCES p (a) ON DELETE CASCADE)"
	id := tabledef.TableID{Database: "d", Name: "t"}
	pristine, _ := follow(f, mysql(), model)
	for seed := range 40 {
		g := ddltest.New(uint64(seed))
		f.Add(g.Create("u"), uint8(0))
		f.Add(g.Alter(pristine.Table(id)), uint8(seed))
	}
	for _, s := range mariaDBScripts() {
		f.Add(strings.ReplaceAll(s.sql, "\n", ";"), uint8(1))
	}
	f.Add("RENAME TABLE t TO u, u TO o.v; DROP TABLE a, b; CREATE UNIQUE INDEX i ON t (c(1)); USE o; DROP DATABASE d", uint8(0))
	f.Add("DELETE x FROM t x JOIN (u, v) USING (a); XA START X'61',X'',1", uint8(0))

	f.Fuzz(func(t *testing.T, sql string, session uint8) {
		ctx := mysql()
		if session&1 != 0 {
			ctx = mariaDB()
		}
		ctx.SQLMode = []ddl.SQLMode{0, ddl.ANSIQuotes, ddl.NoBackslashEscapes, ddl.RealAsFloat}[session>>1&3]
		cat, _ := follow(t, mysql(), model)
		handedOut := cat.Table(id)

		ddl.Classify(sql, ctx)
		ddl.Renaming(sql, ctx)
		_, err := ddl.Apply(cat, sql, ctx)
		if failure := new(*ddl.Error); err != nil && (!errors.As(err, failure) || !reflect.DeepEqual(cat, pristine)) {
			t.Fatalf("after %#v the catalog is %s", err, outline(cat))
		}
		if !reflect.DeepEqual(handedOut, pristine.Table(id)) {
			t.Fatalf("the old table became %+v", handedOut)
		}
		for _, table := range cat.Tables() {
			checkWellFormed(t, table)
		}
	})
}

func checkWellFormed(t *testing.T, table *tabledef.Table) {
	for i, c := range table.Columns {
		if table.ColumnIndex(c.Name) != i || c.Type == tabledef.Unknown {
			t.Errorf("column %d of %s is a duplicate or has no type: %+v", i, table.ID, c)
		}
	}
	for _, name := range table.Key {
		if table.ColumnIndex(name) < 0 {
			t.Errorf("the key of %s names %q, which is no column", table.ID, name)
		}
	}
}
