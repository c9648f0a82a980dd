package layout

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/cell"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Change says what it takes to go from the previous layout to a new one.
type Change struct {
	// Alters means that the schema or the key differs, or that Rewrite is set.
	Alters bool
	// Rewrite is nil if the stored rows can be read by field id. One goroutine at a time may call it. It may fail with a [NullError].
	Rewrite func(dst, stored datafile.Row) (datafile.Row, error)
	// Missing names the columns whose values the stored rows lack, so that the table needs a reload.
	Missing []string
}

// planner holds the steps of one [Plan].
type planner struct {
	in      Input
	columns []*table.Column
	shards  []*plannedShard
	state   State
	fields  []iceberggo.NestedField
	lastID  int
}

type plannedShard struct {
	state ShardState
	model *table.Shard
	// isEmpty means that the shard is dropped, and all its rows are below its floor.
	isEmpty bool
	// stored and origins are nil unless the table may have rows of the shard.
	stored  *ShardState
	origins []origin
	filled  map[int]bool
}

// Plan returns the layout that a table is to have.
func Plan(in Input) (*Layout, Change, error) {
	p := &planner{in: in, state: State{Version: stateVersion, Fields: map[string]int{}}}
	for _, c := range in.Model.Columns {
		if !slices.ContainsFunc(in.Model.Shards, func(s *table.Shard) bool { return c.CurrentField(s) != nil && c.CurrentField(s).OfChange }) {
			p.columns = append(p.columns, c)
		}
	}
	p.planShards()
	p.planColumns()
	p.planOwnColumns()
	schema, err := datafile.NewSchema(iceberggo.NewSchemaWithIdentifiers(0, p.identifiers(), p.fields...))
	if err != nil {
		return nil, Change{}, err
	}
	l := p.layout(schema)
	if in.Previous == nil {
		return l, Change{}, nil
	}
	return l, p.change(l), nil
}

func (p *planner) planShards() {
	stored := map[table.ShardID]*ShardState{}
	var former []ShardState
	if previous := p.in.Previous; previous != nil {
		former, p.lastID, p.state.Settled = previous.State.Shards, previous.LastFieldID, previous.State.Settled
	}
	for i := range former {
		stored[former[i].ID()] = &former[i]
	}
	floors := sha256.New()
	for i, s := range p.in.Model.Shards {
		planned := &plannedShard{model: s, stored: stored[s.ID], state: ShardState{
			Server: s.ID.Server, Database: s.ID.Database, Table: s.ID.Table, Source: s.Source.Connector,
			Definition: definitionOf(s, len(s.Versions)-1), Floor: p.in.Floors[s.ID].Order,
		}}
		planned.isEmpty = s.Dropped && planned.state.Floor != "" && !p.in.Traits[i].KeepsRemovedRows
		if planned.stored != nil {
			planned.state.Floor = max(planned.state.Floor, planned.stored.Floor)
			planned.origins, planned.filled = originsOf(p.columns, s, planned.stored, p.in.Previous)
		}
		floors.Write([]byte(planned.state.Floor))
		delete(stored, s.ID)
		p.shards = append(p.shards, planned)
	}
	for i, s := range former {
		if stored[s.ID()] != nil {
			s.Fields, s.Key = nil, nil
			p.shards = append(p.shards, &plannedShard{state: s, stored: &former[i], origins: slices.Repeat([]origin{{position: -1}}, len(p.columns))})
		}
	}
	if !p.in.Suspect {
		p.state.Settled = fmt.Sprintf("%x", floors.Sum(nil)[:8])
	}
}

func (p *planner) planColumns() {
	taken := map[int]bool{}
	for i, c := range p.columns {
		field := iceberggo.NestedField{Type: cell.IcebergType(p.typeOf(c)), Doc: p.commentOf(c)}
		old := p.predecessor(i, taken)
		for _, s := range p.shards[len(p.in.Model.Shards):] {
			if old != nil { // A shard without a history follows the others.
				s.origins[i].position = p.in.Previous.position(old.ID)
			}
		}
		if old != nil && promotes(old.Type, field.Type) {
			field.ID, taken[old.ID] = old.ID, true
		} else {
			field.ID = p.newID()
		}
		if old != nil && p.in.Previous.State.Fields[strings.ToLower(c.Name)] == old.ID && old.Name != c.Name && !strings.EqualFold(old.Name, c.Name) {
			field.Name = old.Name // It has been given a safe name, which must not change with the other columns.
		}
		field.Required = p.isRequired(i)
		p.fields = append(p.fields, field)
		p.state.Fields[strings.ToLower(c.Name)] = field.ID
	}
	p.nameColumns()
}

func (p *planner) newID() int {
	p.lastID++
	return p.lastID
}

// nameColumns lets each column have its own name where it can, before any other takes a similar one.
func (p *planner) nameColumns() {
	names := newColumnNames()
	for i := range p.fields {
		if name := p.fields[i].Name; name != "" && !names.take(name) {
			p.fields[i].Name = ""
		}
	}
	for i, c := range p.columns {
		if p.fields[i].Name == "" && safeColumnName(c.Name) == c.Name && names.take(c.Name) {
			p.fields[i].Name = c.Name
		}
	}
	for i, c := range p.columns {
		if p.fields[i].Name == "" {
			p.fields[i].Name = names.takeSimilar(c.Name)
		}
	}
}

// typeOf also holds the rows that a dropped shard keeps.
func (p *planner) typeOf(c *table.Column) table.Type {
	wide := c.Type
	for _, s := range p.shards {
		if s.model != nil && !s.isEmpty && c.CurrentField(s.model) != nil {
			wide = wide.Widen(c.CurrentField(s.model).Type)
		}
	}
	return wide
}

func (p *planner) commentOf(c *table.Column) string {
	for _, s := range p.in.Model.LiveShards() {
		if f := c.CurrentField(s); f != nil && f.Column != nil && f.Column.Comment != "" {
			return f.Column.Comment
		}
	}
	return ""
}

// predecessor returns the field in which the first shard that has a column has stored it, or nil.
// If only shards without a history are stored, it is the field of the same name.
func (p *planner) predecessor(column int, taken map[int]bool) *datafile.Field {
	for _, s := range p.shards {
		if s.origins != nil && s.origins[column].position >= 0 {
			if old := p.in.Previous.Schema.Fields[s.origins[column].position]; !taken[old.ID] {
				return old
			}
		}
	}
	if p.in.Previous != nil && !slices.ContainsFunc(p.shards, func(s *plannedShard) bool { return s.filled != nil }) {
		old, _ := p.in.Previous.Schema.Find(p.in.Previous.State.Fields[strings.ToLower(p.columns[column].Name)])
		return old
	}
	return nil
}

// promotes reports whether every engine reads the files of one type as the other.
func promotes(from, to iceberggo.Type) bool {
	narrow, fromDecimal := from.(iceberggo.DecimalType)
	wide, toDecimal := to.(iceberggo.DecimalType)
	return from.Equals(to) || fromDecimal && toDecimal && narrow.Scale() == wide.Scale() && narrow.Precision() < wide.Precision() ||
		from.Equals(iceberggo.PrimitiveTypes.Int32) && to.Equals(iceberggo.PrimitiveTypes.Int64) ||
		from.Equals(iceberggo.PrimitiveTypes.Float32) && to.Equals(iceberggo.PrimitiveTypes.Float64)
}

// isRequired follows MySQL unless a row may be null, as one is from before the column became NOT NULL.
// Such rows are gone when a floor has ended the table's suspicion. A zero date may stay for good.
func (p *planner) isRequired(column int) bool {
	c := p.columns[column]
	storedMayBeNull := false
	for _, s := range p.shards {
		if s.isEmpty {
			continue
		}
		if s.model != nil && !isNotNull(c.CurrentField(s.model)) {
			return false
		}
		if s.origins == nil {
			continue
		}
		if o := s.origins[column]; o.position >= 0 {
			wasOptional := !p.in.Previous.Schema.Fields[o.position].Required
			if wasOptional && c.Type.Kind.HasDate() {
				return false
			}
			storedMayBeNull = storedMayBeNull || wasOptional
		} else {
			storedMayBeNull = storedMayBeNull || !o.isAdded || c.BackfillField(s.model) == nil
		}
	}
	return !p.in.HoldsNull[c.Name] && (!storedMayBeNull || p.state.Settled != p.in.Previous.State.Settled)
}

func isNotNull(f *table.Field) bool {
	return f != nil && f.Column != nil && f.Column.NotNull
}

func (p *planner) layout(schema *datafile.Schema) *Layout {
	l := &Layout{Stored: &Stored{Schema: schema, State: p.state, LastFieldID: p.lastID}, Model: p.in.Model, Columns: p.columns}
	l.Stored.State.Shards = make([]ShardState, len(p.shards))
	for i, s := range p.shards {
		l.Stored.State.Shards[i] = s.state
		shard := &Shard{State: &l.Stored.State.Shards[i], Model: s.model}
		for _, name := range s.state.Names()[:len(p.state.Shard)] {
			shard.names = shard.names.AppendString(name)
		}
		for _, id := range s.state.Key {
			shard.key = append(shard.key, l.Stored.position(id))
		}
		if s.model != nil {
			shard.Backfills, shard.State.Fields = p.backfills(s.model, schema), p.otherNames(s.model)
		}
		l.Shards = append(l.Shards, shard)
	}
	return l
}

func (p *planner) backfills(s *table.Shard, schema *datafile.Schema) []datafile.Cell {
	cells := make([]datafile.Cell, len(p.columns))
	for i, c := range p.columns {
		if f := c.BackfillField(s); f != nil {
			row, _ := cell.NewReader(f, schema.Fields[i]).Append(nil, string(f.Backfill)) // A later type that cannot hold it has made the table stale.
			cells[i] = row.Cell(0)
		}
	}
	return cells
}

func (p *planner) otherNames(s *table.Shard) map[string]int {
	ids := map[string]int{}
	for i, c := range p.columns {
		if f := c.CurrentField(s); f != nil && !strings.EqualFold(f.Name, c.Name) {
			ids[strings.ToLower(f.Name)] = p.fields[i].ID
		}
	}
	return ids
}
