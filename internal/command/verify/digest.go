package verify

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/table"
)

const (
	// hashBytes is the size of one column's hash in a digest.
	hashBytes = 8
	// maxShownBytes is how much of a value names a row that has no key. A hash stands for the rest.
	maxShownBytes = 40
)

var digestSeed = maphash.MakeSeed()

// rowValues returns a column's canonical value in a row that has it in f, or that is older than the column if f is nil.
// If the column's type cannot hold the value, it returns the value as it landed, and false.
type rowValues func(c *table.Column, f *table.Field) (string, bool)

func (s *comparedShard) valuesOf(r table.Row) rowValues {
	return func(c *table.Column, f *table.Field) (string, bool) {
		if f != nil {
			return s.canonical(f, r[f.RowName], c.Type)
		}
		if added := c.BackfillField(s.Shard); added != nil {
			return s.canonical(added, added.Backfill, c.Type)
		}
		return table.NullText, true
	}
}

// entryOf returns nil for a row that is outside the range of keys, or whose key cannot be read.
func (s *comparedShard) entryOf(r table.Row, layout *rowLayout, from origin) *entry {
	e := s.newEntry(s.valuesOf(r), layout, from, from != fromMySQL && s.table.Metadata.IsDelete(r))
	if e == nil {
		return nil
	}
	if from != fromMySQL {
		e.rank = rankOf(r, &s.table.Metadata)
	}
	if s.countsRows && s.isUnorderedRead(r) {
		e.rank = binary.BigEndian.AppendUint64(e.rank, s.unorderedReads.Add(1))
	}
	return e
}

// newEntry is [comparedShard.entryOf] without the rank.
func (s *comparedShard) newEntry(values rowValues, layout *rowLayout, from origin, deleted bool) *entry {
	e := &entry{origin: from, key: s.keyOf(values, layout), deleted: deleted}
	if e.key == nil {
		return nil
	}
	if e.deleted || s.countsRows {
		return e
	}
	e.digest = make([]byte, 0, hashBytes*len(s.columns))
	for i, c := range s.columns {
		value, readable := values(c, layout.fields[i])
		// A landed row with such a value is stale, if it is the latest. But nothing mends a value that would land like that again.
		if !readable && from == fromMySQL {
			s.table.addProblem(unreadableValue, func() string {
				return fmt.Sprintf("%s lands as %.60q in %s %s, which is no value of its type; change the transform or the setting that writes it so, and repair",
					c.Name, value, s.ID, s.describeKey(keyValues(e.key)))
			})
		}
		e.digest = binary.BigEndian.AppendUint64(e.digest, maphash.String(digestSeed, value))
	}
	return e
}

// isUnorderedRead reports whether a row is a snapshot's, without source.order. All such rows have one position, so each counts, as in the views.
func (s *comparedShard) isUnorderedRead(r table.Row) bool {
	return r.Text(table.OperationField) == debezium.OpRead && r.Text(s.table.Metadata.Order) == ""
}

// keyOf returns the shard's number followed by the canonical values of a row's key, or nil as [comparedShard.entryOf] does.
func (s *comparedShard) keyOf(values rowValues, layout *rowLayout) []byte {
	key := binary.AppendUvarint(make([]byte, 0, 24), uint64(s.number))
	for i, c := range s.keyColumns {
		value, readable := values(c, layout.keyFields[i])
		if readable && i == s.within.column && !s.within.isAll() {
			inRange, err := s.within.contains(s.mysqlText(i, value))
			if err == nil && !inRange {
				return nil
			}
			readable = err == nil
		}
		if !readable {
			s.table.addProblem(unreadableKey, func() string {
				return fmt.Sprintf("%s is %.60q in a row of %s, which is no value of its type; %s", c.Name, value, s.ID, reloadRemedy)
			})
			return nil
		}
		if s.countsRows && len(value) > maxShownBytes {
			value = fmt.Sprintf("%s...%016x", strings.ToValidUTF8(value[:maxShownBytes], ""), maphash.String(digestSeed, value))
		}
		key = append(binary.AppendUvarint(key, uint64(len(value))), value...)
	}
	return key
}

// rankOf returns bytes that order a key's rows as the view of the latest rows does.
func rankOf(r table.Row, metadata *table.MetadataFields) []byte {
	order, file := r.Text(metadata.Order), r.Text(metadata.File)
	rank := append(append(make([]byte, 0, len(order)+len(file)+21), order...), 0)
	rank = append(binary.BigEndian.AppendUint32(rank, uint32(len(file))), file...)
	rank = binary.BigEndian.AppendUint64(rank, uint64(r.Int(metadata.Pos)))
	return binary.BigEndian.AppendUint64(rank, uint64(r.Int(metadata.Row)))
}

// shardNumber returns the number that starts an entry's key.
func shardNumber(key []byte) int {
	number, _ := binary.Uvarint(key)
	return int(number)
}

// keyValues returns the canonical values in an entry's key.
func keyValues(key []byte) (values []string) {
	_, size := binary.Uvarint(key)
	for rest := key[size:]; len(rest) > 0; {
		var value []byte
		value, rest = cutWithLength(rest)
		values = append(values, string(value))
	}
	return values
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
