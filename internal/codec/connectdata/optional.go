package connectdata

import "github.com/millrace-cdc/millrace/connect"

// OptionalAsIn returns a schema in which every field is optional that is so in model, at any depth. It holds all the
// values of schema, and is schema itself if there is nothing to change.
func OptionalAsIn(model, schema *connect.Schema) *connect.Schema {
	if model == nil || schema == nil {
		return schema
	}
	result := schema
	changed := func() *connect.Schema {
		if result == schema {
			result = schema.Copy()
		}
		return result
	}
	if model.Optional && !schema.Optional {
		changed().Optional = true
	}
	modelFields := make(map[string]*connect.Schema, len(model.Fields))
	for _, field := range model.Fields {
		modelFields[field.Name] = field.Schema
	}
	for i, field := range schema.Fields {
		if wider := OptionalAsIn(modelFields[field.Name], field.Schema); wider != field.Schema {
			changed().Fields[i].Schema = wider
		}
	}
	return result
}
