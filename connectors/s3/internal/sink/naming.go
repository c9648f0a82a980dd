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
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

// naming finds the key that an object can take without destroying another.
//
// The usual key names only an offset, and an offset names other records once a topic has been created again
// or cut short. Nothing in Kafka need show that, and no record in the bucket may be lost to it. So the
// bucket is asked, and an object whose usual key is taken gets one that only its own cut can have.
type naming struct {
	usual, extension string
	// note is the object's, as far as it is known before the cut is sealed.
	note replace.Note
	// mayReplace is nil unless an old object at the usual key is to be replaced.
	mayReplace func(replace.Note) bool

	// key is empty until it is chosen.
	key string
	// occupant is the object at the usual key. digest is nil without one, and else sums up our own content.
	occupant store.Info
	digest   hash.Hash
}

// apart is the same for each attempt at one cut, and for no other cut.
func (n *naming) apart() string {
	return fmt.Sprintf("%s.r%d%s", strings.TrimSuffix(n.usual, n.extension), n.note.Clock, n.extension)
}

func (n *naming) choose(ctx context.Context, s *shared) error {
	if n.key != "" {
		return nil
	}
	found, err := s.store.Stat(ctx, n.usual)
	switch note, _ := replace.ParseNote(found.Metadata); {
	case connect.IsRetriable(err), ctx.Err() != nil && err != nil:
		return err
	case err != nil:
		s.env.WarnOnce("The store does not tell whether a key is taken, so each object's name gets a suffix that no other can have; " +
			"for the usual names, grant s3:GetObject and s3:ListBucket")
		n.key = n.apart()
	case !found.Exists, note.SameCut(n.note), n.mayReplace != nil && n.mayReplace(note):
		n.key = n.usual
	default:
		n.key, n.occupant, n.digest = n.apart(), found, sha256.New()
	}
	return nil
}

// add takes each piece of the content in turn.
func (n *naming) add(body objectstore.Body) error {
	if n.digest == nil {
		return nil
	}
	_, err := io.Copy(n.digest, body.Reader())
	return err
}

// isInPlace reports whether the occupant has the same bytes, as it may after a reset of the offsets.
func (n *naming) isInPlace(ctx context.Context, bucket store.Store, size int64) (bool, error) {
	if n.digest == nil || n.occupant.Size != size {
		return false, nil
	}
	content, err := bucket.Get(ctx, n.usual)
	if err != nil && (connect.IsRetriable(err) || ctx.Err() != nil) {
		return false, err
	} else if err != nil { // such as an archived object
		return false, nil
	}
	defer content.Close()
	theirs := sha256.New()
	if _, err := io.Copy(theirs, content); err != nil {
		return false, connect.Retriable(fmt.Errorf("cannot read all of %s for now; nothing is lost: %w", n.usual, err))
	}
	return bytes.Equal(theirs.Sum(nil), n.digest.Sum(nil)), nil
}
