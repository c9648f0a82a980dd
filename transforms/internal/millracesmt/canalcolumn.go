package millracesmt

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

// sourceParameters returns the parameters that column.propagate.source.type added to a schema.

func sourceParameters(schema *connect.Schema) []connect.Parameter {
	return slices.DeleteFunc(slices.Clone(schema.Parameters), func(p connect.Parameter) bool { return !strings.HasPrefix(p.Name, debezium.ColumnParameterPrefix) })
}

// canalColumn is how Canal describes and writes one column.
type canalColumn struct {
	mysqlType string
	sqlType   int32
	// write is nil for text that stays as it is.
	write appendText
}

// The codes of java.sql.Types that Canal gives. Any other type is a VARCHAR.
var canalSQLTypes = map[string]int32{
	"tinyint": -6, "smallint": 5, "mediumint": 4, "int": 4, "bigint": -5, "decimal": 3, "float": 7, "double": 8, "bit": -7,
	"char": 1, "enum": 4, "set": -7, "date": 91, "time": 92, "datetime": 93, "timestamp": 93,
	"tinytext": 2005, "text": 2005, "mediumtext": 2005, "longtext": 2005,
	"binary": 2004, "varbinary": 2004, "tinyblob": 2004, "blob": 2004, "mediumblob": 2004, "longblob": 2004,
	"geometry": -2, "point": -2,
}

const sqlVarchar = 12

// typeSynonyms gives the names that MySQL itself reports.
var typeSynonyms = map[string]string{
	"integer": "int", "bool": "tinyint", "boolean": "tinyint", "numeric": "decimal", "dec": "decimal", "fixed": "decimal",
	"real": "double", "nchar": "char", "nvarchar": "varchar",
}

// likelyTypes guesses a column's type from the end of its schema's name, or else from its Connect type.
var likelyTypes = map[string]string{
	"Decimal": "decimal", "VariableScaleDecimal": "decimal", "Bits": "bit", "Enum": "enum", "EnumSet": "set", "Json": "json",
	"Year": "year", "Date": "date", "IsoDate": "date", "StructuredDate": "date",
	"Time": "time", "MicroTime": "time", "NanoTime": "time", "IsoTime": "time", "StructuredDuration": "time",
	"Timestamp": "datetime", "MicroTimestamp": "datetime", "NanoTimestamp": "datetime", "IsoTimestamp": "datetime", "StructuredTimestamp": "datetime",
	"ZonedTimestamp": "timestamp", "StructuredZonedTimestamp": "timestamp", "Geometry": "geometry", "Point": "point",
	"INT8": "tinyint", "INT16": "smallint", "INT32": "int", "INT64": "bigint", "FLOAT32": "float", "FLOAT64": "double",
	"BOOLEAN": "bit", "STRING": "varchar", "BYTES": "blob",
}

func planCanalColumn(schema *connect.Schema, zone javatime.Zone) canalColumn {
	declared, _ := schema.Parameter(debezium.ColumnParameterPrefix + "type")
	base, _, _ := strings.Cut(strings.ToLower(declared), " ")
	if known := typeSynonyms[base]; known != "" {
		base = known
	}
	for _, name := range []string{schema.Name[strings.LastIndexByte(schema.Name, '.')+1:], schema.Type.String(), "Json"} {
		if base == "" {
			base = likelyTypes[name]
		}
	}
	column := canalColumn{mysqlType: base + typeArguments(base, schema), sqlType: sqlVarchar}
	if code, ok := canalSQLTypes[base]; ok {
		column.sqlType = code
	}
	unsigned := strings.Contains(declared, "UNSIGNED")
	if unsigned {
		column.mysqlType += " unsigned"
	}
	length, _ := schema.Parameter(debezium.ColumnParameterPrefix + "length")
	digits, _ := strconv.Atoi(length)
	column.write = (sqlText{zone, digits}).writer(schema)
	if column.write == nil {
		column.write = canalWriter(schema, unsigned)
	}
	return column
}

func typeArguments(base string, schema *connect.Schema) string {
	length, _ := schema.Parameter(debezium.ColumnParameterPrefix + "length")
	scale, _ := schema.Parameter(debezium.ColumnParameterPrefix + "scale")
	switch {
	case base == "enum" || base == "set":
		labels := labelsOf(schema)
		for i, label := range labels {
			labels[i] = "'" + strings.ReplaceAll(label, "'", "''") + "'"
		}
		return "(" + strings.Join(labels, ",") + ")"
	case length == "" && schema.Name == connect.LogicalDecimal && base == "decimal":
		length, _ = schema.Parameter("connect.decimal.precision")
		scale, _ = schema.Parameter("scale")
	case length == "" && schema.Name == debezium.Bits:
		length, _ = schema.Parameter(debezium.LengthParameter)
	}
	switch {
	case length == "" || length == "0":
		return ""
	case scale == "":
		return "(" + length + ")"
	default:
		return "(" + length + "," + scale + ")"
	}
}

// labelsOf reads the members of an ENUM or SET, in which a backslash escapes the next character.
func labelsOf(schema *connect.Schema) (labels []string) {
	allowed, _ := schema.Parameter(debezium.AllowedParameter)
	var label []byte
	for i := 0; i < len(allowed); i++ {
		if allowed[i] == ',' {
			labels = append(labels, string(label))
			label = label[:0]
			continue
		}
		if allowed[i] == '\\' && i+1 < len(allowed) {
			i++
		}
		label = append(label, allowed[i])
	}
	return append(labels, string(label))
}
