package state

import (
	"context"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// SourceOffsets is one connector's offsets.
type SourceOffsets struct {
	Connector string
	// Shared is the worker's topic.
	Shared *OffsetStore
	// Own is the connector's offsets.storage.topic, or nil. It is read and written
	// first, and Shared keeps a copy.
	Own *OffsetStore
}

func (o SourceOffsets) stores() []*OffsetStore {
	if o.Own == nil {
		return []*OffsetStore{o.Shared}
	}
	return []*OffsetStore{o.Own, o.Shared}
}

func (o SourceOffsets) readToEnd(ctx context.Context) error {
	for _, store := range o.stores() {
		if err := store.ReadToEnd(ctx); err != nil {
			return kafka.ForTask(err)
		}
	}
	return nil
}

// Offset implements [connect.OffsetReader].
func (o SourceOffsets) Offset(ctx context.Context, partition connect.SourcePartition) (connect.SourceOffset, error) {
	key, err := offsetKey(o.Connector, partition)
	if err != nil {
		return nil, err
	}
	if err := o.readToEnd(ctx); err != nil {
		return nil, err
	}
	return o.lookup(key)
}

func (o SourceOffsets) lookup(key string) (offset connect.SourceOffset, err error) {
	for _, store := range o.stores() {
		offset, err = store.lookup(o.Connector, key)
		if offset != nil || err != nil {
			break
		}
	}
	return offset, err
}

// All returns the position of each source partition that has one. Where a hand
// edit has left an offset unusable, it is nil.
func (o SourceOffsets) All(ctx context.Context) ([]connect.SourcePosition, error) {
	if err := o.readToEnd(ctx); err != nil {
		return nil, err
	}
	partitions := map[string]connect.SourcePartition{}
	for _, store := range o.stores() {
		maps.Copy(partitions, store.partitionsOf(o.Connector))
	}
	var positions []connect.SourcePosition
	for _, key := range slices.Sorted(maps.Keys(partitions)) {
		if offset, unusable := o.lookup(key); offset != nil || unusable != nil {
			positions = append(positions, connect.SourcePosition{Partition: partitions[key], Offset: offset})
		}
	}
	return positions, nil
}

// Write stores positions, in which a nil offset deletes.
func (o SourceOffsets) Write(ctx context.Context, positions []connect.SourcePosition) error {
	stores := o.stores()
	// A deletion reaches the copy first, or a failure between the two writes would bring the old offset back.
	if slices.ContainsFunc(positions, func(p connect.SourcePosition) bool { return p.Offset == nil }) {
		slices.Reverse(stores)
	}
	for _, store := range stores {
		if err := store.write(ctx, o.Connector, positions); err != nil {
			return err
		}
	}
	return nil
}

// Messages encodes positions for a task to write within its own transaction.
func (o SourceOffsets) Messages(positions []connect.SourcePosition) ([]*kafka.Message, error) {
	return o.stores()[0].messages(o.Connector, positions)
}

// Mirror copies to the worker's topic what a transaction wrote to the connector's own.
func (o SourceOffsets) Mirror(ctx context.Context, positions []connect.SourcePosition) error {
	if o.Own == nil {
		return nil
	}
	return o.Shared.write(ctx, o.Connector, positions)
}
