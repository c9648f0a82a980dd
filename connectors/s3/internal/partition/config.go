package partition

import (
	"errors"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/javaclass"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

const javaPackage = "io.confluent.connect.storage.partitioner."

type affix string

const (
	noAffix affix = "NONE"
	prefix  affix = "PREFIX"
	suffix  affix = "SUFFIX"
)

type timeSource string

const (
	wallclock   timeSource = "Wallclock"
	recordTime  timeSource = "Record"
	recordField timeSource = "RecordField"
)

// Config holds the settings of every partitioner, and of object names.
type Config struct {
	Names Names
	// Zone is UTC unless timezone is set.
	Zone javatime.Zone

	// prepare checks the settings that the chosen partitioner needs, and sets build.
	prepare    func(*Config, *connect.ConfigDef)
	build      func() Partitioner
	timed      bool
	duration   int64
	pathFormat string
	locale     string
	source     timeSource
	field      string
	fields     []string
	affix      affix

	zoneSetting, sourceSetting *javaconfig.Deferred
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	c.Names.define(d)
	javaclass.Define(d, &c.prepare, "partitioner.class", "Chooses the directory below the topic's.",
		map[string]func(*Config, *connect.ConfigDef){
			javaPackage + "DefaultPartitioner":   (*Config).prepareDefault,
			javaPackage + "FieldPartitioner":     (*Config).prepareField,
			"millrace.FieldAndTimePartitioner":   (*Config).prepareFieldAndTime,
			javaPackage + "TimeBasedPartitioner": (*Config).prepareTimeBased,
			javaPackage + "HourlyPartitioner":    preset(time.Hour, "'year'=YYYY", "'month'=MM", "'day'=dd", "'hour'=HH"),
			javaPackage + "DailyPartitioner":     preset(24*time.Hour, "'year'=YYYY", "'month'=MM", "'day'=dd"),
		}).Default(javaPackage + "DefaultPartitioner")
	d.List(&c.fields, "partition.field.name", "Dotted paths of the fields that each name a directory.")
	connect.Enum(d, &c.affix, "s3.schema.partition.affix.type", "Add a schema_name= directory before or after the others.",
		noAffix, prefix, suffix).Default(string(noAffix))
	d.Long(&c.duration, "partition.duration.ms", "Span of time that one directory covers.").Default("-1")
	d.String(&c.pathFormat, "path.format", "Joda pattern of a directory, such as 'dt'=YYYY-MM-dd/'hour'=HH.")
	d.String(&c.locale, "locale", "Language of the month and day names in path.format, such as en.")
	c.zoneSetting = javaconfig.DefineDeferred(d, &c.Zone, "timezone", "Time zone of directories and of scheduled rotation.", javatime.ParseZone)
	c.sourceSetting = javaconfig.DefineDeferred(d, &c.source, "timestamp.extractor", "Source of a record's time: Wallclock, Record or RecordField.",
		parseTimeSource)
	c.sourceSetting.Default(string(wallclock))
	d.String(&c.field, "timestamp.field", "Dotted path of the field that RecordField reads.").Default("timestamp")
	d.Rule(func() {
		if c.prepare != nil {
			c.prepare(c, d)
		}
	})
}

// New returns the partitioner for one task.
func (c *Config) New() Partitioner {
	switch c.affix {
	case prefix:
		return c.nest(&bySchemaName{}, c.build())
	case suffix:
		return c.nest(c.build(), &bySchemaName{})
	}
	return c.build()
}

func (c *Config) nest(outer, inner Partitioner) Partitioner {
	return &nested{outer: outer, inner: inner, delimiter: c.Names.directoryDelimiter}
}

// UseZone rejects the timezone if it is not a known one. A rule that needs the zone calls it.
func (c *Config) UseZone() { c.zoneSetting.UseIf(true) }

// Timed reports whether a [Place] has a Time.
func (c *Config) Timed() bool { return c.timed }

func parseTimeSource(text string) (timeSource, error) {
	for _, source := range []timeSource{wallclock, recordTime, recordField} {
		class := javaPackage + "TimeBasedPartitioner$" + string(source) + "TimestampExtractor"
		if strings.EqualFold(text, string(source)) || strings.EqualFold(text, class) {
			return source, nil
		}
	}
	return "", errors.New("expected Wallclock, Record or RecordField")
}

func (c *Config) prepareDefault(*connect.ConfigDef) {
	c.build = func() Partitioner { return &byKafkaPartition{} }
}

func (c *Config) prepareField(d *connect.ConfigDef) {
	if len(c.fields) == 0 {
		d.Reject("partition.field.name", "a field partitioner needs the name of at least one field")
	}
	c.Names.rejectBadText(d, "partition.field.name", strings.Join(c.fields, "=/")+"=")
	c.build = func() Partitioner { return newByFields(c.fields, c.Names.directoryDelimiter) }
}

func (c *Config) prepareFieldAndTime(d *connect.ConfigDef) {
	c.prepareField(d)
	fields := c.build
	c.prepareTimeBased(d)
	times := c.build
	c.build = func() Partitioner { return c.nest(fields(), times()) }
}

func preset(duration time.Duration, levels ...string) func(*Config, *connect.ConfigDef) {
	return func(c *Config, d *connect.ConfigDef) {
		c.duration = duration.Milliseconds()
		c.pathFormat = strings.Join(levels, c.Names.directoryDelimiter)
		c.prepareTimeBased(d)
	}
}

func (c *Config) prepareTimeBased(d *connect.ConfigDef) {
	require := func(given bool, setting, what string) {
		if !given {
			d.Reject(setting, "a time partitioner needs "+what)
		}
	}
	c.UseZone()
	c.sourceSetting.UseIf(true)
	require(c.duration > 0, "partition.duration.ms", "a positive value, such as 3600000 for an hour")
	require(c.pathFormat != "" && c.pathFormat != c.Names.directoryDelimiter,
		"path.format", "a pattern, such as 'dt'=YYYY-MM-dd/'hour'=HH")
	require(c.locale != "", "locale", "a language, such as en")
	require(d.IsSet("timezone"), "timezone", "a zone, such as UTC or Asia/Shanghai")
	require(c.source != recordField || c.field != "", "timestamp.field", "the name of a field for RecordField")
	pattern, err := javatime.CompileJoda(c.pathFormat, c.locale, c.Zone)
	if err != nil {
		d.Reject("path.format", err.Error())
		return
	}
	c.Names.rejectBadText(d, "path.format", pattern.Format(0))
	c.timed = true
	c.build = func() Partitioner {
		return &byTime{
			extract: c.newExtractor(), duration: c.duration, zone: c.Zone,
			pattern: pattern, delimiter: c.Names.directoryDelimiter,
		}
	}
}

func (c *Config) newExtractor() extractor {
	switch c.source {
	case recordTime:
		return kafkaTimestamp
	case recordField:
		return newField(c.field).instant
	default:
		return nil
	}
}
