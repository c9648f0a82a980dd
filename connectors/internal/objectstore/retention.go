package objectstore

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"
	"strings"

	"github.com/millrace-cdc/millrace/internal/awsauth"
)

// withDigest sends a body, with its Content-MD5 if the options or the bucket ask for one.
// An Amazon bucket with Object Lock needs it, and shows that only by refusing a body. Other buckets are spared the hashing.
func (b *Bucket) withDigest(body Body, send func(digest *string) error) error {
	if !b.options.SendDigest && !b.needsDigest.Load() {
		if err := send(nil); !asksForDigest(err) {
			return err
		}
		b.needsDigest.Store(true)
	}
	hash := md5.New()
	_, _ = io.Copy(hash, body.Reader()) // a body that cannot be read fails the request too
	return send(new(base64.StdEncoding.EncodeToString(hash.Sum(nil))))
}

// asksForDigest knows MinIO's code, and Amazon's message, since its code InvalidRequest has many causes.
func asksForDigest(err error) bool {
	reply := awsauth.ReplyOf(err)
	return reply.Code == "MissingContentMD5" || reply.Code == "InvalidRequest" && strings.Contains(strings.ToLower(reply.Message), "content-md5")
}

// isRetainedAlready reports whether a write failed only because an earlier attempt at it had succeeded, which equal
// metadata shows. OSS's retention policy forbids overwriting an object, whereas Amazon's Object Lock adds a version.
func (b *Bucket) isRetainedAlready(ctx context.Context, key string, metadata Metadata, err error) bool {
	if errorCode(err) != fileImmutable || len(metadata) == 0 {
		return false
	}
	stored, err := b.Stat(ctx, key)
	if err != nil {
		return false
	}
	for name, value := range metadata {
		if stored.Metadata[name] != value {
			return false
		}
	}
	return true
}

// retainedUpload is the upload of an object that is there already.
type retainedUpload struct{}

func (retainedUpload) Append(context.Context, Body) error { return nil }
func (retainedUpload) Complete(context.Context) error     { return nil }
func (retainedUpload) Abort(context.Context) error        { return nil }
