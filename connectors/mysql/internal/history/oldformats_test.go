package history_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// oldRecord has the form of Debezium 0.10, or with changes that of 1.x.
func oldRecord(pos int, sql string, changes ...string) string {
	var tableChanges string
	if changes != nil {
		tableChanges = `,"tableChanges":[` + strings.Join(changes, ",") + "]"
	}
	return fmt.Sprintf(`{"source":{"server":%q},"position":{"file":"binlog.000002","pos":%d},"databaseName":"d","ddl":%q%s}`,
		serverName, pos, sql, tableChanges)
}

func reading(t *testing.T, opts history.Options, values ...string) *connector {
	return newConnector(t, &memoryLog{values: values}, opts).recoverAt(nil)
}

func TestRecordsWithOnlyAStatement(t *testing.T) {
	c := reading(t, history.Options{},
		oldRecord(1, "CREATE DATABASE d CHARSET gbk; CREATE TABLE t (a TEXT, b INT)"),
		oldRecord(2, swap), oldRecord(2, swap),
		oldRecord(3, "RENAME TABLE t TO u"))
	c.expect("d.u(b,a)")
	if got := c.cat.Tables()[0].Columns[0].Charset; got != "gbk" {
		t.Errorf("the column's charset is %s, want its database's", got)
	}
	c.restartedAt(connect.SourceOffset{"file": "binlog.000002", "pos": 1}).expect("d.t(a,b)")
}

func TestRecordsWithoutLabelsAndDefaults(t *testing.T) {
	const table = `{"primaryKeyColumnNames":[],"columns":[{"name":"n","jdbcType":5,"typeName":"TINYINT","optional":true},` +
		`{"name":"e","jdbcType":1,"typeName":"ENUM","charsetName":"utf8mb4","length":1,"optional":true}]}`
	c := reading(t, history.Options{},
		oldRecord(1, "CREATE TABLE t (n TINYINT DEFAULT 7, e ENUM('x','y'))", `{"type":"CREATE","id":"\"d\".\"t\"","table":`+table+"}"),
		oldRecord(2, "RENAME TABLE t TO u", `{"type":"ALTER","id":"\"d\".\"u\"","table":`+table+"}"))
	c.expect("d.u(n,e)")
	columns := c.cat.Tables()[0].Columns
	if n := columns[0]; n.Default.Text != "7" || n.JDBCType != tabledef.JDBCSmallInt {
		t.Errorf("n is %+v, want its statement's default and the stored JDBC type", n)
	}
	if got := columns[1].Labels; !slices.Equal(got, []string{"x", "y"}) {
		t.Errorf("the labels are %q", got)
	}
}

func TestForeignEntriesAreIgnored(t *testing.T) {
	c := reading(t, history.Options{}, "", "not JSON", "{}", "[1]",
		strings.Replace(oldRecord(1, "CREATE TABLE theirs (a INT)"), serverName, "another", 1),
		oldRecord(2, "CREATE TABLE t (a INT)"))
	c.expect("d.t(a)")
	if want := (history.Recovery{Records: 1, Applied: 1}); c.found != want {
		t.Errorf("recovery found %+v, want %+v", c.found, want)
	}
}

func TestAStatementThatCannotBeFollowed(t *testing.T) {
	records := []string{oldRecord(1, "CREATE TABLE t (a INT); CREATE TABLE u (a INT)"), oldRecord(2, "ALTER TABLE t ADD b MONEY")}
	reading(t, history.Options{}, records...).expect("d.u(a)")
	reading(t, history.Options{SkipUnparseable: true}, append(records, oldRecord(3, "CREATE TABLE"))...).expect("d.t(a) d.u(a)")
}
