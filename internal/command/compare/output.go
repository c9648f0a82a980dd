package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// output takes the records of our source, and puts them on the board in place of Kafka. It implements [connect.SourceOutput].
type output struct {
	board   *board
	encoder *encoder
	// trials encodes the records that are made up here, so that a transform which keeps state sees only the real ones.
	trials      *encoder
	fields      *fieldReader
	live        release
	differences []connect.JavaDifference
	// tolerant is errors.tolerance=all.
	tolerant bool
	// caughtUp is set once the source has passed the changes from before the comparison began.
	caughtUp atomic.Bool

	batch connect.SourceBatch
	// table and origin are those of the last change. Its tombstone has no source block.
	table, origin string
	volatile      connect.PlanCache[recordShape, paths]
}

// recordShape is what decides where the transforms put a record's fields.
type recordShape struct {
	topic, operation string
	schema           *connect.Schema
}

func (o *output) Emit(ctx context.Context, _ int, fill func(*connect.SourceBatch) error) (err error) {
	defer o.batch.Reset()
	o.batch.Drain = func() {
		if err == nil {
			err = o.board.awaitRoom(ctx)
		}
		for i := 0; err == nil && i < len(o.batch.Records); i++ {
			err = o.add(o.batch.Records[i])
		}
	}
	fillErr := fill(&o.batch)
	o.batch.Drain()
	if err != nil || fillErr != nil {
		return cmp.Or(err, fillErr)
	}
	for _, position := range o.batch.Positions {
		o.board.advance(position.Offset)
	}
	return nil
}

func (o *output) Sync(context.Context) error { return nil }

func (o *output) add(r connect.Record) error {
	o.noteOrigin(&r)
	transformed := r
	m, err := o.encoder.encode(&o.batch.Arena, &transformed)
	switch {
	case err != nil && (!o.tolerant || connect.IsFatal(err) || connect.IsRetriable(err)):
		return fmt.Errorf("a record of %s: %w", o.table, err)
	case err != nil || m == nil:
		return nil //nolint:nilerr // A task would skip it too. If Java has it, that shows as a difference.
	}
	o.board.addOurs(&entry{
		partition: connect.TopicPartition{Topic: m.topic, Partition: transformed.Partition},
		// Java's records are searched by their time, which finds them only if it is the time of their writing.
		optional: transformed.Timestamp != connect.NoTimestamp && !o.caughtUp.Load(),
		body:     m, table: o.table, origin: o.origin,
	}, o.variants(r), o.volatileFields(r))
	return nil
}

func (o *output) noteOrigin(r *connect.Record) {
	source := sourceBlock(r)
	if r.Value.IsNull() {
		return
	}
	o.table, o.origin = topicRow(r.Topic), ""
	if source != nil {
		o.origin = source.Get(debezium.SourceFile).Text() + ":" + strconv.FormatInt(source.Get(debezium.SourcePos).Int(), 10)
	}
	if debezium.ChangeEvent(r) != nil {
		o.table = source.Get(debezium.SourceDatabase).Text() + "." + source.Get(debezium.SourceTable).Text()
	}
}

// variants predicts Java's message. Only a record of Java's that equals the prediction in every field counts as deliberately different.
func (o *output) variants(r connect.Record) (variants []variant) {
	for _, difference := range o.differences {
		altered, differs := difference.Apply(r)
		if !differs {
			continue
		}
		r = altered
		m, err := o.trials.encode(&o.batch.Arena, &altered)
		if err == nil && m != nil {
			variants = append(variants, variant{difference.ID, m})
		}
	}
	return variants
}

// volatileFields finds the fields that differ between any two runs, by encoding the record as another run would make it.
func (o *output) volatileFields(r connect.Record) paths {
	shape := recordShape{topic: r.Topic, schema: r.ValueSchema}
	if event := debezium.ChangeEvent(&r); event != nil {
		shape.operation = debezium.Operation(event)
	}
	volatile, _ := o.volatile.Get(shape, func(recordShape) (paths, error) {
		volatile := paths{}
		for _, sample := range []connect.Record{r, asInsert(r)} {
			again := inAnotherRun(sample, o.live)
			first, firstErr := o.trials.encode(&o.batch.Arena, &sample)
			second, secondErr := o.trials.encode(&o.batch.Arena, &again)
			if errors.Join(firstErr, secondErr) != nil || first == nil || second == nil {
				continue
			}
			for _, d := range o.fields.diff(first, second, nil) {
				// A whole key or value that is not JSON would hide the row along with the time.
				volatile[d.path] = d.path != "key" && d.path != "value"
			}
		}
		return volatile, nil
	})
	return volatile
}
