package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxLineBytes is far above any record that Kafka takes.
	maxLineBytes = 256 << 20
	maxReadTries = 4
)

// errIncomplete means that an object could not be read to its end.
var errIncomplete = errors.New("cannot read all of")

// Lines reads an object again if the download breaks off, since the SDK retries only until the content begins.
func (r *reader) Lines(ctx context.Context, key string, visit func(line []byte) error) error {
	visited, err := 0, errIncomplete
	for try := 0; try < maxReadTries && errors.Is(err, errIncomplete); try++ {
		err = r.linesAfter(ctx, key, &visited, visit)
	}
	return err
}

func (r *reader) linesAfter(ctx context.Context, key string, visited *int, visit func(line []byte) error) error {
	body, err := r.bucket.Get(ctx, key)
	if err != nil {
		return err
	}
	defer body.Close()
	content, err := decompress(key, body)
	if err != nil {
		return fmt.Errorf("%w %s: %w", errIncomplete, key, err)
	}
	defer content.Close()
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, maxLineBytes)
	// After an error, the scanner still gives the part of a line that it has.
	for number := 1; lines.Scan() && lines.Err() == nil; number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 && number > *visited {
			if err := visit(line); err != nil {
				return fmt.Errorf("%s, line %d: %w", key, number, err)
			}
			*visited = number
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%w %s: %w", errIncomplete, key, err)
	}
	return nil
}

func decompress(key string, body io.Reader) (io.ReadCloser, error) {
	switch path.Ext(key) {
	case ".gz":
		return gzip.NewReader(body)
	case ".zst":
		decoder, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(body), nil
}
