package column

import (
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// maxModels bounds the plans that a planner keeps for later shards.
const maxModels = 512

// boundCells are the cells for a table map's columns.
type boundCells struct {
	columns string
	cells   []cell
}

// shareWithShards replaces the parts of a new plan with those of an earlier one that decodes alike.
func (pl *Planner) shareWithShards(p *Plan) {
	if len(p.columns) == 0 {
		return
	}
	definitions := &p.source.Table.Columns[0] // Tables with equal columns share them.
	decodesAlike := func(a, b column) bool {
		return a.codec == b.codec && a.value == b.value && a.key == b.key && a.mapValue == nil && b.mapValue == nil &&
			(a.value == noIndex || p.ValueFields[a.value] == pl.models[definitions].ValueFields[a.value])
	}
	if model := pl.models[definitions]; model != nil && slices.EqualFunc(p.columns, model.columns, decodesAlike) {
		source, table := p.source, p.table
		*p = *model
		p.source, p.table = source, table
		return
	}
	if pl.models == nil || len(pl.models) >= maxModels {
		pl.models = map[*tabledef.Column]*Plan{}
	}
	pl.models[definitions] = p
}

// sharedCells returns cells, or equal ones that a shard's layout has.
func (p *Plan) sharedCells(columns []byte, cells []cell) []cell {
	if known := p.bound.Load(); known != nil && known.columns == string(columns) {
		return known.cells
	}
	p.bound.Store(&boundCells{string(columns), cells})
	return cells
}
