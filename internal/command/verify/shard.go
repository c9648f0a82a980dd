package verify

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/internal/table"
)

// comparedShard turns the rows of one shard into entries. It is safe for concurrent use.
type comparedShard struct {
	*table.Shard
	table *comparedTable
	// number is the shard's position among all compared shards. It starts each of its keys.
	number int
	// countsRows means that the table has no key, so that all columns stand for one.
	countsRows       bool
	unorderedReads   atomic.Uint64
	keepsRemovedRows bool
	within           keyRange
	// unrepairable is nil if the shard's keys can be named in a repair.
	unrepairable error
	// columns are today's MySQL columns, and keyColumns those of the key.
	columns, keyColumns []*table.Column
	// fieldNames are all the names that its columns have had.
	fieldNames []string
	layouts    []rowLayout
	// canonical is [table.Field.Canonical], or a mirror's form of it.
	canonical func(f *table.Field, value json.RawMessage, to table.Type) (string, bool)
}

// rowLayout says where the rows of one version have each column. A field is nil if the version lacks the column.
type rowLayout struct {
	version *table.Version
	// hasName has an entry for each of the shard's fieldNames.
	hasName           []bool
	fields, keyFields []*table.Field
}

func newComparedShard(t *comparedTable, shard *table.Shard, number int) *comparedShard {
	s := &comparedShard{Shard: shard, table: t, number: number, countsRows: t.countsRows, canonical: (*table.Field).Canonical}
	for _, c := range t.Columns {
		if f := c.CurrentField(shard); f != nil && f.Column != nil {
			s.columns = append(s.columns, c)
			if f.IsKey || s.countsRows {
				s.keyColumns = append(s.keyColumns, c)
			}
		}
	}
	positions := map[string]int{}
	for _, v := range shard.Versions {
		for _, f := range v.Fields {
			if _, known := positions[f.RowName]; f.Column != nil && !known {
				positions[f.RowName] = len(s.fieldNames)
				s.fieldNames = append(s.fieldNames, f.RowName)
			}
		}
	}
	for _, v := range shard.Versions {
		s.layouts = append(s.layouts, s.newLayout(v, positions))
	}
	s.unrepairable = s.checkRepairable()
	return s
}

func (s *comparedShard) newLayout(v *table.Version, namePositions map[string]int) rowLayout {
	layout := rowLayout{version: v, hasName: make([]bool, len(s.fieldNames))}
	for _, f := range v.Fields {
		if i, known := namePositions[f.RowName]; known {
			layout.hasName[i] = true
		}
	}
	for _, c := range s.columns {
		layout.fields = append(layout.fields, c.FieldIn(s.Shard, v))
	}
	for _, c := range s.keyColumns {
		layout.keyFields = append(layout.keyFields, c.FieldIn(s.Shard, v))
	}
	return layout
}

func (s *comparedShard) currentLayout() *rowLayout { return &s.layouts[len(s.layouts)-1] }

// layoutOf finds a landed row's version by the names of its fields, and among versions with the same names by its position.
func (s *comparedShard) layoutOf(r table.Row) *rowLayout {
	if len(s.layouts) == 1 {
		return s.currentLayout()
	}
	hasName := make([]bool, len(s.fieldNames))
	for i, name := range s.fieldNames {
		_, hasName[i] = r[name]
	}
	var found *rowLayout
	for i := range s.layouts {
		layout := &s.layouts[i]
		if slices.Equal(layout.hasName, hasName) && (found == nil || !s.table.Metadata.Precedes(r, layout.version.Start)) {
			found = layout
		}
	}
	if found == nil {
		return s.currentLayout()
	}
	return found
}

// describeKey shows a key as MySQL prints its values, such as id=7.
func (s *comparedShard) describeKey(values []string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		switch kind := s.keyColumns[i].Type.Kind; {
		case value == table.NullText:
			value = "NULL"
		case kind == table.AsBinary:
			value = "0x" + value
		case !kind.IsNumber() && kind != table.AsDate:
			value = strconv.Quote(value)
		}
		parts[i] = fmt.Sprintf("%s=%s", s.keyColumns[i].Name, value)
	}
	return strings.Join(parts, " ")
}
