package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
)

// csvSink is both the connector and its task.
type csvSink struct {
	path     string
	file     *os.File
	writer   *csv.Writer
	rejecter connect.Rejecter
}

func (s *csvSink) Define(d *connect.ConfigDef) {
	d.String(&s.path, "file", "The file to append to.").Required()
}

// TaskConfigs makes one task, so that one writer has the file.
func (*csvSink) TaskConfigs(props connect.Props, _ int) ([]connect.Props, error) {
	return []connect.Props{props}, nil
}

func (s *csvSink) StartTask(_ context.Context, env *connect.SinkEnv) (_ connect.SinkTask, err error) {
	s.file, err = os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; set file to a path that the worker can write", err)
	}
	s.writer, s.rejecter = csv.NewWriter(s.file), env.Rejecter
	return s, nil
}

func (s *csvSink) Put(ctx context.Context, batch *connect.SinkBatch) error {
	for i := range batch.Records {
		cells, err := cellsOf(batch.Records[i].Value)
		if err != nil {
			// The connector's errors.* settings decide whether this skips the record or fails the task.
			err = s.rejecter.Reject(ctx, &batch.Records[i], err)
		} else {
			err = s.writer.Write(cells)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func cellsOf(row connect.Value) (cells []string, err error) {
	if row.Type() != connect.TypeStruct {
		return nil, fmt.Errorf("the value is %s, not a struct; use a converter that has schemas", row.Type())
	}
	for _, v := range row.Struct().Values {
		switch {
		case v.IsNull():
			cells = append(cells, "")
		case v.Type() == connect.TypeString:
			cells = append(cells, v.Text())
		case v.Type().IsInteger():
			cells = append(cells, strconv.FormatInt(v.Int(), 10))
		default:
			return nil, fmt.Errorf("a field is %s; cast it to a string", v.Type())
		}
	}
	return cells, nil
}

// Flush lets the worker commit only what is on the disk.
func (s *csvSink) Flush(_ context.Context, delivered map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	s.writer.Flush()
	if err := errors.Join(s.writer.Error(), s.file.Sync()); err != nil {
		return nil, err
	}
	return delivered, nil
}

func (s *csvSink) Close() error { return s.file.Close() }

func (*csvSink) Open(context.Context, []connect.Claim) error                  { return nil }
func (*csvSink) Tick(context.Context) error                                   { return nil }
func (*csvSink) Revoke(context.Context, []connect.TopicPartition, bool) error { return nil }
