package kafkasmt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type timeTarget string

const (
	targetString    timeTarget = "string"
	targetUnix      timeTarget = "unix"
	targetDate      timeTarget = "Date"
	targetTime      timeTarget = "Time"
	targetTimestamp timeTarget = "Timestamp"
)

const (
	millisPerDay   = int64(24 * time.Hour / time.Millisecond)
	nanosPerSecond = int64(time.Second)
)

var unixTicks = map[string]int64{"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}

// ErrTimeRange is the error for a time that would overflow its type.
var ErrTimeRange = errors.New("the time is too far from 1970 for target.type; check unix.precision")

type timestampConverter struct {
	smt.Stateless
	nullPolicy
	part   part
	field  string
	target timeTarget
	format *javatime.DateFormat
	// ticks is unix.precision in ticks per second. If the user did not set it, a Debezium time type is read in its own unit.
	ticks       int64
	ticksAreSet bool
	text        []byte
	plans       connect.PlanCache[*connect.Schema, *timestampPlan]
}

type timestampPlan struct {
	schema *connect.Schema
	index  int
}

func (t *timestampConverter) Define(d *connect.ConfigDef) {
	var precision string
	d.String(&t.field, "field", "The field to convert. Without one, the whole key or value is converted.")
	connect.Enum(d, &t.target, "target.type", "The type to convert to.", targetString, targetUnix, targetDate, targetTime, targetTimestamp).Required()
	connect.Parsed(d, &t.format, "format", "A SimpleDateFormat pattern for writing or reading text, in UTC.", javatime.CompileDateFormat)
	connect.Enum(d, &precision, "unix.precision", "The unit of Unix times, whether read or written. If it is not set, Debezium's time types are read in their own.",
		"seconds", "milliseconds", "microseconds", "nanoseconds").Default("milliseconds")
	t.nullPolicy.define(d)
	d.Rule(func() {
		t.ticks = unixTicks[precision]
		t.ticksAreSet = d.IsSet("unix.precision")
		if t.target == targetString && t.format == nil {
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
		v, err := t.convert(arena, nil, smt.Lookup(from, t.field))
		if err != nil {
			return v, connectdata.InField(t.field, err)
		}
		return smt.CopyMap(arena, from, 1).Put(t.field, v).Value(), nil
	}
	plan, err := t.plans.Get(schema, t.plan)
	out := t.copyInto(arena, from.Struct(), plan.schema)
	if i := plan.index; i != smt.Absent {
		out.Values[i], err = t.convert(arena, schema.Fields[i].Schema, out.Values[i])
		if err != nil {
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
	if plan.index != smt.Absent {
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
	if schema != nil && schema.Type != connect.TypeString && schema.Type != connect.TypeInt64 && !smt.IsConnectTime(schema) {
		return v, notATime(schema.Type)
	}
	if v.IsNull() {
		return v, nil
	}
	exact, err := t.instant(schema, v)
	if err != nil {
		return v, err
	}
	instant := exact.UnixMilli()
	days, millis := javatime.FloorDivMod(instant, millisPerDay)
	switch t.target {
	case targetString:
		t.text = t.format.AppendTime(t.text[:0], exact)
		return arena.String(t.text), nil
	case targetUnix:
		return unixTime(exact, t.ticks)
	case targetDate:
		if days != int64(int32(days)) {
			return v, ErrTimeRange
		}
		instant -= millis
		v = connect.Int32(int32(days))
	case targetTime:
		instant = millis
		v = connect.Int32(int32(millis))
	default:
		v = connect.Int64(instant)
	}
	if schema == nil {
		v = valuetext.SchemalessDate(arena, instant)
	}
	return v, nil
}

func (t *timestampConverter) instant(schema *connect.Schema, v connect.Value) (exact time.Time, err error) {
	switch instant, ok := valuetext.Instant(schema, v); {
	case ok:
		return time.UnixMilli(instant), nil
	case v.Type() == connect.TypeInt64:
		ticks := t.ticks
		if schema != nil && !t.ticksAreSet {
			ticks = cmp.Or(connect.TimestampTicks(schema.Name), connect.TimeTicks(schema.Name), ticks)
		}
		second, rest := javatime.FloorDivMod(v.Int(), ticks)
		if ticks == 1 && (second > math.MaxInt64/1000 || second < math.MinInt64/1000) {
			return exact, ErrTimeRange
		}
		return time.Unix(second, rest*(nanosPerSecond/ticks)), nil
	case v.Type() == connect.TypeUint64:
		return exact, connect.ErrUint64
	case v.Type() != connect.TypeString:
		return exact, notATime(v.Type())
	case t.format == nil:
		return exact, errors.New("it is text; set format to read it")
	}
	exact, err = t.format.Parse(v.Text())
	if errors.Is(err, javatime.ErrNoSuchTime) {
		err = fmt.Errorf("%w; check format, or leave the field as text", err)
	}
	return exact, err
}

func notATime(typ connect.Type) error {
	return fmt.Errorf("%s is not text, a 64-bit integer or one of Connect's date and time types; "+
		"for Debezium's own types use HiveText, or time.precision.mode=connect", typ)
}

// unixTime rounds down, so that a time before 1970 stays in its own second.
func unixTime(instant time.Time, ticks int64) (connect.Value, error) {
	n := instant.Unix()*ticks + int64(instant.Nanosecond())/(nanosPerSecond/ticks)
	if second, _ := javatime.FloorDivMod(n, ticks); second != instant.Unix() {
		return connect.Value{}, ErrTimeRange
	}
	return connect.Int64(n), nil
}

func logicalSchema(typ connect.Type, name string) connect.Schema {
	return connect.Schema{Type: typ, Name: name, Version: 1}
}
