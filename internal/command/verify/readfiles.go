package verify

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxReads is how many files are read at once.
const maxReads = 8

// fileLists holds the sorted keys of each table's files.
type fileLists map[*comparedTable][]string

func (c *comparison) listFiles(ctx context.Context) (fileLists, error) {
	c.progress.begin("Listing objects", "tables", int64(len(c.tables)))
	lists := fileLists{}
	for _, t := range c.tables {
		keys, err := c.files.List(ctx, t.Name)
		if err != nil {
			return nil, err
		}
		if err := c.checkTopics(t, keys); err != nil {
			return nil, err
		}
		slices.Sort(keys)
		lists[t] = keys
		c.progress.advance()
	}
	return lists, nil
}

// checkTopics refuses the files of another source, if its rows would be taken for those of a compared one.
func (c *comparison) checkTopics(t *comparedTable, keys []string) error {
	if t.Metadata.Server != "" {
		return nil
	}
	known := map[string]bool{"": true}
	for _, s := range t.Shards {
		known[s.Topic] = true
	}
	for _, key := range keys {
		if !known[c.files.KafkaTopic(key)] {
			return fmt.Errorf("%s is from a source that was not named, and its rows do not say so; name all sources, and add name to add.fields", key)
		}
	}
	return nil
}

// readFiles stores the rows of all files, those of the old files first.
func (c *comparison) readFiles(ctx context.Context, old, all fileLists) error {
	var total int
	for t, keys := range all {
		t.files = len(keys)
		total += len(keys)
	}
	c.progress.begin("Reading the files", "objects", int64(total))
	for _, t := range c.tables {
		byOrigin := map[origin][]string{}
		for _, key := range all[t] {
			from := fromNewFile
			if _, isOld := slices.BinarySearch(old[t], key); isOld {
				from = fromOldFile
			}
			byOrigin[from] = append(byOrigin[from], key)
		}
		for _, from := range []origin{fromOldFile, fromNewFile} {
			if err := c.readInParallel(ctx, t, byOrigin[from], from); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (c *comparison) readInParallel(ctx context.Context, t *comparedTable, keys []string, from origin) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxReads)
	for _, key := range keys {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return c.readFile(groupCtx, t, key, from) })
	}
	return group.Wait()
}

func (c *comparison) readFile(ctx context.Context, t *comparedTable, key string, from origin) error {
	defer c.progress.advance()
	return c.files.Lines(ctx, key, func(line []byte) error {
		r, err := t.ParseRow(line)
		if r == nil {
			return err
		}
		s := t.shards[t.Metadata.ShardOf(r)]
		if s == nil {
			t.uncompared.Add(1)
			return nil
		}
		return c.store.add(s.entryOf(r, s.layoutOf(r), from))
	})
}
