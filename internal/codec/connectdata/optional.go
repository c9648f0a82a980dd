package connectdata

import "github.com/millrace-cdc/millrace/connect"

// OptionalAsIn returns schema with each field made optional that is optional in model, at any depth.
// If that changes nothing, it returns the same pointer.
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
