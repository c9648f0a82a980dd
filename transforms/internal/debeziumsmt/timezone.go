package debeziumsmt

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

const (
	isoTime     = "15:04:05.999999999"
	isoDateTime = "2006-01-02T" + isoTime
)

// sourceTicks has the ticks per second of the time fields in the source block.
var sourceTicks = map[string]int64{debezium.FieldMillis: 1e3, debezium.FieldMicros: 1e6, debezium.FieldNanos: 1e9}

// timezoneConverter is Debezium's TimezoneConverter.
type timezoneConverter struct {
	smt.Stateless
	zone  javatime.Zone
	scope timezoneScope
	text  []byte
	plans connect.PlanCache[timezoneKey, []zonedField]
}

// timezoneKey is what decides which fields of an event are converted.
type timezoneKey struct {
	envelope     *connect.Schema
	topic, table string
}

// zonedField is a field to convert, by its position and that of its struct in the envelope.
type zonedField struct {
	parent, index int
	convert       func(*connect.Arena, connect.Value) (connect.Value, error)
}

func (t *timezoneConverter) Define(d *connect.ConfigDef) {
	connect.Parsed(d, &t.zone, "converted.timezone", "The zone to convert to, such as Asia/Shanghai or +08:00.", javatime.ParseZone).Required()
	t.scope.define(d)
}

func (t *timezoneConverter) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	event := debezium.ChangeEvent(r)
	if event == nil {
		return true, nil
	}
	table := smt.TextOf(smt.FieldOf(event.Get(debezium.FieldSource), debezium.SourceTable))
	fields, err := t.plans.Get(timezoneKey{event.Schema, r.Topic, table}, t.plan)
	if len(fields) == 0 {
		return true, err
	}
	event = smt.CopyStruct(arena, event, event.Schema)
	var row *connect.Struct
	for i, field := range fields {
		if i == 0 || field.parent != fields[i-1].parent {
			row = smt.StructOrNil(event.Values[field.parent])
			if row != nil {
				row = smt.CopyStruct(arena, row, row.Schema)
				event.Values[field.parent] = row.Value()
			}
		}
		if row == nil || row.Values[field.index].IsNull() {
			continue
		}
		row.Values[field.index], err = field.convert(arena, row.Values[field.index])
		if err != nil {
			return false, connectdata.InField(row.Schema.Fields[field.index].Name, err)
		}
	}
	r.Value = event.Value()
	return true, nil
}

func (t *timezoneConverter) plan(key timezoneKey) (fields []zonedField, _ error) {
	for parent, holder := range key.envelope.Fields {
		for index, field := range holder.Schema.Fields {
			if convert := t.conversion(holder.Name, field); convert != nil && t.scope.covers(key.topic, key.table, holder.Name, field.Name) {
				fields = append(fields, zonedField{parent, index, convert})
			}
		}
	}
	return fields, nil
}

// conversion returns nil for a field that has no zone to change.
func (t *timezoneConverter) conversion(parent string, field connect.Field) func(*connect.Arena, connect.Value) (connect.Value, error) {
	switch name, typ := field.Schema.Name, field.Schema.Type; {
	case typ == connect.TypeString && name == debezium.ZonedTimestamp:
		return t.convertZonedTimestamp
	case typ == connect.TypeString && name == debezium.ZonedTime:
		return t.convertZonedTime
	case typ == connect.TypeInt64 && connect.TimestampTicks(name) != 0:
		// The value is read as a local time in the zone, and becomes UTC.
		return shiftBy(connect.TimestampTicks(name), func(second int64) int64 { return -t.zone.OffsetAtLocal(second) })
	case typ == connect.TypeInt64 && name == "" && parent == debezium.FieldSource && sourceTicks[field.Name] != 0:
		// The value is UTC, and becomes a local time in the zone.
		return shiftBy(sourceTicks[field.Name], t.zone.OffsetAt)
	}
	return nil
}

func shiftBy(ticks int64, seconds func(second int64) int64) func(*connect.Arena, connect.Value) (connect.Value, error) {
	return func(_ *connect.Arena, v connect.Value) (connect.Value, error) {
		second, _ := javatime.FloorDivMod(v.Int(), ticks)
		return connect.Int64(v.Int() + ticks*seconds(second)), nil
	}
}

// convertZonedTimestamp writes the same instant with the zone's offset. Like Debezium, it looks that
// offset up for the local time in the text, and not for the instant.
func (t *timezoneConverter) convertZonedTimestamp(arena *connect.Arena, v connect.Value) (connect.Value, error) {
	instant, err := smt.ParseZonedTimestamp(v.Text())
	if err != nil {
		return v, err
	}
	_, written := instant.Zone()
	return t.write(arena, instant, isoDateTime, t.zone.OffsetAtLocal(instant.Unix()+int64(written))), nil
}

// convertZonedTime has no date to go by, and so takes the zone's present offset.
func (t *timezoneConverter) convertZonedTime(arena *connect.Arena, v connect.Value) (connect.Value, error) {
	instant, err := smt.ParseZonedTime(v.Text())
	if err != nil {
		return v, err
	}
	return t.write(arena, instant, isoTime, t.zone.OffsetAt(time.Now().Unix())), nil
}

func (t *timezoneConverter) write(arena *connect.Arena, instant time.Time, layout string, offset int64) connect.Value {
	t.text = instant.UTC().Add(time.Duration(offset)*time.Second).AppendFormat(t.text[:0], layout)
	if offset == 0 {
		return arena.String(append(t.text, 'Z'))
	}
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	t.text = javafmt.AppendPadded(append(t.text, sign), offset/3600, 2)
	t.text = javafmt.AppendPadded(append(t.text, ':'), offset/60%60, 2)
	if offset%60 != 0 {
		t.text = javafmt.AppendPadded(append(t.text, ':'), offset%60, 2)
	}
	return arena.String(t.text)
}
