package jsoncodec

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/java/biginteger"
)

var errNotPairs = errors.New("a map whose keys are not strings must be an array of [key, value] pairs")

// value reads one value of p's schema.
func (d *Decoder) value(p *plan) (connect.Value, error) {
	if p == nil {
		return d.schemaless()
	}
	switch first := d.peek(); {
	case first == '{' && p.typ == connect.TypeStruct:
		return d.structValue(p)
	case first == '[' && p.typ == connect.TypeArray:
		return d.array(p.values)
	case first == '{' && p.typ == connect.TypeMap && p.keys != nil && p.keys.typ == connect.TypeString:
		return d.object(p.values)
	case first == '[' && p.typ == connect.TypeMap && (p.keys == nil || p.keys.typ != connect.TypeString):
		return d.pairs(p)
	case first == '{' || first == '[':
		return connect.Value{}, p.typeMismatch()
	}
	v, err := d.scalar()
	if err != nil {
		return v, err
	}
	return d.convertScalar(p, v)
}

// typeMismatch refuses what Java would turn into 0, false or null, or let wrap around.
func (p *plan) typeMismatch() error {
	return fmt.Errorf("the payload's value does not fit the schema's type %s; correct the producer, "+
		"or set errors.tolerance=all to pass over such records", typeName(p.typ))
}

// convertScalar converts a schemaless scalar to p's type.
func (d *Decoder) convertScalar(p *plan, v connect.Value) (_ connect.Value, err error) {
	isText := v.Type() == connect.TypeString
	isNumber := v.Type() == connect.TypeInt64 || v.Type() == connect.TypeFloat64
	ok := false
	switch {
	case v.IsNull():
		return p.null()
	case p.typ == connect.TypeString, p.typ == connect.TypeBoolean:
		ok = v.Type() == p.typ
	case p.typ.IsInteger() && v.Type() == connect.TypeInt64:
		v, ok = connectdata.Integer(p.typ, v.Int())
	case p.typ.IsInteger() && isNumber:
		if whole := scaled(v.Literal(), 0); whole != nil && whole.IsInt64() {
			v, ok = connectdata.Integer(p.typ, whole.Int64())
		}
	case p.typ.IsFloat() && isNumber:
		v, ok = parseFloat(p.typ, v.Literal())
	case p.typ.IsFloat() && isText && (v.Text() == "NaN" || v.Text() == "Infinity" || v.Text() == "-Infinity"):
		v, ok = parseFloat(p.typ, v.Text())
	case p.typ == connect.TypeBytes && isText:
		decoded := d.arena.Buffer(base64.StdEncoding.DecodedLen(len(v.Text())))
		n, err := base64.StdEncoding.Decode(decoded, asBytes(v.Text()))
		v = connect.Bytes(decoded[:n])
		ok = err == nil && (n > 0 || !p.decimal) // A decimal needs at least one byte.
	case p.decimal && isNumber:
		unscaled := scaled(v.Literal(), p.scale)
		if unscaled == nil {
			return v, fmt.Errorf("the number has digits beyond the decimal's scale of %d, or is too large", p.scale)
		}
		v, ok = connect.Bytes(biginteger.Bytes(unscaled)), true
	}
	if !ok {
		err = p.typeMismatch()
	}
	return v, err
}

func parseFloat(typ connect.Type, literal string) (_ connect.Value, ok bool) {
	if typ == connect.TypeFloat32 {
		f, err := strconv.ParseFloat(literal, 32)
		return connect.Float32(float32(f)), err == nil
	}
	f, err := strconv.ParseFloat(literal, 64)
	return connect.Float64(f), err == nil
}

// scaled returns a JSON number times ten to the given power, or nil if that is
// not whole or would have too many digits.
func scaled(literal string, power int) *big.Int {
	mantissa, exponentText, hasExponent := strings.Cut(strings.ToLower(literal), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, err := strconv.Atoi(exponentText)
	shift := float64(power) + float64(exponent) - float64(len(fraction)) // in floats, so that it cannot wrap
	if hasExponent && err != nil || math.Abs(shift) > 2*maxNumberLength {
		return nil
	}
	n, _ := new(big.Int).SetString(whole+fraction, 10)
	factor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(math.Abs(shift))), nil)
	if shift >= 0 {
		return n.Mul(n, factor)
	}
	if _, rest := n.QuoRem(n, factor, new(big.Int)); rest.Sign() != 0 {
		return nil
	}
	return n
}

// structValue skips members that the schema lacks, as Java does.
func (d *Decoder) structValue(p *plan) (connect.Value, error) {
	s := d.arena.Struct(p.schema)
	next := 0
	err := d.each(func() (err error) {
		// Members mostly come in the order of the schema.
		index := next
		known := next < len(p.fields) && d.accept(p.quotedName(next))
		if !known {
			name, err := d.key()
			if err != nil {
				return err
			}
			index, known = p.fieldIndex(name)
			if !known {
				_, err = d.skip()
				return err
			}
		}
		next = index + 1
		s.Values[index], err = d.value(p.fields[index].plan)
		if err != nil {
			return connectdata.InField(p.schema.Fields[index].Name, err)
		}
		return nil
	})
	for i := 0; err == nil && i < len(s.Values); i++ {
		if s.Values[i].IsNull() {
			s.Values[i], err = p.fields[i].null()
			if err != nil {
				err = connectdata.InField(p.schema.Fields[i].Name, err)
			}
		}
	}
	return s.Value(), err
}

func (d *Decoder) pairs(p *plan) (connect.Value, error) {
	first := len(d.pending)
	err := d.each(func() error {
		if d.peek() != '[' {
			return errNotPairs
		}
		before := len(d.pending)
		err := d.each(func() error {
			if len(d.pending) == before {
				return d.push(p.keys)
			}
			return d.push(p.values)
		})
		if err == nil && len(d.pending) != before+2 {
			return errNotPairs
		}
		return err
	})
	return connect.Map(d.pop(first)), err
}
