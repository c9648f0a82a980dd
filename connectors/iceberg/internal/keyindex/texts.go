package keyindex

import (
	"encoding/binary"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

const textsPerGroup = 32

// Texts holds one short text for each row of a file. A text is stored as its difference from the one before it,
// in groups that can be read alone. It is for one goroutine at a time.
type Texts struct {
	space scratch.Space
	data  spool.Buffer
	// starts has the place in data of each group.
	starts         []int64
	count          int
	last           []byte
	encoded, group []byte
}

// NewTexts returns an empty list.
func NewTexts(space scratch.Space) *Texts { return &Texts{space: space, data: space.Pool.NewBuffer()} }

// Append adds the text of the next row.
func (t *Texts) Append(text []byte) error {
	if t.count%textsPerGroup == 0 {
		t.starts, t.last = append(t.starts, t.data.Len()), t.last[:0]
		t.space.Pool.Hold(8)
	}
	shared := 0
	for shared < min(len(text), len(t.last)) && text[shared] == t.last[shared] {
		shared++
	}
	t.encoded = binary.AppendUvarint(binary.AppendUvarint(t.encoded[:0], uint64(shared)), uint64(len(text)-shared))
	t.encoded = append(t.encoded, text[shared:]...)
	t.last = append(t.last[:0], text...)
	t.count++
	return t.space.Write(&t.data, t.encoded)
}

// Get appends the text of a row to dst.
func (t *Texts) Get(dst []byte, row uint32) ([]byte, error) {
	group, end := int(row/textsPerGroup), t.data.Len()
	if group+1 < len(t.starts) {
		end = t.starts[group+1]
	}
	t.group = append(t.group[:0], make([]byte, end-t.starts[group])...)
	_, err := t.data.ReadAt(t.group, t.starts[group])
	if err != nil {
		return dst, err
	}
	start, rest := len(dst), t.group
	for range row%textsPerGroup + 1 {
		shared, n := binary.Uvarint(rest)
		length, m := binary.Uvarint(rest[n:])
		rest = rest[n+m:]
		dst, rest = append(dst[:start+int(shared)], rest[:length]...), rest[length:]
	}
	return dst, nil
}

// Trim moves the texts to disk if memory is short.
func (t *Texts) Trim() error { return t.space.Trim(&t.data) }

// Free gives the space back.
func (t *Texts) Free() {
	t.data.Free()
	t.space.Pool.Hold(-8 * int64(len(t.starts)))
	t.starts = nil
}
