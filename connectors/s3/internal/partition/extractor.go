package partition

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

// extractor returns a record's time in milliseconds since the epoch.
type extractor func(r *connect.Record) (int64, error)

func kafkaTimestamp(r *connect.Record) (int64, error) {
	if r.Timestamp == connect.NoTimestamp {
		return 0, errors.New("the record has no Kafka timestamp; choose another timestamp.extractor")
	}
	return r.Timestamp, nil
}

func (f *field) instant(r *connect.Record) (int64, error) {
	v, schema, err := f.find(r.Value)
	var instant int64
	if err == nil {
		instant, err = instantOf(v, schema)
	}
	if err != nil {
		return 0, fmt.Errorf("timestamp.field %q %w; name a field that always holds milliseconds or ISO 8601 text, "+
			"or skip such records with errors.tolerance=all", f.name, err)
	}
	return instant, nil
}

func instantOf(v connect.Value, schema *connect.Schema) (int64, error) {
	switch t := v.Type(); {
	case t == connect.TypeNull:
		return 0, errors.New("is null")
	case t == connect.TypeUint64:
		return 0, fmt.Errorf("is no time: %w", connect.ErrUint64)
	case t == connect.TypeString:
		return parseInstant(v.Text())
	case schema != nil && t == connect.TypeInt64 && connect.TimestampTicks(schema.Name) != 0:
		millis, _ := javatime.FloorDivMod(v.Int(), connect.TimestampTicks(schema.Name)/1000)
		return millis, nil
	case schema != nil && (schema.Name == connect.LogicalDate || schema.Name == connect.LogicalTime || strings.HasPrefix(schema.Name, debezium.TimePrefix)):
		return 0, fmt.Errorf("is a %s", schema.Name)
	case schema != nil && t != connect.TypeInt32 && t != connect.TypeInt64:
		return 0, fmt.Errorf("has the type %s", t)
	case t.IsInteger():
		return v.Int(), nil
	case t.IsFloat() && math.Abs(v.Float()) <= maxTime:
		return int64(v.Float()), nil
	case t.IsFloat():
		return 0, errors.New("is a number out of range")
	}
	return 0, errors.New("is neither a number nor text")
}

func parseInstant(text string) (int64, error) {
	digits := strings.TrimPrefix(text, "-")
	if !strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		if instant, err := strconv.ParseInt(text, 10, 64); err == nil {
			return instant, nil
		}
	} else if instant, ok := javatime.ParseISO(text, javatime.SystemZone()); ok {
		return instant, nil
	}
	return 0, errors.New("holds text that is not a time such as 2023-11-15T06:13:20+08:00")
}
