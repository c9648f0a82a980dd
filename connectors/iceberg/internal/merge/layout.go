package merge

import (
	"encoding/binary"
	"fmt"
	"slices"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
)

// Shard is one of the source's tables that feed a mirrored table. Orders compare only among the shards of one Source.
type Shard struct {
	Source   string `json:"source"`
	Database string `json:"database"`
	Table    string `json:"table"`
}

// Layout says which top-level fields of a schema identify and rank its rows. The numbers are field ids.
type Layout struct {
	Schema *datafile.Schema
	// Key is empty for a table whose rows are told apart by all their values. The shard is part of every key, listed or not.
	Key []int
	// Order is a string that ranks the changes of a key.
	Order int
	// ShardFields are three strings with a row's [Shard]. Without them, all rows are of OnlyShard.
	ShardFields []int
	OnlyShard   Shard
}

func (l *Layout) isKeyless() bool { return len(l.Key) == 0 }

// identifying returns the fields whose values, with the shard, tell a row from others.
func (l *Layout) identifying() []int {
	if !l.isKeyless() {
		return slices.DeleteFunc(slices.Clone(l.Key), func(id int) bool { return slices.Contains(l.ShardFields, id) })
	}
	var ids []int
	for _, field := range l.Schema.Fields {
		if field.ID != l.Order && !slices.Contains(l.ShardFields, field.ID) {
			ids = append(ids, field.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// projection returns the layout of the rows with only these fields, the shard and the order.
func (l *Layout) projection(ids ...int) *Layout {
	projected := *l
	projected.Schema = l.Schema.Select(slices.Concat(ids, l.ShardFields, []int{l.Order})...)
	return &projected
}

func (l *Layout) check() error {
	if len(l.ShardFields) != 0 && len(l.ShardFields) != 3 {
		return fmt.Errorf("a shard has 3 fields, not %d", len(l.ShardFields))
	}
	for _, id := range slices.Concat(l.Key, l.ShardFields, []int{l.Order}) {
		if _, path := l.Schema.Find(id); len(path) != 1 {
			return fmt.Errorf("the table has lost the column with the id %d, which identifies or ranks its rows; "+
				"drop the table and reload it from the source", id)
		}
	}
	return nil
}

// isOf reports whether the layout has a schema's fields, in their order and with their types.
func (l *Layout) isOf(schema *iceberggo.Schema) bool {
	return slices.EqualFunc(l.Schema.Fields, schema.Fields(), func(a *datafile.Field, b iceberggo.NestedField) bool {
		return a.ID == b.ID && a.Type.Equals(b.Type)
	})
}

// keepsKeys reports whether every row has the same key under the next layout. converted means that values may change.
func (l *Layout) keepsKeys(next *Layout, converted bool) bool {
	mayGainFields := l.isKeyless() && !converted
	if l.isKeyless() != next.isKeyless() || !mayGainFields && !slices.Equal(l.identifying(), next.identifying()) {
		return false
	}
	for _, id := range slices.Concat(l.identifying(), next.identifying()) {
		before, _ := l.Schema.Find(id)
		after, _ := next.Schema.Find(id)
		switch {
		case after == nil, before == nil && after.InitialDefault != nil:
			return false
		case before != nil && before.Kind == datafile.Date && after.Kind != datafile.Date:
			return false
		}
	}
	return len(next.ShardFields) > 0 || len(l.ShardFields) == 0 && l.OnlyShard == next.OnlyShard
}

// dropsFields reports whether the next layout lacks a field of this one.
func (l *Layout) dropsFields(next *Layout) bool {
	return slices.ContainsFunc(l.Schema.Fields, func(f *datafile.Field) bool {
		kept, _ := next.Schema.Find(f.ID)
		return kept == nil
	})
}

// parser reads the key, the shard and the order of rows. It is for one goroutine at a time.
type parser struct {
	layout *Layout
	// These are positions in cells, which holds the start of the row that was parsed last.
	keyAt, shardAt []int
	orderAt        int
	cells          []datafile.Cell
	shard          Shard
	// orderEnd is where the order ends in that row.
	orderEnd int
}

func newParser(l *Layout) *parser {
	p := &parser{layout: l, shard: l.OnlyShard}
	positions := func(ids ...int) (found []int) {
		for _, id := range ids {
			_, path := l.Schema.Find(id)
			found = append(found, path...)
		}
		return found
	}
	p.keyAt, p.shardAt, p.orderAt = positions(l.identifying()...), positions(l.ShardFields...), positions(l.Order)[0]
	p.cells = make([]datafile.Cell, slices.Max(slices.Concat(p.keyAt, p.shardAt, []int{p.orderAt}))+1)
	return p
}

// parse sets the row that the other methods describe, and p.shard.
func (p *parser) parse(row datafile.Row) {
	rest := row
	for i := range p.cells {
		p.cells[i], rest = rest.Next()
		if i == p.orderAt {
			p.orderEnd = len(row) - len(rest)
		}
	}
	if len(p.shardAt) == 0 {
		return
	}
	for i, name := range [...]*string{&p.shard.Source, &p.shard.Database, &p.shard.Table} {
		if cell := p.cells[p.shardAt[i]]; *name != string(cell) {
			*name = string(cell)
		}
	}
}

func (p *parser) order() []byte { return p.cells[p.orderAt] }

// appendKey appends bytes that identify the row, and that sort as its key does. The hashes of
// these bytes are stored with remembered deletes, so a change here needs a new version of that format.
func (p *parser) appendKey(dst []byte) []byte {
	for _, at := range p.keyAt {
		field, cell := p.layout.Schema.Fields[at], p.cells[at]
		if p.layout.isKeyless() {
			if cell == nil { // so that an added column leaves the old rows' keys alone
				continue
			}
			dst = binary.AppendUvarint(dst, uint64(field.ID))
		}
		dst = field.AppendSortKey(dst, cell)
	}
	return appendText(appendText(appendText(append(dst, 0), p.shard.Source), p.shard.Database), p.shard.Table)
}

// withOrder returns a copy of the row with another order. The table must have no key, so that cells has the whole row.
func (p *parser) withOrder(order []byte) (row datafile.Row) {
	p.cells[p.orderAt] = order
	for _, cell := range p.cells {
		row = row.AppendCell(cell)
	}
	return row
}

func appendText[T ~string | ~[]byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// cutText splits off what [appendText] has written.
func cutText(b []byte) (text, rest []byte) {
	length, n := binary.Uvarint(b)
	return b[n : n+int(length)], b[n+int(length):]
}

// greatestOrders has the greatest order of each source. A table has few sources.
type greatestOrders []sourceOrder

type sourceOrder struct {
	source string
	order  []byte
}

func (g *greatestOrders) raise(source string, order []byte) {
	for i := range *g {
		if known := &(*g)[i]; known.source == source {
			if string(order) > string(known.order) {
				known.order = append(known.order[:0], order...)
			}
			return
		}
	}
	*g = append(*g, sourceOrder{source, slices.Clone(order)})
}

func (g greatestOrders) of(source string) []byte {
	for _, known := range g {
		if known.source == source {
			return known.order
		}
	}
	return nil
}
