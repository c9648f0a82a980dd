package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// noteName follows x-amz-meta- in a header.
const noteName = "millrace-cut"

// bucket is a [Store] that speaks S3's protocol.
type bucket struct {
	config    *Config
	client    *s3.Client
	transport *http.Transport
	logger    *slog.Logger
	// encrypts is true once the store has confirmed that it does.
	encrypts atomic.Bool
	// needsDigest is true once it has refused a body without Content-MD5.
	needsDigest atomic.Bool
}

func (b *bucket) Bucket() string { return b.config.bucket }

func (b *bucket) Close() { b.transport.CloseIdleConnections() }

// check fails unless objects can be written below prefix.
func (b *bucket) check(ctx context.Context, prefix string) error {
	// Some stores would create a misspelt bucket at the first write.
	_, err := b.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.config.bucket}, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
	if errorCode(err) == notFound {
		return fmt.Errorf("%s: %w", b.missing(), err)
	}
	switch err := b.probe(ctx, prefix+"_millrace-write-check"); {
	case errorCode(err) != accessDenied, errors.As(err, new(credentialsError)):
		return err
	case b.config.checkWrites:
		return fmt.Errorf("%w (if the policy only covers deeper directories, set %s=false)", err, writeCheckSetting)
	}
	return nil
}

// probe begins an upload and aborts it. That needs the right to write, leaves no
// object, and unlike HeadBucket gets an answer that says what is wrong.
func (b *bucket) probe(ctx context.Context, key string) error {
	upload, err := b.Begin(ctx, key, "")
	if err != nil {
		return err
	}
	if err := upload.Abort(ctx); err != nil {
		b.logger.Warn("Unfinished uploads cannot be cleaned up", "error", err)
	}
	return nil
}

func (b *bucket) Put(ctx context.Context, key, note string, body Body) error {
	p := &b.config.protection
	if p.mustConfirm && !b.encrypts.Load() { // the check at the start was denied, and waived
		if err := b.probe(ctx, key); err != nil {
			return err
		}
	}
	err := b.withDigest(body, func(digest *string) error {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &b.config.bucket, Key: &key, Metadata: metadata(note),
			Body: body.Reader(), ContentLength: new(body.Len()), ContentMD5: digest,
			ACL: p.acl, ServerSideEncryption: p.encryption, SSEKMSKeyId: p.kmsKey,
			SSECustomerAlgorithm: p.customerAlgorithm, SSECustomerKey: p.customerKey, SSECustomerKeyMD5: p.customerKeyDigest,
		})
		return err
	})
	if b.isRetainedAlready(ctx, key, note, err) {
		return nil
	}
	return b.explain(writeAction, key, err)
}

func metadata(note string) map[string]string {
	if note == "" {
		return nil
	}
	return map[string]string{noteName: note}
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

func (b *bucket) Note(ctx context.Context, key string) (string, error) {
	info, err := b.Stat(ctx, key)
	return info.Note, err
}

func (b *bucket) Stat(ctx context.Context, key string) (Info, error) {
	p := &b.config.protection
	object, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{
		Bucket: &b.config.bucket, Key: &key,
		SSECustomerAlgorithm: p.customerAlgorithm, SSECustomerKey: p.customerKey, SSECustomerKeyMD5: p.customerKeyDigest,
	})
	if errorCode(err) == notFound {
		return Info{}, nil
	} else if err != nil {
		return Info{}, b.explain(readAction, key, err)
	}
	return Info{Exists: true, Size: aws.ToInt64(object.ContentLength), Note: object.Metadata[noteName]}, nil
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.config.bucket, Key: &key})
	return b.explain(deleteAction, key, err)
}
