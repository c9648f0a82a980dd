package capture

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// A topic's name has "_" for each character that Kafka does not allow, and at most 249 characters,
// so two tables can come to the same one. The table that was known first keeps it.

func (s *Schema) claimTopic(id tabledef.TableID) {
	topic := s.format.TopicOf(id)
	claims := slices.DeleteFunc(s.claims[topic], func(other tabledef.TableID) bool { return !s.Knows(other) })
	if !slices.ContainsFunc(claims, func(other tabledef.TableID) bool { return s.Same(id, other) }) {
		claims = append(claims, id)
	}
	s.claims[topic] = claims
}

func (s *Schema) checkTopic(id tabledef.TableID) error {
	s.claimTopic(id)
	topic := s.format.TopicOf(id)
	for _, owner := range s.claims[topic] {
		if s.Same(id, owner) {
			break
		}
		if !s.task.Out.IsSetAside(owner.String()) {
			return fmt.Errorf("the tables %s and %s would share the topic %s, where their rows cannot be told apart. Rename one, or put it "+
				"in table.exclude.list and capture it with a second connector that has another topic.prefix", owner, id, topic)
		}
	}
	return nil
}
