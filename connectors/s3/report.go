package s3

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
)

// Address implements [connect.Addresser].
func (c *connector) Address() string {
	if c.vendor == javaconfig.Aliyun {
		return "oss://" + c.store.Bucket()
	}
	return "s3://" + c.store.Bucket()
}

// tableList is what a task knows of the tables. It is safe for concurrent use.
type tableList struct {
	// warehouse is nil unless the task follows the sink's sources.
	warehouse connect.Reporter
	router    connect.TopicRouter
	// topics holds each topic that the task has been given.
	topics sync.Map
}

// Open implements [connect.SinkTask].
func (t *taskWithJobs) Open(ctx context.Context, claims []connect.Claim) error {
	for _, claim := range claims {
		t.tables.topics.Store(claim.Topic, true)
	}
	return t.Task.Open(ctx, claims)
}

// Report implements [connect.Reporter].
func (t *taskWithJobs) Report() connect.Report {
	if t.tables.warehouse == nil {
		return connect.Report{}
	}
	return t.tables.warehouse.Report()
}

// ReportTables implements [connect.Reporter]. A topic that no known source feeds is a table too, since its records land.
func (t *taskWithJobs) ReportTables() (tables []connect.TableReport) {
	if t.tables.warehouse != nil {
		tables = t.tables.warehouse.ReportTables()
	}
	listed := map[string]bool{}
	for i := range tables {
		for _, topic := range tables[i].Topics {
			listed[topic] = true
		}
	}
	for key := range t.tables.topics.Range {
		topic := key.(string)
		if listed[topic] {
			continue
		}
		table := connect.TableReport{Name: topic, Topics: []string{topic}}
		if routed, err := t.tables.router.RoutedTopic(topic); err == nil { // Otherwise the folder depends on each record.
			table.Name = routed
		}
		tables = append(tables, table)
	}
	return tables
}
