package spec

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

const (
	creationPrefix = "topic.creation."
	defaultGroup   = "default"
)

// Source is the settings that only source connectors have.
type Source struct {
	// OffsetsTopic is empty if the connector uses the worker's.
	OffsetsTopic string
	// TransactionInterval is zero if a transaction ends as soon as it can.
	TransactionInterval time.Duration
	// topicGroups ends with the default group, and is empty if topics are left to the broker.
	topicGroups []topicGroup
}

type topicGroup struct {
	include, exclude []*javaregex.Regex
	spec             kafka.TopicSpec
}

func (p *parser) source() *Source {
	s := &Source{}
	var (
		groups            []string
		support, boundary string
	)
	p.define("Topic Creation", "", func(d *connect.ConfigDef) {
		d.List(&groups, creationPrefix+"groups", "The aliases of topic groups with settings of their own. The first that matches wins.").Default("")
	})
	p.define("Exactly Once Support", "", func(d *connect.ConfigDef) {
		connect.Enum(d, &support, "exactly.once.support", "Whether to refuse the connector if the cluster cannot run it exactly once.", "requested", "required").Default("requested")
		connect.Enum(d, &boundary, "transaction.boundary", "Whether a Kafka transaction ends when the source is idle (poll) or after a fixed time (interval).", "poll", "interval").Default("poll")
		d.Millis(&s.TransactionInterval, "transaction.boundary.interval.ms", "The time for transaction.boundary=interval. Default: offset.flush.interval.ms.").Min(0)
	})
	p.define("offsets.topic", "", func(d *connect.ConfigDef) {
		d.String(&s.OffsetsTopic, "offsets.storage.topic", "A topic for this connector's offsets alone.")
	})
	if support == "required" && p.worker.ExactlyOnce != ExactlyOnceEnabled {
		p.reject("exactly.once.support", "this cluster does not run sources exactly once; set exactly.once.source.support=enabled on its workers")
	}
	if boundary != "interval" {
		s.TransactionInterval = 0
	} else if s.TransactionInterval == 0 {
		s.TransactionInterval = p.worker.FlushInterval
	}
	if p.worker.createTopics && (len(groups) > 0 || len(p.props.Under(creationPrefix+defaultGroup+".")) > 0) {
		s.topicGroups = p.topicGroups(groups)
	}
	return s
}

func (p *parser) topicGroups(aliases []string) []topicGroup {
	p.refuseRepeats(creationPrefix+"groups", aliases)
	fallback := p.topicGroup(defaultGroup, kafka.TopicSpec{})
	var groups []topicGroup
	for _, alias := range aliases {
		if alias != defaultGroup {
			groups = append(groups, p.topicGroup(alias, fallback.spec))
		}
	}
	return append(groups, fallback)
}

func (p *parser) topicGroup(alias string, fallback kafka.TopicSpec) topicGroup {
	prefix := creationPrefix + alias + "."
	g := topicGroup{spec: kafka.TopicSpec{
		Partitions: fallback.Partitions, Replication: fallback.Replication, Settings: connect.Props{}, Origin: prefix + "*",
	}}
	help := " of a new topic; -1 is the broker's default."
	if alias == defaultGroup {
		help += " Needed only once any topic.creation setting is given."
	}
	p.define("Topic Creation: "+alias, prefix, func(d *connect.ConfigDef) {
		partitions := defineCount(d, &g.spec.Partitions, "partitions", "Partitions"+help)
		replicas := defineCount(d, &g.spec.Replication, "replication.factor", "Replicas"+help)
		if alias == defaultGroup {
			partitions.Required()
			replicas.Required()
			return
		}
		connect.Parsed(d, &g.include, "include", "Regexes of the topics in the group.", parseRegexes)
		connect.Parsed(d, &g.exclude, "exclude", "Regexes of the topics to leave out of it.", parseRegexes)
	})
	for key, value := range p.props.Under(prefix) {
		key = strings.ToLower(key)
		if !slices.Contains([]string{"partitions", "replication.factor", "include", "exclude"}, key) {
			g.spec.Settings[key] = value
		}
	}
	return g
}

func defineCount(d *connect.ConfigDef, dst *int, name, doc string) *connect.Key {
	d.Rule(func() {
		if d.IsSet(name) && *dst == 0 {
			d.Reject(name, "must be positive, or -1 for the broker's default")
		}
	})
	return d.Int(dst, name, doc).Min(-1)
}

func parseRegexes(text string) ([]*javaregex.Regex, error) {
	var regexes []*javaregex.Regex
	for pattern := range strings.SplitSeq(text, ",") {
		regex, err := javaregex.CompileRegex(strings.TrimSpace(pattern))
		if err != nil {
			return nil, err
		}
		regexes = append(regexes, regex)
	}
	return regexes, nil
}

// NewTopic returns how to create a topic, or nil if that is left to the broker.
func (s *Source) NewTopic(name string) (*kafka.TopicSpec, error) {
	for i, group := range s.topicGroups {
		included, err := anyMatches(group.include, name)
		if err != nil {
			return nil, err
		}
		excluded, err := anyMatches(group.exclude, name)
		if err != nil {
			return nil, err
		}
		isDefault := i == len(s.topicGroups)-1
		if included && !excluded || isDefault {
			group.spec.Name = name
			return &group.spec, nil
		}
	}
	return nil, nil
}

func anyMatches(regexes []*javaregex.Regex, topic string) (bool, error) {
	for _, regex := range regexes {
		matches, err := regex.Matches(topic)
		if err != nil {
			return false, fmt.Errorf("choosing the topic.creation group of %s: %w", topic, err)
		}
		if matches {
			return true, nil
		}
	}
	return false, nil
}
