package column

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// reader converts one cell that is not NULL. See [Plan.handleFailure] for its errors.
type reader func(d *Decoder, cell []byte) (connect.Value, error)

// codec holds a column's schema and the functions that read its values. The column's type and the options decide them.
type codec struct {
	schema *connect.Schema
	// bind returns the reader for the binlog, or nil if the binlog's type w does not match the column.
	bind func(w wire) reader
	// text reads the result of selecting the column through selectAs, a format
	// for its quoted name. Without selectAs, the column is selected as it is.
	text     reader
	selectAs string
	// literal converts the text that Debezium records for a DEFAULT clause. It returns null where
	// Debezium's schema has no default. It is nil if schemas of this type never have one.
	literal func(d *Decoder, text string) connect.Value
	// epoch is null unless the type has a zero date. It is the value of a required field in [Plan.DecodeAbsent].
	epoch connect.Value
	// placeholder stands for a BLOB or TEXT that a row image leaves out. If it is null, such an image is an error.
	placeholder connect.Value
	// patch reads a cell of JSON diffs.
	patch func(d *Decoder, before, diffs []byte) (connect.Value, error)
}

// codecKey holds every property of a column that its codec and schema depend on. Columns with equal keys share a codec.
type codecKey struct {
	typ                                  tabledef.Type
	jdbcType                             tabledef.JDBCType
	length, scale                        int
	typeName, charset                    string
	labels, comment, defaultText         string
	unsigned, optional, boolean, mariaDB bool
	hasComment, hasDefault               bool
}

// sharedCodec returns a codec that must not be changed. After an error it is empty.
func (pl *Planner) sharedCodec(p *Plan, c *tabledef.Column) (*codec, error) {
	key := codecKey{
		typ: c.Type, jdbcType: c.JDBCType, length: c.Length, scale: c.Scale, typeName: c.TypeName, charset: c.Charset,
		unsigned: c.Unsigned, optional: c.Optional, mariaDB: p.source.MariaDB,
		hasDefault: c.Debezium.HasDefault, defaultText: c.Debezium.Default,
	}
	if len(c.Labels)+len(c.Debezium.Labels) > 0 {
		key.labels = fmt.Sprintf("%q%q", c.Labels, c.Debezium.Labels)
	}
	if pl.Comments && c.Debezium.HasComment {
		key.hasComment, key.comment = true, c.Comment
	}
	if p.source.HiddenLabels != nil && mayHideLabels(c) {
		built := p.source.HiddenLabels.codec(p.source.Table.ID, new(*c))
		built.describe(key)
		return &built, nil
	}
	var err error
	key.boolean, err = pl.isBoolean(p.table, c)
	if err != nil {
		return &codec{}, err
	}
	return pl.codecs.Get(key, func(key codecKey) (*codec, error) {
		// The codec gets a copy of the column, so that it does not keep the whole table definition in memory.
		built, err := pl.codecFor(new(*c), key)
		if err == nil {
			built.describe(key)
		}
		return &built, err
	})
}

// describe adds the column's nullability, comment and default to the schema of its type.
func (c *codec) describe(key codecKey) {
	c.schema.Optional = c.schema.Optional || key.optional
	if key.hasComment {
		c.schema.Doc, c.schema.EmptyDoc = key.comment, key.comment == ""
	}
	if c.literal != nil && key.hasDefault {
		c.schema.Default = c.literal(&Decoder{Arena: new(connect.Arena)}, key.defaultText).Clone()
	}
}

func (o *Options) codecFor(c *tabledef.Column, key codecKey) (codec, error) {
	switch t := c.Type; {
	case t.IsInteger():
		return o.integerCodec(c, key.boolean), nil
	case t == tabledef.Decimal:
		return o.decimalCodec(c), nil
	case t == tabledef.Float, t == tabledef.Double:
		return floatCodec(c), nil
	case t == tabledef.Bit:
		return bitCodec(c), nil
	case t == tabledef.Year:
		return yearCodec(), nil
	case t == tabledef.Date, t == tabledef.DateTime:
		return o.dateCodec(c), nil
	case t == tabledef.Time:
		return o.timeCodec(c), nil
	case t == tabledef.Timestamp:
		return o.timestampCodec(c), nil
	case t == tabledef.Enum, t == tabledef.Set:
		return labelCodec(c, trackedLabels(c)), nil
	case t.HasCharset():
		return o.textCodec(c)
	case t.IsBinary():
		return o.binaryCodec(c), nil
	case t == tabledef.JSON:
		return o.jsonCodec(c, key.mariaDB), nil
	case t.IsSpatial():
		return spatialCodec(c), nil
	case t == tabledef.Vector:
		return vectorCodec(key.mariaDB), nil
	case t == tabledef.UUID:
		return uuidCodec(), nil
	case t == tabledef.Inet4, t == tabledef.Inet6:
		return inetCodec(c), nil
	}
	return codec{}, fmt.Errorf("its type, %s, is not supported in a key; choose other columns with message.key.columns", c.TypeName)
}

func plain(t connect.Type) *connect.Schema { return &connect.Schema{Type: t} }

func logical(t connect.Type, name string, parameters ...connect.Parameter) *connect.Schema {
	return &connect.Schema{Type: t, Name: name, Version: 1, Parameters: parameters}
}

func optionalField(name string, t connect.Type) connect.Field {
	return connect.Field{Name: name, Schema: &connect.Schema{Type: t, Optional: true}}
}

// readerIf returns read if the binlog's column fits.
func readerIf(fits bool, read reader) reader {
	if !fits {
		return nil
	}
	return read
}

// orNull drops a default that cannot be converted.
func orNull(v connect.Value, err error) connect.Value {
	if err != nil {
		return connect.Value{}
	}
	return v
}
