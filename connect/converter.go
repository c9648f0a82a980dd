package connect

// ConverterTypeKey is the setting in which the worker tells a converter what it
// is used for: "key", "value" or "header".
const ConverterTypeKey = "converter.type"

// Converter turns keys, values or header values into bytes and back. One
// goroutine at a time calls an instance, and a task may have several.
type Converter interface {
	Configurable
	// Encode appends the encoding of v to dst. It reports null, and appends
	// nothing, when Kafka should hold a null.
	Encode(dst []byte, topic string, schema *Schema, v Value) (out []byte, null bool, err error)
	// Decode reads data, which is nil for a Kafka null. The result may point into data.
	Decode(arena *Arena, topic string, data []byte) (*Schema, Value, error)
}

// RawJSONDecoder is a converter that can pass JSON on as text, to a sink that would only write it out again.
type RawJSONDecoder interface {
	// DecodeRawJSON accepts and means the same as Decode, but may return
	// schemaless data as a [RawJSON] value.
	DecodeRawJSON(arena *Arena, topic string, data []byte) (*Schema, Value, error)
}
