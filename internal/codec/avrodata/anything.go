package avrodata

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// anythingSchema is Confluent's schema for schemaless data: a record with one optional field for each type.
const anythingSchema = `{"type":"record","name":"Anything","namespace":"io.confluent.connect.avro","fields":[` +
	`{"name":"boolean","type":["null","boolean"],"default":null},` +
	`{"name":"bytes","type":["null","bytes"],"default":null},` +
	`{"name":"double","type":["null","double"],"default":null},` +
	`{"name":"float","type":["null","float"],"default":null},` +
	`{"name":"int","type":["null","int"],"default":null},` +
	`{"name":"long","type":["null","long"],"default":null},` +
	`{"name":"string","type":["null","string"],"default":null},` +
	`{"name":"array","type":["null",{"type":"array","items":"Anything"}],"default":null},` +
	`{"name":"map","type":["null",{"type":"array","items":{"type":"record","name":"MapEntry","fields":[` +
	`{"name":"key","type":"Anything"},{"name":"value","type":"Anything"}]}}],"default":null}]}`

// anythingFields are the types of those fields.
var anythingFields = [...]connect.Type{
	connect.TypeBoolean, connect.TypeBytes, connect.TypeFloat64, connect.TypeFloat32,
	connect.TypeInt32, connect.TypeInt64, connect.TypeString, connect.TypeArray, connect.TypeMap,
}

// maxNesting is the JSON codec's limit too.
const maxNesting = 1000

func appendAnything(dst []byte, v connect.Value) (_ []byte, err error) {
	typ := v.Type()
	switch {
	case typ == connect.TypeInt8 || typ == connect.TypeInt16:
		typ = connect.TypeInt32
	case typ == connect.TypeUint64:
		return nil, connect.ErrUint64
	case connectdata.IsLongInteger(v):
		return nil, fmt.Errorf("a whole number of %d digits does not fit Avro's long; cast it to a string", len(v.Literal()))
	case connectdata.RoundsAsDouble(v):
		return nil, errors.New("the number has more digits than Avro's double holds; cast it to a string")
	case typ != connect.TypeNull && !slices.Contains(anythingFields[:], typ):
		return nil, fmt.Errorf("%s cannot be written without a schema", typ)
	}
	for _, fieldType := range anythingFields {
		switch {
		case fieldType != typ:
			dst = appendCount(dst, 0)
		case typ == connect.TypeArray || typ == connect.TypeMap:
			if dst, err = appendAnythingCollection(appendCount(dst, 1), v); err != nil {
				return nil, err
			}
		default:
			dst = appendScalar(appendCount(dst, 1), v)
		}
	}
	return dst, nil
}

func appendAnythingCollection(dst []byte, v connect.Value) (_ []byte, err error) {
	count := len(v.Elements())
	if v.Type() == connect.TypeMap {
		count /= 2
	}
	if count > 0 {
		dst = appendCount(dst, count)
	}
	for i, element := range v.Elements() {
		if dst, err = appendAnything(dst, element); err != nil {
			if key := v.Elements()[i&^1]; v.Type() == connect.TypeMap && key.Type() == connect.TypeString {
				err = connectdata.InField(key.Text(), err)
			}
			return nil, err
		}
	}
	return append(dst, 0), nil
}

func (r *reader) anything(depth int) (v connect.Value) {
	if depth > maxNesting {
		r.fail(fmt.Errorf("the data is nested more than %d deep", maxNesting))
	}
	for _, typ := range anythingFields {
		if r.index(2) == 0 {
			continue
		}
		switch typ {
		case connect.TypeArray:
			v = connect.Array(r.blocks(func() { r.push(r.anything(depth + 1)) }))
		case connect.TypeMap:
			v = connect.Map(r.blocks(func() {
				r.push(r.anything(depth + 1)) // the key
				r.push(r.anything(depth + 1)) // its value
			}))
		default:
			v = r.scalar(typ)
		}
	}
	return v
}
