// Package kafkasmt holds Apache Kafka's single message transforms (SMTs) and predicates.
package kafkasmt

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

const (
	kafkaPackage     = "org.apache.kafka.connect.transforms."
	predicatePackage = kafkaPackage + "predicates."
)

// Plugins returns the transforms and predicates under their Java class names.
func Plugins() []connect.Plugin {
	return slices.Concat(recordPlugins(), partPlugins(keyPart, "$Key"), partPlugins(valuePart, "$Value"))
}

// recordPlugins returns the plugins that work on a whole record.
func recordPlugins() []connect.Plugin {
	return []connect.Plugin{
		smt.Plugin[dropHeaders](kafkaPackage+"DropHeaders", "Removes headers."),
		smt.Plugin[filter](kafkaPackage+"Filter", "Drops every record, and so is used with a predicate."),
		smt.Plugin[insertHeader](kafkaPackage+"InsertHeader", "Adds a header with a constant value."),
		smt.Plugin[regexRouter](kafkaPackage+"RegexRouter", "Renames the topics that match a regular expression."),
		smt.Plugin[timestampRouter](kafkaPackage+"TimestampRouter", "Puts the record's timestamp into its topic name."),
		smt.Plugin[valueToKey](kafkaPackage+"ValueToKey", "Replaces the key with fields of the value."),
		smt.Factory(predicatePackage+"HasHeaderKey", "True of a record that has a given header.",
			func() connect.Predicate { return &hasHeaderKey{} }),
		smt.Factory(predicatePackage+"RecordIsTombstone", "True of a record whose value is null.",
			func() connect.Predicate { return &recordIsTombstone{} }),
		smt.Factory(predicatePackage+"TopicNameMatches", "True of a record whose topic matches a regular expression.",
			func() connect.Predicate { return &topicNameMatches{} }),
	}
}

// partPlugins returns Kafka's transforms that come in one form for keys and one for values.
func partPlugins(p part, suffix string) []connect.Plugin {
	of := func(name, doc string, create func() connect.Transform) connect.Plugin {
		return smt.Factory(kafkaPackage+name+suffix, strings.ReplaceAll(doc, "PART", string(p)), create)
	}
	return []connect.Plugin{
		of("Cast", "Casts the PART, or fields of it, to other primitive types.", func() connect.Transform { return &cast{part: p} }),
		of("ExtractField", "Replaces the PART with one of its fields.", func() connect.Transform { return &extractField{part: p} }),
		of("Flatten", "Lifts the nested fields of the PART to its top level.", func() connect.Transform { return &flatten{part: p} }),
		of("HeaderFrom", "Moves or copies fields of the PART into headers.", func() connect.Transform { return &headerFrom{part: p} }),
		of("HoistField", "Wraps the PART, even a null one, in a struct of one field.", func() connect.Transform { return &hoistField{part: p} }),
		of("InsertField", "Adds the record's topic, partition, offset or timestamp, or a constant, to the PART.", func() connect.Transform { return &insertField{part: p} }),
		of("MaskField", "Overwrites fields of the PART.", func() connect.Transform { return &maskField{part: p} }),
		of("ReplaceField", "Removes and renames fields of the PART.", func() connect.Transform { return &replaceField{part: p} }),
		of("SetSchemaMetadata", "Sets the name and version of the PART's schema.", func() connect.Transform { return &setSchemaMetadata{part: p} }),
		of("TimestampConverter", "Converts the PART, or a field of it, between forms of time.", func() connect.Transform { return &timestampConverter{part: p} }),
	}
}
