// Package converters holds the built-in converters, which turn keys, values and
// headers into the bytes that Kafka stores, and back.
package converters

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
)

// Plugins returns every built-in converter.
func Plugins() []connect.Plugin {
	return []connect.Plugin{
		plugin[jsonConverter]("org.apache.kafka.connect.json.JsonConverter",
			"JSON, with or without a schema in each record."),
		plugin[stringConverter]("org.apache.kafka.connect.storage.StringConverter",
			"Text in a chosen character set."),
		plugin[byteArrayConverter]("org.apache.kafka.connect.converters.ByteArrayConverter",
			"Bytes as they are."),
		plugin[simpleHeaderConverter]("org.apache.kafka.connect.storage.SimpleHeaderConverter",
			"Header values as text. On reading, it guesses a value's type, unless that would change the text."),
		plugin[avroConverter]("io.confluent.connect.avro.AvroConverter",
			"Avro in Confluent's wire format, with its schemas in a Schema Registry."),
		binaryDataPlugin(),
		numberPlugin("BooleanConverter", connect.TypeBoolean, 1, "A boolean in one byte."),
		numberPlugin("ShortConverter", connect.TypeInt16, 2, "An int16 in two bytes, high byte first."),
		numberPlugin("IntegerConverter", connect.TypeInt32, 4, "An int32 in four bytes, high byte first."),
		numberPlugin("LongConverter", connect.TypeInt64, 8, "An int64 in eight bytes, high byte first."),
		numberPlugin("FloatConverter", connect.TypeFloat32, 4, "A float32 in the four bytes of IEEE 754."),
		numberPlugin("DoubleConverter", connect.TypeFloat64, 8, "A float64 in the eight bytes of IEEE 754."),
	}
}

func plugin[T any, P interface {
	*T
	connect.Converter
}](class, doc string) connect.ConverterPlugin {
	return connect.ConverterPlugin{
		PluginInfo: connect.PluginInfo{Class: class, Version: buildinfo.Version, Doc: doc},
		New:        func() connect.Converter { return P(new(T)) },
	}
}
