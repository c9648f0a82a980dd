//go:build servers && iceberg

package week_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var kills = flag.Int("kills", 50, "how often a worker is killed in a mirrored week, besides the week's own events")

// mirror is one Iceberg sink of the week.
type mirror struct {
	name    string
	catalog testenv.IcebergCatalog
	version string
	readers []string
}

// mirrorReader is one reader of one mirror.
type mirrorReader struct {
	kind, namespace string
	session         *servers.IcebergReader
}

func TestAWeekMirrored(t *testing.T) {
	store := testenv.MinIO(t)
	rest := testenv.StartIcebergCatalog(t, store)
	metastore := testenv.StartMetastore(t, servers.Hive3, store).IcebergCatalog(t, store)
	// Spark comes last, since the quicker readers wait for the mirror to catch up.
	everyReader := []string{servers.PyIcebergReader, servers.DuckDBReader, servers.SparkReader}
	sessions := map[[2]string]*servers.IcebergReader{}
	session := func(catalog testenv.IcebergCatalog, reader string) *servers.IcebergReader {
		key := [2]string{catalog["uri"], reader}
		if sessions[key] == nil {
			sessions[key] = catalog.StartReader(t, reader).Session
		}
		return sessions[key]
	}
	for i, s := range styles {
		mirrors := []mirror{
			{"rest2", rest, "2", everyReader}, {"rest3", rest, "3", everyReader},
			{"hive", metastore, fmt.Sprint(2 + i%2), []string{servers.PyIcebergReader, servers.SparkReader}},
		}
		t.Run(s.name, func(t *testing.T) {
			w := startWeek(t, s, "mirrored-"+s.name, props{})
			for _, m := range mirrors {
				w.post(t, m.name, w.mirrorConfig(m))
			}
			w.run(t, *kills, func() { w.killAtWork(t, mirrors[w.random.IntN(2)]) })

			answers := w.answers(t)
			w.awaitDuckDB(t, "sink0", answers)
			var readers []mirrorReader
			for _, m := range mirrors {
				for _, kind := range m.readers {
					r := mirrorReader{kind, w.namespace(m), session(m.catalog, kind)}
					w.await(t, func() error {
						time.Sleep(time.Second) // Each look costs a lot.
						return r.compare(t, answers)
					})
					readers = append(readers, r)
				}
			}
			planted := slices.DeleteFunc(w.plantRow(t), func(a answer) bool { return a.table != "customers" })
			for _, r := range readers {
				expectPlantedRow(t, r.compare(t, planted))
			}
		})
	}
}

func (w *week) namespace(m mirror) string { return w.name + "_" + m.name }

func (w *week) mirrorConfig(m mirror) props {
	return merged(w.subscription(m.name), m.catalog.SinkSettings(), props{
		"connector.class":         "org.apache.iceberg.connect.IcebergSinkConnector",
		"millrace.mirror.sources": "east,west", "millrace.mirror.namespace": w.namespace(m),
		"iceberg.control.commit.interval-ms": "1000", "iceberg.tables.auto-create-props.format-version": m.version,
	})
}

// killAtWork kills a worker while new rows are on their way. Half of the kills first wait until a mirror in the REST catalog
// commits again, so that they fall into its work. The others fall into the recovery from the kill before.
func (w *week) killAtWork(t *testing.T, m mirror) {
	if w.random.IntN(2) == 0 {
		before := w.commits(t, m)
		w.servers[0].exec(t, "INSERT INTO shop.customers VALUES (-1, 'a') ON DUPLICATE KEY UPDATE title = IF(title = 'a', 'b', 'a')")
		w.await(t, func() error {
			if w.commits(t, m) == before {
				return errors.New(m.name + " does not commit")
			}
			return nil
		})
	}
	w.traffic(t, w.servers[w.random.IntN(len(w.servers))], 2)
	time.Sleep(time.Duration(w.random.IntN(1500)) * time.Millisecond)
	killWorker(t, w)
}

// commits returns how many commits the mirror of customers has had.
func (w *week) commits(t *testing.T, m mirror) int {
	var table struct {
		Metadata struct {
			Commits int `json:"last-sequence-number"`
		}
	}
	// A table that does not exist yet has had none.
	_ = servers.REST{URL: m.catalog["uri"]}.Call(t.Context(), "GET", "/v1/namespaces/"+w.namespace(m)+"/tables/customers", nil, &table)
	return table.Metadata.Commits
}

// compare returns every way in which the reader's tables differ from MySQL.
func (r mirrorReader) compare(t *testing.T, answers []answer) (differences error) {
	for _, a := range answers {
		got, err := r.session.Query(t.Context(), "SELECT * FROM "+r.namespace+"."+a.table)
		if err == nil {
			err = r.compareTable(a, got)
		}
		if err != nil {
			differences = errors.Join(differences, fmt.Errorf("%s in %s: %w", r.namespace, r.kind, err))
		}
	}
	return differences
}

func (r mirrorReader) compareTable(want answer, got servers.Answer) error {
	// The mirror's own columns start with an underscore. Any other must be MySQL's.
	var columns, wantColumns []string
	var positions []int
	for i, name := range got.Columns {
		if !strings.HasPrefix(name, "_") {
			columns, positions = append(columns, name+" "+strings.ReplaceAll(got.Types[i], ", ", ",")), append(positions, i)
		}
	}
	for _, c := range want.columns {
		wantColumns = append(wantColumns, c.name+" "+r.typeOf(c))
	}
	if !slices.Equal(columns, wantColumns) {
		return fmt.Errorf("the columns of %s are %q, want %q", want.table, columns, wantColumns)
	}
	rows := map[string]int{}
	for _, row := range got.Rows {
		values := make([]string, len(positions))
		for i, c := range want.columns {
			values[i] = c.asMySQLText(row[positions[i]])
		}
		rows[want.normalize(values)]++
	}
	if err := shop.Diff(rows, want.rows); err != nil {
		return fmt.Errorf("the rows of %s: %w", want.table, err)
	}
	return nil
}

// typeOf returns the reader's name for the type that a column must have.
func (r mirrorReader) typeOf(c column) string {
	name := c.warehouseType()
	if c.is("datetime") {
		name = "datetime"
	}
	return cmp.Or(map[string]map[string]string{
		servers.SparkReader:     {"datetime": "timestamp_ntz"},
		servers.PyIcebergReader: {"datetime": "timestamp", "timestamp": "timestamptz", "bigint": "long"},
		servers.DuckDBReader:    {"datetime": "timestamp", "timestamp": "timestamp with time zone", "int": "integer", "string": "varchar", "binary": "blob"},
	}[r.kind][name], name)
}

// asMySQLText turns a reader's value into what [column.asText] gives.
func (c column) asMySQLText(value string) string {
	switch {
	case value != "NULL" && c.is("varchar"):
		return fmt.Sprintf("%X", value)
	case c.is("varbinary"):
		return strings.ToUpper(value)
	}
	return value
}
