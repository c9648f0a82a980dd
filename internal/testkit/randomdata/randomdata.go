// Package randomdata draws Connect schemas and values for tests. A seed always
// gives the same data, so what Java answered to it can be recorded.
package randomdata

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/biginteger"
)

// Source draws data.
type Source struct {
	*rand.Rand
	// After1970 keeps dates and timestamps after the first day of that year.
	After1970 bool
	// WholeSeconds leaves times and timestamps without milliseconds.
	WholeSeconds bool
	// Integers, if there are any, are the only ones drawn.
	Integers []int64
	// NoNullWithDefault draws the default in place of a null. It changes no other draw.
	NoNullWithDefault bool
	// Texts are drawn as strings, beside the built-in ones.
	Texts   []string
	structs int
}

// New returns the source for a seed.
func New(seed int) *Source { return &Source{Rand: rand.New(rand.NewPCG(uint64(seed), 0))} }

// Pick returns one of choices.
func Pick[T any](s *Source, choices ...T) T { return choices[s.IntN(len(choices))] }

// OneIn is true once in n times.
func (s *Source) OneIn(n int) bool { return s.IntN(n) == 0 }

// FieldNames are those that a drawn struct can have.
var FieldNames = []string{"id", "aa", "bb", "cc", "dd", "Name", "at"}

// Primitive draws a schema with no name.
func (s *Source) Primitive() *connect.Schema {
	typ := Pick(s, connect.TypeInt8, connect.TypeInt16, connect.TypeInt32, connect.TypeInt64, connect.TypeInt64, connect.TypeFloat32,
		connect.TypeFloat64, connect.TypeBoolean, connect.TypeString, connect.TypeString, connect.TypeString, connect.TypeBytes)
	return s.Qualify(&connect.Schema{Type: typ})
}

// Logical draws a schema of one of Connect's logical types.
func (s *Source) Logical() *connect.Schema {
	schema := Pick(s,
		connect.Schema{Type: connect.TypeInt32, Name: connect.LogicalDate},
		connect.Schema{Type: connect.TypeInt32, Name: connect.LogicalTime},
		connect.Schema{Type: connect.TypeInt64, Name: connect.LogicalTimestamp},
		connect.Schema{Type: connect.TypeBytes, Name: connect.LogicalDecimal, Parameters: []connect.Parameter{
			{Name: "scale", Value: strconv.Itoa(Pick(s, 0, 2, 9, 20))},
		}})
	schema.Version = 1
	return s.Qualify(&schema)
}

// Qualify may make a schema optional, and give it a default.
func (s *Source) Qualify(schema *connect.Schema) *connect.Schema {
	if s.OneIn(4) {
		schema.Default = s.Present(schema)
	}
	schema.Optional = s.OneIn(2)
	return schema
}

// Schema draws any schema, nested at most depth deep.
func (s *Source) Schema(depth int) *connect.Schema {
	switch n := s.IntN(20); {
	case n < 4:
		return s.Logical()
	case n < 14 || depth == 0:
		return s.Primitive()
	case n < 17:
		return s.Struct(depth - 1)
	case n < 19:
		return &connect.Schema{Type: connect.TypeArray, Optional: s.OneIn(2), Values: s.Schema(depth - 1)}
	default:
		keys := &connect.Schema{Type: Pick(s, connect.TypeString, connect.TypeString, connect.TypeInt32)}
		return &connect.Schema{Type: connect.TypeMap, Optional: s.OneIn(2), Keys: keys, Values: s.Schema(depth - 1)}
	}
}

// Struct draws a struct schema whose fields are nested at most depth deep.
func (s *Source) Struct(depth int) *connect.Schema {
	schema := &connect.Schema{Type: connect.TypeStruct, Optional: s.OneIn(2)}
	s.structs++
	if !s.OneIn(4) {
		schema.Name, schema.Version = "shop.Row"+strconv.Itoa(s.structs), int32(s.IntN(3))
	}
	if s.OneIn(4) {
		schema.Doc, schema.Parameters = "A row.", []connect.Parameter{{Name: "origin", Value: "test"}}
	}
	for _, i := range s.Perm(len(FieldNames))[:1+s.IntN(len(FieldNames)-1)] {
		schema.Fields = append(schema.Fields, connect.Field{Name: FieldNames[i], Schema: s.Schema(depth)})
	}
	return schema
}

// Value draws a value, which may be null if the schema is optional.
func (s *Source) Value(schema *connect.Schema) connect.Value {
	if schema.Optional && s.OneIn(4) {
		if s.NoNullWithDefault {
			return schema.Default
		}
		return connect.Value{}
	}
	return s.Present(schema)
}

// Present draws a value that is not null.
func (s *Source) Present(schema *connect.Schema) connect.Value {
	const millisPerDay = 86_400_000
	switch schema.Name {
	case connect.LogicalDate:
		return connect.Int32(int32(s.Instant() / millisPerDay))
	case connect.LogicalTime:
		return connect.Int32(int32(s.rounded(s.Int64N(millisPerDay))))
	case connect.LogicalTimestamp:
		return connect.Int64(s.rounded(s.Instant()))
	case connect.LogicalDecimal:
		return connect.Bytes(biginteger.Bytes(new(big.Int).Lsh(big.NewInt(s.integer()), Pick[uint](s, 0, 0, 0, 37))))
	}
	switch schema.Type {
	case connect.TypeStruct:
		row := &connect.Struct{Schema: schema}
		for _, field := range schema.Fields {
			row.Values = append(row.Values, s.Value(field.Schema))
		}
		return row.Value()
	case connect.TypeArray, connect.TypeMap:
		return s.collection(schema)
	}
	return s.scalar(schema.Type)
}

// Instant draws milliseconds since the epoch, mostly of recent decades.
func (s *Source) Instant() int64 {
	const year = 365 * 86_400_000
	instant := Pick(s, s.Int64N(60*year), s.Int64N(60*year), s.Int64N(20_000)*86_400_000, s.Int64N(2000), s.Int64N(1500*year))
	switch {
	case s.After1970:
		return instant + 86_400_000
	case s.OneIn(5):
		return -instant % (380 * year) // Java's calendar is Julian before 1582
	}
	return instant
}

func (s *Source) rounded(millis int64) int64 {
	if s.WholeSeconds {
		return millis - millis%1000
	}
	return millis
}

func (s *Source) collection(schema *connect.Schema) connect.Value {
	var elements []connect.Value
	for _, i := range s.Perm(len(FieldNames))[:s.IntN(4)] {
		if schema.Type == connect.TypeMap && schema.Keys.Type == connect.TypeString {
			elements = append(elements, connect.String(FieldNames[i]))
		} else if schema.Type == connect.TypeMap {
			elements = append(elements, connect.Int32(int32(i)))
		}
		elements = append(elements, s.Value(schema.Values))
	}
	if schema.Type == connect.TypeMap {
		return connect.Map(elements)
	}
	return connect.Array(elements)
}

func (s *Source) integer() int64 {
	if len(s.Integers) > 0 {
		return Pick(s, s.Integers...)
	}
	return Pick(s, 0, 1, -1, 127, 300, math.MinInt64, math.MaxInt64, math.MaxInt32, s.Int64()>>s.IntN(63), -s.Int64()>>s.IntN(63), s.Instant())
}

func (s *Source) float() float64 {
	return Pick(s, 0, 0.5, -1.9, 1e7, 3e9, -1e19, 1e-4, 300.75, math.Ldexp(s.Float64()-0.5, s.IntN(200)-100))
}

var texts = []string{"", " ", "a", "TRUE", "12", "-7", "+5", "300", "1.5", " 2e3 ", "9999999999", "订单😀 \"x\"\\\n", "a string of more than sixteen bytes, é"}

func (s *Source) scalar(typ connect.Type) connect.Value {
	switch typ {
	case connect.TypeInt8:
		return connect.Int8(int8(s.integer()))
	case connect.TypeInt16:
		return connect.Int16(int16(s.integer()))
	case connect.TypeInt32:
		return connect.Int32(int32(s.integer()))
	case connect.TypeInt64:
		return connect.Int64(s.integer())
	case connect.TypeFloat32:
		return connect.Float32(float32(s.float()))
	case connect.TypeFloat64:
		return connect.Float64(s.float())
	case connect.TypeBoolean:
		return connect.Bool(s.OneIn(2))
	case connect.TypeBytes:
		return connect.Bytes([]byte("\x00\xff\x80binary data, longer than a block")[:Pick(s, 0, 1, 3, 20)])
	}
	if len(s.Texts) > 0 && !s.OneIn(8) {
		return connect.String(Pick(s, s.Texts...))
	}
	return connect.String(Pick(s, texts...))
}
