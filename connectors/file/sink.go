package file

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
)

type sink struct{ path string }

func (s *sink) Define(d *connect.ConfigDef) {
	d.String(&s.path, "file", "The file to append to. Without one, lines go to standard output.")
}

func (*sink) TaskConfigs(props connect.Props, maxTasks int) ([]connect.Props, error) {
	return slices.Repeat([]connect.Props{props}, maxTasks), nil
}

func (s *sink) StartTask(context.Context, *connect.SinkEnv) (connect.SinkTask, error) {
	if s.path == "" {
		return &sinkTask{file: os.Stdout}, nil
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, fmt.Errorf("%w; set file to a path that the worker can write", err)
	}
	info, err := file.Stat()
	return &sinkTask{file: file, onDisk: err == nil && info.Mode().IsRegular()}, nil
}

type sinkTask struct {
	file *os.File
	// onDisk is false for a terminal or a pipe, which cannot be synced.
	onDisk bool
	lines  []byte
}

// Put writes a batch in one call, so that the lines of several tasks do not mix.
func (t *sinkTask) Put(_ context.Context, batch *connect.SinkBatch) error {
	t.lines = t.lines[:0]
	for i := range batch.Records {
		r := &batch.Records[i]
		t.lines = append(valuetext.AppendJava(t.lines, r.ValueSchema, r.Value), '\n')
	}
	_, err := t.file.Write(t.lines)
	return err
}

func (t *sinkTask) Flush(_ context.Context, delivered map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	if t.onDisk {
		if err := t.file.Sync(); err != nil {
			return nil, err
		}
	}
	return delivered, nil
}

func (t *sinkTask) Close() error {
	if t.file == os.Stdout {
		return nil
	}
	return t.file.Close()
}

func (*sinkTask) Open(context.Context, []connect.Claim) error                  { return nil }
func (*sinkTask) Tick(context.Context) error                                   { return nil }
func (*sinkTask) Revoke(context.Context, []connect.TopicPartition, bool) error { return nil }
