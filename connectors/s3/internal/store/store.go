// Package store declares the S3 sink's settings for its bucket, under Confluent's names and under Aliyun's,
// and opens the bucket that they describe. Package objectstore sends the requests.
package store

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
)

// metadataName is the one entry of user metadata that the sink stores with an object. Its header starts with x-amz-meta-.
const metadataName = "millrace-cut"

// Settings is [Config] or [OSSConfig].
type Settings interface {
	connect.Configurable
	Bucket() string
	// Open checks that objects can be written below prefix.
	Open(ctx context.Context, prefix string, logger *slog.Logger) (Browser, error)
	// Connect sends the store no request.
	Connect(ctx context.Context, logger *slog.Logger) (Browser, error)
}

// Store is a bucket as the sink's task uses it. The methods are those of [objectstore.Bucket],
// except that an object's metadata is one short ASCII text.
type Store interface {
	Name() string
	Put(ctx context.Context, key, metadata string, body objectstore.Body) error
	Begin(ctx context.Context, key, metadata string) (objectstore.Upload, error)
	// Tag describes a published object in its tags, if the config asks for that.
	Tag(ctx context.Context, key string, contents Contents) error

	List(ctx context.Context, prefix string, visit func(key string)) error
	Get(ctx context.Context, key string) (io.ReadCloser, error)
	// Stat returns the zero Info for an object that does not exist.
	Stat(ctx context.Context, key string) (Info, error)
	// Metadata returns "" for an object that has none, or does not exist.
	Metadata(ctx context.Context, key string) (string, error)
	Delete(ctx context.Context, key string) error
	Unfinished(ctx context.Context, visit func(key string, upload objectstore.Upload)) error
	Close()
}

// Browser is a [Store] that can also be searched.
type Browser interface {
	Store
	Search(ctx context.Context, prefix string, visit func(key string) (found bool)) (found bool, err error)
	Directories(ctx context.Context, prefix string) ([]string, error)
}

// Info describes an object.
type Info struct {
	Exists   bool
	Size     int64
	Metadata string
}

// bucket implements [Browser].
type bucket struct {
	*objectstore.Bucket
	tagging tagging
	logger  *slog.Logger
}

// Open implements [Settings].
func (c *Config) Open(ctx context.Context, prefix string, logger *slog.Logger) (Browser, error) {
	b, err := c.connect(ctx, logger)
	if err != nil {
		return nil, err
	}
	err = b.CheckWrite(ctx, prefix)
	if objectstore.IsDenied(err) {
		if !c.checkWrites {
			return b, nil
		}
		err = fmt.Errorf("%w (if the policy only covers deeper directories, set %s=false)", err, writeCheckSetting)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Connect implements [Settings].
func (c *Config) Connect(ctx context.Context, logger *slog.Logger) (Browser, error) {
	b, err := c.connect(ctx, logger)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (c *Config) connect(ctx context.Context, logger *slog.Logger) (*bucket, error) {
	options := c.options
	options.Logger = logger
	if keys := options.Credentials; (keys.AccessKey == "") != (keys.SecretKey == "") {
		logger.Warn(keys.Settings.Keys + " count only together, so AWS's default chain applies")
	}
	client, err := objectstore.Connect(ctx, options)
	if err != nil {
		return nil, err
	}
	return &bucket{Bucket: client, tagging: c.tagging, logger: logger}, nil
}

func (b *bucket) Put(ctx context.Context, key, metadata string, body objectstore.Body) error {
	return b.Bucket.Put(ctx, key, userMetadata(metadata), body)
}

func (b *bucket) Begin(ctx context.Context, key, metadata string) (objectstore.Upload, error) {
	return b.Bucket.Begin(ctx, key, userMetadata(metadata))
}

func (b *bucket) Stat(ctx context.Context, key string) (Info, error) {
	info, err := b.Bucket.Stat(ctx, key)
	return Info{Exists: info.Exists, Size: info.Size, Metadata: info.Metadata[metadataName]}, err
}

func (b *bucket) Metadata(ctx context.Context, key string) (string, error) {
	info, err := b.Stat(ctx, key)
	return info.Metadata, err
}

func userMetadata(text string) objectstore.Metadata {
	if text == "" {
		return nil
	}
	return objectstore.Metadata{metadataName: text}
}
