package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
	"github.com/millrace-cdc/millrace/internal/table"
)

// fileType is a type that reads a field from all the Parquet or Avro files of a table.
type fileType struct {
	kind             fileKind
	precision, scale int
	// members are a struct's fields, or an array's one element.
	members []fileMember
	// varies means that the files do not all have this very type.
	varies bool
}

type fileMember struct {
	name string
	// aliases are the name's other spellings.
	aliases  []string
	fileType *fileType
}

type fileKind uint8

const (
	// fileMixed is for values that no one type reads.
	fileMixed fileKind = iota
	fileBoolean
	fileInt
	fileLong
	fileFloat
	fileDouble
	fileDecimal
	fileString
	fileBytes
	fileDate
	fileTime
	fileTimestamp
	fileStruct
	fileArray
)

const maxPrecision = 38

var (
	fileKindsByName = map[string]fileKind{connect.LogicalDate: fileDate, connect.LogicalTime: fileTime, connect.LogicalTimestamp: fileTimestamp}
	fileKindsByType = map[connect.Type]fileKind{
		connect.TypeBoolean: fileBoolean, connect.TypeInt8: fileInt, connect.TypeInt16: fileInt, connect.TypeInt32: fileInt, connect.TypeInt64: fileLong,
		connect.TypeFloat32: fileFloat, connect.TypeFloat64: fileDouble, connect.TypeString: fileString, connect.TypeBytes: fileBytes,
	}
	// hiveFileTypes read times as counts, since the engines differ in their zones. Hive 3 reads a Parquet date only as a DATE.
	hiveFileTypes = map[fileKind]string{
		fileBoolean: "BOOLEAN", fileInt: "INT", fileLong: "BIGINT", fileFloat: "FLOAT", fileDouble: "DOUBLE", fileString: "STRING", fileBytes: "BINARY",
		fileDate: "DATE", fileTime: "INT", fileTimestamp: "BIGINT",
	}
	avroFileTypes = map[fileKind]string{
		fileBoolean: "boolean", fileInt: "int", fileLong: "long", fileFloat: "float", fileDouble: "double", fileString: "string", fileBytes: "bytes",
		fileDate: "int", fileTime: "int", fileTimestamp: "long",
	}
)

// fileTypeOf takes a schema that may be nil.
func fileTypeOf(schema *connect.Schema) *fileType {
	switch {
	case schema == nil:
		return &fileType{}
	case schema.Name == connect.LogicalDecimal:
		scale, precision, _ := avrodata.DecimalDigits(schema)
		return decimalFileType(int(precision), int(scale))
	case fileKindsByName[schema.Name] != fileMixed:
		return &fileType{kind: fileKindsByName[schema.Name]}
	case schema.Type == connect.TypeArray:
		return &fileType{kind: fileArray, members: []fileMember{{fileType: fileTypeOf(schema.Values)}}}
	case schema.Type == connect.TypeStruct:
		t := &fileType{kind: fileStruct}
		for _, f := range schema.Fields {
			t.members = append(t.members, fileMember{name: f.Name, fileType: fileTypeOf(f.Schema)})
		}
		return t
	}
	return &fileType{kind: fileKindsByType[schema.Type]}
}

func decimalFileType(precision, scale int) *fileType {
	if precision > maxPrecision {
		return &fileType{}
	}
	return &fileType{kind: fileDecimal, precision: precision, scale: scale}
}

// widen returns a type that reads the values of both. t may be nil.
func (t *fileType) widen(other *fileType) *fileType {
	if t == nil {
		return other
	}
	wide := &fileType{kind: max(t.kind, other.kind)}
	switch narrow := min(t.kind, other.kind); {
	case narrow == fileInt && wide.kind == fileLong, narrow == fileFloat && wide.kind == fileDouble:
	case narrow != wide.kind:
		wide.kind = fileMixed
	case narrow == fileDecimal:
		scale := max(t.scale, other.scale)
		wide = decimalFileType(max(t.precision-t.scale, other.precision-other.scale)+scale, scale)
	default:
		wide.members = slices.Clone(t.members)
		for _, m := range other.members {
			if i := slices.IndexFunc(wide.members, func(old fileMember) bool { return old.name == m.name }); i >= 0 {
				wide.members[i].fileType = wide.members[i].fileType.widen(m.fileType)
			} else {
				wide.members = append(wide.members, m)
			}
		}
	}
	wide.varies = t.varies || t.precision != other.precision || t.hiveType() != other.hiveType()
	return wide
}

// isFlat reports whether the views can make text of the values: they are plain, or hold only plain values.
func (t *fileType) isFlat() bool {
	return t.kind != fileMixed && !slices.ContainsFunc(t.members, func(m fileMember) bool { return m.fileType.kind == fileMixed || m.fileType.members != nil })
}

// declaredPrecision is more than a long holds. With fewer digits, Spark fails on a Parquet decimal that is stored as bytes.
func (t *fileType) declaredPrecision() int { return max(t.precision, 19) }

func (t *fileType) hiveType() string {
	switch t.kind {
	case fileDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.declaredPrecision(), t.scale)
	case fileArray:
		return "ARRAY<" + t.members[0].fileType.hiveType() + ">"
	case fileStruct:
		members := make([]string, len(t.members))
		for i, m := range t.members {
			members[i] = "`" + strings.ToLower(m.name) + "`:" + m.fileType.hiveType()
		}
		return "STRUCT<" + strings.Join(members, ",") + ">"
	}
	return hiveFileTypes[t.kind]
}

// avroSchema returns the schema by which Hive reads the files. Without one, it would look for names in lower case only.
// name is that of a struct's record.
func (t *fileType) avroSchema(name string) any {
	switch t.kind {
	case fileDecimal:
		return map[string]any{"type": "bytes", "logicalType": "decimal", "precision": t.declaredPrecision(), "scale": t.scale}
	case fileArray:
		return map[string]any{"type": "array", "items": []any{"null", t.members[0].fileType.avroSchema(name)}}
	case fileStruct:
		fields := make([]any, len(t.members))
		for i, m := range t.members {
			field := map[string]any{"name": m.name, "type": []any{"null", m.fileType.avroSchema(fmt.Sprint(name, "_", i))}, "default": nil}
			if len(m.aliases) > 0 {
				field["aliases"] = m.aliases
			}
			fields[i] = field
		}
		return map[string]any{"type": "record", "name": name, "fields": fields}
	}
	return avroFileTypes[t.kind]
}

// recordType returns the type of a whole record, with the fields that the views read.
func (t *filesTable) recordType(shape table.Shape) *fileType {
	row, source := &fileType{kind: fileStruct}, &fileType{kind: fileStruct}
	for _, f := range t.fields {
		if !f.isMetadata {
			row.members = append(row.members, fileMember{f.spellings[0], f.spellings[1:], f.stored})
		} else if member := sourceMember(f.name); member != "" {
			source.members = append(source.members, fileMember{name: member, fileType: f.stored})
		}
	}
	if !shape.IsEnvelope() {
		return row
	}
	members := []fileMember{
		{name: shape.Before, fileType: row}, {name: shape.After, fileType: row},
		{name: shape.Source, fileType: source}, {name: shape.Operation, fileType: &fileType{kind: fileString}},
	}
	return &fileType{kind: fileStruct, members: slices.DeleteFunc(members, func(m fileMember) bool { return m.name == "" })}
}

// sourceMember returns the member of an envelope's source block that a field stands for, or "".
func sourceMember(field string) string {
	for _, f := range table.SourceFields {
		if f.Name == field {
			return f.Member
		}
	}
	return ""
}
