package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// pollInterval is how often the end of a file, or a missing file, is looked at again.
const pollInterval = 100 * time.Millisecond

var lineSchema = &connect.Schema{Type: connect.TypeString}

type source struct {
	path, topic string
	batchSize   int
}

func (s *source) Define(d *connect.ConfigDef) {
	d.String(&s.path, "file", "The file to read, which need not exist yet. Standard input is not supported.").Required()
	d.String(&s.topic, "topic", "The topic to write to.").Required()
	d.Int(&s.batchSize, "batch.size", "The most lines in one batch.").Default("2000").Min(1)
}

func (*source) TaskConfigs(props connect.Props, _ int) ([]connect.Props, error) {
	return []connect.Props{props}, nil
}

func (s *source) StartTask(ctx context.Context, env *connect.SourceEnv) (connect.SourceTask, error) {
	t := &sourceTask{source: s, env: env, partition: connect.SourcePartition{"filename": s.path}}
	offset, err := env.Offsets.Offset(ctx, t.partition)
	if err != nil {
		return nil, err
	}
	if stored := offset["position"]; stored != nil {
		var ok bool
		t.position, ok = stored.(int64)
		if !ok || t.position < 0 {
			return nil, fmt.Errorf("the stored position %v is no count of bytes; stop the connector and correct its offsets", stored)
		}
	}
	return t, nil
}

type sourceTask struct {
	*source
	env       *connect.SourceEnv
	partition connect.SourcePartition
	// position counts the bytes of the lines emitted so far.
	position int64
}

func (t *sourceTask) Run(ctx context.Context, out connect.SourceOutput) error {
	err := t.follow(ctx, out)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // being stopped is no failure
	}
	return err
}

func (t *sourceTask) follow(ctx context.Context, out connect.SourceOutput) error {
	file, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := lineReader{from: file, offset: t.position}
	for err == nil {
		var lines []string
		var size int
		lines, size, err = reader.next(t.batchSize)
		switch {
		case err != nil:
			err = fmt.Errorf("cannot read %s after byte %d: %w", t.path, t.position, err)
		case size > 0:
			err = t.emit(ctx, out, lines, size)
		default:
			err = errors.Join(t.checkLength(file, reader.offset), backoff.Sleep(ctx, pollInterval))
		}
	}
	return err
}

func (t *sourceTask) open(ctx context.Context) (*os.File, error) {
	for {
		// Opening a named pipe would block, and ctx could not interrupt that.
		switch info, err := os.Stat(t.path); {
		case err == nil && !info.Mode().IsRegular():
			return nil, fmt.Errorf("%s is not a regular file; set file to one", t.path)
		case !errors.Is(err, fs.ErrNotExist):
			return os.Open(t.path)
		}
		t.env.WarnOnce(t.path + " does not exist; waiting for it")
		if err := backoff.Sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

// checkLength notices a truncated file, whose new lines would be skipped.
func (t *sourceTask) checkLength(file io.Seeker, read int64) error {
	length, err := file.Seek(0, io.SeekEnd)
	if err == nil && length < read {
		return connect.WithRemedy(fmt.Errorf("%s has %d bytes, but %d were read; to read it afresh, run millrace reset %s",
			t.path, length, read, t.env.Connector), connect.Remedy{Action: connect.ActionReset})
	}
	return err
}

func (t *sourceTask) emit(ctx context.Context, out connect.SourceOutput, lines []string, size int) error {
	t.position += int64(size)
	offset := connect.SourceOffset{"position": t.position}
	now := time.Now().UnixMilli()
	return out.Emit(ctx, size, func(batch *connect.SourceBatch) error {
		for _, line := range lines {
			r := batch.Add(t.topic)
			r.ValueSchema, r.Value = lineSchema, connect.String(strings.ToValidUTF8(line, "\uFFFD"))
			r.Timestamp = now
		}
		batch.Advance(t.partition, offset)
		return nil
	})
}

func (*sourceTask) Close() error { return nil }
