package capture

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// A topic's name has "_" for each character that Kafka does not allow, and at most 249 characters,
// so two tables can map to the same topic. The table that was known first keeps it.

// claimTopic adds a table to those of its topic, and returns them in the order in which they became known.
func (s *Schema) claimTopic(id tabledef.TableID) []tabledef.TableID {
	topic := s.format.TopicOf(id)
	tables := slices.DeleteFunc(s.tablesByTopic[topic], func(other tabledef.TableID) bool { return !s.Knows(other) })
	if !slices.ContainsFunc(tables, func(other tabledef.TableID) bool { return s.Same(id, other) }) {
		tables = append(tables, id)
	}
	s.tablesByTopic[topic] = tables
	return tables
}

func (s *Schema) checkTopic(id tabledef.TableID) error {
	for _, owner := range s.claimTopic(id) {
		if s.Same(id, owner) {
			break
		}
		if !s.out.IsSetAside(owner.String()) {
			return fmt.Errorf("the tables %s and %s would share the topic %s, where their rows cannot be told apart. Rename one, or put it "+
				"in table.exclude.list and capture it with a second connector that has another topic.prefix", owner, id, s.format.TopicOf(id))
		}
	}
	return nil
}

// list shows a captured table in the task's report, and returns the count of its rows.
func (s *Schema) list(id tabledef.TableID) *atomic.Int64 {
	if !s.source.Config.Filter.Captures(id) { // The table of signals has a plan too.
		return new(atomic.Int64)
	}
	return s.source.Report.Tables.Add(id.String(), s.format.TopicOf(id))
}

// unlistGone takes the tables out of the report that a change has dropped or renamed away.
func (s *Schema) unlistGone(c ddl.Change) {
	for _, id := range append([]tabledef.TableID{c.ID, c.PreviousID}, c.Removed...) {
		if !s.Knows(id) {
			s.source.Report.Tables.Remove(id.String())
		}
	}
}
