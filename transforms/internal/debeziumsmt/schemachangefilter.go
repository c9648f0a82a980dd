package debeziumsmt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// schemaChangeFilter is Debezium's SchemaChangeEventFilter.
type schemaChangeFilter struct {
	smt.Stateless
	excluded []string
}

func (t *schemaChangeFilter) Define(d *connect.ConfigDef) {
	const key = "schema.change.event.exclude.list"
	types := []string{"CREATE", "ALTER", "DROP", "TRUNCATE", smt.DatabaseChange}
	smt.RequiredList(d, &t.excluded, key, "The types of schema change to drop, of "+strings.Join(types, ", ")+".")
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
	return !slices.Contains(t.excluded, smt.SchemaChangeType(change)), nil
}
