package sink

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

// topicProgress is how far a task has come in its partitions of one topic.
type topicProgress struct {
	records     int64
	landedUntil time.Time
}

// AddToSummary implements [task.Backlog].
func (b *Backlog) AddToSummary(s *taskreport.Summary) {
	if records, known := b.lag(s.At); known {
		s.LagRecords = &records
	}
	s.Report.LagSeconds = nil
	if age, known := b.age(s.At); known {
		s.Report.LagSeconds = new(age.Seconds())
	}
}

// AddToTables implements [task.Backlog]. For a plugin that gives no report, each routed topic counts as a table.
func (b *Backlog) AddToTables(list *taskreport.Tables, router connect.TopicRouter) {
	topics := b.topics(list.At)
	if !b.pluginListsTables.Load() {
		for topic := range topics {
			name, err := router.RoutedTopic(topic)
			if err != nil {
				name = topic
			}
			list.Tables = append(list.Tables, connect.TableReport{Name: name, Topics: []string{topic}})
		}
	}
	var current time.Time // Unless the task reads, records may wait in topics that it has not even heard of.
	if b.isCurrent(list.At) {
		current = list.At
	}
	for i := range list.Tables {
		addTopics(&list.Tables[i], topics, current)
	}
}

// addTopics passes over the topics that the task does not have, since they do not exist or another task reports them.
func addTopics(table *connect.TableReport, topics map[string]topicProgress, current time.Time) {
	var records int64
	var times []time.Time
	for _, topic := range table.Topics {
		if progress, has := topics[topic]; has {
			records, times = records+progress.records, append(times, progress.landedUntil)
		}
	}
	table.LandedUntil = current
	if len(times) > 0 {
		table.LandedUntil = slices.MinFunc(times, time.Time.Compare)
	}
	if table.Records == 0 {
		table.Records = records
	}
}
