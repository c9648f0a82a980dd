package format

import (
	"errors"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

type decimalFormat string

const (
	base64Decimals  decimalFormat = "BASE64"
	numericDecimals decimalFormat = "NUMERIC"
)

// jsonFormat writes one value a line, without its schema. A null stays null
// even if its schema has a default.
type jsonFormat struct{ encoder *jsoncodec.Encoder }

func newJSON(decimals decimalFormat) jsonFormat {
	return jsonFormat{jsoncodec.NewEncoder(jsoncodec.Options{NumericDecimals: decimals == numericDecimals})}
}

func (jsonFormat) Extension() string { return ".json" }

func (f jsonFormat) AppendRow(dst []byte, schema *connect.Schema, v connect.Value) ([]byte, error) {
	dst, err := f.encoder.Append(dst, schema, v)
	return append(dst, '\n'), err
}

// byteArrayFormat writes Kafka's bytes as they are.
type byteArrayFormat struct{ extension, separator string }

func (f byteArrayFormat) Extension() string { return f.extension }

func (f byteArrayFormat) AppendRow(dst []byte, _ *connect.Schema, v connect.Value) ([]byte, error) {
	if v.Type() != connect.TypeBytes {
		return dst, errors.New("ByteArrayFormat can only write bytes; " +
			"use org.apache.kafka.connect.converters.ByteArrayConverter, or another format")
	}
	return append(append(dst, v.Bytes()...), f.separator...), nil
}
