package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// release is a Debezium version's major and minor number.
type release [2]int

func (r release) before(major, minor int) bool { return slices.Compare(r[:], []int{major, minor}) < 0 }

// debeziumChanges lists how the records of this config would change. Millrace writes what Debezium 3.7 does, and the cluster has the given version.
func debeziumChanges(version string, config connect.Props) []string {
	var r release
	if _, err := fmt.Sscanf(version, "%d.%d", &r[0], &r[1]); err != nil {
		return []string{"the cluster does not tell its Debezium version; Millrace writes what 3.7 does"}
	}
	var changes []string
	add := func(applies bool, change string) {
		if applies {
			changes = append(changes, change)
		}
	}
	add(r.before(3, 7), "a signed TINYINT gets the schema type int8, and not the int16 of Debezium "+version+". Its values stay the same")
	add(r.before(3, 3) && config.Get("extended.headers.enabled") == "",
		"records gain __debezium.context.* headers; extended.headers.enabled=false leaves them out")
	add(r.before(2, 0) && config.Get("schema.name.adjustment.mode") == "",
		"schema names are not adjusted for Avro. To go on adjusting them, set schema.name.adjustment.mode=avro")
	add(r.before(1, 4), `snapshot rows have op "r" in place of "c"; the transform ReadToInsertEvent keeps "c"`)
	unwraps := unwrapPrefixes(config)
	add(r.before(2, 7) && len(unwraps) == 0, "the envelope and its source block gain fields and change their order, which a schema registry sees as a new version")
	for _, prefix := range unwraps {
		changes = append(changes, unwrapChanges(r, prefix, config.Under(prefix))...)
	}
	return changes
}

func unwrapPrefixes(config connect.Props) (prefixes []string) {
	for alias := range strings.SplitSeq(config.Get("transforms"), ",") {
		prefix := "transforms." + strings.TrimSpace(alias) + "."
		if class := config.Get(prefix + "type"); strings.HasSuffix(class, "ExtractNewRecordState") || strings.HasSuffix(class, "UnwrapFromEnvelope") {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

func unwrapChanges(r release, prefix string, options connect.Props) (changes []string) {
	const mode, oldMode = "delete.tombstone.handling.mode", "delete.handling.mode"
	switch {
	case options.Get(mode) != "":
	case r.before(3, 2) && options.Get(oldMode) == "":
		changes = append(changes, "a delete becomes a record with a null value. Java drops it; to go on dropping it, set "+prefix+oldMode+"=drop")
	case !r.before(3, 2) && options.Get(oldMode)+options.Get("drop.tombstones") != "":
		changes = append(changes, prefix+oldMode+" and drop.tombstones take effect. Java ignores them; remove them, or set "+mode)
	}
	if r.before(2, 5) && strings.EqualFold(options.Get(oldMode), "rewrite") && options.Get("add.fields") != "" {
		changes = append(changes, "__deleted comes before the fields of "+prefix+"add.fields. Java puts it after them")
	}
	return changes
}
