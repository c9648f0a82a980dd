package mysqljson

import (
	"strconv"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// Style is a way to write JSON text.
type Style uint8

const (
	// Compact is what Debezium makes of a document in the binlog.
	Compact Style = iota
	// Server is what a SELECT returns.
	Server
)

// Append appends the text of a stored document.
func Append(dst, stored []byte, style Style) ([]byte, error) {
	w := newWriter(dst, style, len(stored))
	err := w.value(document(stored), 0)
	return w.out, err
}

type writer struct {
	out   []byte
	style Style
	// limit stops a corrupt document, whose entries all point at one value, from
	// growing exponentially.
	limit int
}

// maxGrowth bounds the bytes of text that one stored byte can become. The worst case is a tiny
// double, which Compact writes with over a thousand digits.
const maxGrowth = 128

func newWriter(dst []byte, style Style, storedSize int) writer {
	return writer{out: dst, style: style, limit: len(dst) + maxGrowth*(storedSize+1)}
}

func (w *writer) value(v value, depth int) error {
	switch {
	case v.tag.isContainer():
		return w.container(v, depth)
	case v.tag == tagString:
		text, err := counted(v.data)
		w.quote(text)
		return err
	case v.tag == tagOpaque:
		return w.opaque(v.data)
	case v.tag == tagLiteral && len(v.data) > 0 && v.data[0] <= 2:
		w.out = append(w.out, [...]string{"null", "true", "false"}[v.data[0]]...)
		return nil
	case tagInt16 <= v.tag && v.tag <= tagDouble:
		return w.number(v)
	}
	return errCorrupt
}

func (w *writer) container(v value, depth int) error {
	if depth >= maxDepth {
		return errTooDeep
	}
	var c container
	if err := c.open(v); err != nil {
		return err
	}
	w.bracket(v.tag, '{', '[')
	for i := range c.count {
		if i > 0 {
			w.separator(',')
		}
		if v.tag.isObject() {
			key, err := c.key(i)
			if err != nil {
				return err
			}
			w.quote(key)
			w.separator(':')
		}
		element, err := c.element(i)
		if err != nil || len(w.out) > w.limit {
			return errCorrupt
		}
		if err := w.value(element, depth+1); err != nil {
			return err
		}
	}
	w.bracket(v.tag, '}', ']')
	return nil
}

func (w *writer) bracket(t tag, ofObject, ofArray byte) {
	if t.isObject() {
		w.out = append(w.out, ofObject)
	} else {
		w.out = append(w.out, ofArray)
	}
}

func (w *writer) separator(c byte) {
	w.out = append(w.out, c)
	if w.style == Server {
		w.out = append(w.out, ' ')
	}
}

func (w *writer) number(v value) error {
	size := 8
	switch v.tag {
	case tagInt16, tagUint16:
		size = 2
	case tagInt32, tagUint32:
		size = 4
	}
	if len(v.data) < size {
		return errCorrupt
	}
	n := packed.LittleEndian(v.data[:size])
	switch v.tag {
	case tagDouble:
		return w.double(n)
	case tagInt16, tagInt32, tagInt64:
		unused := 64 - 8*size
		w.out = strconv.AppendInt(w.out, int64(n<<unused)>>unused, 10)
	default:
		w.out = strconv.AppendUint(w.out, n, 10)
	}
	return nil
}

func (w *writer) quote(text []byte) {
	out := w.out
	out = append(out, '"')
	start := 0
	for i, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			out = w.appendEscape(append(out, text[start:i]...), c)
			start = i + 1
		}
	}
	w.out = append(append(out, text[start:]...), '"')
}

func (w *writer) appendEscape(out []byte, c byte) []byte {
	switch c {
	case '"', '\\':
		return append(out, '\\', c)
	case '\b', '\t', '\n', '\f', '\r':
		return append(out, '\\', "btn-fr"[c-'\b'])
	}
	hex := "0123456789ABCDEF"
	if w.style == Server {
		hex = "0123456789abcdef"
	}
	return append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
}
