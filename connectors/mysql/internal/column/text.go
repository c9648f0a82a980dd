package column

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func (o *Options) textCodec(c *tabledef.Column) (codec, error) {
	set, ok := charset.ByName(cmp.Or(c.Charset, "utf8mb4"))
	if !ok {
		return codec{}, fmt.Errorf("its charset, %s, is not supported; convert the column or put it in column.exclude.list", c.Charset)
	}
	read := textReader(set)
	result := codec{
		schema: plain(connect.TypeString), text: utf8Reader(),
		bind:    func(w wire) reader { return bindString(c, w, set.MaxBytes(), read) },
		literal: textLiteral,
	}
	if set.Name() == "binary" { // the one charset that the server does not convert
		result.text = read
	} else if (o.uniform || o.onFailure == failureFail) && !strings.HasPrefix(set.Name(), "utf8") {
		// Select the raw bytes, since the server's own conversion would turn a bad character into "?".
		result.selectAs = "CONVERT(%s USING binary)"
		result.text = read
	}
	if c.Type >= tabledef.TinyText {
		result.placeholder = o.placeholderAs(utf8Reader())
	}
	return result, nil
}

// placeholderAs returns what stands for a value that a row image leaves out, or null if no placeholder is configured.
func (o *Options) placeholderAs(write reader) connect.Value {
	if !o.hasPlaceholder {
		return connect.Value{}
	}
	return orNull(write(&Decoder{Arena: new(connect.Arena)}, []byte(o.placeholder))).Clone()
}

func textReader(set *charset.Charset) reader {
	return func(d *Decoder, cell []byte) (connect.Value, error) {
		if set.Keeps(cell) {
			return connect.String(view(cell)), nil
		}
		text, intact := set.Append(d.scratch[:0], cell)
		if !intact {
			return d.text(text), errBadCharacter
		}
		return d.text(text), nil
	}
}

func utf8Reader() reader {
	set, _ := charset.ByName("utf8mb4")
	return textReader(set)
}

// bindString checks the kind of string and, unless it is a TEXT or BLOB, whose
// size the server chooses, its length in bytes.
func bindString(c *tabledef.Column, w wire, charSize int, read reader) reader {
	switch w.typ {
	case wireCompressedVarChar:
		w.typ = wireVarChar
		w.length-- // The length counts a header byte.
		read = inflating(read)
	case wireCompressedBlob:
		w.typ = wireBlob
		read = inflating(read)
	}
	sameLength := w.length == c.Length*charSize || w.length == 0 || c.Length == tabledef.Unset
	if strings.HasPrefix(c.Charset, "utf8") || c.Charset == "" && c.Type.HasCharset() { // utf8mb3 and utf8mb4 decode the same way.
		sameLength = sameLength || w.length == 3*c.Length || w.length == 4*c.Length
	}
	switch c.Type {
	case tabledef.Char, tabledef.Binary:
		return readerIf(w.typ == wireChar && sameLength, read)
	case tabledef.VarChar, tabledef.VarBinary:
		return readerIf(w.typ == wireVarChar && sameLength, read)
	}
	return readerIf(w.typ == wireBlob, read)
}

func textLiteral(_ *Decoder, text string) connect.Value { return connect.String(text) }

func (o *Options) binaryCodec(c *tabledef.Column) codec {
	schema, write := o.binaries.format()
	result := codec{
		schema: schema, text: write,
		bind: func(w wire) reader {
			if w.typ == wireChar {
				return bindString(c, w, 1, padding(w.length, write))
			}
			return bindString(c, w, 1, write)
		},
		literal: func(d *Decoder, text string) connect.Value { return orNull(write(d, []byte(text))) },
	}
	if c.Type >= tabledef.TinyBlob {
		result.placeholder = o.placeholderAs(write)
	}
	return result
}

// padding restores the trailing zero bytes that the binlog leaves off a BINARY.
func padding(width int, read reader) reader {
	return func(d *Decoder, cell []byte) (connect.Value, error) {
		if len(cell) < width {
			padded := d.Arena.Buffer(width)
			copy(padded, cell)
			cell = padded
		}
		return read(d, cell)
	}
}

func (mode binaryMode) format() (*connect.Schema, reader) {
	var encode func(dst, src []byte) []byte
	switch mode {
	case binaryBase64:
		encode = base64.StdEncoding.AppendEncode
	case binaryBase64URL:
		encode = base64.URLEncoding.AppendEncode
	case binaryHex:
		encode = hex.AppendEncode
	default:
		return plain(connect.TypeBytes), func(_ *Decoder, cell []byte) (connect.Value, error) { return connect.Bytes(cell), nil }
	}
	return plain(connect.TypeString), func(d *Decoder, cell []byte) (connect.Value, error) {
		return d.text(encode(d.scratch[:0], cell)), nil
	}
}
