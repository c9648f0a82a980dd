package connect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

var (
	wordSchema = &connect.Schema{Type: connect.TypeString}
	// A source that reads several files or tables has a partition for each.
	wordsPartition = connect.SourcePartition{"list": "words"}
)

// wordSource is both the connector and its one task.
type wordSource struct {
	words []string
	next  int64
}

func (s *wordSource) Define(d *connect.ConfigDef) {
	d.List(&s.words, "words", "The words to send.").Required()
}

func (*wordSource) TaskConfigs(props connect.Props, _ int) ([]connect.Props, error) {
	return []connect.Props{props}, nil
}

func (s *wordSource) StartTask(ctx context.Context, env *connect.SourceEnv) (connect.SourceTask, error) {
	offset, err := env.Offsets.Offset(ctx, wordsPartition)
	s.next, _ = offset["next"].(int64) // The first start finds no offset.
	return s, err
}

func (s *wordSource) Run(ctx context.Context, out connect.SourceOutput) error {
	for i := s.next; i < int64(len(s.words)); i++ {
		// A real source puts many records in each batch.
		err := out.Emit(ctx, len(s.words[i]), func(batch *connect.SourceBatch) error {
			r := batch.Add("words")
			r.ValueSchema, r.Value = wordSchema, connect.String(s.words[i])
			batch.Advance(wordsPartition, connect.SourceOffset{"next": i + 1})
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (*wordSource) Close() error { return nil }

// A source emits batches, each with the offset to go on from after it.
// CheckSource runs it, and then restarts it from each of those offsets.
func ExampleSourceConnector() {
	plugin := connect.SourcePlugin{
		PluginInfo: connect.PluginInfo{Class: "com.example.WordSource", Doc: "Sends a list of words."},
		New:        func() connect.SourceConnector { return &wordSource{} },
	}
	records, err := connecttest.CheckSource(connecttest.SourceCase{Plugin: plugin, Config: connect.Props{"words": "one,two,three"}, Count: 3})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range records {
		fmt.Println(r.Topic, r.Value.Text())
	}
	// Output:
	// words one
	// words two
	// words three
}
