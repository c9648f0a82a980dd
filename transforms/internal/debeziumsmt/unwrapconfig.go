package debeziumsmt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// deleteMode is what becomes of a delete event.
type deleteMode string

const (
	deleteDropped     deleteMode = "drop"
	deleteAsNull      deleteMode = "tombstone"
	deleteAsTombstone deleteMode = "delete-to-tombstone"
	deleteRewritten   deleteMode = "rewrite"

	// Further spellings in configs, which Define turns into the modes above.
	deleteRewrittenWithTombstone deleteMode = "rewrite-with-tombstone"
	deleteAsNullOldName          deleteMode = "none"
)

type unwrapConfig struct {
	deletes deleteMode
	// deletesAreSet is false if no setting chose the mode.
	deletesAreSet          bool
	dropTombstones         bool
	replaceNullWithDefault bool
	routeByField           string
	// sourceFields come from add.source.fields, and go before __deleted.
	sourceFields, fields, headers []reference
	drop                          fieldDropper
}

func (c *unwrapConfig) Define(d *connect.ConfigDef) {
	c.defineDeletes(d)
	defineReferences(d, &c.fields, "add.fields", "fields to add to the row")
	defineReferences(d, &c.headers, "add.headers", "fields to add as headers")
	d.String(&c.routeByField, "route.by.field", "A string column whose value, unless blank, becomes the topic.")
	d.Bool(&c.replaceNullWithDefault, smt.ReplaceNullsKey,
		"In the rewrite modes, replace a NULL with its column's default.").Default("false")
	c.drop.define(d)
	c.defineOldOptions(d)
}

func (c *unwrapConfig) defineDeletes(d *connect.ConfigDef) {
	const modeKey = "delete.tombstone.handling.mode"
	var oldMode deleteMode
	connect.Enum(d, &c.deletes, modeKey, "What becomes of a delete event and of the tombstone after it.",
		deleteDropped, deleteAsNull, deleteAsTombstone, deleteRewritten, deleteRewrittenWithTombstone).Default(string(deleteAsNull))
	connect.Enum(d, &oldMode, "delete.handling.mode", "What becomes of a delete event, unless "+modeKey+" is set.",
		deleteDropped, deleteAsNullOldName, deleteRewritten)
	d.Bool(&c.dropTombstones, "drop.tombstones", "Drop tombstones, unless "+modeKey+" is set.").Default("true")
	d.Rule(func() {
		c.deletesAreSet = d.IsSet(modeKey) || oldMode != ""
		switch {
		case c.deletes == deleteRewrittenWithTombstone:
			c.deletes = deleteRewritten
			c.dropTombstones = false
		case d.IsSet(modeKey):
			c.dropTombstones = true
		case oldMode == deleteDropped || oldMode == deleteRewritten:
			c.deletes = oldMode
		}
	})
}

// defineOldOptions declares the settings of old Debezium versions that add.fields and add.headers replaced.
func (c *unwrapConfig) defineOldOptions(d *connect.ConfigDef) {
	var names []string
	var operationHeader bool
	d.List(&names, "add.source.fields", "Fields of source to add to the row, each with __ before its name.")
	d.Bool(&operationHeader, "operation.header", "Add the operation as the header __debezium-operation.").Default("false")
	d.Rule(func() {
		for _, name := range names {
			c.sourceFields = append(c.sourceFields, reference{parent: debezium.FieldSource, field: name, name: "__" + name, exact: true})
		}
		if operationHeader {
			c.headers = slices.Insert(c.headers, 0, reference{field: debezium.FieldOperation, name: "__debezium-operation"})
		}
	})
}

func defineReferences(d *connect.ConfigDef, dst *[]reference, key, what string) {
	var entries []string
	var prefix string
	d.List(&entries, key, "The event's "+what+", each as name or struct.name. Append :alias to rename one.")
	d.String(&prefix, key+".prefix", "What goes before each name from "+key+".").Default("__")
	d.Rule(func() {
		for _, entry := range entries {
			ref, err := parseReference(prefix, entry)
			if err != nil {
				d.Reject(key, err.Error())
			}
			*dst = append(*dst, ref)
		}
	})
}

// reference names a field of a change event, and what to call its copy.
type reference struct {
	// parent is "" for a field of the envelope itself.
	parent, field, name string
	// exact keeps the field's schema as it is, and fails if there is no such field.
	exact bool
}

func parseReference(prefix, entry string) (reference, error) {
	path, alias, _ := strings.Cut(entry, ":")
	path, alias = strings.TrimSpace(path), strings.TrimSpace(alias)
	parent, field, qualified := strings.Cut(path, ".")
	if parent == "" || qualified && field == "" || strings.Contains(field, ".") || strings.Contains(alias, ":") {
		return reference{}, fmt.Errorf("%q must be name or struct.name, either with :alias", entry)
	}
	if alias == "" {
		alias = strings.ReplaceAll(path, ".", "_")
	}
	if !qualified {
		parent, field = impliedParent(path), path
	}
	return reference{parent: parent, field: field, name: prefix + alias}, nil
}

func impliedParent(field string) string {
	switch field {
	case debezium.FieldOperation, debezium.FieldMillis, debezium.FieldMicros, debezium.FieldNanos:
		return ""
	case debezium.TransactionID, debezium.TransactionTotalOrder, debezium.TransactionTableOrder:
		return debezium.FieldTransaction
	default:
		return debezium.FieldSource
	}
}
