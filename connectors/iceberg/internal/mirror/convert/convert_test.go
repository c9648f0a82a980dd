package convert

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/cell"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

// mirror is a table in memory. It keeps every change, and has the latest of each key as its row.
type mirror struct {
	pipeline  *tabletest.Pipeline
	layout    *layout.Layout
	converter *Converter
	holdsNull map[string]bool
	rows      []datafile.Row
	deleted   map[string]bool // by order
}

func newMirror(t testing.TB, source connect.Props) *mirror {
	return &mirror{pipeline: tabletest.New(t, source, nil), holdsNull: map[string]bool{}, deleted: map[string]bool{}}
}

func (m *mirror) plan(t rapid.TB) {
	tables, failures, err := table.Build(context.Background(), []*table.Source{m.pipeline.Source}, NewLines(), nil)
	if err != nil || len(tables) != 1 {
		t.Fatalf("got %d tables, %v and %v", len(tables), failures, err)
	}
	in := layout.Input{Model: tables[0], HoldsNull: m.holdsNull}
	in.Traits = make([]table.ShardTraits, len(in.Model.Shards))
	if m.layout != nil {
		stored := m.layout.Stored
		in.Previous, _ = layout.ReadStored(stored.Schema.Iceberg, stored.LastFieldID, map[string]string{layout.StateProperty: stored.State.Encode()})
	}
	l, change, err := layout.Plan(in)
	if err != nil || change.Missing != nil {
		t.Fatalf("got %v, and misses %q", err, change.Missing)
	}
	for i, row := range m.rows {
		if change.Rewrite == nil {
			m.rows[i] = datafile.NewConverter(in.Previous.Schema, l.Stored.Schema).Append(nil, row)
			continue
		}
		m.rows[i], err = change.Rewrite(nil, row)
		if err != nil {
			t.Fatal(err)
		}
	}
	m.layout, m.converter = l, New(l)
}

func (m *mirror) line(shard *tabletest.Table, operation string, values ...connect.Value) string {
	return m.pipeline.Files.Content[shard.Land(operation, values...)][0]
}

func (m *mirror) put(t rapid.TB, line string) {
	change, err := m.converter.Convert(line)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	if change.Deleted != nil {
		m.deleted[m.texts(change.Deleted)[layout.OrderColumn]] = true
		change.Added = change.Deleted
	}
	m.rows = append(m.rows, slices.Clone(change.Added))
}

func (m *mirror) texts(row datafile.Row) map[string]string {
	texts := map[string]string{}
	for i, f := range m.layout.Stored.Schema.Fields {
		texts[f.Name] = cell.Text(f, row.Cell(i))
	}
	return texts
}

// latest returns the rows by their table and id.
func (m *mirror) latest() map[string]map[string]string {
	rows := map[string]map[string]string{}
	for _, row := range m.rows {
		texts := m.texts(row)
		key := cmp.Or(texts["__table"], "t_0") + " " + texts["id"]
		if texts[layout.OrderColumn] > rows[key][layout.OrderColumn] {
			rows[key] = texts
		}
	}
	maps.DeleteFunc(rows, func(_ string, texts map[string]string) bool { return m.deleted[texts[layout.OrderColumn]] })
	return rows
}

// mysqlShard is a table of numbers. rows has each row's values by the id of their column.
type mysqlShard struct {
	*tabletest.Table
	columns []connect.Column
	lastID  int
	rows    map[int]map[int]int
}

func valueOfType(c connect.Column, n int) connect.Value {
	switch c.Schema.Type {
	case connect.TypeInt32:
		return connect.Int32(int32(n))
	case connect.TypeInt64:
		return connect.Int64(int64(n))
	}
	return connect.String(fmt.Sprint(n))
}

func (s *mysqlShard) alter(t *rapid.T) {
	columns := slices.Clone(s.columns)
	name := rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "name")
	named := slices.IndexFunc(columns, func(c connect.Column) bool { return c.Name == name })
	at := rapid.IntRange(1, len(columns)).Draw(t, "position")
	switch kind := rapid.SampledFrom([]string{"drop", "rename", "widen"}).Draw(t, "kind"); {
	case at == len(columns) && named < 0:
		s.lastID++
		added := tabletest.Column(s.lastID, name, "int")
		if n := rapid.IntRange(0, 3).Draw(t, "default"); n > 0 {
			added.Backfill = connect.Int32(int32(n))
			for _, row := range s.rows {
				row[added.ID] = n
			}
		}
		columns = slices.Insert(columns, 1, added)
	case at == len(columns):
		return
	case kind == "drop":
		columns = slices.Delete(columns, at, at+1)
	case kind == "rename":
		if named >= 0 {
			columns[named].Name = columns[at].Name
		}
		columns[at].Name = name
	default:
		wider := map[string]string{"int": "bigint", "bigint": "varchar", "varchar": "varchar"}[columns[at].SQLType.Name]
		columns[at] = tabletest.Column(columns[at].ID, columns[at].Name, wider)
	}
	s.columns = columns
	s.Alter(columns...)
}

func TestRowsOfAnyVersionEndUnderTodaysColumns(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		m := newMirror(t, rapid.SampledFrom([]connect.Props{nil, tabletest.Unwrap}).Draw(r, "source"))
		var shards []*mysqlShard
		var topic []string
		create := func(*rapid.T) {
			columns := []connect.Column{tabletest.Column(0, "id", "int"), tabletest.Column(1, "a", "int"), tabletest.Column(2, "b", "int")}
			shards = append(shards, &mysqlShard{m.pipeline.Create(fmt.Sprint("t_", len(shards)), columns...), columns, 2, map[int]map[int]int{}})
		}
		create(r)
		for range rapid.IntRange(1, 25).Draw(r, "steps") {
			s := rapid.SampledFrom(shards).Draw(r, "shard")
			switch step := rapid.IntRange(0, 9).Draw(r, "step"); {
			case step == 0 && len(shards) < 3:
				create(r)
			case step < 4:
				s.alter(r)
			case step < 8:
				row, values := map[int]int{}, []connect.Value{}
				for _, c := range s.columns {
					row[c.ID] = rapid.IntRange(0, 3).Draw(r, "id")*min(c.ID+1, 2) + 10*c.ID
					values = append(values, valueOfType(c, row[c.ID]))
				}
				s.rows[row[0]] = row
				operation := debezium.OpCreate
				if step == 4 {
					operation = debezium.OpDelete
					delete(s.rows, row[0])
				}
				topic = append(topic, m.line(s.Table, operation, values...))
			default:
				m.plan(r)
				for _, line := range topic {
					if rapid.Bool().Draw(r, "arrives") {
						m.put(r, line)
					}
				}
			}
		}
		m.plan(r)
		early := m.latest()
		for _, line := range topic {
			m.put(r, line)
		}
		got, count := m.latest(), 0
		for i, s := range shards {
			for id, row := range s.rows {
				count++
				key := fmt.Sprint(s.Name, " ", id)
				for _, c := range m.layout.Columns {
					want := table.NullText
					if f := c.CurrentField(m.layout.Model.Shards[i]); f != nil {
						if n, has := row[f.Column.ID]; has {
							want = fmt.Sprint(n)
						}
					}
					if got[key][c.Name] != want {
						r.Fatalf("%s has %q in %s, want %q; it was %v", key, got[key][c.Name], c.Name, want, early[key])
					}
				}
			}
		}
		if len(got) != count {
			r.Fatalf("got %d rows, want %d", len(got), count)
		}
	})
}

func TestRecordsThatMakeNoRow(t *testing.T) {
	m := newMirror(t, tabletest.Unwrap)
	amount := tabletest.Column(1, "amount", "int")
	amount.NotNull = true
	line := m.line(m.pipeline.Create("t_0", tabletest.Column(0, "id", "int"), amount), debezium.OpCreate, connect.Int32(1), connect.Int32(2))
	m.plan(t)
	for _, c := range []struct{ old, new, want string }{
		{line, "null", "<nil>"},
		{line, "[]", errNoObject.Error()},
		{"__source_order", "other", ErrOtherShape.Error()},
		{`"amount":2,`, "", ErrOtherShape.Error()},
		{`"t_0"`, `"t_9"`, ErrUnknownShard.Error()},
		{`"amount":2`, `"amount":null`, "no value for the column amount"},
		{`"amount":2`, `"amount":2147483648`, "the column amount of shop.t_0 has a value that its type int cannot hold"},
	} {
		change, err := m.converter.Convert(strings.Replace(line, c.old, c.new, 1))
		if !strings.Contains(fmt.Sprint(err), c.want) || err == nil && change.Added != nil {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestAColumnMayHaveTheNameOfAFieldOfTheEnvelope(t *testing.T) {
	m := newMirror(t, nil)
	id := tabletest.Column(0, "id", "int")
	plain := m.pipeline.Create("t_0", id)
	named := m.pipeline.Create("t_1", id, tabletest.Column(1, "__deleted", "varchar"), tabletest.Column(2, "__table", "varchar"))
	lines := []string{
		m.line(plain, debezium.OpCreate, connect.Int32(1)),
		m.line(named, debezium.OpCreate, connect.Int32(1), connect.String("true"), connect.String("mine")),
	}
	m.plan(t)
	for _, line := range lines {
		m.put(t, line)
	}
	got := m.latest()
	if row := got["t_1 1"]; len(got) != 2 || row["__deleted"] != "true" || row["__table_2"] != "mine" {
		t.Errorf("got %v", got)
	}
}

func TestOnlyTheTimeTellsAChangeThatALaterEpochReadAgain(t *testing.T) {
	start := connect.VersionStart{Order: "02-50", Earliest: time.UnixMilli(1000)}
	for at, want := range map[place]bool{{"02-49", "5000"}: true, {"02-51", "999"}: false, {"01-90", ""}: true, {"03-01", "999"}: true, {"03-01", "1000"}: false, {"03-01", ""}: false} {
		if got := at.precedes(start); got != want {
			t.Errorf("%v: got %t", at, got)
		}
	}
}
