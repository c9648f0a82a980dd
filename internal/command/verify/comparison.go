package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/internal/table"
)

// comparison gathers the rows of MySQL and of the files, and reports the keys in which they differ.
type comparison struct {
	tables   []*comparedTable
	shards   []*comparedShard
	files    table.Files
	store    *digestStore
	out      io.Writer
	progress *progress
}

// comparedTable is a table, and the counts of what was found in it.
type comparedTable struct {
	*table.Table
	// shards are the live ones, by as much of their names as the rows hold.
	shards map[table.ShardID]*comparedShard

	rows, files, missing, stale, undeleted int
	// uncompared counts the landed rows that belong to none of the shards.
	uncompared atomic.Int64
}

// newComparison skips a table without a key, unless the user has named the tables. The caller closes it.
func newComparison(tables []*table.Table, named bool, files table.Files, out io.Writer, bar *progress) (*comparison, error) {
	c := &comparison{files: files, out: out, progress: bar}
	for _, t := range tables {
		switch err := t.CheckLatest(); {
		case errors.Is(err, table.ErrNoKey) && !named:
			c.printf("%s: not compared, since %v", t.Name, err)
		case err != nil:
			return nil, fmt.Errorf("%s cannot be compared, since %w", t.Name, err)
		default:
			c.addTable(t)
		}
	}
	if len(c.tables) == 0 {
		return nil, errors.New("no table can be compared")
	}
	var err error
	c.store, err = newDigestStore()
	return c, err
}

func (c *comparison) addTable(t *table.Table) {
	compared := &comparedTable{Table: t, shards: map[table.ShardID]*comparedShard{}}
	c.tables = append(c.tables, compared)
	for _, shard := range t.LiveShards() {
		s := newComparedShard(compared, shard, len(c.shards))
		compared.shards[t.Metadata.LandedID(shard.ID)] = s
		c.shards = append(c.shards, s)
	}
}

func (c *comparison) close() { c.store.close() }

func (c *comparison) printf(format string, args ...any) {
	c.progress.clear()
	fmt.Fprintf(c.out, format+"\n", args...)
}

// topics returns the Kafka topics of the shards.
func (c *comparison) topics() (topics []string) {
	for _, s := range c.shards {
		topics = append(topics, s.Topic)
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// alteredShard returns a shard that has other versions in the given tables than when the comparison began, or nil.
func (c *comparison) alteredShard(now []*table.Table) *comparedShard {
	versions := map[table.ShardID]int{}
	for _, t := range now {
		for _, s := range t.LiveShards() {
			versions[s.ID] = len(s.Versions)
		}
	}
	for _, s := range c.shards {
		if versions[s.ID] != len(s.Versions) {
			return s
		}
	}
	return nil
}

// report prints each key that differs and passes it to found. Then it prints a summary of each table.
func (c *comparison) report(ctx context.Context, found func(s *comparedShard, key []string) error) (differences int, _ error) {
	c.progress.begin("Comparing", "parts", storeFiles)
	err := c.store.differences(ctx, c.progress.advance, func(encodedKey []byte, mysql, landed *entry) error {
		number, key := splitKey(encodedKey)
		s := c.shards[number]
		switch {
		case mysql == nil:
			s.table.undeleted++
			c.printf("undeleted %s %s", s.ID, s.describeKey(key))
		case isAbsent(landed):
			s.table.missing++
			c.printf("missing   %s %s", s.ID, s.describeKey(key))
		default:
			s.table.stale++
			c.printf("stale     %s %s (%s)", s.ID, s.describeKey(key), strings.Join(s.differingColumns(mysql.digest, landed.digest), ", "))
		}
		differences++
		return found(s, key)
	})
	if err != nil {
		return differences, err
	}
	for _, t := range c.tables {
		c.printf("%s: %d rows in MySQL, %d objects; %d missing, %d stale, %d undeleted", t.Name, t.rows, t.files, t.missing, t.stale, t.undeleted)
		if n := t.uncompared.Load(); n > 0 {
			c.printf("%s: %d landed rows were not compared, being of dropped tables or of other sources", t.Name, n)
		}
	}
	return differences, nil
}
