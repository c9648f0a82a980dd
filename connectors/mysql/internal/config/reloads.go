package config

import (
	"cmp"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// FloorObstacle says why no reload may raise a floor under these settings and what to change, or returns "".
// A floor hides each row that neither the reload nor the stream has delivered, so the stream must leave out no change.
func (c *Config) FloorObstacle() string {
	switch sources := c.Filter.sources; {
	case c.Records.Skips('c'), c.Records.Skips('u'), c.Records.Skips('d'):
		return "with changes left out, a reload could hide rows that are wanted. Take c, u and d out of skipped.operations"
	case len(sources.include)+len(sources.exclude) > 0:
		return "with the changes of some servers left out, a reload could hide live rows. Remove gtid.source.includes and gtid.source.excludes"
	}
	return ""
}

// outboxColumns returns the column by which each of the connector's outbox routers chooses a topic.
func outboxColumns(props connect.Props) (columns []string) {
	for alias := range strings.SplitSeq(props.Get("transforms"), ",") {
		settings := props.Under("transforms." + strings.TrimSpace(alias) + ".")
		if strings.HasSuffix(strings.TrimSpace(settings.Get("type")), "EventRouter") {
			columns = append(columns, cmp.Or(settings.Get("route.by.field"), "aggregatetype"))
		}
	}
	return columns
}
