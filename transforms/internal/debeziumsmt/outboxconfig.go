package debeziumsmt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

const placementKey = "table.fields.additional.placement"

type placement string

const (
	placeInHeader    placement = "header"
	placeInEnvelope  placement = "envelope"
	placeAsPartition placement = "partition"
)

// extraColumn is one entry of table.fields.additional.placement.
type extraColumn struct {
	name, alias string
	place       placement
}

type outboxConfig struct {
	idColumn, keyColumn, payloadColumn, routeColumn string
	timestampColumn, versionColumn                  string
	extras                                          []extraColumn
	// wraps is true if the payload goes into a struct beside other columns.
	wraps bool

	ignoresMissing, tombstoneIfEmpty bool
	onUpdate                         string
	topic                            smt.Renamer
	expander                         jsonExpander
}

func (c *outboxConfig) define(d *connect.ConfigDef) {
	d.String(&c.idColumn, "table.field.event.id", "The column that becomes the header named id.").Default("id")
	d.String(&c.keyColumn, "table.field.event.key", "The column for the key.").Default("aggregateid").Alias("table.field.event.payload.id")
	d.String(&c.payloadColumn, "table.field.event.payload", "The column for the value.").Default("payload")
	d.String(&c.timestampColumn, "table.field.event.timestamp", "A DATETIME column for the record's timestamp, which is otherwise the event's ts_ms.")
	d.String(&c.versionColumn, "table.field.event.schema.version", "An INT column for the version of the value's schema, if a column is placed in the envelope.")
	d.String(&c.routeColumn, "route.by.field", "The string column from which the topic is made.").Default("aggregatetype")
	regex, replacement := c.topic.Define(d,
		"route.topic.regex", "If it matches the whole value of route.by.field, route.topic.replacement gives the topic.",
		"route.topic.replacement", "The topic, in which $1 or ${name} stands for a group.")
	regex.Default("(?<routedByValue>.*)")
	replacement.Default("outbox.event.${routedByValue}")
	d.Bool(&c.tombstoneIfEmpty, "route.tombstone.on.empty.payload", "Make a tombstone of a row whose payload is null or blank.").Default("false")
	connect.Enum(d, &c.onUpdate, "table.op.invalid.behavior", "Whether an update of the table is logged and dropped, or fails.",
		"warn", "error", "fatal").Default("warn").Alias("debezium.op.invalid.behavior")
	c.defineExtras(d)
	c.expander.define(d)
}

func (c *outboxConfig) defineExtras(d *connect.ConfigDef) {
	const missingKey = "table.field.additional.missing"
	var entries []string
	var onMissing string
	var failsOnMissing bool
	d.List(&entries, placementKey, "Further columns, as column:place or column:place:alias. The places are header, envelope and partition.")
	connect.Enum(d, &onMissing, missingKey, "What to do if the table lacks one of the further columns.", "error", "ignore").Default("error")
	d.Bool(&failsOnMissing, "table.fields.additional.error.on.missing", "An older form of "+missingKey+". That setting wins if both are set.").Default("true")
	d.Rule(func() {
		c.ignoresMissing = onMissing == "ignore" || !d.IsSet(missingKey) && !failsOnMissing
		for _, entry := range entries {
			extra, err := parseExtraColumn(entry)
			if err != nil {
				d.Reject(placementKey, err.Error())
			}
			c.extras = append(c.extras, extra)
			if extra.place == placeInEnvelope {
				c.wraps = true
			}
		}
	})
}

func parseExtraColumn(entry string) (extraColumn, error) {
	words := smt.SplitTrimmed(entry, ":")
	if len(words) == 2 {
		words = append(words, words[0])
	}
	if len(words) == 3 && !slices.Contains(words, "") {
		extra := extraColumn{name: words[0], place: placement(strings.ToLower(words[1])), alias: words[2]}
		if extra.place == placeInHeader || extra.place == placeInEnvelope || extra.place == placeAsPartition {
			return extra, nil
		}
	}
	return extraColumn{}, fmt.Errorf("%q must be column:place or column:place:alias, where place is header, envelope or partition", entry)
}
