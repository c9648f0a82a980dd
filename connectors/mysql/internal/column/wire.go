package column

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// wireType is a column's type code in a table-map event.
type wireType byte

const (
	wireTiny              wireType = 1
	wireShort             wireType = 2
	wireLong              wireType = 3
	wireFloat             wireType = 4
	wireDouble            wireType = 5
	wireOldTimestamp      wireType = 7
	wireLongLong          wireType = 8
	wireInt24             wireType = 9
	wireDate              wireType = 10
	wireOldTime           wireType = 11
	wireOldDateTime       wireType = 12
	wireYear              wireType = 13
	wireVarChar           wireType = 15
	wireBit               wireType = 16
	wireTimestamp         wireType = 17
	wireDateTime          wireType = 18
	wireTime              wireType = 19
	wireCompressedBlob    wireType = 140
	wireCompressedVarChar wireType = 141
	wireVector            wireType = 242
	wireJSON              wireType = 245
	wireDecimal           wireType = 246
	wireEnum              wireType = 247
	wireSet               wireType = 248
	wireBlob              wireType = 252
	wireChar              wireType = 254
	wireGeometry          wireType = 255
)

// wireTypes gives each known code's name, the size of its metadata, and the size
// of a value without its fraction, if that is fixed.
var wireTypes = [256]struct {
	name           string
	metadata, size int
}{
	wireTiny: {"TINYINT", 0, 1}, wireShort: {"SMALLINT", 0, 2}, wireInt24: {"MEDIUMINT", 0, 3},
	wireLong: {"INT", 0, 4}, wireLongLong: {"BIGINT", 0, 8},
	wireFloat: {"FLOAT", 1, 4}, wireDouble: {"DOUBLE", 1, 8}, wireDecimal: {"DECIMAL", 2, 0}, wireBit: {"BIT", 2, 0},
	wireYear: {"YEAR", 0, 1}, wireDate: {"DATE", 0, 3},
	wireTime: {"TIME", 1, 3}, wireDateTime: {"DATETIME", 1, 5}, wireTimestamp: {"TIMESTAMP", 1, 4},
	wireOldTime: {"old TIME", 0, 3}, wireOldDateTime: {"old DATETIME", 0, 8}, wireOldTimestamp: {"old TIMESTAMP", 0, 4},
	wireChar: {"CHAR or BINARY", 2, 0}, wireVarChar: {"VARCHAR or VARBINARY", 2, 0}, wireBlob: {"TEXT or BLOB", 1, 0},
	wireCompressedVarChar: {"compressed VARCHAR", 2, 0}, wireCompressedBlob: {"compressed TEXT or BLOB", 1, 0},
	wireEnum: {"ENUM", 2, 0}, wireSet: {"SET", 2, 0},
	wireJSON: {"JSON", 1, 0}, wireGeometry: {"GEOMETRY", 1, 0}, wireVector: {"VECTOR", 1, 0},
}

// framing is all that it takes to find a value in a row image.
type framing struct {
	// A value has size bytes, or else a length in prefix bytes before it.
	size   uint16
	prefix uint8
	typ    wireType
}

// wire is one column's format in a row image, as the table-map event gives it.
type wire struct {
	framing
	// length is a string's greatest size in bytes, a decimal's digits or a BIT's bits.
	length int
	// scale is the fraction digits of a decimal or a time.
	scale int
}

// parseWire reads a type's metadata, which has the size that wireTypes gives.
func parseWire(typ wireType, metadata []byte) (w wire, ok bool) {
	w = wire{framing: framing{typ: typ, size: uint16(wireTypes[typ].size)}}
	switch typ {
	case wireTime, wireDateTime, wireTimestamp:
		w.scale = int(metadata[0])
		w.size += uint16(w.scale+1) / 2
		return w, w.scale <= 6
	case wireDecimal:
		w.length, w.scale = int(metadata[0]), int(metadata[1])
		w.size = uint16(packed.DecimalSize(w.length, w.scale))
	case wireBit:
		w.length = int(metadata[1])*8 + int(metadata[0])
		w.size = uint16((w.length + 7) / 8)
	case wireBlob, wireCompressedBlob, wireJSON, wireGeometry, wireVector:
		w.prefix = metadata[0]
	case wireVarChar, wireCompressedVarChar:
		w = stringWire(typ, int(packed.LittleEndian(metadata)))
	case wireChar, wireEnum, wireSet:
		// The real type is in the metadata, with two bits of the length folded in.
		const lengthBits = 0x30
		w.typ = wireType(metadata[0] | lengthBits)
		if w.typ == wireChar {
			w = stringWire(wireChar, int(^metadata[0]&lengthBits)<<4|int(metadata[1]))
		} else if (w.typ == wireEnum || w.typ == wireSet) && metadata[1] <= 8 {
			w.size = uint16(metadata[1])
		}
	}
	return w, w.size > 0 || 1 <= w.prefix && w.prefix <= 4
}

func stringWire(typ wireType, length int) wire {
	if length > 255 {
		return wire{framing: framing{typ: typ, prefix: 2}, length: length}
	}
	return wire{framing: framing{typ: typ, prefix: 1}, length: length}
}

// cut cuts one value, without its length, off the front of an image.
func (f framing) cut(image []byte) (cell, rest []byte, ok bool) {
	prefix, end := int(f.prefix), int(f.size)
	if prefix > 0 {
		if len(image) < prefix {
			return nil, nil, false
		}
		end = prefix + int(packed.LittleEndian(image[:prefix]))
	}
	if end > len(image) {
		return nil, nil, false
	}
	return image[prefix:end:end], image[end:], true
}

func (w wire) String() string {
	name := wireTypes[w.typ].name
	switch w.typ {
	case wireDecimal:
		return fmt.Sprintf("%s(%d,%d)", name, w.length, w.scale)
	case wireBit, wireTime, wireDateTime, wireTimestamp:
		return fmt.Sprintf("%s(%d)", name, w.length+w.scale)
	case wireChar, wireVarChar:
		return fmt.Sprintf("%s of %d bytes", name, w.length)
	}
	return name
}
