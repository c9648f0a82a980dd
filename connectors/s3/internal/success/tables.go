package success

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

// tableFinder finds the directories that a sink writes to. Transforms may route a topic
// anywhere, but an object is named after the topic that was read.
type tableFinder struct {
	names  *partition.Names
	bucket store.Browser
	// isOurs says of a directory just below topics.dir whether it is one of ours, or another sink's.
	isOurs map[string]bool
	// topics are those that the sink read when isOurs was filled in. If they change, other sinks' directories are looked at again.
	topics map[string]bool
}

// find returns directories with a final slash. levels is how many more lie below each.
func (f *tableFinder) find(ctx context.Context, partitions map[connect.TopicPartition]connect.Extent, levels int) ([]string, error) {
	topics := map[string]bool{}
	for tp, extent := range partitions {
		if extent.End > 0 {
			topics[tp.Topic] = true
		}
	}
	if !maps.Equal(topics, f.topics) {
		maps.DeleteFunc(f.isOurs, func(_ string, ours bool) bool { return !ours })
		f.topics = topics
	}
	tops, err := f.bucket.Directories(ctx, f.names.Prefix())
	if err != nil {
		return nil, err
	}
	tables := map[string]bool{}
	for _, top := range tops {
		if f.names.IsReserved(top) {
			continue
		}
		if ours, known := f.isOurs[top]; ours {
			tables[top] = true
		} else if !known {
			if err := f.search(ctx, top, levels, tables); err != nil {
				return nil, err
			}
		}
	}
	return slices.Sorted(maps.Keys(tables)), nil
}

// search adds the table directories at or below top. It stops at the sink's first object,
// unless a routed topic's name has slashes, which puts its directory deeper.
func (f *tableFinder) search(ctx context.Context, top string, levels int, tables map[string]bool) error {
	var deeper bool
	ours, err := f.bucket.Search(ctx, top, func(key string) bool {
		parts := strings.SplitAfter(key, "/")
		tp, _, named := f.names.Origin(key)
		table := strings.Join(parts[:max(len(parts)-levels-1, 0)], "")
		deeper = deeper || len(table) > len(top)
		if !named || !f.topics[tp.Topic] || len(table) < len(top) {
			return false
		}
		tables[table] = true
		return table == top
	})
	if err == nil && (ours || !deeper) {
		f.isOurs[top] = ours
	}
	return err
}
