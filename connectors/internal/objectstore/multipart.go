package objectstore

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// MinPartSize is the least that any part but an upload's last may hold.
const MinPartSize = 5 << 20

// Upload is an object that no reader sees until it is complete. It is for one goroutine at a time.
type Upload interface {
	// Append sends the next part.
	Append(ctx context.Context, body Body) error
	// Complete makes the object visible, in place of any with the same key.
	Complete(ctx context.Context) error
	// Abort frees the parts. It does nothing to a completed object.
	Abort(ctx context.Context) error
}

// Begin starts an object that is sent in parts.
func (b *Bucket) Begin(ctx context.Context, key string, metadata Metadata) (Upload, error) {
	h := &b.headers
	begun, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: &b.options.Bucket, Key: &key, Metadata: metadata,
		ACL: h.acl, ServerSideEncryption: h.encryption, SSEKMSKeyId: h.kmsKey,
		SSECustomerAlgorithm: h.customerAlgorithm, SSECustomerKey: h.customerKey, SSECustomerKeyMD5: h.customerKeyDigest,
	})
	if b.isRetainedAlready(ctx, key, metadata, err) {
		return retainedUpload{}, nil
	}
	if err != nil {
		return nil, b.options.explain(writeAction, key, err)
	}
	if begun.UploadId == nil {
		return nil, fmt.Errorf("%s does not answer as an S3 store does; check %s", b.options.describe(), b.options.Settings.Endpoint)
	}
	upload := &multipart{Bucket: b, key: key, metadata: metadata, id: begun.UploadId}
	// An endpoint that serves many buckets takes the key's first directory for the bucket.
	if b.options.Endpoint.Addressing == CustomDomain && begun.Bucket != nil && *begun.Bucket != b.options.Bucket {
		_ = upload.Abort(ctx) // it is empty
		return nil, fmt.Errorf("the reply from %s is for bucket %s; %s", b.options.describe(), *begun.Bucket, b.options.customDomainRemedy())
	}
	if confirmsEncryption(begun) {
		b.encrypts.Store(true)
	} else if b.options.Protection.MustConfirm {
		_ = upload.Abort(ctx) // it is empty
		return nil, fmt.Errorf("%s does not confirm that it encrypts the objects; set the bucket's default encryption, "+
			"and remove %s", b.options.describe(), b.options.Settings.Encryption)
	}
	return upload, nil
}

func confirmsEncryption(begun *s3.CreateMultipartUploadOutput) bool {
	reply, ok := middleware.GetRawResponse(begun.ResultMetadata).(*smithyhttp.Response)
	return begun.ServerSideEncryption != "" || ok && reply.Header.Get("X-Oss-Server-Side-Encryption") != ""
}

type multipart struct {
	*Bucket
	key      string
	metadata Metadata
	id       *string
	parts    []types.CompletedPart
}

func (m *multipart) Append(ctx context.Context, body Body) error {
	h := &m.headers
	number := int32(len(m.parts) + 1)
	var sent *s3.UploadPartOutput
	err := m.withDigest(body, func(digest *string) (err error) {
		sent, err = m.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &m.options.Bucket, Key: &m.key, UploadId: m.id, PartNumber: &number,
			Body: body.Reader(), ContentLength: new(body.Len()), ContentMD5: digest,
			SSECustomerAlgorithm: h.customerAlgorithm, SSECustomerKey: h.customerKey, SSECustomerKeyMD5: h.customerKeyDigest,
		})
		return err
	})
	if err == nil {
		m.parts = append(m.parts, types.CompletedPart{PartNumber: &number, ETag: sent.ETag})
	}
	return m.options.explain(writeAction, m.key, err)
}

func (m *multipart) Complete(ctx context.Context) error {
	h := &m.headers
	_, err := m.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &m.options.Bucket, Key: &m.key, UploadId: m.id,
		MultipartUpload:      &types.CompletedMultipartUpload{Parts: m.parts},
		SSECustomerAlgorithm: h.customerAlgorithm, SSECustomerKey: h.customerKey, SSECustomerKeyMD5: h.customerKeyDigest,
	}, func(o *s3.Options) { o.HTTPClient = timedClient{m.transport, completeTimeout} })
	if m.isRetainedAlready(ctx, m.key, m.metadata, err) {
		_ = m.Abort(ctx) // if this fails, Unfinished finds the upload later
		return nil
	}
	return m.options.explain(writeAction, m.key, err)
}

func (m *multipart) Abort(ctx context.Context) error {
	_, err := m.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{
		Bucket: &m.options.Bucket, Key: &m.key, UploadId: m.id,
	})
	if errorCode(err) == noSuchUpload {
		return nil
	}
	return m.options.explain(writeAction, m.key, err)
}
