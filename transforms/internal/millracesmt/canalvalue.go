package millracesmt

import (
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// canalWriter returns the writer for a type that is not a date, time or decimal. It is nil for text that stays as it is.
func canalWriter(schema *connect.Schema, unsigned bool) appendText {
	switch {
	case schema.Type == connect.TypeString && (schema.Name == debezium.Enum || schema.Name == debezium.EnumSet):
		return labelNumbers(labelsOf(schema), schema.Name == debezium.EnumSet)
	case schema.Type == connect.TypeString && schema.Name == debezium.JSON:
		return appendSpacedJSON
	case schema.Type == connect.TypeString:
		return nil
	case schema.Type == connect.TypeBytes && schema.Name == debezium.Bits:
		return appendBits
	case schema.Type == connect.TypeBytes:
		return appendLatin1
	case schema.Type == connect.TypeStruct && schema.FieldIndex("wkb") != smt.Absent:
		return appendGeometry
	case schema.Type == connect.TypeInt64 && unsigned: // Debezium holds a value from 2^63 on as a negative int64.
		return func(dst []byte, v connect.Value) ([]byte, error) {
			if v.Type() == connect.TypeUint64 {
				return strconv.AppendUint(dst, v.Uint(), 10), nil
			}
			return strconv.AppendUint(dst, uint64(v.Int()), 10), nil
		}
	}
	return func(dst []byte, v connect.Value) ([]byte, error) {
		if v.Type() == connect.TypeBoolean {
			if v.Bool() {
				return append(dst, '1'), nil
			}
			return append(dst, '0'), nil
		}
		return valuetext.AppendHeader(dst, schema, v), nil
	}
}

var errUnknownLabel = errors.New("the value is not among the column's members, so it has no number for Canal's format")

// labelNumbers writes what the binlog holds: an ENUM's position from 1, or a SET's bits.
func labelNumbers(labels []string, isSet bool) appendText {
	positions := map[string]uint64{}
	for i, label := range labels {
		positions[label] = uint64(i + 1)
		// Debezium leaves the comma in an ENUM's value escaped, when it comes from the binlog.
		positions[strings.ReplaceAll(label, ",", `\,`)] = uint64(i + 1)
	}
	return func(dst []byte, v connect.Value) ([]byte, error) {
		if !isSet || v.Text() == "" {
			position := positions[v.Text()]
			if position == 0 && v.Text() != "" {
				return nil, errUnknownLabel
			}
			return strconv.AppendUint(dst, position, 10), nil
		}
		var bits uint64
		for label := range strings.SplitSeq(v.Text(), ",") {
			if positions[label] == 0 {
				return nil, errUnknownLabel
			}
			bits |= 1 << (positions[label] - 1)
		}
		return strconv.AppendUint(dst, bits, 10), nil
	}
}

// appendSpacedJSON puts a space after each comma and colon, as MySQL does and Debezium's binlog reader does not.
func appendSpacedJSON(dst []byte, v connect.Value) ([]byte, error) {
	var quoted, escaped bool
	text := v.Text()
	for i := range len(text) {
		c := text[i]
		dst = append(dst, c)
		if !quoted && (c == ',' || c == ':') && !strings.HasPrefix(text[i+1:], " ") {
			dst = append(dst, ' ')
		}
		if c == '"' && !escaped {
			quoted = !quoted
		}
		escaped = c == '\\' && !escaped
	}
	return dst, nil
}

func appendBits(dst []byte, v connect.Value) ([]byte, error) {
	var word [8]byte
	if copy(word[:], v.Bytes()) < len(v.Bytes()) {
		return nil, errors.New("it has more than 64 bits")
	}
	return strconv.AppendUint(dst, binary.LittleEndian.Uint64(word[:]), 10), nil
}

// appendLatin1 writes each byte as the character of that number.
func appendLatin1(dst []byte, v connect.Value) ([]byte, error) {
	for _, b := range v.Bytes() {
		dst = utf8.AppendRune(dst, rune(b))
	}
	return dst, nil
}

// appendGeometry writes the bytes that MySQL stores: the SRID, then the WKB.
func appendGeometry(dst []byte, v connect.Value) ([]byte, error) {
	wkb := smt.FieldOf(v, "wkb")
	if wkb.Type() != connect.TypeBytes {
		return nil, errors.New("the geometry has no bytes")
	}
	for shift := 0; shift < 32; shift += 8 {
		dst = utf8.AppendRune(dst, rune(byte(integerOf(v, "srid")>>shift)))
	}
	return appendLatin1(dst, wkb)
}
