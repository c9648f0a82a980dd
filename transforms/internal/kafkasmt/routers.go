package kafkasmt

import (
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type timestampRouter struct {
	smt.IgnoresContent
	topicFormat string
	timeFormat  *javatime.DateFormat
	text        []byte
	latest      connect.PlanCache[string, *datedTopic]
}

// datedTopic caches the new name of a topic for the date of its last record, since the next record mostly has the same date.
type datedTopic struct{ date, topic string }

func (t *timestampRouter) Define(d *connect.ConfigDef) {
	d.String(&t.topicFormat, "topic.format", "The new topic name, with ${topic} and ${timestamp}.").Default("${topic}-${timestamp}")
	connect.Parsed(d, &t.timeFormat, "timestamp.format", "A SimpleDateFormat pattern, in UTC.", javatime.CompileDateFormat).Default("yyyyMMdd")
}

func (t *timestampRouter) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	if r.Timestamp == connect.NoTimestamp {
		return false, errors.New("the record has no timestamp, as most sources set none; route in the sink")
	}
	t.text = t.timeFormat.Append(t.text[:0], r.Timestamp)
	last, _ := t.latest.Get(r.Topic, func(string) (*datedTopic, error) { return &datedTopic{}, nil })
	if last.topic == "" || last.date != string(t.text) {
		last.date = string(t.text)
		last.topic = strings.ReplaceAll(strings.ReplaceAll(t.topicFormat, "${topic}", r.Topic), "${timestamp}", last.date)
	}
	r.Topic = last.topic
	return true, nil
}

type regexRouter struct {
	smt.IgnoresContent
	topic  smt.Renamer
	routes connect.PlanCache[string, string]
}

func (t *regexRouter) Define(d *connect.ConfigDef) {
	regex, replacement := t.topic.Define(d,
		"regex", "A regular expression that must match the whole topic name.",
		"replacement", "The new topic name, in which $1 or ${name} stands for a group.")
	regex.Required()
	replacement.Required()
}

func (t *regexRouter) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	topic, err := t.routes.Get(r.Topic, t.route)
	if err != nil {
		return false, err
	}
	r.Topic = topic
	return true, nil
}

func (t *regexRouter) route(topic string) (string, error) {
	routed, _, err := t.topic.Rename(topic)
	return routed, err
}
