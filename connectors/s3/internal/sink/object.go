package sink

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/cut"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/format"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

const (
	// A store takes 10,000 parts. An object has at most this many full ones, and
	// as many small ones, however short of memory its replay is.
	maxParts = 4000
	// objectOverhead stands for an object's own fields, key and map entry.
	objectOverhead = 896
	abortTimeout   = 5 * time.Second
)

// object is one object on its way to the store. It belongs to the task's
// goroutine until it is sealed, and then to its partition's publisher.
type object struct {
	*shared
	naming
	schema   *connect.Schema
	offsets  cut.Offsets
	contents store.Contents
	// secondary means that it holds the keys or headers of another object's records.
	secondary bool

	// Rows wait for the packer, unless the format has none.
	packer   format.Packer
	rows     spool.Buffer
	rowCount int64
	content  spool.Buffer
	fixed    int64 // memory that cannot be spilled
	sent     int64 // bytes handed over as parts
	parts    int

	// Parts go up one after another. upload and partErr belong to their
	// goroutines until lastPart is closed.
	lastPart chan struct{}
	upload   objectstore.Upload
	partErr  error
}

func newObject(s *shared, name naming, f format.Format, schema *connect.Schema) (_ *object, err error) {
	o := &object{shared: s, naming: name, schema: schema, rows: s.pool.NewBuffer(), content: s.pool.NewBuffer()}
	o.packer, err = f.NewPacker(&o.content, schema)
	return o, err
}

func (o *object) setFixed(n int64) {
	o.pool.Hold(n - o.fixed)
	o.fixed = n
}

// spillable returns the memory that spill would free.
func (o *object) spillable() int64 { return o.rows.Usage().Memory + o.content.Usage().Memory }

func (o *object) spill() error {
	if err := o.rows.Spill(); err != nil {
		return err
	}
	return o.content.Spill()
}

// size counts rows that are not packed yet at their plain size.
func (o *object) size() int64 { return o.sent + o.content.Len() + o.rows.Len() }

func (o *object) append(offset int64, row []byte) error {
	o.contents.Records++
	if o.contents.Records == 1 {
		o.contents.FirstOffset = offset
		o.setFixed(objectOverhead)
	}
	o.contents.LastOffset = offset
	o.offsets.Add(offset)
	if o.packer == nil {
		_, _ = o.content.Write(row) // a buffer never fails
		return nil
	}
	_, _ = o.rows.Write(row)
	o.rowCount++
	if o.rows.Len() < o.packer.BlockSize() {
		return nil
	}
	return o.pack(false)
}

func (o *object) pack(last bool) error {
	o.packing <- struct{}{}
	defer func() { <-o.packing }()
	if err := o.packer.Pack(format.Block{Rows: o.rows.Reader(), Count: o.rowCount, Last: last}); err != nil {
		return fmt.Errorf("cannot encode %s: %w", o.usual, err)
	}
	o.rows.Free()
	o.rowCount = 0
	o.setFixed(objectOverhead + o.packer.MemoryHeld())
	return nil
}

func (o *object) full() bool { return o.sent >= maxParts*o.config.partSize }

// canSendEarly reports whether the content would do as a part before it is full.
func (o *object) canSendEarly() bool {
	return o.content.Len() >= objectstore.MinPartSize && o.parts < maxParts
}

// sendPart uploads the content in the background. That needs no cut, since no
// reader sees a part.
func (o *object) sendPart(ctx context.Context) {
	body := o.content.Take()
	o.sent += body.Len()
	o.parts++
	previous, done := o.lastPart, make(chan struct{})
	o.lastPart = done
	o.env.Go(func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		if o.partErr == nil {
			// After a panic, too, the object must not be published without this part.
			o.partErr = connect.Guard(func() error { return o.request(ctx, func() error { return o.appendPart(ctx, &body) }) })
			o.fail(ctx, o.partErr)
		}
		body.Free()
		o.signal()
	})
}

func (o *object) appendPart(ctx context.Context, body objectstore.Body) (err error) {
	if o.upload == nil {
		if err := o.choose(ctx, o.shared); err != nil {
			return err
		}
		o.upload, err = o.store.Begin(ctx, o.key, o.note.String())
		if err != nil {
			return err
		}
	}
	if err := o.add(body); err != nil {
		return err
	}
	return o.upload.Append(ctx, body)
}

func (o *object) awaitParts() {
	if o.lastPart != nil {
		<-o.lastPart
	}
}

// publish makes the object visible, and frees what it holds.
func (o *object) publish(ctx context.Context, note replace.Note) error {
	o.awaitParts()
	if o.partErr != nil {
		return o.partErr
	}
	return o.request(ctx, func() error {
		if o.packer != nil {
			if err := o.pack(true); err != nil {
				return err
			}
		}
		if err := o.send(ctx, note); err != nil {
			return err
		}
		o.metrics.published(o.contents.Records, o.size())
		o.upload = nil
		o.free()
		o.signal()
		return o.store.Tag(ctx, o.key, o.contents)
	})
}

func (o *object) send(ctx context.Context, note replace.Note) error {
	if err := o.choose(ctx, o.shared); err != nil {
		return err
	}
	if err := o.add(&o.content); err != nil {
		return err
	}
	if inPlace, err := o.isInPlace(ctx, o.store, o.size()); err != nil {
		return err
	} else if inPlace {
		o.key = o.usual
		o.abort(ctx)
		return nil
	}
	if o.occupant.Exists {
		o.env.Logger.Info("An object with other content has the usual name, and stays", "usual", o.usual, "key", o.key)
	}
	if o.upload == nil {
		return o.store.Put(ctx, o.key, note.String(), &o.content)
	}
	if o.content.Len() > 0 {
		if err := o.upload.Append(ctx, &o.content); err != nil {
			return err
		}
	}
	return o.upload.Complete(ctx)
}

func (o *object) free() {
	o.rows.Free()
	o.content.Free()
	o.setFixed(0)
}

// discard frees what an object holds here and in the store, if anything.
func (o *object) discard(ctx context.Context) {
	o.awaitParts()
	o.free()
	o.abort(ctx)
}

func (o *object) abort(ctx context.Context) {
	if o.upload == nil {
		return
	}
	if err := o.upload.Abort(ctx); err != nil {
		o.env.Logger.Warn("An unfinished upload stays in the bucket for now", "key", o.key, "error", err)
	}
}
