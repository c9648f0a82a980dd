package column

import (
	"fmt"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqljson"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// jsonReader writes binary JSON as text.
type jsonReader struct {
	style mysqljson.Style
	utf8  reader
}

// IsUniform reports whether a value is written alike from a snapshot and from the binlog.
func (o *Options) IsUniform() bool { return o.uniform }

func (o *Options) jsonCodec(c *tabledef.Column, mariaDB bool) codec {
	r := &jsonReader{style: mysqljson.Compact, utf8: utf8Reader()}
	if o.uniform {
		r.style = mysqljson.Server
	}
	result := codec{
		schema: logical(connect.TypeString, debezium.JSON), text: r.utf8, patch: r.patch,
		bind: func(w wire) reader {
			if mariaDB && w.typ != wireJSON { // there, JSON is another name for LONGTEXT
				return bindString(c, w, 1, r.utf8)
			}
			return readerIf(w.typ == wireJSON, r.read)
		},
		literal: textLiteral,
	}
	if mariaDB {
		result.placeholder = o.placeholderAs(r.utf8)
	}
	if mariaDB && o.uniform { // SHOW CREATE TABLE says LONGTEXT
		result.schema = plain(connect.TypeString)
	}
	return result
}

func (r *jsonReader) read(d *Decoder, cell []byte) (connect.Value, error) {
	if len(cell) == 0 { // A lenient INSERT can leave such a cell, and the server shows it as null.
		return connect.String("null"), nil
	}
	text, err := mysqljson.Append(d.scratch[:0], cell, r.style)
	if err != nil {
		return connect.Value{}, err
	}
	return r.value(d, text)
}

func (r *jsonReader) patch(d *Decoder, before, diffs []byte) (connect.Value, error) {
	text, err := mysqljson.AppendPatched(d.scratch[:0], before, diffs, r.style)
	if err != nil {
		return connect.Value{}, remedy.NewSnapshot(fmt.Errorf("%w: %w; clear binlog_row_value_options and take a new snapshot", ErrMalformed, err))
	}
	return r.value(d, text)
}

func (r *jsonReader) value(d *Decoder, text []byte) (connect.Value, error) {
	if !utf8.Valid(text) {
		return r.utf8(d, d.Arena.Bytes(text).Bytes())
	}
	return d.text(text), nil
}
