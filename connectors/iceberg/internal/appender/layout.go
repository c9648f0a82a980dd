package appender

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/records"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const (
	mappingProperty = "schema.name-mapping.default"
	// maxKnownSchemas is the size at which a layout forgets the schemas of records, in case every record brings a new one.
	maxKnownSchemas = 1024
)

// layout is how rows are written while a table's schema, partition spec and properties for writing stay the same.
type layout struct {
	schema      *datafile.Schema
	spec        iceberggo.PartitionSpec
	properties  iceberggo.Properties
	rules       records.Rules
	encoder     *records.Encoder
	partitioner *datafile.Partitioner
	options     datafile.Options
	// known holds the schemas of records for which the table needs no change.
	known map[*connect.Schema]bool
	// buffers are by partition key.
	buffers map[string]*buffer
}

func newLayout(m *iceberg.Metadata, rules records.Rules, overrides iceberggo.Properties) (_ *layout, err error) {
	l := &layout{spec: m.Spec(), properties: writeProperties(m), rules: rules, known: map[*connect.Schema]bool{}, buffers: map[string]*buffer{}}
	if text := m.Properties[mappingProperty]; text != "" {
		err = json.Unmarshal([]byte(text), &l.rules.Mapping)
		if err != nil {
			return nil, fmt.Errorf("its property %s is no name mapping: %w; correct or remove it", mappingProperty, err)
		}
	}
	properties := maps.Clone(l.properties)
	maps.Copy(properties, overrides)
	l.options, err = datafile.ParseOptions(properties)
	if err != nil {
		return nil, err
	}
	l.schema, err = datafile.NewSchema(m.Schema())
	if err != nil {
		return nil, err
	}
	l.encoder = records.NewEncoder(l.schema, l.rules)
	l.partitioner, err = datafile.NewPartitioner(l.spec, l.schema)
	return l, err
}

func writeProperties(m *iceberg.Metadata) iceberggo.Properties {
	properties := iceberggo.Properties{}
	for name, value := range m.Properties {
		if strings.HasPrefix(name, "write.") || name == mappingProperty {
			properties[name] = value
		}
	}
	return properties
}

func (l *layout) fits(m *iceberg.Metadata) bool {
	return l.schema.Iceberg.ID == m.CurrentSchemaID && l.spec.ID() == m.DefaultSpecID && maps.Equal(l.properties, writeProperties(m))
}

func (l *layout) knows(schema *connect.Schema) bool { return l.known[schema] }

func (l *layout) remember(schema *connect.Schema) {
	if len(l.known) == maxKnownSchemas {
		clear(l.known)
	}
	l.known[schema] = true
}
