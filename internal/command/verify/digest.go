package verify

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// hashBytes is the size of one column's hash in a digest.
const hashBytes = 8

var digestSeed = maphash.MakeSeed()

// comparedShard turns the rows of one shard into entries. It is safe for concurrent use.
type comparedShard struct {
	*table.Shard
	table *comparedTable
	// number is the shard's position among all compared shards. It starts each of its keys.
	number int
	// columns are today's MySQL columns, and keyColumns those of the key.
	columns, keyColumns []*table.Column
	// fieldNames are all the names that its columns have had.
	fieldNames []string
	layouts    []rowLayout
}

// rowLayout says where the rows of one version have each column. A field is nil if the version lacks the column.
type rowLayout struct {
	version *table.Version
	// hasName has an entry for each of the shard's fieldNames.
	hasName           []bool
	fields, keyFields []*table.Field
}

func newComparedShard(t *comparedTable, shard *table.Shard, number int) *comparedShard {
	s := &comparedShard{Shard: shard, table: t, number: number}
	for _, c := range t.Columns {
		if f := c.CurrentField(shard); f != nil && f.Column != nil {
			s.columns = append(s.columns, c)
			if f.IsKey {
				s.keyColumns = append(s.keyColumns, c)
			}
		}
	}
	positions := map[string]int{}
	for _, v := range shard.Versions {
		for _, f := range v.Fields {
			if _, known := positions[f.Name]; f.Column != nil && !known {
				positions[f.Name] = len(s.fieldNames)
				s.fieldNames = append(s.fieldNames, f.Name)
			}
		}
	}
	for _, v := range shard.Versions {
		s.layouts = append(s.layouts, s.newLayout(v, positions))
	}
	return s
}

func (s *comparedShard) newLayout(v *table.Version, namePositions map[string]int) rowLayout {
	layout := rowLayout{version: v, hasName: make([]bool, len(s.fieldNames))}
	for _, f := range v.Fields {
		if i, known := namePositions[f.Name]; known {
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

// canonicalValue returns a column's value in a row that has it in f, or that is older than the column if f is nil.
func (s *comparedShard) canonicalValue(r table.Row, c *table.Column, f *table.Field) string {
	if f != nil {
		return canonical(r[f.Name], f, c.Type)
	}
	if added := c.BackfillField(s.Shard); added != nil {
		return canonical(added.Backfill, added, c.Type)
	}
	return table.NullText
}

// unreadable comes before a value that its column's type cannot hold. No value begins with it, since it is not UTF-8.
const unreadable = "\xfe"

func canonical(value json.RawMessage, f *table.Field, to table.Type) string {
	text, ok := f.Canonical(value, to)
	if !ok {
		return unreadable + text
	}
	return text
}

func (s *comparedShard) entryOf(r table.Row, layout *rowLayout, from origin) *entry {
	e := &entry{origin: from, key: binary.AppendUvarint(nil, uint64(s.number))}
	for i, c := range s.keyColumns {
		e.key = appendWithLength(e.key, []byte(s.canonicalValue(r, c, layout.keyFields[i])))
	}
	if from != fromMySQL {
		e.rank, e.deleted = rankOf(r, &s.table.Metadata), s.table.Metadata.IsDelete(r)
	}
	if e.deleted {
		return e
	}
	e.digest = make([]byte, 0, hashBytes*len(s.columns))
	for i, c := range s.columns {
		e.digest = binary.BigEndian.AppendUint64(e.digest, maphash.String(digestSeed, s.canonicalValue(r, c, layout.fields[i])))
	}
	return e
}

// rankOf returns bytes that order a key's rows as the view of the latest rows does.
func rankOf(r table.Row, metadata *table.MetadataFields) []byte {
	file := r.Text(metadata.File)
	rank := append([]byte(r.Text(metadata.Order)), 0)
	rank = append(binary.BigEndian.AppendUint32(rank, uint32(len(file))), file...)
	rank = binary.BigEndian.AppendUint64(rank, uint64(r.Int(metadata.Pos)))
	return binary.BigEndian.AppendUint64(rank, uint64(r.Int(metadata.Row)))
}

// splitKey returns the shard's number and the canonical values of an entry's key.
func splitKey(key []byte) (number int, values []string) {
	n, size := binary.Uvarint(key)
	for rest := key[size:]; len(rest) > 0; {
		var value []byte
		value, rest = cutWithLength(rest)
		values = append(values, string(value))
	}
	return int(n), values
}

// differingColumns names the columns in which two digests differ.
func (s *comparedShard) differingColumns(a, b []byte) (names []string) {
	for i, c := range s.columns {
		if at := i * hashBytes; string(a[at:at+hashBytes]) != string(b[at:at+hashBytes]) {
			names = append(names, c.Name)
		}
	}
	return names
}

// describeKey shows a key as it lands, such as id=7.
func (s *comparedShard) describeKey(values []string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		switch {
		case value == table.NullText:
			value = "NULL"
		case s.keyColumns[i].Type.Kind == table.AsText:
			value = strconv.Quote(value)
		}
		parts[i] = fmt.Sprintf("%s=%s", s.keyColumns[i].Name, value)
	}
	return strings.Join(parts, " ")
}
