package store

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"
	"strings"
)

// withDigest sends a body, with its Content-MD5 if the config or the bucket asks for one.
// A bucket of Amazon's with Object Lock does, and says so only by refusing; the others are spared the hashing.
func (b *bucket) withDigest(body Body, send func(digest *string) error) error {
	if !b.config.sendDigest && !b.needsDigest.Load() {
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
	return errorCode(err) == "MissingContentMD5" || strings.Contains(strings.ToLower(errorMessage(err)), "content-md5") && errorCode(err) == "InvalidRequest"
}

// isRetainedAlready reports whether a write failed only because the same one had been made before.
// OSS's retention policy forbids overwriting, where Object Lock adds a version.
func (b *bucket) isRetainedAlready(ctx context.Context, key, note string, err error) bool {
	if errorCode(err) != fileImmutable || note == "" {
		return false
	}
	stored, err := b.Note(ctx, key)
	return err == nil && stored == note
}

// published is the upload of an object that is there already.
type published struct{}

func (published) Append(context.Context, Body) error { return nil }
func (published) Complete(context.Context) error     { return nil }
func (published) Abort(context.Context) error        { return nil }
