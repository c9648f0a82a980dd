package objectstore

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Bucket is a client of one bucket. It is safe for concurrent use.
//
// A transient error is [connect.Retriable], and leaves it open whether the request took effect.
// Any other error names its cause and a remedy.
type Bucket struct {
	options   Options
	headers   protectionHeaders
	client    *s3.Client
	transport *http.Transport
	// encrypts is true once the store has confirmed that it encrypts new objects.
	encrypts atomic.Bool
	// needsDigest is true once the store has refused a body without Content-MD5.
	needsDigest atomic.Bool
}

// Body is the content of an object or a part.
type Body interface {
	// Reader starts at the beginning. Since it can seek, the SDK can sign the
	// content and send it again without chunked encoding.
	Reader() *io.SectionReader
	Len() int64
}

// Bytes is a [Body] in memory.
type Bytes []byte

// Reader implements [Body].
func (b Bytes) Reader() *io.SectionReader { return io.NewSectionReader(bytes.NewReader(b), 0, b.Len()) }

// Len implements [Body].
func (b Bytes) Len() int64 { return int64(len(b)) }

// Metadata is the user metadata of an object. Names are in lower case, and values are short ASCII texts.
type Metadata map[string]string

// Info describes an object.
type Info struct {
	Exists   bool
	Size     int64
	Metadata Metadata
}

// Tag is one of an object's tags.
type Tag struct{ Key, Value string }

// Name returns the bucket's name.
func (b *Bucket) Name() string { return b.options.Bucket }

// Close releases the idle connections.
func (b *Bucket) Close() { b.transport.CloseIdleConnections() }

// CheckWrite fails unless the bucket exists and objects can be written below prefix. It leaves no object.
func (b *Bucket) CheckWrite(ctx context.Context, prefix string) error {
	// Some stores would create a misspelt bucket at the first write.
	_, err := b.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.options.Bucket}, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
	if errorCode(err) == notFound {
		return fmt.Errorf("%s: %w", b.options.missingBucket(), err)
	}
	return b.probe(ctx, prefix+"_millrace-write-check")
}

// probe begins an upload and aborts it. That needs the right to write, leaves no
// object, and unlike HeadBucket gets an answer that says what is wrong.
func (b *Bucket) probe(ctx context.Context, key string) error {
	upload, err := b.Begin(ctx, key, nil)
	if err != nil {
		return err
	}
	if err := upload.Abort(ctx); err != nil {
		b.options.Logger.Warn("Unfinished uploads cannot be cleaned up", "error", err)
	}
	return nil
}

// Put writes an object in one request, in place of any with the same key.
func (b *Bucket) Put(ctx context.Context, key string, metadata Metadata, body Body) error {
	if b.options.Protection.MustConfirm && !b.encrypts.Load() { // no CheckWrite has succeeded
		if err := b.probe(ctx, key); err != nil {
			return err
		}
	}
	h := &b.headers
	err := b.withDigest(body, func(digest *string) error {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &b.options.Bucket, Key: &key, Metadata: metadata,
			Body: body.Reader(), ContentLength: new(body.Len()), ContentMD5: digest,
			ACL: h.acl, ServerSideEncryption: h.encryption, SSEKMSKeyId: h.kmsKey,
			SSECustomerAlgorithm: h.customerAlgorithm, SSECustomerKey: h.customerKey, SSECustomerKeyMD5: h.customerKeyDigest,
		})
		return err
	})
	if b.isRetainedAlready(ctx, key, metadata, err) {
		return nil
	}
	return b.options.explain(writeAction, key, err)
}

// Get returns an object's content, which the caller closes.
func (b *Bucket) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	object, err := b.get(ctx, key, nil)
	if err != nil {
		return nil, err
	}
	return object.Body, nil
}

// ReadRange returns exactly length bytes from offset on, or all of them if length is negative. length must not be 0.
func (b *Bucket) ReadRange(ctx context.Context, key string, offset, length int64) ([]byte, error) {
	var byteRange *string
	if length > 0 {
		byteRange = new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	} else if offset > 0 {
		byteRange = new(fmt.Sprintf("bytes=%d-", offset))
	}
	object, err := b.get(ctx, key, byteRange)
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	// OSS answers with the whole object if the range is not all in it.
	if byteRange != nil && object.ContentRange == nil || length > 0 && object.ContentLength != nil && *object.ContentLength != length {
		return nil, fmt.Errorf("%s in %s does not have the %s; the file is damaged", key, b.options.describe(), *byteRange)
	}
	var content []byte
	if length > 0 {
		content = make([]byte, length)
		_, err = io.ReadFull(object.Body, content)
	} else {
		content, err = io.ReadAll(object.Body)
	}
	return content, b.options.explain(readAction, key, err)
}

func (b *Bucket) get(ctx context.Context, key string, byteRange *string) (*s3.GetObjectOutput, error) {
	h := &b.headers
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{
		Bucket: &b.options.Bucket, Key: &key, Range: byteRange,
		SSECustomerAlgorithm: h.customerAlgorithm, SSECustomerKey: h.customerKey, SSECustomerKeyMD5: h.customerKeyDigest,
	}, func(o *s3.Options) { o.HTTPClient = downloadClient{b.transport} })
	return object, b.options.explain(readAction, key, err)
}

// Stat returns the zero Info for an object that does not exist.
func (b *Bucket) Stat(ctx context.Context, key string) (Info, error) {
	h := &b.headers
	object, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{
		Bucket: &b.options.Bucket, Key: &key,
		SSECustomerAlgorithm: h.customerAlgorithm, SSECustomerKey: h.customerKey, SSECustomerKeyMD5: h.customerKeyDigest,
	})
	if errorCode(err) == notFound {
		return Info{}, nil
	}
	if err != nil {
		return Info{}, b.options.explain(readAction, key, err)
	}
	return Info{Exists: true, Size: aws.ToInt64(object.ContentLength), Metadata: object.Metadata}, nil
}

// SetTags replaces an object's tags.
func (b *Bucket) SetTags(ctx context.Context, key string, tags []Tag) error {
	set := make([]types.Tag, len(tags))
	for i, tag := range tags {
		set[i] = types.Tag{Key: &tag.Key, Value: &tag.Value}
	}
	_, err := b.client.PutObjectTagging(ctx, &s3.PutObjectTaggingInput{Bucket: &b.options.Bucket, Key: &key, Tagging: &types.Tagging{TagSet: set}})
	return b.options.explain(tagAction, key, err)
}

// Delete also succeeds for an object that does not exist.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.options.Bucket, Key: &key})
	return b.options.explain(deleteAction, key, err)
}
