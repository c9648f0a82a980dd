package iceberg

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"

	iceberggo "github.com/apache/iceberg-go"
)

// StoredSchema is a schema in a table's metadata or in an Update. It keeps the JSON that it was read from,
// and parses it on first use, since a table keeps every schema that it has ever had.
type StoredSchema struct {
	id     int
	text   []byte
	parsed func() (*iceberggo.Schema, error)
}

// StoreSchema wraps a schema for an Update.
func StoreSchema(schema *iceberggo.Schema) *StoredSchema {
	return &StoredSchema{id: schema.ID, parsed: func() (*iceberggo.Schema, error) { return schema, nil }}
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *StoredSchema) UnmarshalJSON(text []byte) error {
	var header struct {
		ID int `json:"schema-id"`
	}
	err := json.Unmarshal(text, &header)
	s.id, s.text = header.ID, slices.Clone(text)
	s.parsed = sync.OnceValues(func() (*iceberggo.Schema, error) { return ParseSchema(s.text) })
	return err
}

// MarshalJSON implements json.Marshaler.
func (s *StoredSchema) MarshalJSON() ([]byte, error) {
	if s.text != nil {
		return s.text, nil
	}
	schema, _ := s.parsed()
	return json.Marshal(schema)
}

// ParseSchema reads a schema's JSON. The defaults of a long are int64, where iceberg-go would round them to a float64.
func ParseSchema(text []byte) (*iceberggo.Schema, error) {
	var schema iceberggo.Schema
	err := json.Unmarshal(text, &schema)
	if err != nil {
		return nil, fmt.Errorf("cannot read the table's schema: %w", err)
	}
	fields := schema.Fields()
	restoreLongDefaults(fields, text)
	return iceberggo.NewSchemaWithIdentifiers(schema.ID, schema.IdentifierFieldIDs, fields...), nil
}

func restoreLongDefaults(fields []iceberggo.NestedField, structText []byte) {
	var exact struct {
		Fields []struct {
			Type    json.RawMessage `json:"type"`
			Initial json.RawMessage `json:"initial-default"`
			Write   json.RawMessage `json:"write-default"`
		} `json:"fields"`
	}
	_ = json.Unmarshal(structText, &exact) // iceberg-go has read the same text.
	restore := func(value *any, text []byte) {
		if number, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			*value = number
		}
	}
	for i, field := range exact.Fields {
		switch fieldType := fields[i].Type.(type) {
		case iceberggo.Int64Type:
			restore(&fields[i].InitialDefault, field.Initial)
			restore(&fields[i].WriteDefault, field.Write)
		case *iceberggo.StructType:
			restoreLongDefaults(fieldType.FieldList, field.Type)
		}
	}
}

// withID returns the same schema under another ID.
func withID(schema *iceberggo.Schema, id int) *iceberggo.Schema {
	return iceberggo.NewSchemaWithIdentifiers(id, schema.IdentifierFieldIDs, schema.Fields()...)
}

// schemaID returns the ID that a catalog gives a schema: that of an equal one, or else the next.
func (m *Metadata) schemaID(schema *iceberggo.Schema) (id int, exists bool) {
	for _, stored := range m.Schemas {
		other, err := stored.parsed()
		if err == nil && sameSchema(schema, other) {
			return stored.id, true
		}
		id = max(id, stored.id+1)
	}
	return id, false
}

// sameSchema compares JSON, since a default has another Go type once it has been stored and read.
func sameSchema(a, b *iceberggo.Schema) bool {
	textA, errA := json.Marshal(withID(a, 0))
	textB, errB := json.Marshal(withID(b, 0))
	return errA == nil && errB == nil && slices.Equal(textA, textB)
}
