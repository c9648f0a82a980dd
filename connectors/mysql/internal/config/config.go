// Package config declares the MySQL source's settings, under Debezium's present
// and former names.
package config

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
)

// Flavor says which of Debezium's connector classes the task stands in for. Records show it as source.connector.
type Flavor string

// The flavors. Either works with either kind of server.
const (
	MySQL   Flavor = "mysql"
	MariaDB Flavor = "mariadb"
)

// Config is one connector's settings. Flavor is set before they are filled in.
type Config struct {
	Flavor        Flavor
	Connection    Connection
	Filter        Filter
	Records       Records
	Values        column.Options
	History       History
	Snapshot      Snapshot
	Signals       Signals
	Notifications Notifications
	Stream        Stream
	Failures      Failures
	// OutboxColumns are columns that only an outbox table has.
	OutboxColumns []string
	// Props is the whole config, with the transforms and converters that the worker applies.
	Props connect.Props
}

// Define declares every setting.
func (c *Config) Define(d *connect.ConfigDef) {
	c.Connection.define(d, c.Flavor)
	c.Records.define(d)
	c.Filter.define(d)
	c.Values.Define(d)
	c.History.define(d)
	c.Snapshot.define(d)
	c.Signals.define(d, c)
	c.Notifications.define(d)
	c.Stream.define(d)
	c.Failures.define(d)
	refuseUnsupported(d)
	d.Rule(func() { c.OutboxColumns = outboxColumns(d.Props()) })
	c.Props = d.Props()
}

// Streams reports whether the task reads the binlog.
func (c *Config) Streams() bool { return !c.Snapshot.SkipsBinlog }

// Stream holds the settings of the binlog reader.
type Stream struct {
	// ReplicaID is 0 if it is to be generated.
	ReplicaID          int64
	Heartbeat, Silence time.Duration
	Delay              time.Duration
	HeartbeatQuery     string
	IgnoreGTIDs        bool
	Watermark          bool
}

func (s *Stream) define(d *connect.ConfigDef) {
	d.Long(&s.ReplicaID, "database.server.id",
		"Id under which to read the binlog, unique among the server's replicas. Generated if unset.").Min(1).Max(1<<32 - 1)
	d.Millis(&s.Heartbeat, "heartbeat.interval.ms", "Time between heartbeat records; 0 for none.").Min(0).Default("0")
	d.String(&s.HeartbeatQuery, "heartbeat.action.query", "Statement to run on the server with each heartbeat.")
	d.Millis(&s.Delay, "streaming.delay.ms", "Pause between a snapshot and the binlog.").Min(0).Default("0")
	d.Bool(&s.IgnoreGTIDs, "gtid.ignore.on.recovery", "Resume by file and position even if the offset has GTIDs.").Default("false")
	d.Bool(&s.Watermark, "millrace.source.watermark",
		"Store a watermark in the offset: the time before which Kafka has every change. A sink needs it to write _SUCCESS markers.").Default("false")
	d.Millis(&s.Silence, "millrace.binlog.silence.timeout.ms",
		"How long the binlog connection may be silent before it counts as lost.").Min(500).Default("10000")
}

// FailureMode says what to do about something that cannot be read.
type FailureMode string

// Any mode but Fail goes on, with a warning and a counter.
const Fail FailureMode = "fail"

// Failures holds the settings for what cannot be decoded.
type Failures struct {
	Processing, UnknownTable FailureMode
	SetAside                 bool
}

func (f *Failures) define(d *connect.ConfigDef) {
	modes := []FailureMode{Fail, "warn", "skip", "ignore"}
	connect.Enum(d, &f.Processing, "event.processing.failure.handling.mode",
		"Whether to fail on changes that cannot be decoded.", modes...).
		Alias("event.deserialization.failure.handling.mode").Default(string(Fail))
	connect.Enum(d, &f.UnknownTable, "inconsistent.schema.handling.mode",
		"Whether to fail on rows of a table whose definition is unknown.", modes...).Default(string(Fail))
	d.Bool(&f.SetAside, "millrace.set.aside.bad.tables",
		"Stop capturing a table whose DDL or rows cannot be decoded, and go on with the others.").Default("false")
}
