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
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Some statements do not show all of a table's definition. The server is then asked for it, which
// is right only if no later DDL has changed the table.

// FetchUndefined defines each captured table that a statement has copied or renamed from an unknown
// one. It takes the server's definition of the new table, or else of the one that was copied.
// at is the statement's position in the history, and after is where it ends in the binlog.
func (s *Schema) FetchUndefined(ctx context.Context, changes []ddl.Change, at connect.SourceOffset, place report.Place, after binlog.Request) ([]ddl.Change, error) {
	var fetched []ddl.Change
	for _, c := range changes {
		id := c.Undefined
		if id.Name == "" || !s.source.Config.Filter.Captures(id) {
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
			defined, err := s.Apply("CREATE TABLE "+server.Quote(id.Name)+" (\n"+columns, s.source.Session(id.Database), at, place)
			fetched = append(fetched, defined...)
			if err != nil {
				return nil, err
			}
		}
	}
	return fetched, nil
}

// unchangedDefinition returns the server's CREATE TABLE statement, or "" if DDL has changed the table since a position.
func (s *Schema) unchangedDefinition(ctx context.Context, id tabledef.TableID, since binlog.Request) (string, error) {
	create, current, err := s.source.currentDefinition(ctx, id)
	if current == nil {
		return "", err
	}
	known := s.source.NewCatalog()
	known.Put(current)
	named, _, err := s.source.changedSince(ctx, known, since)
	if err != nil || slices.ContainsFunc(named, func(other tabledef.TableID) bool { return s.Same(id, other) }) {
		return "", err
	}
	return create, nil
}

// ResolveEscapes returns the session in which to parse a statement that the server may have generated
// itself. Such a statement has backslash escapes even under NO_BACKSLASH_ESCAPES, and nothing marks it.
// If the two readings differ, the server's current definition decides.
func (s *Schema) ResolveEscapes(ctx context.Context, sql string, session ddl.Context) (ddl.Context, error) {
	if session.SQLMode&ddl.NoBackslashEscapes == 0 || !strings.Contains(sql, `\`) || !ddl.SpelledOut([]byte(sql)) {
		return session, nil
	}
	plain, escaped := ddl.Readings(sql, session, s.catalog.DatabaseCharset(session.Database))
	switch {
	case escaped == nil, plain != nil && confirms(plain, escaped, plain):
		return session, nil
	case plain == nil:
		return session.InTransaction(), nil
	}
	_, current, err := s.source.currentDefinition(ctx, plain.ID)
	switch {
	case current != nil && confirms(current, escaped, plain):
		return session.InTransaction(), nil
	case current == nil || !confirms(current, plain, escaped):
		session.DoubtfulEscapes = true
	}
	return session, err
}

// confirms reports whether actual has the ENUM labels and defaults of reading, wherever those differ from other's.
func confirms(actual, reading, other *tabledef.Table) bool {
	same := func(a, b *tabledef.Column) bool {
		return a.Default.Text == b.Default.Text && slices.Equal(a.Labels, b.Labels)
	}
	for i := range reading.Columns {
		c := &reading.Columns[i]
		if k := other.ColumnIndex(c.Name); k >= 0 && same(c, &other.Columns[k]) {
			continue
		}
		if k := actual.ColumnIndex(c.Name); k < 0 || !same(c, &actual.Columns[k]) {
			return false
		}
	}
	return true
}

// CheckHiddenRowID is called for a table whose rows have one column more than its tracked definition.
// That column is taken for a hidden row id, unless the server shows it and no DDL since a position has added it.
func (s *Schema) CheckHiddenRowID(ctx context.Context, id tabledef.TableID, since binlog.Request) error {
	tracked := s.catalog.Table(id)
	_, current, err := s.source.currentDefinition(ctx, id)
	// A name that starts with "__#" is Aliyun's own row id.
	showsOneMore := current != nil && len(current.Columns) == len(tracked.Columns)+1
	if !showsOneMore || strings.HasPrefix(current.Columns[len(tracked.Columns)].Name, "__#") {
		return err
	}
	create, err := s.unchangedDefinition(ctx, id, since)
	if create == "" {
		return err
	}
	return remedy.NewSnapshot(fmt.Errorf("%w of %s: the server has %d columns, and %d are tracked. The table was changed by DDL that the connector "+
		"did not read, as under sql_log_bin=0. Take a new snapshot", column.ErrLayoutMismatch, id, len(current.Columns), len(tracked.Columns)))
}

// currentDefinition returns a nil table if the server has none that the account may see.
func (s Source) currentDefinition(ctx context.Context, id tabledef.TableID) (create string, t *tabledef.Table, err error) {
	conn, err := s.Server.Dial(ctx)
	if err != nil {
		return "", nil, err
	}
	defer conn.Close()
	create, err = conn.ShowCreate(id)
	if connect.IsRetriable(err) {
		return "", nil, fmt.Errorf("reading the definition of %s: %w", id, err)
	}
	scratch := s.NewCatalog()
	_, _ = ddl.Apply(scratch, create, s.Session(id.Database)) // A statement that cannot be parsed defines no table.
	return create, scratch.Table(id), nil
}
