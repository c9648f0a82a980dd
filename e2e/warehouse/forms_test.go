//go:build servers

package warehouse_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestFormsInDuckDB(t *testing.T) { duckDB.checkForms(t) }

// madeUp collects the files, the SQL and the expected rows of pipelines in memory, for one run of an engine.
type madeUp struct {
	t      *testing.T
	engine engine
	folder *pipeline
	script string
	want   map[string][]string
}

func newMadeUp(t *testing.T, e engine) *madeUp {
	m := &madeUp{t: t, engine: e, folder: &pipeline{worker: &testenv.Worker{}, dir: t.TempDir()}, script: e.farZone, want: map[string][]string{}}
	e.install(t, m.folder)
	return m
}

// checkForms needs no server. It has the files that only a long history of settings and accidents would leave.
func (e engine) checkForms(t *testing.T) {
	m := newMadeUp(t, e)
	m.changedForms()
	m.shardedDatabases()
	m.keyless()
	m.takenNames()
	m.oddPartitions()
	m.oldFullTable()
	e.expect(t, m.folder, m.script, m.want)
}

// add writes a pipeline's files, and adds the statements that write makes for its table.
func (m *madeUp) add(p *tabletest.Pipeline, model *table.Table, options sqlgen.Options, write func(*sqlgen.Generator) error) {
	m.t.Helper()
	for key, lines := range p.Files.Content {
		m.folder.write(m.t, key, strings.Join(lines, "\n")+"\n")
	}
	options.Dialect, options.Extension = sqlgen.Hive{StoredAs: "ORC"}, ".json"
	if m.engine.dialect == "duckdb" {
		options.Dialect = sqlgen.DuckDB{}
	}
	options.Location = filepath.Join(m.folder.dir, p.Files.Directory(model.Name)) + "/"
	g, err := sqlgen.New(model, options)
	check(m.t, err)
	check(m.t, write(g))
	m.script += strings.Join(g.Statements, ";\n") + ";\n"
}

func (m *madeUp) expect(from, columns string, rows ...string) {
	label := fmt.Sprint(strings.Fields(from)[0], len(m.want))
	m.script += m.engine.selection(label, columns, from)
	m.want[label] = rows
}

// land lands a change whose fields are given as JSON, in whatever form.
func (m *madeUp) land(p *tabletest.Pipeline, to *tabletest.Table, operation, fields string) {
	m.t.Helper()
	lines := p.Files.Content[to.Land(operation)]
	row, err := table.ParseRow([]byte(lines[0]))
	check(m.t, err)
	given, err := table.ParseRow([]byte("{" + fields + "}"))
	check(m.t, err)
	maps.Copy(row, given)
	line, err := json.Marshal(row)
	check(m.t, err)
	lines[0] = string(line)
}

func decimal(id int, name string, precision, scale int) connect.Column {
	c := tabletest.Column(id, name, "decimal")
	c.SQLType.Precision, c.SQLType.Scale = precision, scale
	return c
}

func (m *madeUp) zone(id string) javatime.Zone {
	zone, err := javatime.ParseZone(id)
	check(m.t, err)
	return zone
}

var idColumn = tabletest.Column(0, "id", "int")

func (m *madeUp) changedForms() {
	column := tabletest.Column
	p := tabletest.New(m.t, tabletest.Unwrap.With(connect.Props{
		"transforms": "unwrap,dots,text,flag", "transforms.text.type": "HiveText", "transforms.text.time.zone": "Asia/Shanghai",
		"transforms.flag.type": "Cast$Value", "transforms.flag.spec": "__deleted:boolean",
		"transforms.dots.type": "TimestampConverter$Value", "transforms.dots.field": "due", "transforms.dots.target.type": "string",
		"transforms.dots.unix.precision": "microseconds", "transforms.dots.format": "dd.MM.yyyy HH:mm",
	}), nil)
	forms := p.Create("forms", idColumn, decimal(1, "amount", 20, 4), column(2, "day", "date"), column(3, "made", "datetime"),
		column(4, "seen", "timestamp"), column(5, "span", "time"), column(6, "due", "datetime"))
	for _, fields := range []string{
		`"id":1,"amount":1234567890123456.7891,"day":-354285,"made":-30610223999999999,"seen":"2024-03-10T06:59:59.5Z","span":-3020399000000,"due":1`,
		`"id":2,"amount":"/2o=","day":"9999-12-31","made":"9999-12-31 23:59:59.999999","seen":"2024-03-10 15:00:00","span":"01:02:03.500","due":"29.02.2024 13:14"`,
		`"id":3,"amount":"","day":"2023-02-29","made":"soon","seen":"2024-11-03T09:30:00+03:00","span":"08:00:00Z"`,
		`"id":4,"amount":1E-4,"day":2932896,"made":253402300799999999,"span":0`,
		`"id":5,"amount":"1.5"`,
	} {
		m.land(p, forms, debezium.OpCreate, fields)
	}
	m.land(p, forms, debezium.OpDelete, `"id":5,"amount":""`)
	m.add(p, p.Table(), sqlgen.Options{Zone: m.zone("America/New_York")}, (*sqlgen.Generator).Views)
	m.expect("forms_latest", "id, amount, day, made, seen, span, due, millrace_unreadable",
		"1|1234567890123456.7891|1000-01-01|1000-01-01 00:00:00.000001|2024-03-10 01:59:59.5|-838:59:59|1970-01-01 00:00:00.000001|NULL",
		"2|-0.0150|9999-12-31|9999-12-31 23:59:59.999999|2024-03-10 03:00:00|01:02:03.5|2024-02-29 13:14:00|NULL",
		"3|NULL|NULL|NULL|2024-11-03 01:30:00|08:00:00|NULL|amount,day,made",
		"4|0.0001|9999-12-31|9999-12-31 23:59:59.999999|NULL|00:00:00|NULL|NULL")
	m.expect("forms_latest WHERE made >= current_date", "id", "2", "4")
	m.expect("forms_changes WHERE seen > CAST('2024-03-10 02:00:00' AS TIMESTAMP) AND made IS NOT NULL", "id", "2") // The planner moves this filter down.
}

// shardedDatabases has stored floors: one of another sink, and one for rows from before source.order was set.
func (m *madeUp) shardedDatabases() {
	p := tabletest.New(m.t, tabletest.Unwrap, connect.Props{"topics.regex": `east\..*`, "transforms.merge.regex": `east\.shop_\d+\.(.*)`})
	var floors []table.StoredFloor
	for i, database := range []string{"shop_0", "shop_1", "shop_2"} {
		shard := p.CreateIn(database, "sharded", idColumn)
		store := func() {
			floors = append(floors, table.NewStoredFloor(table.ShardID{Server: "east", Database: database, Table: "sharded"}, p.Floor()))
		}
		if i < 2 {
			store()
		}
		m.land(p, shard, debezium.OpCreate, `"id":1`)
		m.land(p, shard, debezium.OpCreate, `"id":2,"__source_order":null`)
		if i == 0 {
			store()
		}
		m.land(p, shard, debezium.OpCreate, `"id":3,"__source_order":null`)
	}
	for i, floor := range append(floors, table.StoredFloor{}) {
		line, err := json.Marshal(floor)
		check(m.t, err)
		m.folder.write(m.t, fmt.Sprintf("ods/_millrace/floors/sharded/sink%d.json", i), string(line)+"\n")
	}
	options := sqlgen.Options{FloorsLocation: filepath.Join(m.folder.dir, "ods/_millrace/floors/sharded") + "/"}
	m.add(p, p.Table(), options, (*sqlgen.Generator).Views)
	m.expect("sharded_latest", "__db, id", "shop_0|3", "shop_1|1", "shop_1|2", "shop_1|3", "shop_2|1", "shop_2|2", "shop_2|3")
	m.expect("sharded_changes WHERE id = 1", "__db", "shop_0", "shop_1", "shop_2")
}

// oddPartitions has the directories that FieldPartitioner gives to an empty text, x:y, [x], a* and ab.
// Its full table starts from a table that has a POINT, and a row that no file has.
func (m *madeUp) oddPartitions() {
	p := tabletest.New(m.t, tabletest.Unwrap, nil)
	places := p.Create("places", idColumn, tabletest.Column(1, "spot", "point"))
	floor := p.Floor()
	paths := []string{"kind=__HIVE_DEFAULT_PARTITION__", "kind=x%3Ay", "kind=%5Bx%5D", "kind=a%2A", "kind=ab"}
	for i, path := range paths {
		p.Files.Path = path
		m.land(p, places, debezium.OpCreate, fmt.Sprintf(`"id":%d,"spot":{"x":2.5}`, i))
	}
	model := p.Table()
	model.Shards[0].Floor = floor
	m.add(p, model, sqlgen.Options{ListPartitions: func() ([]string, error) { return paths, nil }}, (*sqlgen.Generator).Views)
	m.expect("places_changes", "id", "0", "1", "2", "3", "4")
	m.script += "CREATE TABLE loaded AS SELECT id + 1 AS id, spot FROM places_changes;\n"
	m.add(p, model, sqlgen.Options{}, func(g *sqlgen.Generator) error {
		g.FullTableFrom("loaded")
		return nil
	})
	m.expect("places_full WHERE id > 3", "id, spot['x'], __row", "4|2.5|1", "5|2.5|NULL")
}

// keyless has wrapped envelopes, of which some are delivered twice, and its floor as a literal.
func (m *madeUp) keyless() {
	p := tabletest.New(m.t, connect.Props{"value.converter": "JsonConverter", "value.converter.schemas.enable": "true"}, nil)
	log := p.Create("log", idColumn, tabletest.Column(1, "spot", "point"))
	log.Versions[0].Key = nil
	log.Land(debezium.OpCreate, connect.Int32(9))
	floor := p.Floor()
	for _, n := range []int32{1, 1, 1, 2, 3} {
		log.Land(debezium.OpCreate, connect.Int32(n))
	}
	log.Land(debezium.OpDelete, connect.Int32(2))
	update := p.Files.Content[log.Land(debezium.OpCreate, connect.Int32(4))]
	update[0] = strings.NewReplacer(`"before":null`, `"before":{"id":1}`, `"op":"c"`, `"op":"u"`).Replace(update[0])
	for key, lines := range p.Files.Content {
		p.Files.Content[key] = slices.Concat(lines, lines, []string{"null", `{"before":null,"after":null,"op":"t"}`})
	}
	model := p.Table()
	model.Shards[0].Floor = floor
	m.add(p, model, sqlgen.Options{}, (*sqlgen.Generator).Views)
	m.expect("log_latest", "id", "1", "1", "3", "4")
}

// takenNames has columns that are named like the pipeline's own fields: from the start, for a while, and in the key.
func (m *madeUp) takenNames() {
	column := func(id int, name string) connect.Column { return tabletest.Column(id, name, "int") }
	row := func(id, n int32) []connect.Value {
		return []connect.Value{connect.Int32(id), connect.Int32(n), connect.Int32(n + 1), connect.Int32(n + 2), connect.Int32(n + 3)}
	}
	for name, source := range map[string]connect.Props{"taken_envelopes": nil, "taken_rows": tabletest.Unwrap} {
		p := tabletest.New(m.t, source, nil)
		taken := p.Create(name, column(0, "__table"), column(1, "__deleted"), column(2, "__POS"), column(3, "millrace_rank"), column(4, "__db"))
		for id := range int32(3) {
			taken.Land(debezium.OpCreate, row(id, 10)...)
		}
		taken.Alter(column(0, "__table"), column(1, "__deleted"), column(2, "__POS"), column(3, "millrace_rank"), column(4, "renamed"))
		taken.Land(debezium.OpCreate, row(1, 20)...)
		taken.Land(debezium.OpDelete, row(2, 10)...)
		m.add(p, p.Table(), sqlgen.Options{}, (*sqlgen.Generator).Views)
		m.expect(name+"_latest", "__table_2, __deleted_2, __POS_2, millrace_rank_2, renamed, __table, __deleted",
			"0|10|11|12|13|"+name+"|false", "1|20|21|22|23|"+name+"|false")
	}
}

// oldFullTable migrates a full table that holds values as they landed, and whose first rows' files have expired.
// It then moves that table to a zone in which its two keys look the same.
func (m *madeUp) oldFullTable() {
	column := tabletest.Column
	p := tabletest.New(m.t, tabletest.Unwrap, nil)
	columns := []connect.Column{
		column(0, "seen", "timestamp"), column(1, "day", "date"), column(2, "serial", "bigint unsigned"), column(3, "bytes", "varbinary"), column(4, "spot", "point"),
		decimal(6, "exact", 38, 10),
	}
	const exact = "1234567890123456789012345678.0123456789"
	events := p.Create("events", columns...)
	for _, seen := range []string{"05:30", "06:30"} {
		m.land(p, events, debezium.OpCreate, `"seen":"2024-11-03T`+seen+`:00Z","day":1,"serial":-1,"bytes":"AP8=","spot":{"x":2.5},"exact":"`+exact+`"`)
	}
	created := p.Table().ChangedAt()
	m.add(p, p.Table(), sqlgen.Options{}, (*sqlgen.Generator).Views)
	m.script += "CREATE TABLE events_full AS SELECT * FROM events_files;\n"

	p.Files.Content, p.Files.Path = map[string][]string{}, "dt=2026-03-02"
	columns = append(slices.Clone(columns), column(5, "area", "point"))
	columns[1] = column(1, "moment", "datetime")
	altered := events.Alter(columns...)
	m.land(p, events, debezium.OpCreate, `"seen":"2025-01-01T05:00:00Z","moment":1`)
	migrate := func(since sqlgen.Since) func(*sqlgen.Generator) error {
		return func(g *sqlgen.Generator) error { return g.MigrateFullTable(since) }
	}
	// From here on, the views read a directory that lacks the first files.
	p.Files.Topics = "later"
	p.Files.Content = map[string][]string{"later/events/dt=2026-03-02/new.json": slices.Concat(slices.Collect(maps.Values(p.Files.Content))...)}
	m.add(p, p.Table(), sqlgen.Options{}, (*sqlgen.Generator).Views)
	m.add(p, p.Table(), sqlgen.Options{}, migrate(sqlgen.Since{Time: created}))
	newYork := sqlgen.Options{Zone: m.zone("America/New_York")}
	m.add(p, p.Table(), newYork, (*sqlgen.Generator).Views)
	m.add(p, p.Table(), newYork, migrate(sqlgen.Since{Time: altered, Zone: &javatime.Zone{}}))
	old := "2024-11-03 01:30:00|1970-01-02 00:00:00|18446744073709551615|00FF|2.5|" + exact
	m.expect("events_full", "seen, moment, serial, hex(bytes), spot['x'], exact", old, old, "2025-01-01 00:00:00|1970-01-01 00:00:00.000001|NULL|NULL|NULL|NULL")
}
