package writer

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/merge"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/offsets"
)

// The names of a [Status], in the table's properties and in each snapshot's summary.
const (
	completeProperty = "millrace.complete.until"
	suspectProperty  = "millrace.suspect"
	causeProperty    = "millrace.suspect.cause"
)

// Status is what a snapshot says about its rows.
type Status struct {
	// CompleteUntil is a time in MySQL before which the table has every committed change. It is zero if there is none yet.
	CompleteUntil time.Time
	// Suspicion is "" if the rows can be trusted.
	Suspicion string
}

func readStatus(properties map[string]string) Status {
	until, _ := time.Parse(time.RFC3339, properties[completeProperty]) // Without it, the table is complete up to no time.
	if until.Unix() <= 0 {
		until = time.Time{}
	}
	return Status{CompleteUntil: until, Suspicion: properties[causeProperty]}
}

func (s Status) properties() map[string]string {
	return map[string]string{
		completeProperty: time.UnixMilli(max(s.CompleteUntil.UnixMilli(), 0)).UTC().Format("2006-01-02T15:04:05.000Z"),
		suspectProperty:  strconv.FormatBool(s.Suspicion != ""), causeProperty: s.Suspicion,
	}
}

// Commit is what goes into a table together with the steps so far.
type Commit struct {
	Offsets offsets.Stored
	Status  Status
	// Losses has, for each Kafka topic of which the steps lack records, the cause.
	Losses map[string]string
}

// Commit returns the status that it has stored. Losses are stored first, since nothing reads those records again.
func (t *Table) Commit(ctx context.Context, c Commit) (Status, error) {
	passed := make(map[connect.TopicPartition]connect.Commit, len(c.Offsets))
	for tp, entry := range c.Offsets {
		passed[tp] = connect.Commit{Offset: entry.Offset}
	}
	if err := t.env.Upstream.StoreSkips(ctx, passed); err != nil {
		return c.Status, err
	}
	for topic, cause := range c.Losses {
		if err := t.env.Upstream.AddLoss(ctx, topic, "", cause); err != nil {
			return c.Status, err
		}
	}
	c.Status.Suspicion, t.doubt = cmp.Or(c.Status.Suspicion, t.doubt), ""
	current := t.iceberg.Metadata().Properties
	summary := c.Status.properties()
	if len(c.Offsets) > 0 {
		summary[offsets.Property(t.env.Namespace.Connector)] = c.Offsets.Encode()
	}
	properties := t.describe(current)
	maps.Copy(properties, summary)
	return c.Status, t.merge.Commit(ctx, merge.Commit{Properties: properties, Summary: summary, Complete: c.Status.CompleteUntil})
}
