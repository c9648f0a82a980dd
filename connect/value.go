package connect

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// Value is one datum of any [Type]. The zero Value is null. An accessor panics
// when it is called on another type, as an index out of range would.
type Value struct {
	_   [0]func()      // == would compare addresses; use Equal
	ptr unsafe.Pointer // text, bytes, elements or a *Struct
	num uint64         // an integer, a boolean or a float64's bits
	form
}

// form is a separate struct because the compiler keeps only structs of up to four fields in registers.
type form struct {
	size uint32 // how many bytes or elements ptr holds
	typ  Type
}

// Struct holds one value for each field of its schema, in order.
type Struct struct {
	Schema *Schema
	Values []Value
}

// Get returns the named field's value, or null if there is no such field. It searches,
// so code that runs for every record should look the position up once, with [Schema.FieldIndex].
func (s *Struct) Get(name string) Value {
	if i := s.Schema.FieldIndex(name); i >= 0 {
		return s.Values[i]
	}
	return Value{}
}

// Int8 returns an int8 value.
func Int8(v int8) Value { return Value{form: form{typ: TypeInt8}, num: uint64(v)} }

// Int16 returns an int16 value.
func Int16(v int16) Value { return Value{form: form{typ: TypeInt16}, num: uint64(v)} }

// Int32 returns an int32 value.
func Int32(v int32) Value { return Value{form: form{typ: TypeInt32}, num: uint64(v)} }

// Int64 returns an int64 value.
func Int64(v int64) Value { return Value{form: form{typ: TypeInt64}, num: uint64(v)} }

// Uint64 returns a value for an int64 field that stands for an unsigned column. It is an
// int64 value if v fits one. Otherwise its type is [TypeUint64] and [Value.Int] panics,
// so that no plugin takes it for a negative number.
func Uint64(v uint64) Value {
	if v <= math.MaxInt64 {
		return Int64(int64(v))
	}
	return Value{form: form{typ: TypeUint64}, num: v}
}

// Float32 returns a float32 value.
func Float32(v float32) Value {
	return Value{form: form{typ: TypeFloat32}, num: math.Float64bits(float64(v))}
}

// Float64 returns a float64 value.
func Float64(v float64) Value { return Value{form: form{typ: TypeFloat64}, num: math.Float64bits(v)} }

// Bool returns a boolean value.
func Bool(v bool) Value {
	if v {
		return Value{form: form{typ: TypeBoolean}, num: 1}
	}
	return Value{form: form{typ: TypeBoolean}}
}

// String returns a string value. The text should be UTF-8.
func String(v string) Value {
	return Value{form: form{sizeOf(len(v)), TypeString}, ptr: unsafe.Pointer(unsafe.StringData(v))}
}

// Bytes returns a bytes value that shares v, which must not change afterwards.
func Bytes(v []byte) Value { return sliceValue(TypeBytes, v) }

// RawJSON returns a value that stands for the schemaless data in text, which
// must be valid JSON exactly as Millrace's JSON encoder would write it.
func RawJSON(text []byte) Value { return sliceValue(TypeRawJSON, text) }

// Array returns an array value that shares elements.
func Array(elements []Value) Value { return sliceValue(TypeArray, elements) }

// Map returns a map value that shares pairs: keys and values in turn. Maps keep
// their order.
func Map(pairs []Value) Value { return sliceValue(TypeMap, pairs) }

// Value returns s as a value.
func (s *Struct) Value() Value { return Value{form: form{typ: TypeStruct}, ptr: unsafe.Pointer(s)} }

func sliceValue[E any](typ Type, v []E) Value {
	return Value{form: form{sizeOf(len(v)), typ}, ptr: unsafe.Pointer(unsafe.SliceData(v))}
}

func sizeOf(n int) uint32 {
	if uint64(n) > math.MaxUint32 {
		panic("connect: a value cannot hold 4 GiB or more")
	}
	return uint32(n)
}

// Type returns the value's type.
func (v Value) Type() Type { return v.typ }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.typ == TypeNull }

// Int returns the number in a value of any signed integer type.
func (v Value) Int() int64 {
	v.expect(v.typ.IsInteger(), TypeInt64)
	return int64(v.num)
}

// Uint returns the number in a [TypeUint64] value.
func (v Value) Uint() uint64 {
	v.expect(v.typ == TypeUint64, TypeUint64)
	return v.num
}

// Float returns the number in a value of either floating-point type.
func (v Value) Float() float64 {
	v.expect(v.typ.IsFloat(), TypeFloat64)
	return math.Float64frombits(v.num)
}

// Bool returns the content of a boolean value.
func (v Value) Bool() bool {
	v.expect(v.typ == TypeBoolean, TypeBoolean)
	return v.num != 0
}

// Text returns the content of a string value.
func (v Value) Text() string {
	v.expect(v.typ == TypeString, TypeString)
	return v.text()
}

// Bytes returns the content of a bytes or raw JSON value. Do not change it.
func (v Value) Bytes() []byte {
	v.expect(v.typ == TypeBytes || v.typ == TypeRawJSON, TypeBytes)
	return unsafe.Slice((*byte)(v.ptr), v.size)
}

// Elements returns an array's elements, or a map's keys and values in turn.
func (v Value) Elements() []Value {
	v.expect(v.typ == TypeArray || v.typ == TypeMap, TypeArray)
	return unsafe.Slice((*Value)(v.ptr), v.size)
}

// Struct returns the content of a struct value.
func (v Value) Struct() *Struct {
	v.expect(v.typ == TypeStruct, TypeStruct)
	return (*Struct)(v.ptr)
}

// Lookup returns what a map holds under a string key. Of repeated keys the
// last one wins.
func (v Value) Lookup(key string) (value Value, ok bool) {
	v.expect(v.typ == TypeMap, TypeMap)
	pairs := v.Elements()
	for i := len(pairs) - 2; i >= 0; i -= 2 {
		if pairs[i].typ == TypeString && pairs[i].text() == key {
			return pairs[i+1], true
		}
	}
	return Value{}, false
}

// WithLiteral returns the number v along with the text it was read from, so
// that digits which int64 and float64 cannot hold survive a copy.
func (v Value) WithLiteral(text string) Value {
	v.expect(v.isNumber(), TypeFloat64)
	v.ptr, v.size = unsafe.Pointer(unsafe.StringData(text)), sizeOf(len(text))
	return v
}

// Literal returns the text given to [Value.WithLiteral], or "".
func (v Value) Literal() string {
	v.expect(v.isNumber(), TypeFloat64)
	return v.text()
}

// Equal reports whether two values have the same type and content.
func (v Value) Equal(o Value) bool {
	if v.typ == TypePoisoned || o.typ == TypePoisoned {
		panic(wrongType{got: TypePoisoned})
	}
	if v.typ != o.typ {
		return false
	}
	switch v.typ {
	case TypeString, TypeBytes, TypeRawJSON:
		return v.text() == o.text()
	case TypeArray, TypeMap:
		return slices.EqualFunc(v.Elements(), o.Elements(), Value.Equal)
	case TypeStruct:
		a, b := v.Struct(), o.Struct()
		return a.Schema.Equal(b.Schema) && slices.EqualFunc(a.Values, b.Values, Value.Equal)
	default:
		return v.num == o.num
	}
}

// Clone returns a deep copy of v that shares no memory with its batch, and so may be kept. Schemas are shared.
func (v Value) Clone() Value {
	switch v.typ {
	case TypeArray, TypeMap:
		return sliceValue(v.typ, cloneAll(v.Elements()))
	case TypeStruct:
		s := v.Struct()
		return (&Struct{Schema: s.Schema, Values: cloneAll(s.Values)}).Value()
	case TypePoisoned:
		panic(wrongType{got: TypePoisoned})
	default: // ptr is a string's or a byte slice's content, a number's literal, or nil
		v.ptr = unsafe.Pointer(unsafe.SliceData(bytes.Clone(unsafe.Slice((*byte)(v.ptr), v.size))))
		return v
	}
}

func cloneAll(values []Value) []Value {
	clones := make([]Value, len(values))
	for i, v := range values {
		clones[i] = v.Clone()
	}
	return clones
}

// String describes v for people. [Value.Text] returns a string's content.
func (v Value) String() string {
	switch v.typ {
	case TypeNull:
		return "null"
	case TypePoisoned:
		return v.typ.String()
	case TypeFloat32, TypeFloat64:
		return fmt.Sprintf("%s(%v)", v.typ, v.Float())
	case TypeBoolean:
		return fmt.Sprint(v.Bool())
	case TypeString, TypeBytes, TypeRawJSON:
		return fmt.Sprintf("%s(%q)", v.typ, v.text())
	case TypeArray, TypeMap:
		return fmt.Sprint(v.typ, v.Elements())
	case TypeStruct:
		return fmt.Sprint(v.typ, v.Struct().Values)
	case TypeUint64:
		return fmt.Sprintf("%s(%d)", v.typ, v.num)
	default:
		return fmt.Sprintf("%s(%d)", v.typ, v.Int())
	}
}

func (v Value) text() string   { return unsafe.String((*byte)(v.ptr), v.size) }
func (v Value) isNumber() bool { return TypeInt8 <= v.typ && v.typ <= TypeFloat64 }

// expect panics with a plain value, which keeps the accessors inlinable.
func (v Value) expect(ok bool, want Type) {
	if !ok {
		panic(wrongType{v.typ, want})
	}
}

type wrongType struct{ got, want Type }

func (e wrongType) Error() string {
	switch e.got {
	case TypeUint64:
		return ErrUint64.Error()
	case TypePoisoned:
		return fmt.Sprintf("connect: a %s value was read, after its batch had ended; keep only clones", e.got)
	}
	return fmt.Sprintf("connect: a %s value was read as %s", e.got, e.want)
}
