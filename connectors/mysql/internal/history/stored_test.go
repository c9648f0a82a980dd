package history_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// TestStatementsCorrectStoredTables reads records that have Debezium's choice of keys and labels.
// The table "copied" is LIKE one whose DDL is not in the history.
func TestStatementsCorrectStoredTables(t *testing.T) {
	text, err := os.ReadFile("testdata/stored-keys.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	c := newConnector(t, &memoryLog{values: slices.Collect(strings.Lines(string(text)))}, history.Options{}).recoverAt(nil)
	table := func(name string) *tabledef.Table { return c.cat.Table(tabledef.TableID{Database: "d", Name: name}) }
	expectKeys := func(keys map[string]string) {
		t.Helper()
		for name, want := range keys {
			if got := strings.Join(table(name).Key, ","); got != want {
				t.Errorf("the key of %s is %q, want %q", name, got, want)
			}
		}
	}
	expectKeys(map[string]string{"kept": "a", "dropped": "b", "indexed": "a", "nullable": "", "copied": "a"})
	if labels := table("labelled").Columns[0].Labels; labels[0] != "é?" || !table("versioned").Versioned {
		t.Errorf("the labels are %q, and the versioned table is %+v", labels, table("versioned"))
	}
	b := newBinlog(true)
	c.read(b.write("DROP INDEX u ON kept"), b.write("DROP INDEX u ON indexed"), b.write("ALTER TABLE copied ADD b INT"))
	expectKeys(map[string]string{"kept": "", "indexed": "", "copied": "a"})
}
