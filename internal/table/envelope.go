package table

import (
	"cmp"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// findRow sets the example's shape, and its members as [Table.ParseRow] would give them.
func (e *landedExample) findRow(fields *lineage, operation string) {
	var path []string
	e.members = splitObject(e.Line, e.Schema, fields.originsIn(nil))
	if isWrapper(e.members) {
		e.shape.Wrapped = true
		if fields.wrapped {
			path = []string{WrapperPayload}
		}
		e.members = splitObject(e.member(WrapperPayload).value, e.Schema, fields.originsIn(path))
	}
	if slices.ContainsFunc(e.members, member.isColumn) {
		return
	}
	var row, source []member
	var landedOperation member
	for _, m := range e.members {
		inner := splitObject(m.value, m.schema, fields.originsIn(append(slices.Clip(path), m.name)))
		switch {
		case m.origin.isOperation && TextOf(m.value) == operation:
			e.shape.Operation, landedOperation = m.name, m
		case slices.ContainsFunc(inner, member.isColumn):
			e.shape.After, row = m.name, inner
		case slices.ContainsFunc(inner, func(m member) bool { return m.origin.sourceField != "" }):
			e.shape.Source, source = m.name, inner
		}
	}
	if row == nil || e.shape.Operation == "" {
		e.shape = Shape{Wrapped: e.shape.Wrapped}
		return
	}
	e.members = slices.Concat(row, envelopeMetadata(landedOperation, source))
}

func isWrapper(members []member) bool {
	return len(members) == 2 && members[0].name == WrapperSchema && members[1].name == WrapperPayload && !members[0].isColumn()
}

// envelopeMetadata returns the members that an envelope's row has besides its columns.
func envelopeMetadata(operation member, source []member) []member {
	operation.name = OperationField
	deleted := operation
	deleted.name, deleted.value = DeletedField, deletedValue(TextOf(operation.value) == debezium.OpDelete)
	members := []member{deleted, operation}
	for _, f := range SourceFields {
		if i := slices.IndexFunc(source, func(m member) bool { return m.name == f.Member }); i >= 0 {
			m := source[i]
			m.name = f.Name
			members = append(members, m)
		}
	}
	return members
}

// fieldSchemas returns the schema of each field of a struct, by its name. schema may be nil.
func fieldSchemas(schema *connect.Schema) map[string]*connect.Schema {
	schemas := map[string]*connect.Schema{}
	for _, f := range cmp.Or(schema, &connect.Schema{}).Fields {
		schemas[f.Name] = f.Schema
	}
	return schemas
}
