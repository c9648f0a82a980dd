// Package config has the settings of the Iceberg sink that say which tables it writes, and how.
package config

import (
	"cmp"
	"strings"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
)

const (
	intervalSetting = "iceberg.control.commit.interval-ms"
	mirrorRemedy    = "to apply MySQL's updates and deletes, use mirror mode: set millrace.mirror.sources and millrace.mirror.namespace"
)

// Config holds the settings of both modes. Those of the catalog, and those of mirror mode alone, are elsewhere.
type Config struct {
	CommitInterval time.Duration
	// CommitThreads is how many files or tables a task that appends writes at once.
	CommitThreads int
	// CreateProperties are those of a new table. WriteProperties override a table's when files are written.
	CreateProperties, WriteProperties iceberggo.Properties
	Append                            Append
	// ControlTopic and ControlGroup say where Java's sink keeps the files that it has not committed yet.
	ControlTopic, ControlGroup string
}

// Define declares the settings. isMirror is called once all of them are filled in.
func (c *Config) Define(d *connect.ConfigDef, isMirror func() bool) {
	c.Append.define(d, isMirror)
	d.Millis(&c.CommitInterval, intervalSetting, "How often a task commits its rows. The default is five minutes, and one minute for a mirror.").Min(1)
	d.Int(&c.CommitThreads, "iceberg.control.commit.threads", "How many files or tables a task that appends writes at once.").Default("4").Min(1)
	d.String(&c.ControlTopic, "iceberg.control.topic",
		"The topic on which Java's sink coordinates its commits. Millrace only reads it, when it takes over.").Default("control-iceberg")
	d.String(&c.ControlGroup, "iceberg.connect.group-id", "The group that Java's sink names on its control topic. The default is connect- and the connector's name.")
	for _, name := range []string{
		"iceberg.control.group-id-prefix", "iceberg.control.commit.timeout-ms", "iceberg.control.commit.max-consecutive-failures",
		"iceberg.coordinator.transactional.prefix", "iceberg.coordinator-executor-keep-alive-timeout-ms",
	} {
		d.String(new(string), name, "Has no effect, since there is no coordinator.")
	}
	d.Unsupported("iceberg.tables.upsert-mode-enabled", "remove it; "+mirrorRemedy, "false")
	d.Unsupported("iceberg.tables.cdc-field", "remove it; "+mirrorRemedy)
	d.Unsupported("iceberg.tables.default-commit-branch", branchRemedy, "main")
	d.Unsupported("iceberg.control.group-id", "it is a setting of Tabular's sink, whose offsets are in that group; "+
		"copy them to the connector's consumer group, and remove the setting")
	d.Rule(func() {
		if !d.IsSet(intervalSetting) {
			c.CommitInterval = 5 * time.Minute
			if isMirror() {
				c.CommitInterval = time.Minute
			}
		}
		c.ControlGroup = cmp.Or(c.ControlGroup, "connect-"+d.Props().Get("name"))
		c.CreateProperties = tableProperties(d, "iceberg.tables.auto-create-props.")
		c.WriteProperties = tableProperties(d, "iceberg.tables.write-props.")
		for name := range d.Props().Under("iceberg.table.write-props.") {
			d.Reject("iceberg.table.write-props."+name, "it is a setting of Tabular's sink; name it iceberg.tables.write-props."+name)
		}
	})
}

func tableProperties(d *connect.ConfigDef, prefix string) iceberggo.Properties {
	properties := iceberggo.Properties{}
	for name, value := range d.Props().Under(prefix) {
		value = strings.TrimSpace(value)
		properties[name] = value
		_, err := datafile.ParseOptions(iceberggo.Properties{name: value})
		switch {
		case err != nil:
			d.Reject(prefix+name, err.Error())
		case name == "write.format.default" && !strings.EqualFold(value, "parquet"):
			d.Reject(prefix+name, "not supported by Millrace, which writes only Parquet; remove it")
		case name == "format-version" && value != "2" && value != "3":
			d.Reject(prefix+name, "expected 2 or 3")
		}
	}
	return properties
}
