package capture

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Where a statement does not tell a table's definition, the server may.

// Adopt defines each captured table that a statement has made from an unknown one. It takes
// the server's definition of the table, or of its model, if no DDL has changed that since.
// at is the statement's position, and after the place where it ends.
func (s *Schema) Adopt(ctx context.Context, changes []ddl.Change, at connect.SourceOffset, place report.Place, after binlog.Request) ([]ddl.Change, error) {
	var adopted []ddl.Change
	for _, c := range changes {
		id := c.Undefined
		if id.Name == "" || !s.task.Config.Filter.Captures(id) {
			continue
		}
		create, err := s.unchangedDefinition(ctx, id, after)
		if err == nil && create == "" && c.Model.Name != "" {
			create, err = s.unchangedDefinition(ctx, c.Model, after)
		}
		if err != nil {
			return nil, err
		}
		if _, columns, found := strings.Cut(create, "` (\n"); found {
			defined, err := s.Apply("CREATE TABLE "+server.Quote(id.Name)+" (\n"+columns, s.Session(id.Database), at, place)
			adopted = append(adopted, defined...)
			if err != nil {
				return nil, err
			}
		}
	}
	return adopted, nil
}

// unchangedDefinition returns "" unless the server has the table as it was at a place.
func (s *Schema) unchangedDefinition(ctx context.Context, id tabledef.TableID, since binlog.Request) (string, error) {
	create, today, err := s.presentDefinition(ctx, id)
	if today == nil {
		return "", err
	}
	known := tabledef.New(s.task.Server.Charset, s.task.Server.LowerCaseTableNames)
	known.Put(today)
	named, _, err := s.changedSince(ctx, known, since)
	if err != nil || slices.ContainsFunc(named, func(other tabledef.TableID) bool { return s.Same(id, other) }) {
		return "", err
	}
	return create, nil
}

// presentDefinition returns no table if the server has none that the account may see.
func (s *Schema) presentDefinition(ctx context.Context, id tabledef.TableID) (create string, t *tabledef.Table, err error) {
	conn, err := s.task.Server.Dial(ctx)
	if err != nil {
		return "", nil, err
	}
	defer conn.Close()
	if create, err = conn.ShowCreate(id); connect.IsRetriable(err) {
		return "", nil, fmt.Errorf("reading the definition of %s: %w", id, err)
	}
	alone := tabledef.New(s.task.Server.Charset, s.task.Server.LowerCaseTableNames)
	_, _ = ddl.Apply(alone, create, s.Session(id.Database)) // What cannot be followed leaves no table.
	return create, alone.Table(id), nil
}

// SettleEscapes returns the session in which to read a statement that may be the server's own
// text. That has backslash escapes also under NO_BACKSLASH_ESCAPES, and nothing marks it.
func (s *Schema) SettleEscapes(ctx context.Context, sql string, session ddl.Context) (ddl.Context, error) {
	if session.SQLMode&ddl.NoBackslashEscapes == 0 || !strings.Contains(sql, `\`) || !ddl.SpelledOut([]byte(sql)) {
		return session, nil
	}
	plain, escaped := ddl.Readings(sql, session, s.catalog.DatabaseCharset(session.Database))
	switch {
	case escaped == nil, plain != nil && sameTexts(plain, escaped, plain):
		return session, nil
	case plain == nil:
		return session.InTransaction(), nil
	}
	_, today, err := s.presentDefinition(ctx, plain.ID)
	switch {
	case today != nil && sameTexts(plain, escaped, today):
		return session.InTransaction(), nil
	case today == nil || !sameTexts(escaped, plain, today):
		session.DoubtfulEscapes = true
	}
	return session, err
}

// sameTexts reports whether judge has the labels and defaults of reading, wherever those differ from other's.
func sameTexts(other, reading, judge *tabledef.Table) bool {
	alike := func(a, b *tabledef.Column) bool {
		return a.Default.Text == b.Default.Text && slices.Equal(a.Labels, b.Labels)
	}
	for i := range reading.Columns {
		c := &reading.Columns[i]
		if k := other.ColumnIndex(c.Name); k >= 0 && alike(c, &other.Columns[k]) {
			continue
		}
		if k := judge.ColumnIndex(c.Name); k < 0 || !alike(c, &judge.Columns[k]) {
			return false
		}
	}
	return true
}

// CheckHiddenRowID makes sure that the server does not show the column which a table's rows
// have beyond the tracked ones, unless DDL from a place on may have added it.
func (s *Schema) CheckHiddenRowID(ctx context.Context, id tabledef.TableID, since binlog.Request) error {
	tracked := s.catalog.Table(id)
	_, today, err := s.presentDefinition(ctx, id)
	if today == nil || len(today.Columns) != len(tracked.Columns)+1 || strings.HasPrefix(today.Columns[len(tracked.Columns)].Name, "__#") {
		return err
	}
	if create, err := s.unchangedDefinition(ctx, id, since); create == "" {
		return err
	}
	return fmt.Errorf("%w of %s: the server has %d columns, and %d are tracked. The table was changed by DDL that the connector "+
		"did not read, as under sql_log_bin=0. Take a new snapshot", column.ErrLayoutMismatch, id, len(today.Columns), len(tracked.Columns))
}
