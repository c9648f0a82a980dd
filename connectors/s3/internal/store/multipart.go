package store

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

func (b *bucket) Begin(ctx context.Context, key, note string) (Upload, error) {
	p := &b.config.protection
	begun, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: &b.config.bucket, Key: &key, Metadata: metadata(note),
		ACL: p.acl, ServerSideEncryption: p.encryption, SSEKMSKeyId: p.kmsKey,
		SSECustomerAlgorithm: p.customerAlgorithm, SSECustomerKey: p.customerKey, SSECustomerKeyMD5: p.customerKeyDigest,
	})
	if b.isRetainedAlready(ctx, key, note, err) {
		return published{}, nil
	} else if err != nil {
		return nil, b.explain(writeAction, key, err)
	}
	if begun.UploadId == nil {
		return nil, fmt.Errorf("%s does not answer as an S3 store does; check %s", b.place(), b.config.names.endpoint)
	}
	upload := &multipart{bucket: b, key: key, note: note, id: begun.UploadId}
	// An endpoint that serves many buckets takes the key's first directory for one.
	if b.config.addressing == bucketImplied && begun.Bucket != nil && *begun.Bucket != b.config.bucket {
		_ = upload.Abort(ctx) // it is empty
		return nil, fmt.Errorf("the reply from %s is for bucket %s; %s", b.place(), *begun.Bucket, b.customDomainRemedy())
	}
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
	key, note string
	id        *string
	parts     []types.CompletedPart
}

func (m *multipart) Append(ctx context.Context, body Body) error {
	number, p := int32(len(m.parts)+1), &m.config.protection
	var sent *s3.UploadPartOutput
	err := m.withDigest(body, func(digest *string) (err error) {
		sent, err = m.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &m.config.bucket, Key: &m.key, UploadId: m.id, PartNumber: &number,
			Body: body.Reader(), ContentLength: new(body.Len()), ContentMD5: digest,
			SSECustomerAlgorithm: p.customerAlgorithm, SSECustomerKey: p.customerKey, SSECustomerKeyMD5: p.customerKeyDigest,
		})
		return err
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
	if m.isRetainedAlready(ctx, m.key, m.note, err) {
		_ = m.Abort(ctx) // the next owner of the partition aborts what is left
		return nil
	}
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
