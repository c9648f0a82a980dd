package ddl_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl/ddltest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// twins gives each statement to a replayer and to Apply.
type twins struct {
	replayer      ddl.Replayer
	replayed, cat *tabledef.Catalog
}

func newTwins() *twins {
	return &twins{replayed: tabledef.New("utf8mb4", 2), cat: tabledef.New("utf8mb4", 2)}
}

func (w *twins) run(t *testing.T, sql string) {
	t.Helper()
	session := ddl.Context{Database: "d"}
	_, want := ddl.Apply(w.cat, sql, session)
	if got := w.replayer.Apply(w.replayed, sql, session); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(w.replayed, w.cat) {
		t.Fatalf("%s has another effect when it is replayed: error %v, want %v", sql, got, want)
	}
}

func TestReplayerAgreesWithApplyOnRandomShards(t *testing.T) {
	for seed := range uint64(40) {
		g, w := ddltest.New(seed), newTwins()
		w.run(t, "CREATE DATABASE latin CHARSET latin1")
		sql := g.Create("`d`.`t`")
		for range 8 {
			for _, name := range []string{"`d`.`t`", "`d`.`parent`", "`latin`.`t`", "`d`.`u`", "v"} {
				if g.IntN(20) > 0 {
					w.run(t, strings.Replace(sql, "`d`.`t`", name, 1))
				}
			}
			if first := w.cat.Table(tabledef.TableID{Database: "d", Name: "t"}); first != nil {
				sql = g.Alter(first)
			}
		}
	}
}

func TestReplayerKnowsWhenTheNameMatters(t *testing.T) {
	const plain = "CREATE TABLE %s (id INT NOT NULL)"
	for _, script := range [][]string{
		{plain, "ALTER TABLE %s RENAME TO a"},
		{plain, "DROP TABLE IF EXISTS d.%s"},
		{plain, "DROP TABLE `a", "DROP TABLE a, b"},
		{"CREATE TABLE b (old INT)", "CREATE TABLE IF NOT EXISTS %s (x INT)"},
		{plain, "CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES b (id) ON DELETE CASCADE)", "ALTER TABLE %s CHANGE id k INT"},
		{plain, "ALTER TABLE b ADD INDEX (id)", "ALTER TABLE %s ADD x INT"},
		{"CREATE TABLE %s (p INT, FOREIGN KEY (p) REFERENCES c (id))"},
		{"CREATE TABLE A (id INT)", "CREATE TABLE B (id INT)", "ALTER TABLE %s ADD x INT"},
		{"CREATE TABLE `a` (\n  `e` enum('?'))", "CREATE TABLE b (\n  `e` enum('?'))"},
	} {
		w := newTwins()
		for _, sql := range script {
			w.run(t, strings.Replace(sql, "%s", "a", 1))
			if strings.Contains(sql, "%s") {
				w.run(t, strings.Replace(sql, "%s", "b", 1))
			}
		}
	}
}
