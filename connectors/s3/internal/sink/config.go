package sink

import (
	"math"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/evolve"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/format"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/register"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
)

type nullBehavior string

const (
	failOnNull  nullBehavior = "fail"
	ignoreNulls nullBehavior = "ignore"
	// writeTombstones writes only the key and headers, to a directory of their own.
	writeTombstones nullBehavior = "write"
)

// Config holds the settings that do not depend on the kind of store.
type Config struct {
	Format    format.Config
	Partition partition.Config
	Success   success.Config
	Warehouse warehouse.Config
	Catalog   register.Config

	rotation      rotation
	partSize      int64
	nulls         nullBehavior
	reportNulls   bool
	tombstonePath string
	compatibility evolve.Compatibility
	replace       bool
	spillBytes    int64
}

// Define declares the settings under a vendor's names.
func (c *Config) Define(d *connect.ConfigDef, vendor javaconfig.Vendor) {
	c.Format.Define(d, vendor)
	c.Partition.Define(d)
	if vendor == javaconfig.Aliyun {
		c.Partition.Names.CollapseSlashes()
	}
	c.rotation.define(d, &c.Partition)
	c.Success.Define(d, &c.Partition)
	c.Warehouse.Define(d)
	c.Catalog.Define(d, vendor == javaconfig.Confluent)
	d.Rule(func() {
		c.Warehouse.SetDefaults(warehouse.Defaults{Sources: c.Success.Sources(), HasCatalog: c.Catalog.Enabled()})
	})
	d.Long(&c.partSize, "s3.part.size", "An open object uploads a part each time it has this many bytes.").
		Default("26214400").Min(objectstore.MinPartSize).Max(math.MaxInt32)
	nulls := connect.Enum(d, &c.nulls, "behavior.on.null.values", "What to do with a record whose value is null.",
		failOnNull, ignoreNulls, writeTombstones)
	if vendor == javaconfig.Confluent { // Aliyun's sink hands a null to the format like any value
		nulls.Default("fail")
	}
	d.String(&c.tombstonePath, "tombstone.encoded.partition", "Directory of the tombstones that are written.").Default("tombstone")
	d.Bool(&c.reportNulls, "report.null.values.to.dlq", "Send ignored records to the dead-letter queue.").Default("true")
	connect.Parsed(d, &c.compatibility, "schema.compatibility",
		"Which versions of a schema may join an open object: BACKWARD, FORWARD or FULL. Any other value means none.",
		func(text string) (evolve.Compatibility, error) {
			return evolve.Compatibility(strings.ToUpper(text)), nil
		}).Default(string(evolve.None))
	d.Bool(&c.replace, replace.Setting, "After an offset reset, delete the old objects as their records land again.").Default("false")
	d.Long(&c.spillBytes, "millrace.spill.max.bytes", "Temporary disk space that a task may use when memory is short.").
		Default("4294967296").Min(0)
	d.Rule(func() {
		if names := &c.Partition.Names; c.replace && (names.Prefix() == "" || !names.HasDirectories()) {
			d.Reject(replace.Setting, "needs a topics.dir that holds only this connector's objects, and / as directory.delim")
		}
		if c.Success.Enabled() && !c.RotatesByTime() {
			d.Reject(success.Setting, "needs rotate.schedule.interval.ms, or an idle table's last records would never land")
		}
		if c.nulls == writeTombstones && !c.Format.StoresKeys() {
			d.Reject("behavior.on.null.values", "a tombstone is written as its key, so set store.kafka.keys=true")
		}
		// Without tolerance a report would fail the task over a record it was told to ignore.
		props := d.Props()
		hasReporter := props.Get("errors.deadletterqueue.topic.name") != "" ||
			strings.EqualFold(props.Get("errors.log.enable"), "true")
		c.reportNulls = c.reportNulls && hasReporter && strings.EqualFold(props.Get("errors.tolerance"), "all")
	})
}

// RotatesByTime reports whether records land without waiting for more.
func (c *Config) RotatesByTime() bool { return c.rotation.schedule > 0 || c.rotation.interval > 0 }

// Replaces reports whether records that are delivered again replace their old objects.
func (c *Config) Replaces() bool { return c.replace }
