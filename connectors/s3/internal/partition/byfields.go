package partition

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// maxKnownPaths bounds the paths that are cached to avoid an allocation per record.
const maxKnownPaths = 4096

// byFields gives paths such as country=DE/paid=true.
type byFields struct {
	fields    []*field
	delimiter string
	path      []byte
	known     map[string]string
}

func newByFields(names []string, delimiter string) *byFields {
	p := &byFields{delimiter: delimiter, known: map[string]string{}}
	for _, name := range names {
		p.fields = append(p.fields, newField(name))
	}
	return p
}

func (p *byFields) Place(r *connect.Record, _ int64) (Place, error) {
	p.path = p.path[:0]
	for i, f := range p.fields {
		if i > 0 {
			p.path = append(p.path, p.delimiter...)
		}
		v, _, err := f.find(r.Value)
		if err == nil {
			p.path = append(append(p.path, f.name...), '=')
			p.path, err = appendLevel(p.path, v)
		}
		if err != nil {
			return Place{}, fmt.Errorf("partition.field.name %q %w; name a field that always holds a short text, an integer "+
				"or a boolean, or skip such records with errors.tolerance=all", f.name, err)
		}
	}
	path, ok := p.known[string(p.path)]
	if !ok {
		if len(p.known) == maxKnownPaths {
			clear(p.known)
		}
		path = string(p.path)
		p.known[path] = path
	}
	return Place{Path: path}, nil
}

func (*byFields) ClockPath(int64) string { return "" }

func appendLevel(dst []byte, v connect.Value) ([]byte, error) {
	switch t := v.Type(); {
	case t == connect.TypeNull:
		return append(dst, "null"...), nil
	case t == connect.TypeBoolean:
		return strconv.AppendBool(dst, v.Bool()), nil
	case t.IsInteger():
		return strconv.AppendInt(dst, v.Int(), 10), nil
	case t == connect.TypeUint64:
		return strconv.AppendUint(dst, v.Uint(), 10), nil
	case connectdata.IsLongInteger(v):
		return append(dst, v.Literal()...), nil
	case t == connect.TypeString && v.Text() == "":
		return append(dst, emptyValue...), nil
	case t == connect.TypeString && len(v.Text()) <= maxKeyBytes:
		return appendEscaped(dst, v.Text()), nil
	case t == connect.TypeString:
		return dst, fmt.Errorf("has more than the %d bytes of an object key", maxKeyBytes)
	case t == connect.TypeRawJSON || t == connect.TypeMap || t == connect.TypeArray:
		return dst, errors.New("is an object or an array")
	default:
		return dst, fmt.Errorf("has the type %s", t)
	}
}

// emptyValue is Hive's name for the directory of an empty text, since it refuses a partition without a value.
const emptyValue = "__HIVE_DEFAULT_PARTITION__"

// unsafeInPaths would end the directory's name, or be taken by Hadoop for a URL's scheme or for a pattern.
const unsafeInPaths = `/\:*?[]{}`

// appendEscaped keeps text within one directory, in the %XX form that Hive, Spark
// and DuckDB decode. All other text is as Confluent's sink writes it.
func appendEscaped(dst []byte, text string) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		looksEscaped := r == '%' && len(text) > 2 && strings.Trim(text[1:3], "0123456789abcdefABCDEF") == ""
		if strings.ContainsRune(unsafeInPaths, r) || unicode.IsControl(r) || r == utf8.RuneError && size == 1 || looksEscaped {
			for i := range size {
				dst = fmt.Appendf(dst, "%%%02X", text[i])
			}
		} else {
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}
