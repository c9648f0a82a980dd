package column_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
)

func TestAPlanIsTheSameAfterAnyOthers(t *testing.T) {
	settings := []string{
		"include.schema.comments=true", "converters=flag", "flag.selector=d.t.flag",
		"flag.type=io.debezium.connector.binlog.converters.TinyIntOneToBooleanConverter", "flag.length.checker=false",
		"column.propagate.source.type=d.t.typed",
	}
	seasoned := column.Planner{Options: new(column.Options)}
	must(t, connect.Parse(seasoned.Options, props(settings...)))
	random, seen, shared := newSampler(1), map[*connect.Schema]bool{}, 0
	for range 4000 {
		s := pick(random, random.families()...)()
		definition := pick(random, "flag ", "typed ", "plain ") + s.sql + pick(random, "", " NOT NULL") +
			pick(random, "", " DEFAULT 1", " DEFAULT 2") + pick(random, "", " COMMENT ''", " COMMENT 'a'")
		table := source(t, "CREATE TABLE t ("+definition+")", false)
		got, err := seasoned.Plan(table)
		must(t, err)
		want := planSource(t, table, settings...)
		if !got.ValueFields[0].Schema.Equal(want.ValueFields[0].Schema) {
			t.Fatalf("%.80s has the schema %+v, want %+v", definition, got.ValueFields[0].Schema, want.ValueFields[0].Schema)
		}
		body := rowsBody(column.WriteRows, 1, image(s.cell()))
		gotRows, gotErr := newDecoder(got).event(tableMap(s.logged), column.WriteRows, body)
		wantRows, wantErr := newDecoder(want).event(tableMap(s.logged), column.WriteRows, body)
		if (gotErr == nil) != (wantErr == nil) || gotErr == nil && !sameValues(gotRows[0].Value, wantRows[0].Value) {
			t.Fatalf("%.80s gives %v (%v), want %v (%v)", definition, gotRows, gotErr, wantRows, wantErr)
		}
		if seen[got.ValueFields[0].Schema] {
			shared++
		}
		seen[got.ValueFields[0].Schema] = true
	}
	if shared < 500 {
		t.Errorf("only %d columns shared an earlier one's schema", shared)
	}
}
