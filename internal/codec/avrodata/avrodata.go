// Package avrodata maps Connect schemas and values to Avro and back, as
// Confluent's AvroData does, with its connect.* properties.
//
// An [Encoder] or [Decoder] is planned once for a schema, and then goes straight
// between values and Avro's binary form with no allocation per field.
// goavro checks the schemas. Records do not go through it, since it holds each as a
// map: BenchmarkChangeEvent measures that cost.
package avrodata

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Options are the settings that shape the mapping.
type Options struct {
	// ConnectMetaData adds and reads the connect.* properties.
	ConnectMetaData bool
	// Enhanced keeps Avro's enums, and names a union's members in full.
	Enhanced bool
	// ScrubInvalidNames rewrites the names that Avro does not allow.
	ScrubInvalidNames bool
	// AllowOptionalMapKeys writes a map with optional string keys as an Avro map.
	AllowOptionalMapKeys bool
	// Nulls says which nulls are written as the default of their field.
	Nulls debezium.NullPolicy
}

// Define declares the settings under Confluent's names, with AvroConverter's defaults.
func (o *Options) Define(d *connect.ConfigDef) {
	d.Bool(&o.ConnectMetaData, "connect.meta.data", "Keep Connect's names, versions and parameters as connect.* properties.").Default("true")
	d.Bool(&o.Enhanced, "enhanced.avro.schema.support", "Keep Avro's enums, and name the members of a union in full.").Default("false")
	d.Bool(&o.ScrubInvalidNames, "scrub.invalid.names", "Rewrite the names that Avro does not allow, in place of failing.").Default("false")
	d.Bool(&o.AllowOptionalMapKeys, "allow.optional.map.keys", "Write a map with optional string keys as an Avro map.").Default("false")
	var keepNulls bool
	d.Bool(&keepNulls, "ignore.default.for.nullables", "Write a null even where its field has a default.").Default("true")
	d.Rule(func() { o.Nulls = debezium.NullPolicyOf(d.IsSet("ignore.default.for.nullables"), !keepNulls) })
	d.Unsupported("generalized.sum.type.support", "remove it, and use enhanced.avro.schema.support", "false")
	d.Unsupported("discard.type.doc.default", "remove it", "false")
	d.Unsupported("flatten.singleton.union", "remove it", "true")
}

// Names that Confluent gives to types, properties and parameters.
const (
	namespace    = "io.confluent.connect.avro"
	unnamedType  = namespace + ".ConnectDefault"
	mapEntryType = namespace + ".MapEntry"
	unionType    = namespace + ".Union"
	anythingType = namespace + ".Anything"

	enumParameter         = namespace + ".Enum"
	enumDocPrefix         = namespace + ".enum.doc."
	enumDefaultPrefix     = namespace + ".enum.default."
	recordDocParameter    = namespace + ".record.doc"
	fieldDocPrefix        = namespace + ".field.doc."
	fieldDefaultParameter = namespace + ".field.default"
	fixedSizeParameter    = "connect.fixed.size"
	precisionParameter    = "connect.decimal.precision"
	internalTypeProperty  = "connect.internal.type"

	defaultPrecision = 64
)

// logicalTypes maps Connect's date and time types to Avro's.
var logicalTypes = map[string]struct {
	name string
	kind kind
}{
	connect.LogicalDate:      {"date", kindInt},
	connect.LogicalTime:      {"time-millis", kindInt},
	connect.LogicalTimestamp: {"timestamp-millis", kindLong},
}
