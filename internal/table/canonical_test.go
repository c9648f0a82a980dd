package table_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

func TestCanonicalValues(t *testing.T) {
	const refused = "refused"
	hiveText := then(tabletest.Unwrap, "HiveText", "time.zone", "Asia/Shanghai")
	converted := func(settings ...string) connect.Props {
		return then(tabletest.Unwrap, "TimestampConverter$Value", append(settings, "field", "c")...)
	}
	for _, c := range []struct {
		was, is string
		source  connect.Props
		// pairs has landed values and their canonical texts in turn.
		pairs []string
	}{
		{"int", "decimal", nil, []string{"500", "500", "2147483647", refused, "null", table.NullText}},
		{"decimal", "decimal", nil, []string{`"5.10"`, "5.1", "1E-2", "0.01", `"/2o="`, "-1.5", `"1.005"`, "1.01", `""`, refused, `"1234"`, "1234"}},
		{"tinyint", "int", nil, []string{"true", "1", "2", "2"}},
		{"varchar", "int", nil, []string{`"7"`, "7", `"x"`, refused}},
		{"varchar", "varchar", nil, []string{`"\u00e9"`, "é", `"null"`, "null", `""`, ""}},
		{"varchar", "varbinary", nil, []string{`"ab"`, "6162"}},
		{"varbinary", "varbinary", nil, []string{`"AP8="`, "00ff", `"A"`, refused}},
		{"float", "float", nil, []string{"1.6777215E7", "1.6777215e+07", "16777215", "1.6777215e+07"}},
		{"bigint unsigned", "bigint unsigned", nil, []string{"-2", "18446744073709551614", "18446744073709551615", "18446744073709551615"}},
		{"date", "datetime", nil, []string{"1", "1970-01-02 00:00:00"}},
		{"date", "date", hiveText, []string{"-354285", "1000-01-01", `"9999-12-31"`, "9999-12-31", `{"year":2020,"month":2,"day":30}`, refused}},
		{"datetime", "datetime", hiveText, []string{"-500000", "1969-12-31 23:59:59.5", `"1969-12-31 23:59:59.500"`, "1969-12-31 23:59:59.5"}},
		{"time", "time", nil, []string{"-360001500000", "-100:00:01.5", `"01:02:03.500Z"`, "01:02:03.5", `{"hours":-1,"nanos":-1000}`, "-01:00:00.000001"}},
		{"timestamp", "timestamp", nil, []string{`"2024-01-01T08:00:10.500+08:00"`, "2024-01-01 00:00:10.5", `"2024-01-01 00:00:10"`, refused}},
		{"timestamp", "timestamp", hiveText, []string{`"2024-01-01T00:00:10Z"`, "2024-01-01 00:00:10", `"2024-01-01 08:00:10"`, "2024-01-01 00:00:10"}},
		{"datetime", "datetime", converted("target.type", "string", "unix.precision", "microseconds", "format", "dd.MM.yyyy HH:mm"),
			[]string{`"29.02.2024 13:14"`, "2024-02-29 13:14:00", "1000000", "1970-01-01 00:00:01"}},
		{"datetime", "datetime", converted("target.type", "Timestamp", "unix.precision", "microseconds"), []string{"1500", "1970-01-01 00:00:01.5"}},
		{"datetime", "datetime", converted("target.type", "string", "unix.precision", "microseconds", "format", "yyyy"), []string{`"2024"`, "2024"}},
		{"json", "json", nil, []string{`"{\"a\":[1.0E2,null]}"`, `{ "a" [ 100 null ] } `, `"{\"a\": [100.0, null]}"`, `{ "a" [ 100 null ] } `}},
	} {
		source := c.source
		if source == nil {
			source = tabletest.Unwrap
		}
		p := tabletest.New(t, source, nil)
		p.Create("orders", id, column(1, "c", c.was)).Alter(id, column(1, "c", c.is))
		orders := p.Table()
		old := orders.Columns[1].FirstField(orders.Shards[0])
		for i := 0; i < len(c.pairs); i += 2 {
			got, ok := old.Canonical(json.RawMessage(c.pairs[i]), orders.Columns[1].Type)
			if !ok {
				got = refused
			}
			if got != c.pairs[i+1] {
				t.Errorf("the %s %s is %q as a %s, want %q", c.was, c.pairs[i], got, c.is, c.pairs[i+1])
			}
		}
	}
}

func TestEveryShapeGivesTheSameRow(t *testing.T) {
	withSchema := connect.Props{"value.converter": "JsonConverter", "value.converter.schemas.enable": "true"}
	envelope := table.Shape{Before: "before", After: "after", Source: "source", Operation: "op"}
	wrapped := envelope
	wrapped.Wrapped = true
	for name, c := range map[string]struct {
		source, sink connect.Props
		want         table.Shape
	}{
		"rows":                 {tabletest.Unwrap, nil, table.Shape{}},
		"wrapped rows":         {tabletest.Unwrap.With(withSchema), nil, table.Shape{Wrapped: true}},
		"envelopes":            {nil, nil, envelope},
		"wrapped envelopes":    {withSchema, nil, wrapped},
		"the wrapper's inside": {withSchema, then(merge, "ExtractField$Value", "field", "payload"), envelope},
	} {
		p := tabletest.New(t, c.source, c.sink)
		p.Create("orders", id, column(1, "op", "date")).Land(debezium.OpDelete, connect.Int32(7), connect.Int32(1))
		orders := p.Table()
		if orders.Shape != c.want || orders.Metadata != allMetadata || orders.Columns[1].Type.Kind != table.AsDate {
			t.Errorf("%s: got %+v with %+v", name, orders.Shape, orders.Metadata)
		}
		for _, lines := range p.Files.Content {
			row, err := orders.ParseRow([]byte(lines[0]))
			if row.Int("id") != 7 || row.Int("op") != 1 || !orders.Metadata.IsDelete(row) || orders.Metadata.ShardOf(row) != orders.Shards[0].ID {
				t.Errorf("%s: got %s, %v", name, row, err)
			}
		}
	}
}

func TestEnvelopesWithoutARow(t *testing.T) {
	p := tabletest.New(t, nil, nil)
	p.Create("orders", id)
	orders := p.Table()
	for line, want := range map[string]int{
		"null": 0, `{"schema":null,"payload":null}`: 0, `{"before":null,"after":null,"op":"t"}`: 0, `{"before":{"id":1},"after":{"id":2},"op":"u"}`: 2,
	} {
		if rows, err := orders.ParseRows([]byte(line)); len(rows) != want || err != nil {
			t.Errorf("%s gives %s, %v", line, rows, err)
		}
	}
}

func TestATableOfOtherRecordsLeavesTheRest(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap, then(merge, "ReplaceField$Value", "exclude", "message"))
	p.Create("orders", id)
	p.Create("outbox", column(0, "message", "varchar"))
	tables, failures, err := table.Build(t.Context(), []*table.Source{p.Source}, p.Files, nil)
	if len(tables) != 1 || len(failures) != 1 || failures[0].Name != "outbox" || !errors.Is(failures[0], table.ErrNoRows) {
		t.Errorf("got %d tables, %v, %v", len(tables), failures, err)
	}
}
