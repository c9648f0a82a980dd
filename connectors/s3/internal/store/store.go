// Package store reaches a bucket through S3's protocol.
package store

import (
	"context"
	"io"
	"log/slog"

	"github.com/millrace-cdc/millrace/connect"
)

// MinPartSize is the least that any part but an upload's last may hold.
const MinPartSize = 5 << 20

// Body is the content of an object or a part.
type Body interface {
	// Reader starts at the beginning. Being able to seek, it can be signed and
	// sent again without chunked encoding.
	Reader() *io.SectionReader
	Len() int64
}

// Store is one bucket. It is safe for concurrent use. An error that may pass by
// itself is [connect.Retriable], and leaves it open whether the request took effect.
type Store interface {
	Bucket() string
	// Put publishes an object, in place of any with the same key. note is a short
	// ASCII text that is kept with it.
	Put(ctx context.Context, key, note string, body Body) error
	// Begin starts an object that is sent in parts.
	Begin(ctx context.Context, key, note string) (Upload, error)
	// Tag describes a published object in its tags, if the config asks for that.
	Tag(ctx context.Context, key string, contents Contents) error

	// List visits the key of each object below prefix.
	List(ctx context.Context, prefix string, visit func(key string)) error
	// Get returns an object's content, which the caller closes.
	Get(ctx context.Context, key string) (io.ReadCloser, error)
	// Stat returns the zero Info for an object that does not exist.
	Stat(ctx context.Context, key string) (Info, error)
	// Note returns "" for an object that has none, or is gone.
	Note(ctx context.Context, key string) (string, error)
	// Delete succeeds for an object that is gone, too.
	Delete(ctx context.Context, key string) error
	// Unfinished visits the bucket's uploads, whoever began them. They can only be aborted.
	Unfinished(ctx context.Context, visit func(key string, upload Upload)) error
	Close()
}

// Info describes an object.
type Info struct {
	Exists bool
	Size   int64
	Note   string
}

// Browser is a [Store] that can also be looked through.
type Browser interface {
	Store
	// Search is List up to the first key for which visit returns true.
	Search(ctx context.Context, prefix string, visit func(key string) (found bool)) (found bool, err error)
	// Directories lists those just below prefix, each with the prefix and a final slash.
	Directories(ctx context.Context, prefix string) ([]string, error)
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

// Contents are the records of an object.
type Contents struct{ FirstOffset, LastOffset, Records int64 }

// Upload is an object that no reader sees until it is complete. It is for one
// goroutine at a time.
type Upload interface {
	// Append sends the next part.
	Append(ctx context.Context, body Body) error
	// Complete publishes the object, in place of any with the same key.
	Complete(ctx context.Context) error
	// Abort frees the parts. It does nothing to a published object.
	Abort(ctx context.Context) error
}
