package table

import (
	"encoding/json"
	"strings"

	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Format is the format of a sink's files.
type Format string

// The formats. Go code gets the rows of Parquet and Avro as the lines that JSON would have, with decimals as numbers.
const (
	JSON    Format = "JSON"
	Parquet Format = "Parquet"
	Avro    Format = "Avro"
)

// FormatOf returns the format of files with a [Files.Extension].
func FormatOf(extension string) Format {
	switch {
	case strings.HasSuffix(extension, ".parquet"):
		return Parquet
	case strings.HasSuffix(extension, ".avro"):
		return Avro
	}
	return JSON
}

// Shape says where a landed record has its row. In the zero Shape, the record is the row.
type Shape struct {
	// Wrapped means that the record lies in the member payload, beside its schema.
	Wrapped bool
	// Before, After, Source and Operation name the members of an envelope. After is "" for plain rows.
	Before, After, Source, Operation string
}

// The members of JsonConverter's wrapper.
const (
	WrapperSchema  = "schema"
	WrapperPayload = "payload"
)

// An envelope is read as the row that ExtractNewRecordState would make of it, so that both shapes give the same views.
const (
	DeletedField   = "__deleted"
	OperationField = "__op"
)

// SourceField is a member of an envelope's source block, and its name in a row.
type SourceField struct{ Member, Name string }

// SourceFields are the members of the source block that an envelope's row gets.
var SourceFields = []SourceField{
	{debezium.SourceName, "__name"}, {debezium.SourceDatabase, "__db"}, {debezium.SourceTable, "__table"},
	{debezium.SourceOrder, "__source_order"}, {debezium.FieldMillis, "__source_ts_ms"},
	{debezium.SourceFile, "__file"}, {debezium.SourcePos, "__pos"}, {debezium.SourceRow, "__row"},
}

// IsEnvelope reports whether the records are change events, with the row before and after the change.
func (s Shape) IsEnvelope() bool { return s.After != "" }

func deletedValue(isDelete bool) json.RawMessage {
	if isDelete {
		return json.RawMessage(`"true"`)
	}
	return json.RawMessage(`"false"`)
}

// ParseRow returns the row that a landed line adds or deletes. It is nil for a tombstone or a truncate event.
func (t *Table) ParseRow(line []byte) (Row, error) {
	rows, err := t.parse(line, false)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], err
}

// ParseRows is [Table.ParseRow] for a table that [Table.CountsRows]: an update deletes one row and adds another.
func (t *Table) ParseRows(line []byte) ([]Row, error) { return t.parse(line, true) }

func (t *Table) parse(line []byte, splitUpdates bool) (rows []Row, _ error) {
	s := t.Shape
	record, err := s.unwrap(line)
	if record == nil {
		return nil, err
	}
	if !s.IsEnvelope() {
		return []Row{t.setAside(record)}, nil
	}
	var sides []string
	switch operation := record.Text(s.Operation); {
	case operation == debezium.OpDelete:
		sides = []string{s.Before}
	case operation == debezium.OpUpdate && splitUpdates:
		sides = []string{s.Before, s.After}
	case operation == debezium.OpCreate, operation == debezium.OpRead, operation == debezium.OpUpdate:
		sides = []string{s.After}
	}
	source, _ := ParseRow(record[s.Source]) // Without the block, its fields are null.
	for _, side := range sides {
		row, err := ParseRow(record[side])
		if err != nil {
			return nil, err
		}
		row = t.setAside(row)
		row[DeletedField], row[OperationField] = deletedValue(side == s.Before), record[s.Operation]
		for _, f := range SourceFields {
			row[f.Name] = source[f.Member]
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// unwrap returns nil for a tombstone. It takes records with and without the wrapper, since schemas.enable may have changed.
func (s Shape) unwrap(line []byte) (Row, error) {
	if string(line) == "null" {
		return nil, nil
	}
	record, err := ParseRow(line)
	payload, hasPayload := record[WrapperPayload]
	_, hasSchema := record[WrapperSchema]
	switch {
	case !hasPayload || !hasSchema || !s.Wrapped && !s.IsEnvelope():
		return record, err
	case IsNull(payload):
		return nil, nil
	}
	return ParseRow(payload)
}
