package sink

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

// maxParts keeps an object within the 10,000 parts that a store takes. It has at most this many
// full parts, and as many small ones, however short of memory the task is during a replay.
const maxParts = 4000

// object is one object on its way to the store. It belongs to the task's goroutine
// while its segment is open, and then to its partition's publisher.
type object struct {
	*resources
	key      objectKey
	buffer   objectBuffer
	schema   *connect.Schema
	offsets  segment.OffsetHash
	contents store.Contents
	// secondary means that it holds the keys or headers of another object's records.
	secondary bool

	// Each part has a goroutine, which waits for that of the part before. Until lastPartDone
	// is closed, only those goroutines may use upload and partErr, or change key.
	parts        int
	lastPartDone chan struct{}
	upload       objectstore.Upload
	partErr      error
}

func (o *object) append(offset int64, row []byte) error {
	if o.contents.Records == 0 {
		o.contents.FirstOffset = offset
	}
	o.contents.Records++
	o.contents.LastOffset = offset
	o.offsets.Add(offset)
	if err := o.buffer.append(row); err != nil {
		return o.cannotEncode(err)
	}
	return nil
}

func (o *object) cannotEncode(cause error) error {
	return fmt.Errorf("cannot encode %s: %w", o.key.usual, cause)
}

func (o *object) full() bool { return o.buffer.taken >= maxParts*o.config.partSize }

// canSendEarly reports whether the store would take the content as a part, although it is below s3.part.size.
func (o *object) canSendEarly() bool {
	return o.buffer.content.Len() >= objectstore.MinPartSize && o.parts < maxParts
}

// sendPart uploads the content so far in the background. The segment need not be recorded first, since no reader sees a part.
func (o *object) sendPart(ctx context.Context) {
	body := o.buffer.takePart()
	o.parts++
	previousDone := o.lastPartDone
	done := make(chan struct{})
	o.lastPartDone = done
	o.env.Go(func() {
		defer close(done)
		if previousDone != nil {
			<-previousDone
		}
		if o.partErr == nil {
			// Guard turns a panic into an error, so that the object is not published without this part.
			o.partErr = connect.Guard(func() error {
				return o.supervisor.request(ctx, func() error { return o.uploadPart(ctx, &body) })
			})
			o.supervisor.fail(ctx, o.partErr)
		}
		body.Free()
		o.supervisor.reportProgress()
	})
}

func (o *object) uploadPart(ctx context.Context, body objectstore.Body) (err error) {
	if o.upload == nil {
		if err := o.key.choose(ctx, o.resources); err != nil {
			return err
		}
		o.upload, err = o.store.Begin(ctx, o.key.chosen, o.key.metadata.String())
		if err != nil {
			return err
		}
	}
	if err := o.key.hashContent(body); err != nil {
		return err
	}
	return o.upload.Append(ctx, body)
}

func (o *object) awaitParts() {
	if o.lastPartDone != nil {
		<-o.lastPartDone
	}
}

// publish makes the object visible, and frees what it holds.
func (o *object) publish(ctx context.Context, metadata segment.ObjectMetadata) error {
	o.awaitParts()
	if o.partErr != nil {
		return o.partErr
	}
	return o.supervisor.request(ctx, func() error {
		if err := o.buffer.finish(); err != nil {
			return o.cannotEncode(err)
		}
		if err := o.uploadRest(ctx, metadata); err != nil {
			return err
		}
		o.metrics.published(o.contents.Records, o.buffer.size())
		o.upload = nil
		o.buffer.free()
		o.supervisor.reportProgress()
		return o.store.Tag(ctx, o.key.chosen, o.contents)
	})
}

// uploadRest sends what is left of the content and completes the object, unless the bucket has it already.
func (o *object) uploadRest(ctx context.Context, metadata segment.ObjectMetadata) error {
	rest := &o.buffer.content
	if err := o.key.choose(ctx, o.resources); err != nil {
		return err
	}
	if err := o.key.hashContent(rest); err != nil {
		return err
	}
	same, err := o.key.existingIsSame(ctx, o.store, o.buffer.size())
	if err != nil {
		return err
	}
	if same {
		o.key.chosen = o.key.usual
		o.abort(ctx)
		return nil
	}
	if o.key.existing.Exists {
		o.env.Logger.Info("An object with other content has the usual name, and stays", "usual", o.key.usual, "key", o.key.chosen)
	}
	if o.upload == nil {
		return o.store.Put(ctx, o.key.chosen, metadata.String(), rest)
	}
	if rest.Len() > 0 {
		if err := o.upload.Append(ctx, rest); err != nil {
			return err
		}
	}
	return o.upload.Complete(ctx)
}

// discard frees what an unpublished object holds, here and in the store.
func (o *object) discard(ctx context.Context) {
	o.awaitParts()
	o.buffer.free()
	o.abort(ctx)
}

func (o *object) abort(ctx context.Context) {
	if o.upload == nil {
		return
	}
	if err := o.upload.Abort(ctx); err != nil {
		o.env.Logger.Warn("An unfinished upload stays in the bucket for now", "key", o.key.chosen, "error", err)
	}
}
