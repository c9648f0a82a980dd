package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func (d *database) Tables(ctx context.Context) ([]*connect.Table, error) {
	log, err := d.openHistory(ctx)
	if err != nil {
		return nil, err
	}
	today, recovery, err := d.definitionsAt(ctx, log, nil)
	if err != nil {
		return nil, err
	}
	if recovery.Records == 0 {
		return nil, fmt.Errorf("the schema history topic %s holds no definitions; let the connector take its snapshot first", d.config.History.Topic)
	}
	tracker := newLineageTracker(d.newCatalog(), d.config.Filter.Captures)
	periods, err := d.replayHistory(ctx, log, recovery.Records, tracker)
	if err != nil {
		return nil, fmt.Errorf("reading the schema history: %w", err)
	}
	tracker.correctTo(today)

	var tables []*connect.Table
	for id, versions := range tracker.captured {
		t, err := d.newTable(versions.definitions, periods)
		if err != nil {
			return nil, err
		}
		current := today.Table(id)
		t.Dropped = current == nil
		if current != nil {
			t.Comment = commentText(current.Comment)
		}
		tables = append(tables, t)
	}
	slices.SortFunc(tables, func(a, b *connect.Table) int {
		return cmp.Or(cmp.Compare(a.Database, b.Database), cmp.Compare(a.Name, b.Name))
	})
	return tables, d.config.Filter.Err()
}

// replayHistory runs the first count of the connector's statements in turn, and returns the settings that it has had.
// Later statements have been stored since the caller read today's definitions.
func (d *database) replayHistory(ctx context.Context, log connect.Log, count int, tracker *lineageTracker) ([]*period, error) {
	var decoder history.Decoder
	seen := history.SeenStatements{}
	var periods []*period
	var epoch uint32
	_, err := log.Read(ctx, 0, func(stored connect.LogRecord) error {
		if r, isGap := gaps.Decode(d.Name(), stored.Value); isGap {
			if r.Start != nil {
				epoch = r.Start.Epoch
			}
			periods = d.appendPeriod(periods, r)
			tracker.period = max(len(periods)-1, 0)
			return nil
		}
		statement, ok := decoder.Statement(stored.Value)
		if !ok || statement.Server != d.Name() || count == 0 {
			return nil
		}
		count--
		if seen.Add(&statement) {
			return nil
		}
		changes, err := d.apply(ctx, tracker.catalog, &statement, stored)
		tracker.follow(changes, d.startOf(&statement, epoch))
		return err
	})
	if len(periods) == 0 {
		periods = append(periods, d.newPeriod(d.config))
	}
	return periods, err
}

// apply runs a statement, and returns the changes that leave a table with a definition.
func (d *database) apply(ctx context.Context, catalog *tabledef.Catalog, statement *history.Statement, stored connect.LogRecord) ([]ddl.Change, error) {
	session := statement.Session
	session.MariaDB = d.server.MariaDB
	// The connector skipped any statement that fails here, or it would have stopped at it.
	changes, _ := ddl.Apply(catalog, statement.SQL, session)
	changes = slices.DeleteFunc(changes, func(c ddl.Change) bool { return c.Table == nil || c.Kind == ddl.TruncateTable })
	if len(changes) > 0 || !statement.HasDefinition {
		return changes, nil
	}
	// The statement names a table that is not stored, or a database that the record does not give. Its stored definition must do.
	alone, _, err := d.definitionsAt(ctx, memoryLog{stored}, nil)
	if err != nil {
		return nil, err
	}
	for _, t := range alone.Tables() {
		catalog.Put(t)
		changes = append(changes, ddl.Change{Kind: ddl.CreateTable, ID: t.ID, Table: t})
	}
	return changes, nil
}

func (d *database) startOf(s *history.Statement, epoch uint32) connect.VersionStart {
	start := connect.VersionStart{File: s.File, Pos: s.Pos, Ran: s.Ran, Recorded: s.Recorded}
	if epoch != 0 {
		start.Order = string(position.Order{Epoch: epoch, File: position.FileNumber(s.File), Pos: s.Pos}.Append(nil, 0))
	}
	if s.Recorded.IsZero() || s.Ran.IsZero() {
		return start
	}
	// Only MySQL 8 with GTIDs logs commit times. Otherwise a row has the time at which its statement began.
	margin := time.Minute
	if s.GTIDs != "" && !d.server.MariaDB && d.server.Version >= 80000 {
		margin = time.Second
	}
	ended := time.UnixMilli(max(s.Recorded.UnixMilli(), s.Ran.Add(time.Second).UnixMilli()))
	start.Earliest, start.Latest = s.Ran.Add(-margin), ended.Add(margin)
	return start
}

// memoryLog is a history that is only read, from memory.
type memoryLog []connect.LogRecord

func (l memoryLog) Read(_ context.Context, _ int64, visit func(connect.LogRecord) error) (next int64, _ error) {
	for _, record := range l {
		if err := visit(record); err != nil {
			return 0, err
		}
	}
	return int64(len(l)), nil
}

func (memoryLog) Append(context.Context, ...connect.LogRecord) error { return errors.ErrUnsupported }

func (memoryLog) Close() error { return nil }
