package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// sourceDefaults lists the cases in which Debezium alters a value under this config, and Millrace keeps it or stops the task.
func sourceDefaults(config connect.Props) []string {
	changes := unlessSet(config, []safeDefault{
		{"bigint.unsigned.handling.mode", "a BIGINT UNSIGNED from 2^63 on keeps its digits in JSON without schemas, and stops the task " +
			"in other formats. Java writes a negative number; bigint.unsigned.handling.mode=precise suits every format"},
		{"enable.time.adjuster", "a date in the years 0 to 99 keeps its year. Java moves it to the years 1970 to 2069"},
		{"event.converting.failure.handling.mode", "a value that its field cannot hold, such as 2 in a BOOL or the date 2020-00-00, " +
			"stops the task. Java writes another value; to go on doing so, set event.converting.failure.handling.mode=warn"},
	})
	changes = append(changes, nullChanges(config)...)
	changes = append(changes,
		"a zero date in a NOT NULL column is null, in a schema whose dates are optional. Java writes the column's default, or 1970",
		"a FLOAT keeps every digit in a snapshot, a REAL is a float64, and an ENUM or SET label keeps its emoji")
	isMask := func(key string) bool {
		return strings.HasPrefix(strings.ToLower(strings.TrimSpace(key)), "column.mask.")
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(config)), isMask) {
		changes = append(changes, "a mask that names a column which is not text stops the task. Java leaves that column unmasked")
	}
	return changes
}

// sinkDefaults lists the defaults of a sink that differ from Java's, unless this config sets them.
func sinkDefaults(config connect.Props) []string {
	return slices.Concat(nullChanges(config), icebergDefaults(config), unlessSet(config, []safeDefault{
		{"consumer.override.isolation.level", "the records of aborted transactions are left out, unless the worker sets consumer.isolation.level"},
	}))
}

// safeDefault is a setting whose default in Millrace is not Java's, and what follows from that.
type safeDefault struct{ key, change string }

func unlessSet(config connect.Props, defaults []safeDefault) (changes []string) {
	for _, d := range defaults {
		if config.Get(d.key) == "" {
			changes = append(changes, d.change)
		}
	}
	return changes
}

func nullChanges(config connect.Props) []string {
	const key = "replace.null.with.default"
	for _, prefix := range append(unwrapPrefixes(config), "value.converter.") {
		if config.Get(prefix+key)+config.Get(prefix+"ignore.default.for.nullables") == "" {
			return []string{"a NULL in a column with a default stays null. Java writes the default, unless the converter and ExtractNewRecordState have " + key + "=false"}
		}
	}
	return nil
}
