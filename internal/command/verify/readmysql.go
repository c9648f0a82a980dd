package verify

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

func (c *comparison) readMySQL(ctx context.Context) error {
	var total int64
	for _, s := range c.shards {
		rows, err := s.Rows.Estimate(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
		total += rows
	}
	c.progress.begin("Reading MySQL", "rows", total)
	for _, s := range c.shards {
		if err := c.readShard(ctx, s); err != nil {
			return fmt.Errorf("reading %s: %w", s.ID, err)
		}
	}
	return nil
}

// readShard stores each row as it would land today.
func (c *comparison) readShard(ctx context.Context, s *comparedShard) error {
	altered := newAlterations(s)
	err := s.Rows.Scan(ctx, connect.ColumnRange{}, func(read *connect.TableRow) error {
		c.progress.advance()
		delivery, err := s.Source.Route.Deliver(read.Arena, read.Record, nil)
		if err != nil || delivery.Line == nil || delivery.Record.Topic != s.table.Name {
			return err // A transform may drop a row, or route it to another table.
		}
		landed, err := s.table.ParseRow(delivery.Line)
		if err != nil {
			return err
		}
		e := s.entryOf(landed, s.currentLayout(), fromMySQL)
		altered.check(read, landed, e.key)
		s.table.rows++
		return c.store.add(e)
	})
	for _, a := range altered.found {
		c.printf("altered   %s: %s by %s, in %d rows such as %s", s.ID, a.column, a.cause, a.rows, a.firstKey)
	}
	return err
}

// alterations counts the values of a shard that a setting or a transform changes on their way to the files.
type alterations struct {
	shard *comparedShard
	// fieldNames has the landed name of each column, or "" if it does not land.
	fieldNames map[*connect.Column]string
	found      []*alteration
	byCause    map[columnCause]*alteration
}

type columnCause struct{ column, cause string }

type alteration struct {
	columnCause
	firstKey string
	rows     int
}

func newAlterations(s *comparedShard) *alterations {
	a := &alterations{shard: s, fieldNames: map[*connect.Column]string{}, byCause: map[columnCause]*alteration{}}
	for _, f := range s.Current().Fields {
		a.fieldNames[f.Column] = f.Name
	}
	return a
}

func (a *alterations) check(read *connect.TableRow, landed table.Row, key []byte) {
	for i, sent := range read.Values {
		column := &a.shard.Current().Columns[i]
		cause := read.AlteredBy[i]
		if value, lands := landed[a.fieldNames[column]]; lands && cause == "" {
			cause = alteredAfterSource(column, sent, value)
		}
		if cause == "" {
			continue
		}
		id := columnCause{column.Name, cause}
		if a.byCause[id] == nil {
			_, values := splitKey(key)
			a.byCause[id] = &alteration{columnCause: id, firstKey: a.shard.describeKey(values)}
			a.found = append(a.found, a.byCause[id])
		}
		a.byCause[id].rows++
	}
}

// alteredAfterSource names what made a value land as another than the source sent, or returns "".
func alteredAfterSource(column *connect.Column, sent connect.Value, landed json.RawMessage) string {
	isPlainText := sent.Type() == connect.TypeString && column.Schema.Name == ""
	switch {
	case sent.IsNull() && !table.IsNull(landed):
		return "replace.null.with.default=true"
	case isPlainText && (table.IsNull(landed) || table.TextOf(landed) != sent.Text()):
		return "a transform"
	}
	return ""
}
