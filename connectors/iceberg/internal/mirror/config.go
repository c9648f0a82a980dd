// Package mirror is the Iceberg sink's mirror mode, in which each table holds the rows that MySQL has.
//
// Package layout decides a table's name and schema, and package convert turns a record into a row of it.
// This package is the task: it follows the sources, and has package merge commit each table's changes.
package mirror

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
)

// The settings that turn mirror mode on.
const (
	SourcesSetting   = "millrace.mirror.sources"
	NamespaceSetting = "millrace.mirror.namespace"
)

// Config holds the settings of mirror mode.
type Config struct {
	Sources    []string
	Namespace  string
	SpillBytes int64
	Warehouse  warehouse.Config
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	d.List(&c.Sources, SourcesSetting, "The MySQL sources of this cluster whose tables the sink mirrors. Each needs millrace.source.order=true.")
	d.String(&c.Namespace, NamespaceSetting, "The namespace, or database, in which a mirror creates its tables. Dots separate its levels.")
	d.Long(&c.SpillBytes, "millrace.spill.max.bytes", "Temporary disk space that a mirror's task should keep to, for its changes and its index of keys.").
		Default("4294967296").Min(0)
	c.Warehouse.DefineGaps(d)
	d.Rule(func() {
		c.Warehouse.SetDefaults(warehouse.Defaults{Sources: c.Sources, IsMirror: true})
		switch {
		case c.Enabled() && c.Namespace == "":
			d.Reject(NamespaceSetting, "a mirror needs the namespace in which to create its tables")
		case !c.Enabled() && c.Namespace != "":
			d.Reject(SourcesSetting, "a mirror needs the names of its source connectors; to append, remove "+NamespaceSetting)
		}
	})
}

// Enabled reports whether the sink mirrors.
func (c *Config) Enabled() bool { return len(c.Sources) > 0 }
