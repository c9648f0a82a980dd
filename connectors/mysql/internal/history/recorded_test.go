package history_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// recorded returns the values that a running Debezium wrote for a compatibility
// case, to the topics whose names begin with prefix.
func recorded(t *testing.T, name, prefix string) (values []string) {
	compressed, err := os.ReadFile(filepath.Join("../../../../e2e/compat/testdata", name, "java.zst"))
	if err != nil {
		t.Fatal(err)
	}
	text, err := zstd.DecodeTo(nil, compressed)
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range strings.Split(string(text), "\nrecord "+prefix)[1:] {
		_, line, _ := strings.Cut(record, "\nvalue ")
		line, _, _ = strings.Cut(line, "\n")
		if line == "null" {
			continue
		}
		value, err := strconv.Unquote(line)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, strings.ReplaceAll(value, `"<clock>"`, strconv.FormatInt(writtenAt.UnixMilli(), 10)))
	}
	if len(values) == 0 {
		t.Fatalf("%s has no records in %s*", name, prefix)
	}
	return values
}

func unmarshal(t *testing.T, text string, v any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(v); err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
}

func TestDebeziumsHistoryRecoversTheColumnsOfEachOfItsRows(t *testing.T) {
	type field struct{ Field string }
	for _, name := range []string{"ddl-columns", "ddl-copies", "ddl-cut-overs", "ddl-keys", "ddl-renames", "ddl-restart"} {
		log := &memoryLog{values: recorded(t, name, "history.")}
		for _, value := range recorded(t, name, name+".") {
			var row struct {
				Schema  struct{ Fields []struct{ Fields []field } }
				Payload struct {
					Source struct {
						DB, Table, File string
						Pos             int64
					}
				}
			}
			unmarshal(t, value, &row)
			source := row.Payload.Source
			c := newConnector(t, log, history.Options{Server: name}).recoverAt(connect.SourceOffset{"file": source.File, "pos": source.Pos})
			table, want := c.cat.Table(tabledef.TableID{Database: source.DB, Name: source.Table}), row.Schema.Fields[0].Fields
			if table == nil || !slices.EqualFunc(table.Columns, want, func(c tabledef.Column, f field) bool { return c.Name == f.Field }) {
				t.Errorf("%s: the row at %+v has %v, but the tables are %s", name, source, want, c.outline())
			}
		}
	}
}

// These cases have no statement that Debezium splits, so their records tell what
// the server sent.
func TestWeWriteDebeziumsBytesAndReadThemBack(t *testing.T) {
	for _, name := range []string{"ddl-charsets", "ddl-columns", "ddl-copies", "ddl-other-statements", "ddl-restart"} {
		t.Run(name, func(t *testing.T) {
			theirs, opts := recorded(t, name, "history."), history.Options{Server: name}
			c := newConnector(t, &memoryLog{}, opts)
			for i, value := range theirs {
				var r struct {
					Position          connect.SourceOffset
					DatabaseName, DDL string
				}
				unmarshal(t, value, &r)
				c.read(event{sql: r.DDL, session: ddl.Context{Database: r.DatabaseName}, at: r.Position})
				if difference := firstDifference(c.log.values[i], value); difference != "" {
					t.Errorf("%s: %s", r.DDL, difference)
				}
				reading(t, opts, theirs[:i+1]...).expectCatalog(c.cat)
			}
		})
	}
}
