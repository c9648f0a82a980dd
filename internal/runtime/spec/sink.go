package spec

import (
	"cmp"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// The keys that say what a sink reads.
const (
	TopicsKey      = "topics"
	TopicsRegexKey = "topics.regex"
)

const deadLettersKey = "errors.deadletterqueue.topic.name"

// Sink is the settings that only sink connectors have.
type Sink struct {
	// Topics is nil if the sink subscribes by regex.
	Topics []string
	regex  *javaregex.Regex
	// DeadLetters has an empty name if there is no such topic.
	DeadLetters       kafka.TopicSpec
	DeadLetterHeaders bool
}

func (p *parser) sink(c *Connector) *Sink {
	const replicationKey = "errors.deadletterqueue.topic.replication.factor"
	s := &Sink{DeadLetters: kafka.TopicSpec{Partitions: 1, Origin: replicationKey}}
	p.define("Common", "", func(d *connect.ConfigDef) {
		d.List(&s.Topics, TopicsKey, "The topics to read.").Default("")
		connect.Parsed(d, &s.regex, TopicsRegexKey, "A regex of the topics to read, in place of topics.", javaregex.CompileRegex)
	})
	p.define("Error Handling", "", func(d *connect.ConfigDef) {
		d.String(&s.DeadLetters.Name, deadLettersKey, "The topic that gets the records which cannot be handled.").Default("")
		defineCount(d, &s.DeadLetters.Replication, replicationKey, "Replicas of the dead-letter topic, if it has to be created.").Default("3")
		d.Bool(&s.DeadLetterHeaders, "errors.deadletterqueue.context.headers.enable", "Whether each record in the dead-letter topic gets headers with its origin and its error.").Default("false")
	})
	switch byRegex := p.props.Get(TopicsRegexKey) != ""; {
	case byRegex && len(s.Topics) > 0:
		p.reject(TopicsKey, "set only one of topics and topics.regex")
		p.reject(TopicsRegexKey, "set only one of topics and topics.regex")
	case !byRegex && len(s.Topics) == 0:
		p.reject(TopicsKey, "set one of topics and topics.regex")
		p.reject(TopicsRegexKey, "set one of topics and topics.regex")
	}
	if reads, _ := s.Reads(s.DeadLetters.Name); reads && s.DeadLetters.Name != "" {
		key := TopicsKey
		if s.regex != nil {
			key = TopicsRegexKey
		}
		p.reject(key, "includes "+deadLettersKey+", so the sink would read its own dead letters")
	}
	group := &c.Consumer.Group
	group.ID = cmp.Or(group.ID, "connect-"+c.Name)
	if group.ID == p.worker.GroupID {
		p.reject(NameKey, "the sink's consumer group would be "+group.ID+", which is the cluster's group.id; choose another name")
	}
	return s
}

// Reads reports whether the sink subscribes to a topic.
func (s *Sink) Reads(topic string) (bool, error) {
	if s.regex != nil {
		return s.regex.Matches(topic)
	}
	return slices.Contains(s.Topics, topic), nil
}
