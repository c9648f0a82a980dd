// Package landed looks at an object-store sink from outside its tasks: where and
// how a record would land, and the objects that have. It only reads.
//
// It serves Millrace's own commands, and its API may change in any release.
package landed

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/format"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sink"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

const (
	// maxLineBytes is far above any record that Kafka takes.
	maxLineBytes = 256 << 20
	maxReadTries = 4
)

// Sink is one connector. Fill it in from the connector's config, and then call Prepare.
// It is for one goroutine at a time, but for Lines once a listing has succeeded.
type Sink struct {
	vendor   javaconfig.Vendor
	settings store.Settings
	config   sink.Config

	format      format.Format
	partitioner partition.Partitioner
	bucket      store.Browser
}

// New returns nil unless class is one of the sink's.
func New(class string) *Sink {
	switch class {
	case javaconfig.ConfluentConnector:
		return &Sink{vendor: javaconfig.Confluent, settings: &store.Config{}}
	case javaconfig.AliyunConnector:
		return &Sink{vendor: javaconfig.Aliyun, settings: &store.OSSConfig{}}
	}
	return nil
}

// Define implements [connect.Configurable].
func (s *Sink) Define(d *connect.ConfigDef) {
	s.settings.Define(d)
	s.config.Define(d, s.vendor)
}

// Prepare refuses a sink whose directories do not hold lines of rows and nothing else.
func (s *Sink) Prepare() error {
	views := s.config.Format.NewViews()
	switch {
	case !s.config.Format.HasLines():
		return errors.New("only JSON files can be read; set format.class to JsonFormat")
	case len(views) > 1:
		return errors.New("readers would take the objects of store.kafka.keys and store.kafka.headers for rows; turn them off")
	case !s.config.Partition.Names.Traceable():
		return errors.New("readers need / as directory.delim and not in file.delim")
	}
	s.format, s.partitioner = views[0].Format, s.config.Partition.New()
	return nil
}

// Close releases the connections, if there are any.
func (s *Sink) Close() {
	if s.bucket != nil {
		s.bucket.Close()
	}
}

// Bucket returns the bucket's name.
func (s *Sink) Bucket() string { return s.settings.Bucket() }

// HadoopURL returns the bucket as Hive and Spark name it.
func (s *Sink) HadoopURL() string {
	if s.vendor == javaconfig.Aliyun {
		return "oss://" + s.Bucket()
	}
	return "s3a://" + s.Bucket()
}

// Directory returns what the keys of a routed topic's objects start with.
func (s *Sink) Directory(topic string) string { return s.config.Partition.Names.Directory(topic) }

// Extension returns that of the objects before any compression, such as .json.
func (s *Sink) Extension() string {
	return strings.TrimSuffix(strings.TrimSuffix(s.format.Extension(), ".gz"), ".zst")
}

// Path returns the directories below its topic's in which a transformed record would land.
func (s *Sink) Path(r *connect.Record) (string, error) {
	place, err := s.partitioner.Place(r, 0)
	return s.config.Partition.Names.Path(place.Path), err
}

// Line returns what a transformed record would add to its object.
func (s *Sink) Line(r *connect.Record) ([]byte, error) {
	return s.format.AppendRow(nil, r.ValueSchema, r.Value)
}

// TopicOf returns the Kafka topic that an object is named after, or "".
func (s *Sink) TopicOf(key string) string {
	tp, _, _ := s.config.Partition.Names.Origin(key)
	return tp.Topic
}

// FindKeys learns how the bucket spells the keys, where the config does not tell. It must come before Directory and Path.
func (s *Sink) FindKeys(ctx context.Context) error {
	if s.vendor != javaconfig.Aliyun {
		return nil
	}
	return s.connect(ctx)
}

func (s *Sink) connect(ctx context.Context) (err error) {
	if s.bucket != nil {
		return nil
	}
	s.bucket, err = s.settings.Connect(ctx, slog.New(slog.DiscardHandler))
	if err == nil {
		_, err = s.config.Partition.Names.FollowBucket(ctx, s.bucket)
	}
	return err
}

// search visits the objects that readers take for data.
func (s *Sink) search(ctx context.Context, topic string, visit func(key string) bool) (found bool, err error) {
	if err := s.connect(ctx); err != nil {
		return false, err
	}
	return s.bucket.Search(ctx, s.Directory(topic), func(key string) bool {
		_, name := path.Split(key)
		return name != "" && name[0] != '_' && name[0] != '.' && visit(key)
	})
}

// Objects lists the keys of a routed topic's objects.
func (s *Sink) Objects(ctx context.Context, topic string) (keys []string, err error) {
	_, err = s.search(ctx, topic, func(key string) bool {
		keys = append(keys, key)
		return false
	})
	return keys, err
}

// HasObjects reports whether a routed topic has any.
func (s *Sink) HasObjects(ctx context.Context, topic string) (bool, error) {
	return s.search(ctx, topic, func(string) bool { return true })
}

// errBroken means that an object could not be read to its end.
var errBroken = errors.New("cannot read all of")

// Lines visits the lines of an object that are not blank. Each is good until the next.
// The SDK retries only until the content begins, so a reading that breaks off is taken up again here.
func (s *Sink) Lines(ctx context.Context, key string, visit func(line []byte) error) error {
	visited, err := 0, errBroken
	for try := 0; try < maxReadTries && errors.Is(err, errBroken); try++ {
		err = s.linesAfter(ctx, key, &visited, visit)
	}
	return err
}

func (s *Sink) linesAfter(ctx context.Context, key string, visited *int, visit func(line []byte) error) error {
	body, err := s.bucket.Get(ctx, key)
	if err != nil {
		return err
	}
	defer body.Close()
	content, err := decompress(key, body)
	if err != nil {
		return fmt.Errorf("%w %s: %w", errBroken, key, err)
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
		return fmt.Errorf("%w %s: %w", errBroken, key, err)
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
