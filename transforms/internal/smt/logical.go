package smt

import (
	"errors"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// IsConnectLogical reports whether schema, which may be nil, is one of Connect's own logical types.
func IsConnectLogical(schema *connect.Schema) bool {
	return schema != nil && (schema.Name == connect.LogicalDecimal || IsConnectTime(schema))
}

// IsConnectTime reports whether schema, which may be nil, is Connect's Date, Time or Timestamp.
func IsConnectTime(schema *connect.Schema) bool {
	return schema != nil && (schema.Name == connect.LogicalDate || schema.Name == connect.LogicalTime || schema.Name == connect.LogicalTimestamp)
}

// MaxScale limits the scale of a decimal, since the text of one may need that many zeros.
const MaxScale = 1 << 14

// ParseZonedTimestamp reads the text of Debezium's ZonedTimestamp.
func ParseZonedTimestamp(text string) (time.Time, error) {
	if instant, err := time.Parse(time.RFC3339Nano, text); err == nil { // the usual form, and the fastest to parse
		return instant, nil
	}
	return parseZoned("2006-01-02T", text)
}

// ParseZonedTime reads the text of Debezium's ZonedTime.
func ParseZonedTime(text string) (time.Time, error) { return parseZoned("", text) }

func parseZoned(dateLayout, text string) (time.Time, error) {
	for _, timeLayout := range []string{"15:04:05Z07:00", "15:04:05Z07:00:00", "15:04Z07:00"} {
		if instant, err := time.Parse(dateLayout+timeLayout, text); err == nil {
			return instant, nil
		}
	}
	return time.Time{}, errors.New("the text is not an ISO 8601 time with an offset; leave the field out of the transform")
}
