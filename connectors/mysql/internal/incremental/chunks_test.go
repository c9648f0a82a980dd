package incremental

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
)

func TestChunkLimit(t *testing.T) {
	for _, c := range []struct {
		name                             string
		rate, previous, rows, size, want int
	}{
		{name: "first window", want: 64},
		{name: "small rows", previous: 64, rows: 64, size: 640, want: 1024},
		{name: "up to the setting", previous: 1024, rows: 1024, size: 10240, want: 10000},
		{name: "large rows", previous: 64, rows: 7, size: 8 << 20, want: 3},
		{name: "a row above the bound", previous: 1, rows: 1, size: 64 << 20, want: 1},
		{name: "a second's rows, shared by the connections", rate: 100, want: 25},
		{name: "a rate below one row a connection", rate: 1, want: 1},
	} {
		if got := chunkLimit(&config.Snapshot{ChunkRows: 10000, RowsPerSecond: c.rate}, 4, c.previous, c.rows, c.size); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestCursorFitsOnlyItsKey(t *testing.T) {
	c := cursor{Signature: "id", After: keyset.Bound{"5"}, Until: keyset.Bound{"9"}}
	if !c.fits(&keyset.Key{Signature: "id", Columns: []string{"id"}}) {
		t.Error("the cursor does not fit its own key")
	}
	for _, other := range []*keyset.Key{nil, {Signature: "code", Columns: []string{"code"}}, {Signature: "id", Columns: []string{"id", "n"}}} {
		if c.fits(other) {
			t.Errorf("the cursor fits %+v", other)
		}
	}
}

// TestCursorSkipsNoRow splits what is left of a table at random keys, so that some ranges outgrow their chunks.
func TestCursorSkipsNoRow(t *testing.T) {
	bound := func(key int) keyset.Bound { return keyset.Bound{strconv.Itoa(key)} }
	rapid.Check(t, func(t *rapid.T) {
		last, limit := rapid.IntRange(1, 40).Draw(t, "rows"), rapid.IntRange(1, 6).Draw(t, "limit")
		c, emitted := cursor{After: bound(0), Until: bound(last)}, 0
		for !c.isAtEnd() {
			after, _ := strconv.Atoi(c.After[0])
			for complete := true; complete && after < last; {
				if after != emitted {
					t.Fatalf("a chunk starts after key %d, and %d rows have been emitted", after, emitted)
				}
				until := rapid.IntRange(after+1, last).Draw(t, "end of the range")
				read := &chunk{keys: keyset.Range{After: bound(after), Until: bound(until)}, rows: make([]row, min(until-after, limit))}
				if len(read.rows) == limit {
					read.stoppedAt = bound(after + limit)
				}
				emitted += len(read.rows)
				complete = c.advance(read)
				after = until
			}
		}
		if emitted != last || c.Rows != int64(last) {
			t.Fatalf("of %d rows, %d were emitted and %d counted", last, emitted, c.Rows)
		}
	})
}

func TestConditionsAndOverrides(t *testing.T) {
	source := capture.Source{Config: &config.Config{Snapshot: config.Snapshot{Queries: map[string]string{"shop.items": "OVERRIDE"}}}}
	for _, c := range []struct {
		kind                   kind
		condition, from, where string
	}{
		{kindInitial, "", "(OVERRIDE\n) AS chosen", "TRUE"},
		{kindIncremental, "", "`shop`.`items`", "TRUE"},
		{kindIncremental, "id > 5 -- new", "`shop`.`items`", "(id > 5 -- new\n)"},
		{kindBlocking, "", "(OVERRIDE\n) AS chosen", "TRUE"},
		{kindBlocking, "SELECT 1", "(SELECT 1\n) AS chosen", "TRUE"},
	} {
		j := job{source: source, kind: c.kind, target: &target{Database: "shop", Name: "items", Condition: c.condition}}
		if from, where := j.fromAndWhere(); from != c.from || where != c.where {
			t.Errorf("%s with %q selects from %q where %q", c.kind, c.condition, from, where)
		}
	}
}
