package transforms

import (
	"errors"
	"fmt"
	"math"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/connectdata"
	"github.com/millrace-cdc/millrace/internal/javafmt"
	"github.com/millrace-cdc/millrace/internal/valuetext"
)

type timeTarget string

const (
	targetString    timeTarget = "string"
	targetUnix      timeTarget = "unix"
	targetDate      timeTarget = "Date"
	targetTime      timeTarget = "Time"
	targetTimestamp timeTarget = "Timestamp"
)

var nanosPerUnit = map[string]int64{"seconds": 1e9, "milliseconds": 1e6, "microseconds": 1e3, "nanoseconds": 1}

type timestampConverter struct {
	stateless
	nullPolicy
	part   part
	field  string
	target timeTarget
	format *javafmt.DateFormat
	// unit is the length of one step of a Unix time, in nanoseconds.
	unit  int64
	text  []byte
	plans connect.PlanCache[*connect.Schema, *timestampPlan]
}

type timestampPlan struct {
	schema *connect.Schema
	index  int
}

func (t *timestampConverter) Define(d *connect.ConfigDef) {
	var precision string
	d.String(&t.field, "field", "The field to convert. Without one, the whole key or value is converted.")
	connect.Enum(d, &t.target, "target.type", "The type to convert to.", targetString, targetUnix, targetDate, targetTime, targetTimestamp).Required()
	connect.Parsed(d, &t.format, "format", "A SimpleDateFormat pattern for writing or reading text, in UTC.", javafmt.CompileDateFormat)
	connect.Enum(d, &precision, "unix.precision", "The unit of Unix times, whether read or written.",
		"seconds", "milliseconds", "microseconds", "nanoseconds").Default("milliseconds")
	t.nullPolicy.define(d)
	d.Rule(func() {
		if t.unit = nanosPerUnit[precision]; t.target == targetString && t.format == nil {
			d.Reject("format", "a value is required when target.type is string")
		}
	})
}

func (t *timestampConverter) Apply(arena *connect.Arena, r *connect.Record) (_ bool, err error) {
	schema, v := t.part.get(r)
	if t.field != "" && (!v.IsNull() || schema != nil && schema.Type != connect.TypeStruct) {
		if err := t.part.checkFields(schema, v); err != nil {
			return false, err
		}
	}
	if t.field == "" {
		v, err = t.convert(arena, schema, v)
	} else if !v.IsNull() {
		v, err = t.convertField(arena, schema, v)
	}
	if err != nil {
		return false, err
	}
	if schema != nil {
		plan, _ := t.plans.Get(schema, t.plan)
		schema = plan.schema
	}
	t.part.set(r, schema, v)
	return true, nil
}

func (t *timestampConverter) convertField(arena *connect.Arena, schema *connect.Schema, from connect.Value) (connect.Value, error) {
	if schema == nil {
		v, err := t.convert(arena, nil, member(from, t.field))
		if err != nil {
			return v, connectdata.InField(t.field, err)
		}
		return copyMembers(arena, from, 1).put(t.field, v).value(), nil
	}
	plan, err := t.plans.Get(schema, t.plan)
	out := t.copyInto(arena, from.Struct(), plan.schema)
	if i := plan.index; i != absent {
		if out.Values[i], err = t.convert(arena, schema.Fields[i].Schema, out.Values[i]); err != nil {
			err = connectdata.InField(t.field, err)
		}
	}
	return out.Value(), err
}

func (t *timestampConverter) plan(old *connect.Schema) (*timestampPlan, error) {
	if t.field == "" {
		return &timestampPlan{schema: t.targetSchema(old)}, nil
	}
	plan := &timestampPlan{schema: old.Copy(), index: old.FieldIndex(t.field)}
	plan.schema.Default = connect.Value{}
	if plan.index != absent {
		plan.schema.Fields[plan.index].Schema = t.targetSchema(old.Fields[plan.index].Schema)
	}
	return plan, nil
}

func (t *timestampConverter) targetSchema(old *connect.Schema) *connect.Schema {
	schema := map[timeTarget]connect.Schema{
		targetString:    {Type: connect.TypeString},
		targetUnix:      {Type: connect.TypeInt64},
		targetDate:      logicalSchema(connect.TypeInt32, connect.LogicalDate),
		targetTime:      logicalSchema(connect.TypeInt32, connect.LogicalTime),
		targetTimestamp: logicalSchema(connect.TypeInt64, connect.LogicalTimestamp),
	}[t.target]
	schema.Optional = old.Optional
	return &schema
}

func (t *timestampConverter) convert(arena *connect.Arena, schema *connect.Schema, v connect.Value) (connect.Value, error) {
	if schema != nil && schema.Type != connect.TypeString && schema.Type != connect.TypeInt64 && !isConnectTime(schema) {
		return v, notATime(schema.Type)
	}
	if v.IsNull() {
		return v, nil
	}
	instant, err := t.instant(schema, v)
	if err != nil {
		return v, err
	}
	days, millis := javafmt.FloorDivMod(instant, millisPerDay)
	switch t.target {
	case targetString:
		t.text = t.format.Append(t.text[:0], instant)
		return arena.String(t.text), nil
	case targetUnix:
		return connect.Int64(changeUnit(instant, 1e6, t.unit)), nil
	case targetDate:
		if days != int64(int32(days)) {
			return v, errors.New("the time is millions of years away; check unix.precision")
		}
		instant, v = instant-millis, connect.Int32(int32(days))
	case targetTime:
		instant, v = millis, connect.Int32(int32(millis))
	default:
		v = connect.Int64(instant)
	}
	if schema == nil {
		v = valuetext.SchemalessDate(arena, instant)
	}
	return v, nil
}

func (t *timestampConverter) instant(schema *connect.Schema, v connect.Value) (int64, error) {
	switch instant, ok := valuetext.Instant(schema, v); {
	case ok:
		return instant, nil
	case v.Type() == connect.TypeInt64:
		return changeUnit(v.Int(), t.unit, 1e6), nil
	case v.Type() == connect.TypeUint64:
		return 0, connect.ErrUint64
	case v.Type() != connect.TypeString:
		return 0, notATime(v.Type())
	case t.format == nil:
		return 0, errors.New("it is text; set format to read it")
	}
	return t.format.Parse(v.Text())
}

func notATime(typ connect.Type) error {
	return fmt.Errorf("%s is not text, a 64-bit integer or one of Connect's date and time types; "+
		"for Debezium's own types use HiveText, or time.precision.mode=connect", typ)
}

// changeUnit rounds towards zero, and stops at the ends of int64.
func changeUnit(n, from, to int64) int64 {
	if from <= to {
		return n / (to / from)
	}
	switch factor := from / to; {
	case n > math.MaxInt64/factor:
		return math.MaxInt64
	case n < math.MinInt64/factor:
		return math.MinInt64
	default:
		return n * factor
	}
}
