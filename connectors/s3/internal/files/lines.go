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
	var (
		number   int
		visitErr error
	)
	err = readLines(key, body, func(line []byte) error {
		number++
		if len(line) > 0 && number > *visited {
			visitErr = visit(line)
			*visited = number
		}
		return visitErr
	})
	switch {
	case visitErr != nil:
		return fmt.Errorf("%s, row %d: %w", key, number, visitErr)
	case err != nil:
		return fmt.Errorf("%w %s: %w", errIncomplete, key, err)
	}
	return nil
}

// readLines goes by the object's name and not by the sink's config, which may have changed since it landed.
func readLines(key string, body io.Reader, visit func(line []byte) error) error {
	switch path.Ext(key) {
	case ".parquet":
		return readParquet(body, newLineWriter().each(visit))
	case ".avro":
		return readAvro(body, newLineWriter().each(visit))
	}
	content, err := decompress(key, body)
	if err != nil {
		return err
	}
	defer content.Close()
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, maxLineBytes)
	// After an error, the scanner still gives the part of a line that it has.
	for lines.Scan() && lines.Err() == nil {
		if err := visit(bytes.TrimSpace(lines.Bytes())); err != nil {
			return err
		}
	}
	return lines.Err()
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
