// Package success writes _SUCCESS into the time directories that are complete.
//
// Each source keeps a watermark in its offset: a time such that Kafka has every change with an earlier
// binlog time. Once all watermarks have passed a directory's time, the topics hold all its records. The
// directory is then complete as soon as the sink has committed the topics' end offsets of that moment.
package success

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
)

// Setting turns the markers on.
const Setting = "millrace.success.sources"

// minDuration bounds how fast markers are written.
const minDuration = 1000

// Config holds the markers' settings.
type Config struct {
	sources  []string
	interval time.Duration
}

// Define declares the settings. It must follow the partitioner's Define.
func (c *Config) Define(d *connect.ConfigDef, partitioner *partition.Config) {
	d.List(&c.sources, Setting, "All source connectors that feed this sink. The sink writes _SUCCESS into a time directory when their changes for that time have all landed.")
	d.Millis(&c.interval, "millrace.success.interval.ms", "How often to look for directories that are complete.").Default("10000").Min(100)
	d.Rule(func() {
		if !c.Enabled() {
			return
		}
		calendar := partitioner.Calendar()
		if calendar == nil || calendar.Duration() < minDuration || !partitioner.Names.HasDirectories() {
			d.Reject(Setting, "needs directories that depend on time alone and span a second or more, as TimeBasedPartitioner's do, and / as directory.delim")
		}
	})
}

// Sources returns the connectors that feed the sink, if markers are written.
func (c *Config) Sources() []string { return c.sources }

// Enabled reports whether markers are written.
func (c *Config) Enabled() bool { return len(c.sources) > 0 }
