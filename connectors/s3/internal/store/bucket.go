package store

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// bucket is a [Store] that speaks S3's protocol.
type bucket struct {
	config    *Config
	client    *s3.Client
	transport *http.Transport
	logger    *slog.Logger
	// encrypts is true once the store has confirmed that it does.
	encrypts atomic.Bool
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
	case errorCode(err) != accessDenied:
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
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &b.config.bucket, Key: &key, Metadata: metadata(note),
		Body: body.Reader(), ContentLength: new(body.Len()), ContentMD5: b.digest(body),
		ACL: p.acl, ServerSideEncryption: p.encryption, SSEKMSKeyId: p.kmsKey,
		SSECustomerAlgorithm: p.customerAlgorithm, SSECustomerKey: p.customerKey, SSECustomerKeyMD5: p.customerKeyDigest,
	})
	return b.explain(writeAction, key, err)
}

func metadata(note string) map[string]string {
	if note == "" {
		return nil
	}
	return map[string]string{noteName: note}
}

func (b *bucket) digest(body Body) *string {
	if !b.config.sendDigest {
		return nil
	}
	hash := md5.New()
	_, _ = io.Copy(hash, body.Reader()) // a body that cannot be read fails the request too
	return new(base64.StdEncoding.EncodeToString(hash.Sum(nil)))
}

func (b *bucket) Begin(ctx context.Context, key, note string) (Upload, error) {
	p := &b.config.protection
	begun, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: &b.config.bucket, Key: &key, Metadata: metadata(note),
		ACL: p.acl, ServerSideEncryption: p.encryption, SSEKMSKeyId: p.kmsKey,
		SSECustomerAlgorithm: p.customerAlgorithm, SSECustomerKey: p.customerKey, SSECustomerKeyMD5: p.customerKeyDigest,
	})
	if err != nil {
		return nil, b.explain(writeAction, key, err)
	}
	if begun.UploadId == nil {
		return nil, fmt.Errorf("%s does not answer as an S3 store does; check %s", b.place(), b.config.names.endpoint)
	}
	upload := &multipart{bucket: b, key: key, id: begun.UploadId}
	if confirmsEncryption(begun) {
		b.encrypts.Store(true)
	} else if p.mustConfirm {
		_ = upload.Abort(ctx) // it is empty
		return nil, fmt.Errorf("%s does not confirm that it encrypts the objects; set the bucket's default encryption, "+
			"and remove fs.oss.server-side-encryption-algorithm", b.place())
	}
	return upload, nil
}

func confirmsEncryption(begun *s3.CreateMultipartUploadOutput) bool {
	reply, ok := middleware.GetRawResponse(begun.ResultMetadata).(*smithyhttp.Response)
	return begun.ServerSideEncryption != "" || ok && reply.Header.Get("X-Oss-Server-Side-Encryption") != ""
}

type multipart struct {
	*bucket
	key   string
	id    *string
	parts []types.CompletedPart
}

func (m *multipart) Append(ctx context.Context, body Body) error {
	number, p := int32(len(m.parts)+1), &m.config.protection
	sent, err := m.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: &m.config.bucket, Key: &m.key, UploadId: m.id, PartNumber: &number,
		Body: body.Reader(), ContentLength: new(body.Len()), ContentMD5: m.digest(body),
		SSECustomerAlgorithm: p.customerAlgorithm, SSECustomerKey: p.customerKey, SSECustomerKeyMD5: p.customerKeyDigest,
	})
	if err == nil {
		m.parts = append(m.parts, types.CompletedPart{PartNumber: &number, ETag: sent.ETag})
	}
	return m.explain(writeAction, m.key, err)
}

func (m *multipart) Complete(ctx context.Context) error {
	p := &m.config.protection
	_, err := m.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &m.config.bucket, Key: &m.key, UploadId: m.id,
		MultipartUpload:      &types.CompletedMultipartUpload{Parts: m.parts},
		SSECustomerAlgorithm: p.customerAlgorithm, SSECustomerKey: p.customerKey, SSECustomerKeyMD5: p.customerKeyDigest,
	}, func(o *s3.Options) { o.HTTPClient = timedClient{m.transport, completeTimeout} })
	return m.explain(writeAction, m.key, err)
}

func (m *multipart) Abort(ctx context.Context) error {
	_, err := m.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{
		Bucket: &m.config.bucket, Key: &m.key, UploadId: m.id,
	})
	if errorCode(err) == noSuchUpload {
		return nil
	}
	return m.explain(writeAction, m.key, err)
}
