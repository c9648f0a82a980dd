package warehouse

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Config holds a sink's settings for its tables.
type Config struct {
	sources []string
	// findsSources means that every table source of the cluster counts.
	findsSources    bool
	isMirror        bool
	mend            bool
	keepRemovedRows javaregex.List
	zone            javatime.Zone
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	d.List(&c.sources, table.SourcesSetting, "The MySQL sources that feed this sink. The sink stores their floors and has their stale tables mended. "+
		"Default: those of millrace.success.sources, or with a catalog, all that feed the sink.")
	c.DefineGaps(d)
	connect.Parsed(d, &c.zone, "millrace.views.time.zone", "The time zone in which the views show TIMESTAMP columns.", javatime.ParseZone).Default("UTC")
}

// DefineGaps is Define for a sink that has no views, and gives its sources to [Config.SetDefaults].
func (c *Config) DefineGaps(d *connect.ConfigDef) {
	d.Bool(&c.mend, table.MendSetting, "Have the sources reload a table after a change that the binlog has no rows for, or after the sink has missed records.").Default("true")
	var keep []string
	d.List(&keep, table.KeepRowsSetting, "Regexes of the tables, as database.table, that keep the rows which TRUNCATE, DROP or a dropped partition removes.")
	d.Rule(func() {
		var err error
		c.keepRemovedRows, err = javaregex.CompileList(keep)
		if err != nil {
			d.Reject(table.KeepRowsSetting, err.Error())
		}
	})
}

// Defaults are the sink's other settings that choose the sources, if millrace.sources does not.
type Defaults struct {
	Sources              []string
	HasCatalog, IsMirror bool
}

// SetDefaults is for a rule of the sink's config.
func (c *Config) SetDefaults(defaults Defaults) {
	if len(c.sources) == 0 {
		c.sources = defaults.Sources
	}
	c.isMirror = defaults.IsMirror
	c.findsSources = len(c.sources) == 0 && defaults.HasCatalog
}

// Enabled reports whether the sink follows its sources' tables.
func (c *Config) Enabled() bool { return len(c.sources) > 0 || c.findsSources }

// Settings returns the settings of the sink with this name.
func (c *Config) Settings(sink string) table.SinkSettings {
	return table.SinkSettings{
		Gaps: table.GapPolicy{Sink: sink, Mends: c.mend && c.Enabled(), IsMirror: c.isMirror, KeepRemovedRows: c.keepRemovedRows},
		Zone: c.zone, StoresFloors: c.Enabled(),
	}
}
