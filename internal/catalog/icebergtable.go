package catalog

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// This file has what the metastore and Glue both store about an Iceberg table.

const metadataParameter = "metadata_location"

// metadataFileOf refuses a table of another kind.
func metadataFileOf(name iceberg.Name, parameters map[string]string) (string, error) {
	if !strings.EqualFold(parameters["table_type"], "iceberg") || parameters[metadataParameter] == "" {
		return "", fmt.Errorf("%s is in the catalog, but is no Iceberg table; rename or drop it, or use another namespace", name)
	}
	return parameters[metadataParameter], nil
}

// checkUnchanged is the comparison of a [Registry.Replace].
func checkUnchanged(parameters map[string]string, baseFile string) error {
	if parameters[metadataParameter] != baseFile {
		return fmt.Errorf("%w: its metadata file is no longer %s", iceberg.ErrConflict, baseFile)
	}
	return nil
}

// icebergParameters returns a table's parameters once m is its metadata. stored is nil for a new table.
func icebergParameters(stored map[string]string, m *iceberg.Metadata) map[string]string {
	parameters := map[string]string{}
	maps.Copy(parameters, stored)
	// Other writers copy these from the metadata, and Hive would answer COUNT(*) from a number that has gone stale.
	maps.DeleteFunc(parameters, func(name, _ string) bool {
		return strings.HasPrefix(name, "current-") || slices.Contains([]string{"numRows", "numFiles", "totalSize", "snapshot-count", "COLUMN_STATS_ACCURATE"}, name)
	})
	if previous := stored[metadataParameter]; previous != "" {
		parameters["previous_"+metadataParameter] = previous
	}
	parameters["table_type"], parameters[metadataParameter] = "ICEBERG", m.File
	return parameters
}

// icebergColumns are only for listings, since engines take a table's schema from its metadata.
func icebergColumns(m *iceberg.Metadata) (columns []Column) {
	for _, field := range m.Schema().Fields() {
		columns = append(columns, Column{strings.ToLower(field.Name), hiveType(field.Type)})
	}
	return columns
}

// hiveType returns the nearest type that every release of Hive has.
func hiveType(t iceberggo.Type) string {
	switch t := t.(type) {
	case iceberggo.BooleanType, iceberggo.Int32Type, iceberggo.Float32Type, iceberggo.Float64Type, iceberggo.DateType:
		return t.String()
	case iceberggo.Int64Type:
		return "bigint"
	case iceberggo.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision(), t.Scale())
	case iceberggo.TimestampType, iceberggo.TimestampTzType, iceberggo.TimestampNsType, iceberggo.TimestampTzNsType:
		return "timestamp"
	case iceberggo.BinaryType, iceberggo.FixedType:
		return "binary"
	case *iceberggo.ListType:
		return "array<" + hiveType(t.Element) + ">"
	case *iceberggo.MapType:
		return "map<" + hiveType(t.KeyType) + "," + hiveType(t.ValueType) + ">"
	case *iceberggo.StructType:
		var fields []string
		for _, field := range t.FieldList {
			fields = append(fields, notInName.ReplaceAllString(strings.ToLower(field.Name), "_")+":"+hiveType(field.Type))
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	}
	return "string"
}

var notInName = regexp.MustCompile(`\W`)

// checkName refuses a name of a database or table that the engines could not use.
func checkName(name string) error {
	if name == "" || notInName.MatchString(name) {
		return fmt.Errorf("a name in this catalog has only ASCII letters, digits and underscores, and a namespace has one level; rename %q", name)
	}
	return nil
}
