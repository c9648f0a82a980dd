package sink

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

// objectKey finds the key that an object can take without destroying another.
//
// The usual key holds only an offset, and an offset stands for other records once a topic has been created
// again or truncated. Kafka does not always show that this has happened. So the sink asks the bucket, and
// an object whose usual key is taken gets a key that only its own segment can have.
type objectKey struct {
	usual, extension string
	// metadata is the object's, as far as it is known while the segment is open.
	metadata segment.ObjectMetadata
	// mayReplace is nil unless an old object at the usual key is to be replaced.
	mayReplace func(segment.ObjectMetadata) bool

	// chosen is empty until choose has succeeded.
	chosen string
	// If another object has the usual key, existing describes it, and digest hashes our content for a comparison.
	existing store.Info
	digest   hash.Hash
}

// unique returns a key that is the same for each attempt at one segment, and differs for any other segment.
func (k *objectKey) unique() string {
	return fmt.Sprintf("%s.r%d%s", strings.TrimSuffix(k.usual, k.extension), k.metadata.Clock, k.extension)
}

func (k *objectKey) choose(ctx context.Context, shared *resources) error {
	if k.chosen != "" {
		return nil
	}
	found, err := shared.store.Stat(ctx, k.usual)
	metadata, _ := segment.ParseObjectMetadata(found.Metadata)
	switch {
	case connect.IsRetriable(err), ctx.Err() != nil && err != nil:
		return err
	case err != nil:
		shared.env.WarnOnce("The store does not tell whether a key is taken, so each object's name gets a suffix that no other can have; " +
			"for the usual names, grant s3:GetObject and s3:ListBucket")
		k.chosen = k.unique()
	case !found.Exists, metadata.SameSegment(k.metadata), k.mayReplace != nil && k.mayReplace(metadata):
		k.chosen = k.usual
	default:
		k.chosen = k.unique()
		k.existing = found
		k.digest = sha256.New()
	}
	return nil
}

// hashContent takes each piece of the content in turn.
func (k *objectKey) hashContent(body objectstore.Body) error {
	if k.digest == nil {
		return nil
	}
	_, err := io.Copy(k.digest, body.Reader())
	return err
}

// existingIsSame reports whether the existing object has the same bytes, as it may after a reset of the offsets.
func (k *objectKey) existingIsSame(ctx context.Context, bucket store.Store, size int64) (bool, error) {
	if k.digest == nil || k.existing.Size != size {
		return false, nil
	}
	content, err := bucket.Get(ctx, k.usual)
	if err != nil && (connect.IsRetriable(err) || ctx.Err() != nil) {
		return false, err
	}
	if err != nil { // such as an archived object
		return false, nil
	}
	defer content.Close()
	theirs := sha256.New()
	if _, err := io.Copy(theirs, content); err != nil {
		return false, connect.Retriable(fmt.Errorf("cannot read all of %s for now; nothing is lost: %w", k.usual, err))
	}
	return bytes.Equal(theirs.Sum(nil), k.digest.Sum(nil)), nil
}
