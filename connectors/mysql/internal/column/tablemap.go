package column

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// tableMap is what a table-map event says about the columns.
type tableMap struct {
	wires []wire
	// names is nil unless the server has binlog_row_metadata=FULL.
	names []string
	// unsigned is nil if the event does not tell for certain.
	unsigned []bool
	nullable []byte
	// charsets is nil if the event does not tell for certain. It has nil for a column that has none.
	charsets []*charset.Charset
	// key holds the indexes of the primary key's columns. Like names, it needs binlog_row_metadata=FULL.
	key []int
}

func (m *tableMap) isNullable(column int) bool { return bitIsSet(m.nullable, column) }

// The kinds of optional metadata that are checked.
const (
	metadataSignedness     = 1
	metadataDefaultCharset = 2
	metadataCharsets       = 3
	metadataNames          = 4
	metadataKey            = 8
	metadataPrefixedKey    = 9
)

var errShortTableMap = errors.New("it ends too soon")

func parseTableMap(body []byte) (*tableMap, error) {
	types, body, _ := packed.CutBytes(body)
	metadata, body, ok := packed.CutBytes(body)
	if !ok || len(types) == 0 || len(body) < bitmapSize(len(types)) {
		return nil, errShortTableMap
	}
	m := &tableMap{wires: make([]wire, len(types)), nullable: body[:bitmapSize(len(types))]}
	for i, code := range types {
		size := wireTypes[code].metadata
		if size > len(metadata) {
			return nil, errShortTableMap
		}
		m.wires[i], ok = parseWire(wireType(code), metadata[:size])
		if !ok {
			return nil, fmt.Errorf("column %d has type code %d with metadata %x, which is not supported", i+1, code, metadata[:size])
		}
		metadata = metadata[size:]
	}
	return m, m.parseOptional(body[bitmapSize(len(types)):])
}

func (m *tableMap) parseOptional(body []byte) error {
	for len(body) > 0 {
		content, rest, ok := packed.CutBytes(body[1:])
		switch {
		case ok && body[0] == metadataSignedness:
			m.unsigned = parseSignedness(m.wires, content)
		case ok && body[0] == metadataNames:
			m.names, ok = parseNames(len(m.wires), content)
		case ok && (body[0] == metadataDefaultCharset || body[0] == metadataCharsets):
			m.charsets = parseCharsets(m.wires, parseNumbers(content), body[0] == metadataDefaultCharset)
		case ok && (body[0] == metadataKey || body[0] == metadataPrefixedKey):
			for i, n := range parseNumbers(content) {
				if body[0] == metadataKey || i%2 == 0 { // A prefix's length follows its column.
					m.key = append(m.key, n)
					ok = ok && n < len(m.wires)
				}
			}
		}
		if !ok {
			return errShortTableMap
		}
		body = rest
	}
	return nil
}

func parseNumbers(content []byte) (numbers []int) {
	for {
		n, rest, ok := packed.CutInt(content)
		if !ok {
			return numbers
		}
		numbers = append(numbers, int(min(n, math.MaxInt32)))
		content = rest
	}
}

// parseCharsets reads a collation for each string column, or else a default and then
// pairs of a string column's number and its collation.
func parseCharsets(wires []wire, numbers []int, hasDefault bool) []*charset.Charset {
	var stringColumns []int
	for i, w := range wires {
		switch w.typ {
		case wireGeometry, wireVector, wireCompressedBlob, wireCompressedVarChar:
			return nil // servers differ on whether these count as strings
		case wireChar, wireVarChar, wireBlob:
			stringColumns = append(stringColumns, i)
		}
	}
	collations := numbers
	if hasDefault && len(numbers)%2 == 1 {
		collations = slices.Repeat(numbers[:1], len(stringColumns))
		for pair := range slices.Chunk(numbers[1:], 2) {
			if pair[0] >= len(stringColumns) {
				return nil
			}
			collations[pair[0]] = pair[1]
		}
	}
	if len(collations) != len(stringColumns) {
		return nil
	}
	charsets := make([]*charset.Charset, len(wires))
	for i, column := range stringColumns {
		charsets[column], _ = charset.ByCollation(collations[i])
	}
	return charsets
}

func parseNames(count int, content []byte) (names []string, ok bool) {
	names = make([]string, count)
	for i := range names {
		var name []byte
		name, content, ok = packed.CutBytes(content)
		if !ok {
			return nil, false
		}
		names[i] = string(name)
	}
	return names, true
}

// parseSignedness reads a bitmap with one bit per numeric column, highest first.
func parseSignedness(wires []wire, bitmap []byte) []bool {
	unsigned := make([]bool, len(wires))
	bit := 0
	for i, w := range wires {
		switch w.typ {
		case wireYear, wireBit:
			return nil // servers differ on whether these count as numeric
		case wireTiny, wireShort, wireInt24, wireLong, wireLongLong, wireFloat, wireDouble, wireDecimal:
			if bit/8 >= len(bitmap) {
				return nil
			}
			unsigned[i] = bitmap[bit/8]&(0x80>>(bit%8)) != 0
			bit++
		}
	}
	return unsigned
}

func bitmapSize(bits int) int { return (bits + 7) / 8 }

func bitIsSet(bitmap []byte, bit int) bool { return bitmap[bit>>3]&(1<<(bit&7)) != 0 }
