// Package jsoncodec reads and writes Connect data as JSON, byte for byte as
// Java's JsonConverter does. Unlike Java it keeps the key order and the digits of
// schemaless data, and refuses a payload that does not fit its schema.
package jsoncodec

import "github.com/millrace-cdc/millrace/internal/debezium"

// Limits on what is read. They are those of Java's parser.
const (
	maxNesting      = 1000
	maxNumberLength = 1000
)

// Options are JsonConverter's settings that shape a payload.
type Options struct {
	// NumericDecimals writes decimals as numbers and not as base64. Reading
	// accepts both.
	NumericDecimals bool
	// Nulls says which nulls are replaced with the default of their schema.
	Nulls debezium.NullPolicy
}
