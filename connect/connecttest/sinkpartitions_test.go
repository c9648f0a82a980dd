package connecttest_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

// table stores rows along with their checkpoints.
type table struct {
	rows        map[connect.TopicPartition][]string
	checkpoints map[connect.TopicPartition]connect.Checkpoint
	tasks       int
	wentBack    bool
}

type tableSink struct {
	sink
	*table
	env *connect.SinkEnv
}

func (s *tableSink) StartTask(_ context.Context, env *connect.SinkEnv) (connect.SinkTask, error) {
	s.env = env
	s.tasks++
	return s, nil
}

func (s *tableSink) PartitionGroup(tp connect.TopicPartition) (string, error) {
	if s.flaw == "groups by task" {
		return fmt.Sprint(s.tasks), nil
	}
	return s.env.TopicRouter.RoutedTopic(tp.Topic)
}

func (s *tableSink) Checkpoints(context.Context, map[connect.TopicPartition]connect.Commit) (map[connect.TopicPartition]connect.Checkpoint, error) {
	return maps.Clone(s.checkpoints), nil
}

func (s *tableSink) Put(_ context.Context, batch *connect.SinkBatch) error {
	tp := batch.Original
	if batch.Next == 8 && (!s.wentBack || s.flaw == "always goes back") {
		s.wentBack = true
		s.env.Seeker.Reopen(tp)
		return nil
	}
	for _, r := range batch.Records {
		s.rows[tp] = append(s.rows[tp], strings.Clone(r.Value.Text()))
	}
	s.checkpoints[tp] = s.env.Seeker.Checkpoint(tp, batch.Next)
	return nil
}

func (s *tableSink) Flush(context.Context, map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	safe := map[connect.TopicPartition]int64{}
	for tp, checkpoint := range s.checkpoints {
		safe[tp] = checkpoint.Offset
	}
	return safe, nil
}

func (s *tableSink) Close() error {
	for tp, checkpoint := range s.checkpoints {
		switch s.flaw {
		case "forgets":
			delete(s.checkpoints, tp)
		case "runs ahead":
			s.checkpoints[tp] = s.env.Seeker.Checkpoint(tp, checkpoint.Offset+1)
		case "alters the log":
			s.checkpoints[tp] = connect.Checkpoint{Offset: checkpoint.Offset, Log: "mine"}
		}
	}
	return nil
}

func TestFlawsOfCheckpointsAndGroupsAreFound(t *testing.T) {
	for flaw, want := range map[string]string{
		"":                 "",
		"forgets":          "has no checkpoint",
		"runs ahead":       "by its checkpoint",
		"alters the log":   `the Log "mine"`,
		"groups by task":   "was in group",
		"always goes back": "does not commit all",
	} {
		stored := &table{rows: map[connect.TopicPartition][]string{}, checkpoints: map[connect.TopicPartition]connect.Checkpoint{}}
		c := connecttest.SinkCase{
			Plugin: connect.SinkPlugin{PluginInfo: info, New: func() connect.SinkConnector { return &tableSink{sink: sink{flawed: flawed{flaw: flaw}}, table: stored} }},
			Stored: func() ([]byte, error) { return fmt.Append(nil, stored.rows), nil },
		}
		if flaw == "always goes back" {
			c.Timeout = 50 * time.Millisecond
		}
		err := connecttest.CheckSink(c)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("a sink that %s: got %v, want %q", flaw, err, want)
		}
		if rows := strings.Count(fmt.Sprint(stored.rows), "record_"); flaw == "" && (rows != 48 || !stored.wentBack) {
			t.Errorf("the sound sink has stored %v", stored.rows)
		}
	}
}
