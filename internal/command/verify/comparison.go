package verify

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/internal/table"
)

// scope says which rows are compared.
type scope struct {
	// Either files or mirror is nil.
	files  table.Files
	mirror table.Mirror
	policy *table.GapPolicy
	keys   keyLimits
}

// comparison gathers the rows of MySQL and of the files, and finds the keys in which they differ.
type comparison struct {
	scope    scope
	tables   []*comparedTable
	shards   []*comparedShard
	store    *digestStore
	progress *progress
}

// newComparison starts without tables. The caller closes it.
func newComparison(s scope, bar *progress) *comparison {
	return &comparison{scope: s, store: newDigestStore(), progress: bar}
}

func (c *comparison) close() { c.store.close() }

// addTable fails, with the cause and the remedy, if the table cannot be compared.
func (c *comparison) addTable(t *table.Table) error {
	check := t.CheckLatest
	if t.CountsRows() {
		check = t.CheckChanges
	}
	if err := check(); err != nil {
		return err
	}
	compared := &comparedTable{
		Table: t, shards: map[table.ShardID]*comparedShard{}, countsRows: t.CountsRows(), listed: map[differenceKind]int{},
		result: newTableResult(t.Name), problemsByKind: map[problemKind]int{},
	}
	var shards []*comparedShard
	for _, shard := range t.Shards {
		s := newComparedShard(compared, shard, len(c.shards)+len(shards))
		s.keepsRemovedRows = c.scope.policy.KeepsRemovedRows(shard.ID.Name())
		if c.scope.mirror != nil {
			s.canonical = c.scope.mirror.Canonical
		}
		var err error
		s.within, err = c.scope.keys.rangeOf(s)
		if err != nil && !shard.Dropped {
			return err
		} else if err != nil { // Its key was another, and all its rows are dead in any case.
			s.within = keyRange{}
		}
		compared.shards[t.Metadata.LandedID(shard.ID)] = s
		shards = append(shards, s)
	}
	c.tables, c.shards = append(c.tables, compared), append(c.shards, shards...)
	return nil
}

func (c *comparison) modelTables() (tables []*table.Table) {
	for _, t := range c.tables {
		tables = append(tables, t.Table)
	}
	return tables
}

// differences visits each key that differs.
func (c *comparison) differences(ctx context.Context, visit func(*difference) error) error {
	c.progress.begin("Comparing", "parts", storeFiles)
	newTally := func(key []byte) tally {
		switch countsRows, isMirror := c.shards[shardNumber(key)].countsRows, c.scope.mirror != nil; {
		case countsRows && isMirror:
			return &mirroredCount{}
		case countsRows:
			return &rowCount{}
		case isMirror:
			return &mirroredKey{}
		}
		return &keyState{}
	}
	return c.store.mismatches(ctx, newTally, c.progress.advance, func(key []byte, m mismatch) error {
		s := c.shards[shardNumber(key)]
		if m.kind == undeleted && s.keepsRemovedRows {
			return nil
		}
		d := &difference{kind: m.kind, shard: s, key: keyValues(key), rows: m.rows}
		if m.kind == stale {
			d.columns = s.differingColumns(m.mysqlDigest, m.landedDigest)
		}
		return visit(d)
	})
}

// comparedTable is a table, and what was found in it.
type comparedTable struct {
	*table.Table
	// shards are found by as much of their names as the rows hold.
	shards map[table.ShardID]*comparedShard
	// countsRows is that of [table.Table.CountsRows].
	countsRows bool
	// readErr is why a shard could not be read from MySQL.
	readErr error
	// changed means that the table was truncated, altered or reloaded during the comparison.
	changed bool
	// listed counts the differences that were printed.
	listed map[differenceKind]int

	// mu guards the result's problems while files are read.
	mu     sync.Mutex
	result *tableResult
	// problemsByKind has the place of each kind among the result's problems.
	problemsByKind map[problemKind]int
}

// problemKind groups the rows that cannot be compared.
type problemKind int

const (
	notJSON problemKind = iota
	unknownShard
	unreadableKey
	unreadableValue
)

// addProblem counts a row that cannot be compared. cause is called for the first row of each kind.
func (t *comparedTable) addProblem(kind problemKind, cause func() string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i, known := t.problemsByKind[kind]
	if !known {
		i = len(t.result.Problems)
		t.problemsByKind[kind] = i
		t.result.Problems = append(t.result.Problems, problem{Cause: cause()})
	}
	t.result.Problems[i].Rows++
}

// addSuspects takes those of all tables.
func (t *comparedTable) addSuspects(suspects []table.Suspect) {
	for _, s := range suspects {
		if s.Table == t.Name {
			t.result.Suspects = append(t.result.Suspects, suspect{Shard: shardName(s.Shard), Kind: s.Suspicion.Kind, Cause: s.Suspicion.Cause})
		}
	}
}

// needsAnotherRound reports whether a fault was found that a change during the comparison could have caused.
func (t *comparedTable) needsAnotherRound() bool {
	return t.changed && (t.readErr != nil || t.result.differs() || len(t.result.Problems) > 0)
}
