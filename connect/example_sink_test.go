package connect_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

// lineSink is both the connector and its one task.
type lineSink struct {
	destination io.Writer
	pending     []connect.Record
}

func (*lineSink) Define(*connect.ConfigDef) {}

func (*lineSink) TaskConfigs(props connect.Props, _ int) ([]connect.Props, error) {
	return []connect.Props{props}, nil
}

func (s *lineSink) StartTask(context.Context, *connect.SinkEnv) (connect.SinkTask, error) {
	return s, nil
}

// Put keeps clones, since the worker reuses the batch once Put has returned.
func (s *lineSink) Put(_ context.Context, batch *connect.SinkBatch) error {
	for _, r := range batch.Records {
		s.pending = append(s.pending, r.Clone())
	}
	return nil
}

// Flush writes the records before it lets the worker commit their offsets.
func (s *lineSink) Flush(_ context.Context, delivered map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	for _, r := range s.pending {
		if _, err := fmt.Fprintln(s.destination, r.Partition, r.Offset, r.Value); err != nil {
			return nil, connect.Retriable(err)
		}
	}
	s.pending = nil
	return delivered, nil
}

func (*lineSink) Open(context.Context, []connect.Claim) error                  { return nil }
func (*lineSink) Tick(context.Context) error                                   { return nil }
func (*lineSink) Revoke(context.Context, []connect.TopicPartition, bool) error { return nil }
func (*lineSink) Close() error                                                 { return nil }

// A sink takes records in Put, and says in Flush which offsets are safe to commit.
// CheckSink gives it records, and looks for each committed one in what it has stored.
func ExampleSinkConnector() {
	var destination bytes.Buffer
	plugin := connect.SinkPlugin{
		PluginInfo: connect.PluginInfo{Class: "com.example.LineSink", Doc: "Writes a line for each record."},
		New:        func() connect.SinkConnector { return &lineSink{destination: &destination} },
	}
	err := connecttest.CheckSink(connecttest.SinkCase{Plugin: plugin, Stored: func() ([]byte, error) { return destination.Bytes(), nil }})
	if err != nil {
		log.Fatal(err)
	}
	firstLine, _, _ := strings.Cut(destination.String(), "\n")
	fmt.Println(firstLine)
	// Output: 0 0 STRING("record_0_000")
}
