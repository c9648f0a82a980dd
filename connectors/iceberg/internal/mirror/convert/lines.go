// Package convert turns a source's records into the rows of a mirrored table.
package convert

import (
	"unsafe"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// Lines gives every record one form, whatever its converter: the JSON of its value. Since it is also the model's
// [table.Layout], the model describes the very text that a [Converter] reads. It is for one goroutine at a time.
type Lines struct {
	encoder *jsoncodec.Encoder
	buffer  []byte
}

// maxKeptLine keeps one huge record from holding memory for good.
const maxKeptLine = 1 << 20

// NewLines writes decimals as numbers, which do not depend on a scale that only the record's schema has.
func NewLines() *Lines {
	return &Lines{encoder: jsoncodec.NewEncoder(jsoncodec.Options{NumericDecimals: true})}
}

// Line implements [table.Layout].
func (l *Lines) Line(r *connect.Record) ([]byte, error) {
	return l.encoder.Append(nil, r.ValueSchema, r.Value)
}

// PartitionPath implements [table.Layout].
func (*Lines) PartitionPath(*connect.Record) (string, error) { return "", nil }

// ReadsEnvelopes implements [table.EnvelopeLayout].
func (*Lines) ReadsEnvelopes() {}

// Text is Line without a copy. The text is valid until the next call, and while the record is.
func (l *Lines) Text(r *connect.Record) (_ string, err error) {
	if r.Value.Type() == connect.TypeRawJSON {
		return asText(r.Value.Bytes()), nil
	}
	if cap(l.buffer) > maxKeptLine {
		l.buffer = nil
	}
	l.buffer, err = l.encoder.Append(l.buffer[:0], r.ValueSchema, r.Value)
	return asText(l.buffer), err
}

func asText(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
