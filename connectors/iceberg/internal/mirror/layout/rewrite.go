package layout

import (
	"errors"
	"reflect"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/cell"
)

func (p *planner) change(l *Layout) (c Change) {
	previous, next := p.in.Previous, l.Stored
	r := &rewriter{previous: previous, layout: l, shards: map[string]rewrittenShard{}, cells: make([]datafile.Cell, len(previous.Schema.Fields))}
	rewrites := len(previous.State.Shard) != len(next.State.Shard)
	for i, s := range p.shards {
		if s.origins == nil {
			continue
		}
		var names datafile.Row
		for _, name := range s.stored.Names()[:len(previous.State.Shard)] {
			names = names.AppendString(name)
		}
		r.shards[string(names)] = rewrittenShard{l.Shards[i], s.origins}
		rewrites = rewrites || s.state.Key != nil && !slices.Equal(s.state.Key, s.stored.Key)
		for column, o := range s.origins {
			rewrites = rewrites || !s.isEmpty && !r.readsByID(l.Shards[i], column, o, s.filled)
			if name := p.columns[column].Name; o.isMissing && !s.model.Dropped && !slices.Contains(c.Missing, name) {
				c.Missing = append(c.Missing, name)
			}
		}
	}
	if rewrites {
		c.Rewrite = r.rewrite
	}
	c.Alters = rewrites || !slices.Equal(previous.State.Key, next.State.Key) ||
		!reflect.DeepEqual(previous.Schema.Iceberg.Fields(), next.Schema.Iceberg.Fields())
	return c
}

// rewriter turns rows of the previous schema into rows of a layout.
type rewriter struct {
	previous *Stored
	layout   *Layout
	// shards holds each shard by its cells of the previous schema's shard columns.
	shards map[string]rewrittenShard

	cells []datafile.Cell
	names datafile.Row
}

type rewrittenShard struct {
	shard   *Shard
	origins []origin
}

// readsByID reports whether a shard's stored rows give the right values for a column as they are.
func (r *rewriter) readsByID(s *Shard, column int, o origin, filled map[int]bool) bool {
	field := r.layout.Stored.Schema.Fields[column]
	if o.position >= 0 {
		old := r.previous.Schema.Fields[o.position]
		return old.ID == field.ID && (old.Required || !field.Required)
	}
	isNull := !o.isAdded || s.Backfills[column] == nil
	position := r.previous.position(field.ID)
	return isNull && !field.Required && (position < 0 || !filled[position])
}

func (r *rewriter) rewrite(out, stored datafile.Row) (datafile.Row, error) {
	stored.Split(r.cells)
	r.names = r.names[:0]
	for _, id := range r.previous.State.Shard {
		r.names = r.names.AppendCell(r.cells[r.previous.position(id)])
	}
	s, known := r.shards[string(r.names)]
	if !known {
		return out, errors.New("it has a row of no shard, which another program has written; delete that row")
	}
	dst := out
	for column, o := range s.origins {
		field, start := r.layout.Stored.Schema.Fields[column], len(dst)
		switch {
		case o.position >= 0 && promotes(r.previous.Schema.Fields[o.position].Type, field.Type):
			dst = dst.AppendCell(r.cells[o.position])
		case o.position >= 0:
			dst = cell.AppendCast(dst, r.cells[o.position], r.previous.Schema.Fields[o.position], field)
		case o.isAdded:
			dst = dst.AppendCell(s.shard.Backfills[column])
		default:
			dst = dst.AppendNull()
		}
		if field.Required && dst[start:].Cell(0) == nil {
			return out, &NullError{r.layout.Columns[column].Name}
		}
	}
	return r.layout.Finish(dst, len(out), s.shard, string(r.cells[r.previous.position(r.previous.State.Order)])), nil
}
