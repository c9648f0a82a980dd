package sink

import (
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

// AddToTables implements [task.Backlog]. A topic that feeds none of the plugin's tables counts as a table of its own.
func (b *Backlog) AddToTables(list *taskreport.Tables, router connect.TopicRouter) {
	topics, covered := b.topics(list.At), map[string]bool{}
	for _, table := range list.Tables {
		for _, topic := range table.Topics {
			covered[topic] = true
		}
	}
	for i := range list.Tables {
		addTopics(&list.Tables[i], topics, list.At)
	}
	for topic, progress := range topics {
		if covered[topic] {
			continue
		}
		name, err := router.RoutedTopic(topic)
		if err != nil {
			name = topic
		}
		list.Tables = append(list.Tables, connect.TableReport{Name: name, Topics: []string{topic}, Records: progress.records, LandedUntil: progress.landedUntil})
	}
	if !b.isCurrent(list.At) { // Records may wait in topics that the task has not even heard of.
		for i := range list.Tables {
			if list.Tables[i].LandedUntil.Equal(list.At) {
				list.Tables[i].LandedUntil = time.Time{}
			}
		}
	}
}

// addTopics passes over the topics that the task does not have, since they do not exist or another task reports them.
func addTopics(table *connect.TableReport, topics map[string]topicProgress, now time.Time) {
	var records int64
	table.LandedUntil = now
	for _, topic := range table.Topics {
		progress, has := topics[topic]
		records += progress.records
		if has && progress.landedUntil.Before(table.LandedUntil) {
			table.LandedUntil = progress.landedUntil
		}
	}
	if table.Records == 0 {
		table.Records = records
	}
}
