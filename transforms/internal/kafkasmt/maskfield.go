package kafkasmt

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// decimalText is what Java's BigDecimal reads, with a bound on the exponent.
var decimalText = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?$`)

type maskField struct {
	smt.Stateless
	nullPolicy
	part        part
	fields      []string
	replacement string
	plans       connect.PlanCache[*connect.Schema, []int]
	masks       connect.PlanCache[maskedType, connect.Value]
}

// maskedType is what the mask of a field depends on. Its schema is nil for schemaless data.
type maskedType struct {
	typ    connect.Type
	schema *connect.Schema
}

func (t *maskField) Define(d *connect.ConfigDef) {
	smt.RequiredList(d, &t.fields, "fields", "The fields to mask.")
	d.String(&t.replacement, "replacement", "The new value of text and number fields. Without it, each gets the zero of its type.")
	t.nullPolicy.define(d)
}

func (t *maskField) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	schema, v := t.part.get(r)
	if err := t.part.checkFields(schema, v); err != nil {
		return false, err
	}
	if schema == nil {
		out := smt.CopyMap(arena, v, len(t.fields))
		for _, name := range t.fields {
			masked, err := t.mask(nil, smt.Lookup(v, name))
			if err != nil {
				return false, connectdata.InField(name, err)
			}
			out = out.Put(name, masked)
		}
		t.part.set(r, nil, out.Value())
		return true, nil
	}
	s := v.Struct()
	positions, err := t.plans.Get(s.Schema, t.plan)
	if err != nil {
		return false, err
	}
	out := t.copyInto(arena, s, s.Schema)
	for _, i := range positions {
		out.Values[i], err = t.mask(s.Schema.Fields[i].Schema, out.Values[i])
		if err != nil {
			return false, connectdata.InField(s.Schema.Fields[i].Name, err)
		}
	}
	t.part.set(r, schema, out.Value())
	return true, nil
}

func (t *maskField) plan(schema *connect.Schema) (positions []int, _ error) {
	for i, field := range schema.Fields {
		if slices.Contains(t.fields, field.Name) {
			positions = append(positions, i)
		}
	}
	return positions, nil
}

func (t *maskField) mask(schema *connect.Schema, v connect.Value) (connect.Value, error) {
	if v.IsNull() {
		return v, nil
	}
	if _, isDate := valuetext.Instant(nil, v); isDate && t.replacement == "" {
		return valuetext.SchemalessDate(&connect.Arena{}, 0), nil
	}
	return t.masks.Get(maskedType{connectdata.SchemaType(v), schema}, t.maskFor)
}

func (t *maskField) maskFor(masked maskedType) (connect.Value, error) {
	_, isDecimal := masked.schema.DecimalScale()
	switch typ := masked.typ; {
	case typ == connect.TypeString:
		return connect.String(t.replacement), nil
	case t.replacement != "" && (isDecimal || (typ.IsInteger() || typ.IsFloat()) && !smt.IsConnectTime(masked.schema)):
		return t.replacementNumber(typ, masked.schema)
	case t.replacement != "":
		return connect.Value{}, errors.New("replacement works only for text and numbers; mask this field without one")
	case isDecimal:
		return connect.Bytes([]byte{0}), nil
	case typ == connect.TypeArray:
		return connect.Array(nil), nil
	case typ == connect.TypeMap:
		return connect.Map(nil), nil
	case typ == connect.TypeBytes || typ == connect.TypeStruct:
		return connect.Value{}, fmt.Errorf("%s cannot be masked; remove the field with ReplaceField", typ)
	default:
		return fromInteger(0, typ)
	}
}

func (t *maskField) replacementNumber(typ connect.Type, schema *connect.Schema) (connect.Value, error) {
	if !decimalText.MatchString(t.replacement) {
		return connect.Value{}, errors.New("it is a number, and replacement is not; mask it in a transform of its own")
	}
	number, _ := new(big.Rat).SetString(t.replacement)
	switch {
	case typ.IsFloat():
		f, _ := number.Float64()
		return floatOf(f, typ), nil
	case typ.IsInteger():
		whole := new(big.Int).Quo(number.Num(), number.Denom())
		// As in Java, a replacement that is too large for the type wraps around.
		low64 := whole.And(whole, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
		v, _ := connectdata.Integer(typ, int64(low64))
		return v, nil
	}
	v, err := schema.DecimalValue(number)
	if err != nil {
		scale, _ := schema.DecimalScale()
		return v, fmt.Errorf("replacement has more digits than the decimal's scale of %d allows", scale)
	}
	return v, nil
}
