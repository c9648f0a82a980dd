package mysqljson

import (
	"encoding/base64"
	"encoding/binary"
	"strconv"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// The column types that an opaque value can have and that have their own text.
const (
	typeTimestamp = 7
	typeDate      = 10
	typeTime      = 11
	typeDateTime  = 12
	typeDecimal   = 246
)

// opaque writes an SQL value of a type that JSON lacks.
func (w *writer) opaque(data []byte) error {
	if len(data) == 0 {
		return errCorrupt
	}
	content, err := counted(data[1:])
	if err != nil {
		return err
	}
	switch data[0] {
	case typeDecimal:
		return w.decimal(content)
	case typeDate, typeTime, typeDateTime, typeTimestamp:
		return w.temporal(data[0], content)
	}
	w.binary(data[0], content)
	return nil
}

func (w *writer) decimal(content []byte) error {
	ok := len(content) > 2
	if ok {
		w.out, ok = packed.AppendDecimal(w.out, content[2:], int(content[0]), int(content[1]))
	}
	if !ok {
		return errCorrupt
	}
	return nil
}

func (w *writer) temporal(columnType byte, content []byte) error {
	if len(content) != 8 {
		return errCorrupt
	}
	w.out = append(w.out, '"')
	n := binary.LittleEndian.Uint64(content)
	if int64(n) < 0 {
		n = -n
		w.out = append(w.out, '-')
	}
	seconds, micros := n>>24, uint32(n&0xffffff)
	digits := packed.Trimmed
	if w.style == Server {
		digits = 6
	}
	switch t := packed.DateTime(seconds, micros); columnType {
	case typeDate:
		w.out = t.AppendDate(w.out)
	case typeTime:
		w.out = packed.Clock(seconds, micros).AppendClock(w.out, digits)
	default:
		w.out = t.AppendClock(append(t.AppendDate(w.out), ' '), digits)
	}
	w.out = append(w.out, '"')
	return nil
}

// binary writes the server's text in both styles, so that a row from the binlog equals the same row from a snapshot.
func (w *writer) binary(columnType byte, content []byte) {
	const bytesPerLine = 57
	w.out = append(w.out, `"base64:type`...)
	w.out = append(strconv.AppendUint(w.out, uint64(columnType), 10), ':')
	for ; len(content) > bytesPerLine; content = content[bytesPerLine:] {
		w.out = append(base64.StdEncoding.AppendEncode(w.out, content[:bytesPerLine]), `\n`...)
	}
	w.out = append(base64.StdEncoding.AppendEncode(w.out, content), '"')
}
