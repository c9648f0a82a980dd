package move

import (
	"cmp"
	"maps"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

const defaultHeaderConverter = "org.apache.kafka.connect.storage.SimpleHeaderConverter"

// inheritance is one part of the workers' properties that shapes a connector's records, unless its config has key.
type inheritance struct {
	key string
	// settings returns that part as a connector's settings.
	settings func(worker connect.Props) connect.Props
}

func inheritances(isSink bool) []inheritance {
	converter := func(key, fallback string) inheritance {
		return inheritance{key, func(worker connect.Props) connect.Props {
			settings := connect.Props{key: cmp.Or(worker.Get(key), fallback)}
			for name, value := range worker.Under(key + ".") {
				settings[key+"."+name] = strings.TrimSpace(value)
			}
			return settings
		}}
	}
	client := func(role, name string) inheritance {
		key := role + ".override." + name
		return inheritance{key, func(worker connect.Props) connect.Props {
			if value := worker.Get(role + "." + name); value != "" {
				return connect.Props{key: value}
			}
			return nil
		}}
	}
	all := []inheritance{converter("key.converter", ""), converter("value.converter", ""), converter("header.converter", defaultHeaderConverter)}
	if isSink {
		return append(all, client("consumer", "bootstrap.servers"), client("consumer", "isolation.level"), client("consumer", "auto.offset.reset"))
	}
	return append(all, client("producer", "bootstrap.servers"))
}

// keepInherited returns the config that gives the same records on the target, and the settings that it has gained for that.
// from and to are the workers' properties of the two clusters. Either is nil if it is not known.
func keepInherited(config connect.Props, isSink bool, from, to connect.Props) (kept, added connect.Props, _ error) {
	kept, added = maps.Clone(config), connect.Props{}
	if from == nil {
		if config.Get("key.converter") == "" || config.Get("value.converter") == "" {
			return nil, nil, refuse("it takes its converters from its workers, and the other cluster's may write different records; " +
				"give the properties of the --from cluster's workers with --worker FILE")
		}
		return kept, added, nil
	}
	for _, part := range inheritances(isSink) {
		settings := part.settings(from)
		if config.Get(part.key) != "" || to != nil && maps.Equal(settings, part.settings(to)) {
			continue
		}
		if settings == nil && to != nil {
			return nil, nil, refuse("the workers of --to set %s, and those of --from do not; put %s in the connector's config",
				strings.Replace(part.key, ".override", "", 1), part.key)
		}
		// Settings below a converter's key have no effect until the config names that converter.
		maps.DeleteFunc(kept, func(key, _ string) bool {
			return strings.HasPrefix(strings.ToLower(strings.TrimSpace(key)), part.key+".")
		})
		maps.Copy(added, settings)
	}
	return kept.With(added), added, nil
}
