package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Table is a captured table over the whole schema history.
type Table struct {
	Database, Name string
	// Versions are oldest first, and there is at least one.
	Versions []*Version
	// Dropped means that no table has this name today.
	Dropped bool

	columnsEver int
}

// Change is where and when a definition took effect.
type Change struct {
	// Rows of earlier versions lie before File and Pos in that server's binlog.
	File string
	Pos  int64
	// Any server's rows from before From are of earlier versions, and none from Until on.
	// Both are zero if unknown.
	From, Until time.Time
	// Recorded is when the connector read it. It is zero if unknown.
	Recorded time.Time
}

// entry is what is needed of a history record.
type entry struct {
	Source   struct{ Server string }
	Position struct {
		File, GTIDs string
		Pos         int64
		Seconds     int64 `json:"ts_sec"`
		Snapshot    any
	}
	Millis       int64 `json:"ts_ms"`
	DatabaseName string
	DDL          string
	TableChanges []struct{ Type string }
	Millrace     struct {
		SQLMode       ddl.SQLMode
		ServerCharset string
		Repeat        int
	}
}

func (r *replay) changeOf(e *entry) Change {
	c := Change{File: e.Position.File, Pos: e.Position.Pos}
	if e.Millis == 0 {
		return c
	}
	c.Recorded = time.UnixMilli(e.Millis)
	// Without commit times, a row has the time at which its statement began.
	slack := time.Minute
	if e.Position.GTIDs != "" && !r.server.MariaDB && r.server.Version >= 80000 {
		slack = time.Second
	}
	if ran := e.Position.Seconds; ran > 0 {
		c.From, c.Until = time.Unix(ran, 0).Add(-slack), time.UnixMilli(max(e.Millis, (ran+1)*1000)).Add(slack)
	}
	return c
}

// Tables returns every table that was ever captured, ordered by database and name.
func (s *Source) Tables(ctx context.Context) ([]*Table, error) {
	log, err := s.openHistory(ctx)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	return s.tablesIn(ctx, log)
}

func (s *Source) tablesIn(ctx context.Context, log connect.Log) ([]*Table, error) {
	today, found, err := s.recoverAt(ctx, log, nil)
	if err != nil {
		return nil, err
	}
	if found.Records == 0 {
		return nil, fmt.Errorf("the schema history topic %s holds no definitions; let the connector take its snapshot first", s.config.History.Topic)
	}
	r := &replay{
		Source: s, catalog: s.newCatalog(), left: found.Records,
		tables: map[tabledef.TableID]*Table{}, lineages: map[tabledef.TableID]lineage{}, seen: map[string]bool{},
	}
	if _, err := log.Read(ctx, 0, func(stored connect.LogRecord) error { return r.visit(ctx, stored) }); err != nil {
		return nil, fmt.Errorf("reading the schema history: %w", err)
	}
	// A record's stored table decides where its statement alone does not tell.
	for _, definition := range today.Tables() {
		if replayed := r.catalog.Table(definition.ID); replayed == nil || !slices.Equal(namesOf(replayed), namesOf(definition)) {
			err = errors.Join(err, r.note(definition, namesOf(definition)))
		}
	}
	for id, t := range r.tables {
		t.Dropped = today.Table(id) == nil
	}
	return slices.SortedFunc(maps.Values(r.tables), func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Database, b.Database), cmp.Compare(a.Name, b.Name))
	}), errors.Join(err, s.config.Filter.Err())
}

// replay runs the history's statements in turn.
type replay struct {
	*Source
	catalog *tabledef.Catalog
	// left keeps out the records that have come since today's definitions were read.
	left     int
	at       Change
	tables   map[tabledef.TableID]*Table
	lineages map[tabledef.TableID]lineage
	seen     map[string]bool
}

func (r *replay) visit(ctx context.Context, stored connect.LogRecord) error {
	var e entry
	if isRecord := json.Unmarshal(stored.Value, &e) == nil; !isRecord || e.Source.Server != r.Prefix() || r.left == 0 {
		return nil
	}
	r.left--
	if r.isRepeat(&e) {
		return nil
	}
	r.at = r.changeOf(&e)
	session := ddl.Context{Database: e.DatabaseName, MariaDB: r.server.MariaDB, SQLMode: e.Millrace.SQLMode, ServerCharset: e.Millrace.ServerCharset}
	// The connector passed over a statement that cannot be followed, or it would have stopped there.
	changes, _ := ddl.Apply(r.catalog, e.DDL, session)
	changes = slices.DeleteFunc(changes, func(c ddl.Change) bool { return c.Table == nil || c.Kind == ddl.TruncateTable })
	if len(changes) == 0 && len(e.TableChanges) > 0 && e.TableChanges[0].Type != "DROP" {
		// The statement names a table that is not stored, or in a database that the record does not give.
		alone, _, err := r.recoverAt(ctx, recordLog{stored}, nil)
		if err != nil {
			return err
		}
		for _, t := range alone.Tables() {
			r.catalog.Put(t)
			changes = append(changes, ddl.Change{Kind: ddl.CreateTable, ID: t.ID, Table: t})
		}
	}
	for _, c := range changes {
		if err := r.follow(c); err != nil {
			return err
		}
	}
	return nil
}

// recordLog is a history in memory.
type recordLog []connect.LogRecord

func (l recordLog) Read(_ context.Context, _ int64, visit func(connect.LogRecord) error) (next int64, _ error) {
	for _, record := range l {
		if err := visit(record); err != nil {
			return 0, err
		}
	}
	return int64(len(l)), nil
}

func (recordLog) Append(context.Context, ...connect.LogRecord) error { return errors.ErrUnsupported }

func (recordLog) Close() error { return nil }

// isRepeat finds a statement that was read again after a restart or a rewind.
func (r *replay) isRepeat(e *entry) (seen bool) {
	if p := e.Position; p.Snapshot != nil && p.Snapshot != false && p.Snapshot != "false" {
		return false
	}
	for _, place := range []string{fmt.Sprint(e.Position.File, ":", e.Position.Pos), e.Position.GTIDs} {
		if identity := fmt.Sprintln(place, e.Millrace.Repeat, e.DatabaseName, e.DDL); place != "" {
			seen, r.seen[identity] = seen || r.seen[identity], true
		}
	}
	return seen
}
