package connect

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/millrace-cdc/millrace/internal/java/biginteger"
)

// maxScale bounds the size of the numbers that a schema from outside can make a plugin compute.
const maxScale = 1 << 14

// DecimalSchema returns a new schema for decimals with scale digits after the point.
func DecimalSchema(scale int) *Schema {
	return &Schema{Type: TypeBytes, Name: LogicalDecimal, Version: 1, Parameters: []Parameter{{Name: "scale", Value: strconv.Itoa(scale)}}}
}

// DecimalScale returns the number of digits after the point. ok is false unless
// s is a [LogicalDecimal] with a scale from -16,384 to 16,384. s may be nil.
func (s *Schema) DecimalScale() (scale int, ok bool) {
	if s == nil || s.Type != TypeBytes || s.Name != LogicalDecimal {
		return 0, false
	}
	text, _ := s.Parameter("scale")
	scale, err := strconv.Atoi(text)
	return scale, err == nil && -maxScale <= scale && scale <= maxScale
}

// Decimal returns the exact number in a value of this schema.
// It fails if s is not a [LogicalDecimal], or if v is null.
func (s *Schema) Decimal(v Value) (*big.Rat, error) {
	unit, err := s.decimalUnit()
	if err != nil {
		return nil, err
	}
	if err := s.checkType(v); err != nil {
		return nil, err
	}
	if len(v.Bytes()) == 0 {
		return nil, errors.New("a decimal needs at least one byte, and the value has none")
	}
	n := new(big.Rat).SetInt(biginteger.FromBytes(v.Bytes()))
	return n.Mul(n, unit), nil
}

// DecimalValue returns n as a value of this schema. It never rounds: it fails if n has
// more digits after the point than the scale allows, or if s is not a [LogicalDecimal].
func (s *Schema) DecimalValue(n *big.Rat) (Value, error) {
	unit, err := s.decimalUnit()
	if err != nil {
		return Value{}, err
	}
	unscaled := new(big.Rat).Quo(n, unit)
	if !unscaled.IsInt() {
		scale, _ := s.DecimalScale()
		return Value{}, fmt.Errorf("the number has more digits than a decimal of scale %d holds; round it, or use a larger scale", scale)
	}
	return Bytes(biginteger.Bytes(unscaled.Num())), nil
}

// decimalUnit returns what the last digit is worth: 10 to the power of minus the scale.
func (s *Schema) decimalUnit() (*big.Rat, error) {
	scale, ok := s.DecimalScale()
	if !ok {
		return nil, s.isNot("a decimal with a valid scale")
	}
	unit := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil))
	if scale > 0 {
		unit.Inv(unit)
	}
	return unit, nil
}

// isNot returns the error for a schema that is not of the wanted logical type.
func (s *Schema) isNot(wanted string) error {
	switch {
	case s == nil:
		return fmt.Errorf("the value has no schema to say that it is %s; use a converter that has schemas", wanted)
	case s.Name == "":
		return fmt.Errorf("the schema is a plain %s, not %s", s.Type, wanted)
	}
	return fmt.Errorf("the schema is %s named %s, not %s", s.Type, s.Name, wanted)
}

func (s *Schema) checkType(v Value) error {
	switch {
	case v.IsNull():
		return errors.New("the value is null; check Value.IsNull first")
	case v.typ != s.Type:
		return fmt.Errorf("the value is %s, but its schema says %s", v.typ, s.Type)
	}
	return nil
}
