package capture

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// Store appends to the history the changes that the settings keep there.
func (s *Schema) Store(ctx context.Context, at connect.SourceOffset, changes []ddl.Change) error {
	stored := slices.DeleteFunc(slices.Clone(changes), func(c ddl.Change) bool { return !s.isStored(c) })
	if err := s.source.Config.Filter.Err(); err != nil {
		return err
	}
	return s.history.Append(ctx, at, time.Now(), stored...)
}

func (s *Schema) isStored(c ddl.Change) bool {
	cfg := s.source.Config
	isCaptured := func(id tabledef.TableID) bool { return id.Name != "" && cfg.Filter.Captures(id) }
	switch {
	case isCaptured(c.Reindexed): // A recovery must know which unique keys are left.
		return true
	case isCaptured(c.Undefined): // It must know that the table is not new to the include lists.
		return true
	case c.Kind == ddl.RenameTable && cfg.Filter.Captures(c.PreviousID): // It must know that the old name is free.
		return true
	case !isPublished(cfg, c):
		return false
	case cfg.History.OnlyTables && c.ID == (tabledef.TableID{}):
		// Without its database's charset, a table created later would be misread.
		setsCharset := c.Kind == ddl.AlterDatabase ||
			c.Kind == ddl.CreateDatabase && !strings.EqualFold(s.catalog.DatabaseCharset(c.Database), s.catalog.ServerCharset)
		return c.Kind == ddl.SetVariable || setsCharset
	}
	return true
}

// isPublished reports whether Debezium would write a schema-change record for a change.
func isPublished(cfg *config.Config, c ddl.Change) bool {
	switch {
	case c.Kind == ddl.TruncateTable,
		cfg.History.OnlyDatabases && c.Database != "" && !cfg.Filter.CapturesDatabase(c.Database):
		return false
	case !cfg.History.OnlyTables, c.Kind == ddl.SetVariable:
		return true
	case c.ID != tabledef.TableID{}:
		return cfg.Filter.Captures(c.ID)
	default:
		return c.Kind != ddl.Other && cfg.Filter.CapturesDatabase(c.Database)
	}
}

// Publish adds the schema-change records of one statement to the next batch.
func (s *Schema) Publish(origin record.Origin, changes []ddl.Change) {
	if !s.source.Config.Records.SchemaChanges {
		return
	}
	tables := tablesByDatabase(changes)
	for _, c := range changes {
		if isPublished(s.source.Config, c) && !c.Unpublished {
			s.out.Write(func(w *record.Writer) { w.SchemaChange(&origin, c, tables[c.Database]) })
		}
	}
}

// tablesByDatabase joins the names of the changed tables in the order of Java's HashSet, as Debezium does.
func tablesByDatabase(changes []ddl.Change) map[string]string {
	ids := map[string][]string{}
	for _, c := range changes {
		if c.ID != (tabledef.TableID{}) {
			ids[c.Database] = append(ids[c.Database], c.ID.String())
		}
	}
	joined := map[string]string{}
	for database, list := range ids {
		list = javafmt.HashMapOrder(list)
		for i := range list {
			list[i] = strings.TrimPrefix(list[i], database+".")
		}
		joined[database] = strings.Join(list, ",")
	}
	return joined
}
