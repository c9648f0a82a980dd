package column

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/patterns"
	"github.com/millrace-cdc/millrace/internal/codec/avroname"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

type (
	decimalMode  string
	timeMode     string
	binaryMode   string
	unsignedMode string
	failureMode  string
)

const (
	decimalPrecise decimalMode = "precise"
	decimalDouble  decimalMode = "double"
	decimalString  decimalMode = "string"

	timeAdaptive   timeMode = "adaptive_time_microseconds"
	timeConnect    timeMode = "connect"
	timeMicros     timeMode = "microseconds"
	timeNanos      timeMode = "nanoseconds"
	timeISO        timeMode = "isostring"
	timeStructured timeMode = "structured"

	binaryBytes     binaryMode = "bytes"
	binaryBase64    binaryMode = "base64"
	binaryBase64URL binaryMode = "base64-url-safe"
	binaryHex       binaryMode = "hex"

	// unsignedExact is no setting's value: Debezium has no such mode.
	unsignedExact   unsignedMode = ""
	unsignedLong    unsignedMode = "long"
	unsignedPrecise unsignedMode = "precise"

	failureFail failureMode = "fail"
	failureWarn failureMode = "warn"
	failureSkip failureMode = "skip"
)

// Options are the settings that shape fields and values.
type Options struct {
	// Comments is include.schema.comments.
	Comments bool

	decimals    decimalMode
	times       timeMode
	binaries    binaryMode
	unsigned    unsignedMode
	onFailure   failureMode
	adjustYears bool
	uniform     bool
	keyOnly     bool
	fieldNames  avroname.Mode

	placeholder    string
	hasPlaceholder bool

	include, exclude javaregex.List
	rules            []rule
	booleans         []booleanConverter
}

// Define declares the settings.
func (o *Options) Define(d *connect.ConfigDef) {
	o.defineValues(d)
	o.defineFields(d)
	o.defineRules(d)
	o.defineConverters(d)
}

func (o *Options) defineValues(d *connect.ConfigDef) {
	connect.Enum(d, &o.decimals, "decimal.handling.mode", "How DECIMAL values are written.",
		decimalPrecise, decimalDouble, decimalString).Default(string(decimalPrecise))
	connect.Enum(d, &o.times, "time.precision.mode", "How DATE, TIME and DATETIME values are written.",
		timeAdaptive, timeConnect, timeMicros, timeNanos, timeISO, timeStructured).Default(string(timeAdaptive))
	connect.Enum(d, &o.binaries, "binary.handling.mode", "How BINARY, VARBINARY and BLOB values are written.",
		binaryBytes, binaryBase64, binaryBase64URL, binaryHex).Default(string(binaryBytes))
	connect.Enum(d, &o.unsigned, "bigint.unsigned.handling.mode",
		"If this is not set, a BIGINT UNSIGNED is an int64, and a value of 2^63 or above is written exactly or stops the task. "+
			"With long such a value turns negative. With precise the field is a decimal.",
		unsignedLong, unsignedPrecise)
	connect.Enum(d, &o.onFailure, "event.converting.failure.handling.mode",
		"What to do about a value that its field cannot hold: fail, or write a substitute with a warning (warn) or without one (skip).",
		failureFail, failureWarn, failureSkip).Default(string(failureFail))
	d.Bool(&o.adjustYears, "enable.time.adjuster", "Whether the years 0 to 99 are read as 1970 to 2069.").Default("false")
	d.String(new(string), "database.connectionTimeZone",
		"Has no effect: TIMESTAMP values are read in UTC whatever the server's time zone.").
		Alias("database.serverTimezone").Default("SERVER")
	d.String(&o.placeholder, "unavailable.value.placeholder",
		"Text to write in place of a BLOB or TEXT that binlog_row_image=NOBLOB leaves out. If this is not set, such a row stops the task.")
	d.Bool(&o.uniform, "millrace.uniform.values",
		"Write a value in the same form from a snapshot as from the binlog. Debezium does not for some types.").
		Default("false")
	d.Rule(func() { o.hasPlaceholder = d.IsSet("unavailable.value.placeholder") })
}

func (o *Options) defineFields(d *connect.ConfigDef) {
	connect.Parsed(d, &o.include, "column.include.list",
		"Regexes of the columns, as database.table.column, to capture.", patterns.Parse).Alias("column.whitelist")
	connect.Parsed(d, &o.exclude, "column.exclude.list",
		"Regexes of the columns, as database.table.column, to leave out.", patterns.Parse).Alias("column.blacklist")
	o.fieldNames.Define(d, "field.name.adjustment.mode", "How column names are made valid for Avro.")
	var sanitize bool
	d.Bool(&sanitize, "sanitize.field.names", "The older form of field.name.adjustment.mode=avro.")
	d.Bool(&o.Comments, "include.schema.comments", "Whether schemas carry the comments of tables and columns.").
		Default("false")
	d.Rule(func() {
		if sanitize && !d.IsSet("field.name.adjustment.mode") {
			o.fieldNames = avroname.Underscores
		}
		if len(o.include) > 0 && len(o.exclude) > 0 {
			d.Reject("column.exclude.list", "cannot be set together with column.include.list; remove one of them")
		}
	})
}

// booleanConverter is one configured TinyIntOneToBooleanConverter.
type booleanConverter struct {
	alias       string
	class       string
	selector    javaregex.List
	checkLength bool
}

func (c *booleanConverter) Define(d *connect.ConfigDef) {
	connect.Parsed(d, &c.class, c.alias+".type", "The converter's class.", func(class string) (string, error) {
		const name = "TinyIntOneToBooleanConverter"
		if !strings.HasPrefix(class, "io.debezium.connector.") || !strings.HasSuffix(class, ".converters."+name) {
			return "", fmt.Errorf("not supported by Millrace, which has only io.debezium.connector.binlog.converters.%s", name)
		}
		return class, nil
	}).Required()
	connect.Parsed(d, &c.selector, c.alias+".selector", "Regexes for the columns to convert.", patterns.Parse)
	d.Bool(&c.checkLength, c.alias+".length.checker", "Whether only TINYINT(1) is converted.").Default("true")
}

func (o *Options) defineConverters(d *connect.ConfigDef) {
	var aliases []string
	d.List(&aliases, "converters", "Names for column converters, each with settings NAME.type and NAME.selector.")
	d.Rule(func() {
		o.booleans = make([]booleanConverter, len(aliases))
		for i, alias := range aliases {
			o.booleans[i].alias = alias
			for _, problem := range connect.Validate(&o.booleans[i], d.Props()) {
				d.Reject(problem.Key, problem.Reason)
			}
		}
	})
}
