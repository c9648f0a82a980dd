package catalogconfig

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/internal/awsauth"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// files is the [iceberg.FileIO] of one table.
type files struct {
	stores *stores
	table  iceberg.Name
	access catalog.TableAccess
	loaded time.Time

	mu      sync.Mutex
	buckets map[bucketUse]*objectstore.Bucket
}

// bucketUse is a bucket, and the prefix of the credentials that are used in it.
type bucketUse struct{ scheme, bucket, credentials string }

func (f *files) find(ctx context.Context, text string) (*objectstore.Bucket, location, error) {
	at, err := parseLocation(text)
	if err != nil {
		return nil, at, fmt.Errorf("the table has files that the sink cannot reach: %w", err)
	}
	properties, credentials := propertiesAt(f.access, text)
	use := bucketUse{at.scheme, at.bucket, credentials}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.buckets[use] == nil {
		f.buckets[use], err = f.connect(ctx, at, properties)
	}
	return f.buckets[use], at, err
}

func (f *files) connect(ctx context.Context, at location, properties map[string]string) (*objectstore.Bucket, error) {
	options, vended, err := f.stores.options(at, properties)
	if err != nil {
		return nil, err
	}
	if !vended {
		return f.stores.connect(ctx, options)
	}
	// All tables share one client's connections. Its own keys sign nothing.
	options.Credentials = awsauth.Options{AccessKey: "unused", SecretKey: "unused", Settings: awsauth.SettingNames{Keys: "the keys that the catalog hands out"}}
	shared, err := f.stores.connect(ctx, options)
	if err != nil {
		return nil, err
	}
	return shared.WithCredentials(aws.NewCredentialsCache(&vendedKeys{f.stores, f.table, at, f.access, f.loaded})), nil
}

// section is an [objectstore.Body].
type section struct{ content *io.SectionReader }

func (s section) Reader() *io.SectionReader { return io.NewSectionReader(s.content, 0, s.Len()) }
func (s section) Len() int64                { return s.content.Size() }

func (f *files) Write(ctx context.Context, location string, content *io.SectionReader) error {
	bucket, at, err := f.find(ctx, location)
	if err != nil {
		return err
	}
	return bucket.Put(ctx, at.key, nil, section{content})
}

func (f *files) Read(ctx context.Context, location string, offset, length int64) ([]byte, error) {
	bucket, at, err := f.find(ctx, location)
	if err != nil || length == 0 {
		return nil, err
	}
	content, err := bucket.ReadRange(ctx, at.key, offset, length)
	if objectstore.IsMissing(err) {
		return nil, fmt.Errorf("%w: %s", iceberg.ErrNoSuchFile, location)
	}
	return content, err
}

func (f *files) List(ctx context.Context, prefix string, visit func(location string)) error {
	bucket, at, err := f.find(ctx, prefix)
	if err != nil {
		return err
	}
	return bucket.List(ctx, at.key, func(key string) { visit(location{at.scheme, at.bucket, key}.String()) })
}

func (f *files) Delete(ctx context.Context, location string) error {
	bucket, at, err := f.find(ctx, location)
	if err != nil {
		return err
	}
	return bucket.Delete(ctx, at.key)
}
