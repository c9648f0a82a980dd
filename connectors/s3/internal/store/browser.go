package store

import (
	"context"
	"io"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-cdc/millrace/connect"
)

// Browser is a [Store] that can also be looked through.
type Browser interface {
	Store
	// Search is List up to the first key for which visit returns true.
	Search(ctx context.Context, prefix string, visit func(key string) (found bool)) (found bool, err error)
	// Directories lists those just below prefix, each with the prefix and a final slash.
	Directories(ctx context.Context, prefix string) ([]string, error)
	// Get returns an object's content, which the caller closes.
	Get(ctx context.Context, key string) (io.ReadCloser, error)
}

// Settings is [Config] or [OSSConfig].
type Settings interface {
	connect.Configurable
	Bucket() string
	// Open checks that objects can be written below prefix.
	Open(ctx context.Context, prefix string, logger *slog.Logger) (Browser, error)
	// Connect sends no request.
	Connect(ctx context.Context, logger *slog.Logger) (Browser, error)
}

// Bucket implements [Settings].
func (c *Config) Bucket() string { return c.bucket }

// Bucket implements [Settings].
func (c *OSSConfig) Bucket() string { return c.config.bucket }

// Connect implements [Settings].
func (c *Config) Connect(ctx context.Context, logger *slog.Logger) (Browser, error) {
	b, err := c.connect(ctx, logger)
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Connect implements [Settings].
func (c *OSSConfig) Connect(ctx context.Context, logger *slog.Logger) (Browser, error) {
	config, err := c.resolve()
	if err != nil {
		return nil, err
	}
	return config.Connect(ctx, logger)
}

func (b *bucket) Search(ctx context.Context, prefix string, visit func(key string) bool) (bool, error) {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.config.bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, b.explain(listAction, prefix, err)
		}
		for _, object := range page.Contents {
			if visit(aws.ToString(object.Key)) {
				return true, nil
			}
		}
	}
	return false, nil
}

func (b *bucket) Directories(ctx context.Context, prefix string) (directories []string, _ error) {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.config.bucket, Prefix: &prefix, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.explain(listAction, prefix, err)
		}
		for _, common := range page.CommonPrefixes {
			directories = append(directories, aws.ToString(common.Prefix))
		}
	}
	return directories, nil
}

func (b *bucket) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	p := &b.config.protection
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{
		Bucket: &b.config.bucket, Key: &key,
		SSECustomerAlgorithm: p.customerAlgorithm, SSECustomerKey: p.customerKey, SSECustomerKeyMD5: p.customerKeyDigest,
	}, func(o *s3.Options) { o.HTTPClient = downloadClient{b.transport} })
	if err != nil {
		return nil, b.explain(readAction, key, err)
	}
	return object.Body, nil
}
