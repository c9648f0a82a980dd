//go:build compat

package appending_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// comparison is a config and its records. NS stands for each side's namespace.
type comparison struct {
	name    string
	config  props
	records []string
	// rows are the tables, with how many rows each gets.
	rows map[string]int
	// java and ours are what each side has in the column v of table t, where the two differ on purpose.
	java, ours string
}

var (
	oneTable = props{"iceberg.tables": "NS.t"}
	evolving = merged(oneTable, props{"iceberg.tables.evolve-schema-enabled": "true"})
	cdc      = props{
		"transforms": "cdc", "transforms.cdc.type": "org.apache.iceberg.connect.transforms.DebeziumTransform", "transforms.cdc.cdc.target.pattern": "NS.{db}_{table}",
		"iceberg.tables.dynamic-enabled": "true", "iceberg.tables.route-field": "_cdc.target", "iceberg.tables.default-partition-by": "_cdc.op",
	}
)

func change(op, before, after string) string {
	return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"ts_ms":1709214300500,"source":{"db":"Shop","table":"orders"}}`, op, before, after)
}

func typedChange(op, before, after string) string {
	const row = `"type":"struct","optional":true,"fields":[{"field":"id","type":"int32"},{"field":"note","type":"string","optional":true}]`
	return withSchema(`{"field":"id","type":"int32"}`, `{"id":1}`) + " => " + withSchema(`{"field":"op","type":"string"},{"field":"before",`+row+`},{"field":"after",`+row+`},`+
		`{"field":"ts_ms","type":"int64"},{"field":"source","type":"struct","fields":[{"field":"db","type":"string"},{"field":"table","type":"string"}]}`, change(op, before, after))
}

var comparisons = []comparison{
	{name: "types", config: merged(oneTable, props{"iceberg.tables.default-partition-by": everyPartition}), records: everyTypeRecords, rows: map[string]int{"t": 2}},
	{name: "evolution", config: merged(evolving, props{"iceberg.tables.schema-case-insensitive": "true"}), rows: map[string]int{"t": 2}, records: []string{
		withSchema(`{"field":"id","type":"int32"},{"field":"f","type":"float"},{"field":"s","type":"struct","fields":[{"field":"x","type":"int8"}]}`, `{"id":1,"f":0.5,"s":{"x":1}}`),
		withSchema(`{"field":"ID","type":"int64"},{"field":"f","type":"double","optional":true},{"field":"clock","type":"int32","name":"org.apache.kafka.connect.data.Time"},`+
			`{"field":"s","type":"struct","fields":[{"field":"x","type":"int8"},{"field":"y","type":"array","items":{"type":"int8"}}]}`, `{"ID":5000000000,"clock":1500,"s":{"x":2,"y":[3]}}`),
	}},
	{name: "schemaless", config: evolving, rows: map[string]int{"t": 3}, records: []string{
		`{"n":1,"x":1.5,"s":"a","none":null,"empty":[],"o":{"l":[{"b":true}]}}`, "", `{"n":"2","x":3,"s":1.50,"none":"late"}`, `{"n":3.0,"x":"0.1","s":[true,null],"o":{"more":1}}`,
	}},
	{name: "routes", rows: map[string]int{"a": 2, "b": 1}, records: []string{
		withSchema(`{"field":"to","type":"string"}`, `{"to":"a"}`), withSchema(`{"field":"to","type":"string"}`, `{"to":"abc"}`),
		withSchema(`{"field":"to","type":"string"},{"field":"extra","type":"int8"}`, `{"to":"ab","extra":1}`),
	}, config: props{
		"iceberg.tables": "NS.a,NS.b", "iceberg.tables.route-field": "to", "iceberg.table.NS.a.route-regex": "ab?", "iceberg.table.NS.b.route-regex": "ab",
		"iceberg.table.NS.b.partition-by": "to", "iceberg.tables.schema-force-optional": "true", "iceberg.tables.evolve-schema-enabled": "false",
		"iceberg.tables.auto-create-props.format-version": "3",
	}},
	{name: "cdc", config: cdc, rows: map[string]int{"shop_orders": 3}, records: []string{
		typedChange("r", "null", `{"id":1,"note":"a"}`), typedChange("u", `{"id":1}`, `{"id":1,"note":null}`), "", typedChange("d", `{"id":1}`, "null"),
	}},
	{name: "cdcschemaless", config: cdc, rows: map[string]int{"shop_orders": 2}, records: []string{
		`{"id":1}` + " => " + change("c", "null", `{"id":1}`), change("t", "null", "null"), `{"id":1}` + " => " + change("d", `{"id":1}`, "null"),
	}},
	{name: "unsigned", config: oneTable, rows: map[string]int{"t": 1}, records: []string{`{"v":18446744073709551615}`}, java: "-1", ours: "18446744073709551615"},
	{name: "list", config: oneTable, rows: map[string]int{"t": 1}, records: []string{`{"v":[1,2.5]}`}, java: "[1,2]", ours: "[1.0,2.5]"},
}

func TestBesideJavasSink(t *testing.T) {
	l := newLab(t)
	l.kafka.CreateTopic(t, "control-iceberg", 1)
	java := testenv.StartJavaConnect(t, merged(l.kafka.WorkerProps(), props{"plugin.path": testenv.IcebergSinkPluginPath(t)}))
	ours := testenv.StartWorker(t, l.kafka.WorkerProps())
	reader := l.catalog.StartReader(t, servers.PyIcebergReader)
	t.Run("tables", func(t *testing.T) { compareTables(t, l, java, ours, reader) })
	t.Run("takeover", func(t *testing.T) { takeOver(t, l, java, ours, reader) })
}

func compareTables(t *testing.T, l *lab, java, ours *testenv.Worker, reader testenv.IcebergReader) {
	workers := map[string]*testenv.Worker{"java": java, "ours": ours}
	var reading sync.Mutex
	for _, c := range comparisons {
		t.Run(c.name, func(t *testing.T) {
			l.kafka.CreateTopic(t, c.name, 1)
			l.produce(t, c.name, c.records...)
			for side, worker := range workers {
				config := l.config(c.name, strings.Contains(c.records[0], `"schema"`))
				for key, value := range c.config {
					config[strings.ReplaceAll(key, "NS", side+c.name)] = strings.ReplaceAll(value, "NS", side+c.name)
				}
				worker.CreateConnector(t, side+c.name, config)
			}
			t.Parallel() // All connectors start before any is awaited, since Java's take long to.
			reading.Lock()
			defer reading.Unlock()
			for table, count := range c.rows {
				found := map[string]string{}
				for side, worker := range workers {
					name := side + c.name + "." + table
					m := l.awaitRows(t, worker, side+c.name, name, count)
					answer := reader.Query(t, "SELECT * FROM "+name)
					found[side] = strings.ReplaceAll(describe(m)+"\n"+strings.Join(namedRows(answer), "\n"), side+c.name, "NS")
					if want := map[string]string{"java": c.java, "ours": c.ours}[side]; want != "" && answer.Rows[0][0] != want {
						t.Errorf("%s has %v, want %s", name, answer.Rows, want)
					}
				}
				t.Log(found["ours"])
				if c.java == "" && found["java"] != found["ours"] {
					t.Errorf("Java's %s is\n%s\nand ours is\n%s", table, found["java"], found["ours"])
				}
			}
			java.Call(t, http.MethodDelete, "/connectors/java"+c.name, nil, nil)
		})
	}
}

// describe leaves out ids, and sorts columns by name: Java orders those that it infers or adds by their hashes.
func describe(m *iceberg.Metadata) string {
	lines, schema, spec := []string{fmt.Sprint("version ", m.FormatVersion)}, m.Schema(), m.Spec()
	fields, _ := iceberggo.IndexByID(schema)
	for id, field := range fields {
		name, _ := schema.FindColumnName(id)
		lines = append(lines, fmt.Sprint("column ", name, " ", field.Type.Type(), " required ", field.Required))
	}
	for i, field := range spec.Fields() {
		source, _ := schema.FindColumnName(field.SourceID())
		lines = append(lines, fmt.Sprint("partition ", i, " ", field.FieldID, " ", field.Name, " ", field.Transform, " of ", source))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func namedRows(answer servers.Answer) (rows []string) {
	for _, row := range answer.Rows {
		members := map[string]any{}
		for i, text := range row {
			members[answer.Columns[i]] = text
			var nested any
			if strings.HasPrefix(text, "{") && json.Unmarshal([]byte(text), &nested) == nil {
				members[answer.Columns[i]] = nested
			}
		}
		rows = append(rows, fmt.Sprint(members))
	}
	slices.Sort(rows)
	return rows
}

// takeOver stops Java's sink while its catalog refuses commits, and again once it has caught up.
func takeOver(t *testing.T, l *lab, java, ours *testenv.Worker, reader testenv.IcebergReader) {
	const name, table = "moved", "moved.t"
	var refusing atomic.Bool
	var refusals atomic.Int32
	target, _ := url.Parse(l.catalog["uri"])
	proxy := httputil.NewSingleHostReverseProxy(target)
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusing.Load() && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/tables/t") {
			refusals.Add(1)
			http.Error(w, "refused by the test", http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer catalog.Close()
	config := merged(l.config(name, false), props{"iceberg.tables": table, "iceberg.catalog.uri": catalog.URL})
	l.kafka.CreateTopic(t, name, 1)
	l.produce(t, name, `{"id":1}`)
	java.CreateConnector(t, name, config)
	l.awaitRows(t, java, name, table, 1)

	refusing.Store(true)
	l.produce(t, name, `{"id":2}`)
	testenv.Eventually(t, func() error {
		if refusals.Load() == 0 {
			return fmt.Errorf("the sink has not tried to commit to %s", table)
		}
		return nil
	})
	java.StopConnector(t, name)
	refusing.Store(false)
	if report, err := check(t, l, java); err == nil || !strings.Contains(report, "announces files that it has not committed") {
		t.Errorf("millrace check (%v) does not object:\n%s", err, report)
	}
	l.produce(t, name, `{"id":3}`)
	ours.CreateConnector(t, name, config)
	testenv.Eventually(t, func() error {
		if status := ours.Do(t, http.MethodGet, "/connectors/"+name+"/status", nil).Body; !strings.Contains(string(status), "announces files") {
			return fmt.Errorf("the task does not wait: %s", status)
		}
		return nil
	})
	ours.StopConnector(t, name)

	java.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)
	l.awaitRows(t, java, name, table, 3)
	testenv.Eventually(t, func() error {
		report, err := check(t, l, java)
		if err != nil {
			return fmt.Errorf("%w: %s", err, report)
		}
		return nil
	})
	java.StopConnector(t, name)
	l.produce(t, name, `{"id":4}`)
	ours.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)
	l.awaitRows(t, ours, name, table, 4)
	if got := sortedRows(reader.Query(t, "SELECT * FROM "+table)); !slices.Equal(got, []string{"1", "2", "3", "4"}) {
		t.Errorf("after the takeover the table has %v", got)
	}
}

func check(t *testing.T, l *lab, java *testenv.Worker) (string, error) {
	var properties strings.Builder
	for key, value := range l.kafka.WorkerProps() {
		fmt.Fprintf(&properties, "%s=%s\n", key, value)
	}
	file := filepath.Join(t.TempDir(), "worker.properties")
	if err := os.WriteFile(file, []byte(properties.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	report, err := exec.CommandContext(t.Context(), testenv.Binary(t), "check", java.URL, "--worker", file).CombinedOutput()
	return string(report), err
}
