package convert

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/cell"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/table"
)

// shardReader reads one shard's rows, in any of its versions.
type shardReader struct {
	layout *layout.Layout
	shard  *layout.Shard
	// versions has an entry for each of the shard's, which is nil until it is needed.
	versions []*versionReader
}

func newShardReader(l *layout.Layout, s *layout.Shard) *shardReader {
	return &shardReader{layout: l, shard: s, versions: make([]*versionReader, len(s.Model.Versions))}
}

// versionReader reads the rows of one version.
type versionReader struct {
	// names are those of the version's fields as JSON, and positions finds each there.
	names     []string
	positions map[string]int
	columns   []columnReader
	// values holds a row's value of each field, or "". It is empty between rows.
	values []string
}

type columnReader struct {
	// reader is nil if the version lacks the column. Otherwise field is a position among the version's fields.
	reader *cell.Reader
	field  int
	// isRetyped means that the column has another type today, which need not hold the values of this version.
	isRetyped bool
	isOfKey   bool
}

func (r *shardReader) version(index int) *versionReader {
	if r.versions[index] != nil {
		return r.versions[index]
	}
	model := r.shard.Model
	version := model.Versions[index]
	v := &versionReader{positions: map[string]int{}, values: make([]string, len(version.Fields))}
	for i, f := range version.Fields {
		v.names = append(v.names, quoted(f.Name))
		v.positions[v.names[i]] = i
	}
	for i, c := range r.layout.Columns {
		column := columnReader{isOfKey: r.layout.IsOfKey(r.shard, i)}
		if f := c.FieldIn(model, version); f != nil {
			column.reader, column.field = cell.NewReader(f, r.layout.Stored.Schema.Fields[i]), slices.Index(version.Fields, f)
			column.isRetyped = f.Type != c.CurrentField(model).Type
		}
		v.columns = append(v.columns, column)
	}
	r.versions[index] = v
	return v
}

// take fills in values, and reports whether the row has exactly the version's columns.
func (v *versionReader) take(members []jsoncodec.Member, version *table.Version) bool {
	fits := true
	for i, m := range members {
		known := i < len(v.names) && v.names[i] == m.Name
		if !known {
			i, known = v.positions[m.Name]
		}
		if known {
			v.values[i] = m.Value
		}
		fits = fits && known
	}
	for i, f := range version.Fields {
		fits = fits && (v.values[i] != "" || f.Column == nil)
	}
	return fits
}

// versionOf goes by the row's place. If that version has other columns, the nearest one that has the row's is right.
func (r *shardReader) versionOf(members []jsoncodec.Member, at place) *versionReader {
	versions := r.shard.Model.Versions
	placed := len(versions) - 1
	for placed > 0 && at.precedes(versions[placed].Start) {
		placed--
	}
	for distance := range versions {
		for _, i := range [...]int{placed - distance, placed + distance} {
			if i < 0 || i >= len(versions) {
				continue
			}
			if r.version(i).take(members, versions[i]) {
				return r.versions[i]
			}
			clear(r.versions[i].values)
		}
	}
	r.versions[placed].take(members, versions[placed])
	return r.versions[placed]
}

// The values of appendRow's argument isDelete.
const asAdded, asDeleted = false, true

// appendRow takes an empty row.
func (r *shardReader) appendRow(row datafile.Row, members []jsoncodec.Member, at place, isDelete bool) (datafile.Row, error) {
	v, fields := r.versionOf(members, at), r.layout.Stored.Schema.Fields
	defer clear(v.values)
	for i := range v.columns {
		c, start, fits := &v.columns[i], len(row), true
		switch {
		case isDelete && !c.isOfKey:
			row = row.AppendNull()
			continue
		case c.reader == nil:
			row = row.AppendCell(r.shard.Backfills[i])
		case v.values[c.field] == "":
			return nil, ErrOtherShape
		default:
			row, fits = c.reader.Append(row, v.values[c.field])
		}
		if !fits && !c.isRetyped { // After such a change of type the table is stale, and a reload brings the value.
			return nil, fmt.Errorf("the column %s of %s has a value that its type %s cannot hold; correct the row in MySQL, "+
				"and set errors.tolerance=all to skip this record", r.layout.Columns[i].Name, r.shard.Model.ID.QualifiedName(), fields[i].Type)
		}
		if fields[i].Required && row[start:].Cell(0) == nil {
			return nil, &layout.NullError{Column: r.layout.Columns[i].Name}
		}
	}
	return r.layout.Finish(row, 0, r.shard, at.order), nil
}
