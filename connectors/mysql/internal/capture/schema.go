package capture

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps/detect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// errUnknownTable means that a captured table has rows but no definition.
var errUnknownTable = remedy.NewSnapshot(errors.New("its definition is not in the schema history; the account may have lacked SELECT on it " +
	"during the snapshot, or its DDL was not stored or not read. Take a new snapshot"))

// undefinedError is an errUnknownTable whose cause is known.
type undefinedError struct{}

func (undefinedError) Unwrap() error { return errUnknownTable }

func (undefinedError) Error() string {
	return "it was copied or renamed from a table whose definition is not in the schema history, and DDL has changed it since, " +
		"so the server cannot tell its columns either. Take a new snapshot, and store the DDL of all tables"
}

var errUnparseable = errors.New("its DDL cannot be followed")

// Schema tracks the tables' definitions as of the task's position, and keeps their history.
// One goroutine at a time may use it.
type Schema struct {
	source  Source
	out     *Output
	format  *record.Format
	history *history.History
	rules   *detect.Rules

	catalog *tabledef.Catalog
	plans   map[*tabledef.Table]*record.Table
	// tablesByTopic holds the captured tables whose records would go to each topic.
	tablesByTopic map[string][]tabledef.TableID
	// usesServerCharset holds the databases that the history does not know, and that the
	// server has said have its default charset.
	usesServerCharset map[string]bool
}

// NewSchema returns a schema with no tables.
func NewSchema(source Source, historyLog connect.Log, out *Output) *Schema {
	cfg := source.Config
	s := &Schema{source: source, out: out, format: out.format, history: history.New(historyLog, history.Options{
		Server: cfg.Records.Prefix, MariaDB: source.Server.MariaDB, Comments: cfg.Records.Comments,
		Partial:         cfg.History.OnlyTables || cfg.History.OnlyDatabases,
		SkipUnparseable: cfg.History.SkipUnparseable, GTIDSource: cfg.Filter.CapturesSource, Logger: source.Report.Log,
		Observe: func(entry connect.LogRecord) {
			source.Gaps.Observe(entry)
			source.Epochs.observe(entry)
		},
	})}
	s.rules = detect.NewRules(cfg, source.Server.MariaDB)
	s.Reset()
	return s
}

// Reset forgets every table.
func (s *Schema) Reset() {
	s.catalog = s.source.NewCatalog()
	s.source.Report.Tables.Clear()
	s.plans = map[*tabledef.Table]*record.Table{}
	s.tablesByTopic = map[string][]tabledef.TableID{}
	s.usesServerCharset = map[string]bool{}
}

// Recover restores the definitions as of a position.
func (s *Schema) Recover(ctx context.Context, at position.Position) (history.Recovery, error) {
	s.Reset()
	found, err := s.history.RecoverAt(ctx, s.catalog, at)
	s.source.Report.ChangesRecovered.Set(float64(found.Applied))
	return found, errors.Join(err, s.source.Config.Filter.Err())
}

// LatestRecord returns the position of the last history record that Recover applied.
// complete means that the history is known to hold all DDL from there to Recover's position.
func (s *Schema) LatestRecord() (at position.Position, complete bool, err error) {
	offset, complete := s.history.Latest()
	stored, err := position.Parse(offset)
	return stored.Position, complete, err
}

// RegisterTables gives each captured table its topic, and warns of changes that its records will not show.
func (s *Schema) RegisterTables() {
	for _, definition := range s.catalog.Tables() {
		s.register(definition)
	}
}

// Table returns the schemas and the decoder for a table's records.
func (s *Schema) Table(id tabledef.TableID) (*record.Table, error) {
	definition := s.catalog.Table(id)
	switch {
	case definition == nil && s.IsUndefined(id):
		return nil, undefinedError{}
	case definition == nil:
		return nil, errUnknownTable
	}
	if plan := s.plans[definition]; plan != nil {
		return plan, nil
	}
	if err := s.checkTopic(definition.ID); err != nil {
		return nil, err
	}
	plan, err := s.format.Table(definition)
	if err == nil {
		plan.RowsRead = s.list(definition.ID)
		s.plans[definition] = plan
	}
	return plan, err
}

// Knows reports whether a table has a definition.
func (s *Schema) Knows(id tabledef.TableID) bool { return s.catalog.Table(id) != nil }

// IsUndefined reports whether DDL has made a table whose definition could not be found.
func (s *Schema) IsUndefined(id tabledef.TableID) bool { return s.catalog.IsUndefined(id) }

// Traits returns a table's traits, or none if the table is unknown.
func (s *Schema) Traits(id tabledef.TableID) tabledef.Traits {
	if t := s.catalog.Table(id); t != nil {
		return t.Traits
	}
	return tabledef.Traits{}
}

// IsVersionedByTransaction reports whether a table's versions end at a transaction id, and not at a time.
func (s *Schema) IsVersionedByTransaction(id tabledef.TableID) bool {
	t := s.catalog.Table(id)
	return t != nil && t.RowEndIndex() >= 0 && t.Columns[t.RowEndIndex()].Type == tabledef.BigInt
}

// Forget drops a definition that may be out of date.
func (s *Schema) Forget(id tabledef.TableID) { s.catalog.Remove(id) }

// Same reports whether two names mean the same table, under lower_case_table_names.
func (s *Schema) Same(a, b tabledef.TableID) bool { return s.catalog.Fold(a) == s.catalog.Fold(b) }

// Check reports why the table that a CREATE statement defines cannot be captured.
func (s *Schema) Check(id tabledef.TableID, create string) error {
	scratch := s.source.NewCatalog()
	if _, err := ddl.Apply(scratch, create, s.source.Session(id.Database)); err != nil {
		return fmt.Errorf("%w: %w", errUnparseable, err)
	}
	if scratch.Table(id) == nil {
		return errUnparseable
	}
	_, err := s.format.Table(scratch.Table(id))
	return err
}

// Define replaces a table's definition with the server's at a position between transactions.
func (s *Schema) Define(ctx context.Context, id tabledef.TableID, create string, p position.Position) error {
	at := p.Offset()
	position.MarkSnapshot(at)
	var all []ddl.Change
	for _, sql := range []string{"DROP TABLE IF EXISTS " + server.QuoteTable(id), create} {
		changes, err := s.Apply(sql, s.source.Session(id.Database), at, report.Place{File: p.File, Pos: p.Pos})
		if err != nil {
			return err
		}
		all = append(all, changes...)
	}
	return s.Store(ctx, at, all)
}

// Apply changes the definitions as a statement does. at is the position that its history records will have.
func (s *Schema) Apply(sql string, session ddl.Context, at connect.SourceOffset, place report.Place) ([]ddl.Change, error) {
	changes, err := s.history.Apply(s.catalog, sql, session, at)
	if failure, ok := errors.AsType[*ddl.Error](err); ok {
		// The statement is stored anyway, so that a restart arrives at the same definitions.
		changes = []ddl.Change{{Kind: ddl.Other, Database: session.Database, SQL: sql, Session: session}}
		err = s.handleUnparseable(failure, place)
	}
	if err == nil {
		changes, err = s.withoutOversized(changes, at, place)
	}
	s.source.Report.ChangesApplied.Add(1)
	for definition := range s.plans {
		if s.catalog.Table(definition.ID) != definition {
			delete(s.plans, definition)
		}
	}
	for _, c := range changes {
		s.unlistGone(c)
		if c.Table != nil && c.Kind != ddl.TruncateTable {
			s.register(c.Table)
		}
	}
	return changes, errors.Join(err, s.source.Config.Filter.Err())
}

func (s *Schema) handleUnparseable(failure *ddl.Error, place report.Place) error {
	cfg, id := s.source.Config, failure.Table
	fault := Fault{At: place, Cause: fmt.Errorf("%w: %w", errUnparseable, failure)}
	if id != (tabledef.TableID{}) {
		fault.Table = id.String()
	}
	captured := fault.Table != "" && cfg.Filter.Captures(id)
	mayBeCaptured := captured || fault.Table == ""
	skips := cfg.History.SkipUnparseable
	if !skips {
		s.catalog.Remove(id)
	}
	if captured && cfg.Failures.SetAside || mayBeCaptured && !skips {
		return s.out.Fault(fault)
	}
	s.source.Report.Warn(report.UnparseableDDL, fault.Table, "passing over DDL that cannot be followed", "at", place.String(), "cause", failure.Error())
	if !mayBeCaptured {
		return nil
	}
	return s.out.faults.skips.append(gaps.Stale, fault.Table, "DDL at "+place.String()+" could not be followed")
}

func (s *Schema) register(definition *tabledef.Table) {
	if !s.source.Config.Filter.Captures(definition.ID) {
		return
	}
	s.claimTopic(definition.ID)
	s.list(definition.ID)
	s.out.faults.skips.learn(definition.ID)
	for _, key := range definition.Cascades {
		s.source.Report.Warn(report.CascadingForeignKey, definition.ID.String(), fmt.Sprintf(
			"the foreign key %s changes this table when %s changes, and the binlog does not show it", key.Name, key.Parent))
	}
}
