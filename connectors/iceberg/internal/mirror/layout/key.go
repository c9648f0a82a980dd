package layout

import (
	"slices"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/internal/table"
)

// planOwnColumns adds the mirror's columns after MySQL's, and chooses the key.
func (p *planner) planOwnColumns() {
	if len(p.shards) > 1 {
		for i, doc := range []string{"The topic prefix of the row's source", "The row's database in MySQL", "The row's table in MySQL"} {
			p.state.Shard = append(p.state.Shard, p.addOwnColumn(ShardColumns[i], iceberggo.PrimitiveTypes.String, doc))
		}
	}
	if !p.in.Model.CountsRows() {
		p.state.Key = slices.Concat(p.state.Shard, p.planKey())
	}
	p.state.Order = p.addOwnColumn(OrderColumn, iceberggo.PrimitiveTypes.String, "The place of the row's last change in its source's binlog")
}

func (p *planner) addOwnColumn(name string, t iceberggo.Type, doc string) (id int) {
	if previous := p.in.Previous; previous != nil {
		old, _ := previous.Schema.Iceberg.FindFieldByName(name)
		id = old.ID
	}
	if id == 0 {
		id = p.newID()
	}
	p.fields = append(p.fields, iceberggo.NestedField{ID: id, Name: name, Type: t, Required: true, Doc: doc})
	return id
}

// planKey returns the key that the shards have in common, or else adds the [KeyColumn].
func (p *planner) planKey() []int {
	common := p.keyOf(p.in.Model.LiveShards()[0])
	keys, differ := make([][]int, len(p.shards)), false
	for i, s := range p.shards {
		keys[i] = common
		if s.model != nil && !s.isEmpty {
			keys[i] = p.keyOf(s.model)
		}
		differ = differ || !slices.Equal(keys[i], common)
	}
	if !differ {
		return common
	}
	for i, s := range p.shards {
		s.state.Key = keys[i]
	}
	return []int{p.addOwnColumn(KeyColumn, iceberggo.PrimitiveTypes.Binary, "The row's key, while the shards have different keys")}
}

// keyOf returns field ids in rising order. A dropped shard whose key is no longer among the columns is told apart by all of them.
func (p *planner) keyOf(s *table.Shard) (key []int) {
	var all []int
	for i, c := range p.columns {
		all = append(all, p.fields[i].ID)
		if f := c.CurrentField(s); f != nil && f.IsKey {
			key = append(key, p.fields[i].ID)
		}
	}
	if len(key) == 0 || len(key) < len(s.Current().Key) {
		key = all
	}
	slices.Sort(key)
	return key
}

// identifiers returns the key if Iceberg allows it: its fields must be required, and none may be a float.
func (p *planner) identifiers() []int {
	for _, f := range p.fields {
		isFloat := f.Type.Equals(iceberggo.PrimitiveTypes.Float32) || f.Type.Equals(iceberggo.PrimitiveTypes.Float64)
		if slices.Contains(p.state.Key, f.ID) && (!f.Required || isFloat) {
			return nil
		}
	}
	return p.state.Key
}
