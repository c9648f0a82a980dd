package column

import (
	"encoding/binary"
	"math"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// A geometry is stored as its SRID and then its well-known binary form.
const sridSize = 4

func spatialCodec(c *tabledef.Column) codec {
	schema, read := geometryFormat()
	if c.Type == tabledef.Point {
		schema, read = pointFormat()
	}
	return codec{schema: schema, text: read, bind: func(w wire) reader { return readerIf(w.typ == wireGeometry, read) }}
}

func geometryFormat() (*connect.Schema, reader) {
	extensions := optionalField("extensions", connect.TypeMap)
	extensions.Schema.Keys, extensions.Schema.Values = plain(connect.TypeString), plain(connect.TypeString)
	schema := &connect.Schema{
		Type: connect.TypeStruct, Optional: true, Name: debezium.Geometry, Version: 2, Doc: "Geometry",
		Fields: []connect.Field{{Name: "wkb", Schema: plain(connect.TypeBytes)}, optionalField("srid", connect.TypeInt32), extensions},
	}
	return schema, func(d *Decoder, cell []byte) (connect.Value, error) {
		if len(cell) < sridSize {
			return connect.Value{}, errUnreadable
		}
		s := d.Arena.Struct(schema)
		s.Values[0], s.Values[1] = connect.Bytes(cell[sridSize:]), srid(cell)
		return s.Value(), nil
	}
}

func pointFormat() (*connect.Schema, reader) {
	schema := structSchema(debezium.Point, []connect.Field{
		{Name: "x", Schema: plain(connect.TypeFloat64)}, {Name: "y", Schema: plain(connect.TypeFloat64)},
		optionalField("wkb", connect.TypeBytes), optionalField("srid", connect.TypeInt32),
	})
	schema.Doc = "Geometry (POINT)"
	return schema, func(d *Decoder, cell []byte) (connect.Value, error) {
		const pointSize, xAt, yAt = 21, 5, 13
		if len(cell) != sridSize+pointSize {
			return connect.Value{}, errUnreadable
		}
		wkb := cell[sridSize:]
		var order binary.ByteOrder = binary.LittleEndian
		if wkb[0] == 0 {
			order = binary.BigEndian
		}
		s := d.Arena.Struct(schema)
		s.Values[0] = connect.Float64(math.Float64frombits(order.Uint64(wkb[xAt:])))
		s.Values[1] = connect.Float64(math.Float64frombits(order.Uint64(wkb[yAt:])))
		s.Values[2], s.Values[3] = connect.Bytes(wkb), srid(cell)
		return s.Value(), nil
	}
}

func srid(cell []byte) connect.Value {
	if id := binary.LittleEndian.Uint32(cell); id != 0 {
		return connect.Int32(int32(id))
	}
	return connect.Value{}
}

func vectorCodec(mariaDB bool) codec {
	schema := logical(connect.TypeArray, debezium.FloatVector)
	schema.Values = plain(connect.TypeFloat32)
	read := func(d *Decoder, cell []byte) (connect.Value, error) {
		if len(cell)%4 != 0 {
			return connect.Value{}, errUnreadable
		}
		elements := d.Arena.Values(len(cell) / 4)
		for i := range elements {
			elements[i] = connect.Float32(math.Float32frombits(binary.LittleEndian.Uint32(cell[4*i:])))
		}
		return connect.Array(elements), nil
	}
	// MariaDB logs a vector as a VARBINARY.
	return codec{schema: schema, text: read, bind: func(w wire) reader {
		return readerIf(w.typ == wireVector || mariaDB && w.typ == wireVarChar, read)
	}}
}
