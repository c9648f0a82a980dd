package transforms

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// databaseChange is the type of a schema change that touches no table.
const databaseChange = "DATABASE"

// schemaChangeFilter is Debezium's SchemaChangeEventFilter.
type schemaChangeFilter struct {
	stateless
	excluded []string
}

func (t *schemaChangeFilter) Define(d *connect.ConfigDef) {
	const key = "schema.change.event.exclude.list"
	types := []string{"CREATE", "ALTER", "DROP", "TRUNCATE", databaseChange}
	requiredList(d, &t.excluded, key, "The types of schema change to drop, of "+strings.Join(types, ", ")+".")
	d.Rule(func() {
		for i, name := range t.excluded {
			t.excluded[i] = strings.ToUpper(name)
			if !slices.Contains(types, t.excluded[i]) {
				d.Reject(key, fmt.Sprintf("%q is not one of %s", name, strings.Join(types, ", ")))
			}
		}
	})
}

func (t *schemaChangeFilter) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	change := debezium.SchemaChange(r)
	if change == nil {
		return true, nil
	}
	if change.Get("tableChanges").Type() != connect.TypeArray {
		return false, nil
	}
	return !slices.Contains(t.excluded, changeType(change)), nil
}

// changeType goes by the first table that a statement changed.
func changeType(change *connect.Struct) string {
	if tables := change.Get("tableChanges"); tables.Type() == connect.TypeArray && len(tables.Elements()) > 0 {
		return textOf(fieldOf(tables.Elements()[0], "type"))
	}
	return databaseChange
}
