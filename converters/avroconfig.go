package converters

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
	"github.com/millrace-cdc/millrace/internal/codec/schemaregistry"
)

const strategyPackage = "io.confluent.kafka.serializers.subject."

type subjectStrategy string

const (
	byTopic          subjectStrategy = strategyPackage + "TopicNameStrategy"
	byRecord         subjectStrategy = strategyPackage + "RecordNameStrategy"
	byTopicAndRecord subjectStrategy = strategyPackage + "TopicRecordNameStrategy"
)

// avroConfig holds AvroConverter's settings.
type avroConfig struct {
	registry                schemaregistry.Config
	mapping                 avrodata.Options
	autoRegister, useLatest bool
	// fixedID is use.schema.id, which is -1 if it is not set.
	fixedID int
	// role is "key" or "value".
	role     string
	strategy subjectStrategy
}

func (c *avroConfig) define(d *connect.ConfigDef) {
	c.registry.Define(d)
	d.Bool(&c.autoRegister, "auto.register.schemas", "Register each new schema. If false, the registry must have it already.").Default("true")
	d.Bool(&c.useLatest, "use.latest.version", "Without auto.register.schemas, write under the subject's newest schema. Reading ignores it.").Default("false")
	d.Int(&c.fixedID, "use.schema.id", "Without auto.register.schemas, write under the schema with this id.").Default("-1").Min(-1)
	strategies := map[string]*subjectStrategy{"key": new(subjectStrategy), "value": new(subjectStrategy)}
	for _, role := range []string{"key", "value"} {
		connect.Enum(d, strategies[role], role+".subject.name.strategy", "How the subject of a "+role+"'s schema is named.",
			byTopic, byRecord, byTopicAndRecord).Default(string(byTopic))
	}
	c.mapping.Define(d)
	d.Unsupported("use.latest.with.metadata", "remove it, and use use.schema.id")
	d.Unsupported("latest.cache.ttl.sec", "remove it, and restart the task to take up a newer schema", "-1")
	d.Unsupported("avro.remove.java.properties", "remove it", "false")
	d.Unsupported("schema.backup.enabled", "remove it", "false")
	d.Unsupported("context.name.strategy", "remove it, and put the context in schema.registry.url",
		"io.confluent.kafka.serializers.context.NullContextNameStrategy")
	for role := range strategies {
		d.Unsupported(role+".schema.id.serializer", "remove it; the id always comes before the data",
			"io.confluent.kafka.serializers.schema.id.PrefixSchemaIdSerializer")
	}
	d.Rule(func() {
		c.role = d.Props().Get(connect.ConverterTypeKey)
		if c.role == "header" {
			d.Reject(connect.ConverterTypeKey, "AvroConverter does not convert headers; use SimpleHeaderConverter")
			return
		}
		if c.role != "key" {
			c.role = "value"
		}
		c.strategy = *strategies[c.role]
	})
}

// subject returns the name under which the registry keeps the schemas of a topic or a record type.
func (c *avroConfig) subject(topic string, record interface{ RecordName() (string, bool) }) (string, error) {
	name, isRecord := record.RecordName()
	switch {
	case c.strategy == byTopic:
		return topic + "-" + c.role, nil
	case !isRecord:
		return "", fmt.Errorf("%s needs a struct; change %s.subject.name.strategy", strings.TrimPrefix(string(c.strategy), strategyPackage), c.role)
	case c.strategy == byRecord:
		return name, nil
	default:
		return topic + "-" + name, nil
	}
}
