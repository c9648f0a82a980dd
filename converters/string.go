package converters

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
)

type stringConverter struct {
	charset             encoding.Encoding
	schema, bytesSchema *connect.Schema
	isKey               bool
}

func (c *stringConverter) Define(d *connect.ConfigDef) {
	c.schema = &connect.Schema{Type: connect.TypeString, Optional: true}
	c.bytesSchema = &connect.Schema{Type: connect.TypeBytes, Optional: true}
	c.isKey = d.Props().Get(connect.ConverterTypeKey) == "key"
	connect.Parsed(d, &c.charset, "converter.encoding", "The character set of the bytes in Kafka.", parseCharset).Default("UTF-8")
}

func parseCharset(name string) (encoding.Encoding, error) {
	if strings.EqualFold(name, "UTF8") { // Java accepts this spelling, and it was the default in older Kafka versions.
		return unicode.UTF8, nil
	}
	charset, err := ianaindex.IANA.Encoding(name)
	if err != nil || charset == nil {
		return nil, errors.New("expected the IANA name of a character set, such as UTF-8, GBK or ISO-8859-1")
	}
	return charset, nil
}

func (c *stringConverter) Encode(dst []byte, _ string, schema *connect.Schema, v connect.Value) ([]byte, bool, error) {
	if v.IsNull() {
		return dst, true, nil
	}
	out := valuetext.AppendJava(dst, schema, v)
	if text := out[len(dst):]; c.charset != unicode.UTF8 {
		encoded, err := c.charset.NewEncoder().Bytes(text)
		if err != nil {
			return dst, false, fmt.Errorf("the text has a character that converter.encoding lacks; use UTF-8: %w", err)
		}
		out = append(out[:len(dst)], encoded...)
	}
	return out, false, nil
}

func (c *stringConverter) Decode(arena *connect.Arena, _ string, data []byte) (_ *connect.Schema, v connect.Value, err error) {
	if data == nil {
		return c.schema, v, nil
	}
	text, isText := c.decode(data)
	switch {
	case isText:
		return c.schema, arena.String(text), nil
	case c.isKey: // Many sinks never read the key, so one that is not text must not stop them.
		return c.bytesSchema, connect.Bytes(data), nil
	}
	return nil, v, errors.New("the bytes are not text in converter.encoding; set that to their character set, or use ByteArrayConverter")
}

func (c *stringConverter) decode(data []byte) (text []byte, ok bool) {
	if c.charset == unicode.UTF8 {
		return data, utf8.Valid(data)
	}
	text, err := c.charset.NewDecoder().Bytes(data)
	if err != nil || !bytes.ContainsRune(text, utf8.RuneError) {
		return text, err == nil
	}
	// A decoder writes U+FFFD for bytes that it cannot read, but the text may also hold one.
	again, err := c.charset.NewEncoder().Bytes(text)
	return text, err == nil && bytes.Equal(again, data)
}
