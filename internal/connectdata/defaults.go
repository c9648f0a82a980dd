package connectdata

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// WarnOfDefaults tells the user which columns of schema lose their NULLs under
// replace.null.with.default, if any do. It is meant for planning time. plugin
// names whose setting that is, and env may be nil.
func WarnOfDefaults(env *connect.TaskEnv, plugin string, schema *connect.Schema) {
	WarnOfDefaultsUnless(env, plugin, "replace.null.with.default to false", schema)
}

// WarnOfDefaultsUnless is [WarnOfDefaults] with another remedy, in the form "setting to value".
func WarnOfDefaultsUnless(env *connect.TaskEnv, plugin, remedy string, schema *connect.Schema) {
	if env == nil || schema == nil {
		return
	}
	columns := defaultedColumns(schema)
	if len(columns) == 0 {
		return
	}
	where := ""
	if schema.Name != "" {
		where = " of " + schema.Name
	}
	env.WarnOnce(fmt.Sprintf("%s turns NULL into the column's default in %s%s; "+
		"to keep NULLs, set its %s", plugin, strings.Join(columns, ", "), where, remedy))
}

func defaultedColumns(schema *connect.Schema) (columns []string) {
	// Debezium gives source.snapshot a default, which is no user's data.
	if strings.HasPrefix(schema.Name, "io.debezium.connector.") && strings.HasSuffix(schema.Name, ".Source") {
		return nil
	}
	for _, field := range schema.Fields {
		if field.Schema == nil {
			continue
		}
		found := defaultedColumns(field.Schema)
		if field.Schema.Optional && !field.Schema.Default.IsNull() && !isSnapshotMarker(field.Schema) {
			found = []string{field.Name}
		}
		for _, name := range found {
			if !slices.Contains(columns, name) { // before and after have the same columns
				columns = append(columns, name)
			}
		}
	}
	return columns
}

// isSnapshotMarker recognises source.snapshot after a transform has moved it.
func isSnapshotMarker(schema *connect.Schema) bool {
	allowed, _ := schema.Parameter("allowed")
	return schema.Name == "io.debezium.data.Enum" && strings.HasPrefix(allowed, "true,") && strings.HasSuffix(allowed, ",incremental")
}
