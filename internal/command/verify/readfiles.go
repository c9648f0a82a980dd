package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/internal/table"
)

// maxReads is how many files are read at once.
const maxReads = 8

// fileLists holds the sorted keys of each table's files.
type fileLists map[*comparedTable][]string

func (c *comparison) listFiles(ctx context.Context) (fileLists, error) {
	c.progress.begin("Listing objects", "tables", int64(len(c.tables)))
	lists := fileLists{}
	for _, t := range c.tables {
		keys, err := c.scope.files.List(ctx, t.Name)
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
		if !known[c.scope.files.KafkaTopic(key)] {
			return fmt.Errorf("%s is from a source that was not named, and its rows do not say so; name all sources, and add name to add.fields", key)
		}
	}
	return nil
}

// readFiles stores the rows of all files, those of the old files first.
func (c *comparison) readFiles(ctx context.Context, old, all fileLists) error {
	var total int
	for t, keys := range all {
		t.result.Objects = len(keys)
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
	return c.scope.files.Lines(ctx, key, func(line []byte) error {
		rows, err := t.parse(line)
		if err != nil {
			t.addProblem(notJSON, func() string {
				return key + " has a line that is no row, on which queries fail too; delete that object, and repair"
			})
		}
		return c.addLanded(t, rows, from)
	})
}

func (c *comparison) addLanded(t *comparedTable, rows []table.Row, from origin) error {
	for _, r := range rows {
		if e := t.landedEntry(r, from); e != nil {
			if err := c.store.add(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// parse returns the rows that a line adds or removes.
func (t *comparedTable) parse(line []byte) ([]table.Row, error) {
	if t.countsRows {
		return t.ParseRows(line)
	}
	r, err := t.ParseRow(line)
	if r == nil {
		return nil, err
	}
	return []table.Row{r}, nil
}

// landedEntry returns nil for a row that does not count, or that cannot be compared.
func (t *comparedTable) landedEntry(r table.Row, from origin) *entry {
	id := t.Metadata.ShardOf(r)
	s := t.shards[id]
	if s == nil {
		t.addProblem(unknownShard, func() string {
			return fmt.Sprintf("they are from tables that the named sources do not capture, such as %q; "+
				"name every source that lands here, or move the objects of other tables away", strings.Trim(id.String(), " ."))
		})
		return nil
	}
	if t.Metadata.IsBelow(r, s.Floor) {
		return nil
	}
	return s.entryOf(r, s.layoutOf(r), from)
}
