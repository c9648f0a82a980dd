// Package detect decides which gaps a statement, a foreign key or the start of a task leaves. It does no I/O.
package detect

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Finding is a gap in one captured table.
type Finding struct {
	// Kind is Emptied, Dropped or Stale.
	Kind  gaps.Kind
	Table tabledef.TableID
	// Cause and OnlyRemovesRows are those of a stale table's [gaps.Record].
	Cause           string
	OnlyRemovesRows bool
	// Uncertain marks an Emptied that is wrong if the table existed, and only its definition was unknown.
	Uncertain bool
}

// Rules finds gaps under one connector's settings. One goroutine at a time may use it.
type Rules struct {
	config  *config.Config
	mariaDB bool
	planner column.Planner
}

// NewRules returns the rules for a connector.
func NewRules(cfg *config.Config, mariaDB bool) *Rules {
	return &Rules{config: cfg, mariaDB: mariaDB, planner: column.Planner{Options: &cfg.Values}}
}

func (r *Rules) outputs(t *tabledef.Table) ([]column.Output, error) {
	return r.planner.Outputs(column.Source{Table: t, Key: r.config.Filter.KeyColumns(t), MariaDB: r.mariaDB})
}

// findings collects those of captured tables.
type findings struct {
	filter *config.Filter
	list   []Finding
}

func (f *findings) add(finding Finding) {
	if finding.Table.Name != "" && f.filter.Captures(finding.Table) {
		f.list = append(f.list, finding)
	}
}

func (f *findings) stale(table tabledef.TableID, cause string) {
	f.add(Finding{Kind: gaps.Stale, Table: table, Cause: cause})
}

// OfStatement returns the gaps that one statement leaves, given its changes. catalog tells which names are the same.
func (r *Rules) OfStatement(changes []ddl.Change, catalog *tabledef.Catalog) []Finding {
	found := &findings{filter: &r.config.Filter}
	var renames []ddl.Change
	for _, c := range changes {
		switch {
		case c.Unpublished:
		case c.Kind == ddl.TruncateTable, c.Kind == ddl.CreateTable:
			found.add(Finding{Kind: gaps.Emptied, Table: c.ID, Uncertain: c.Conditional})
		case c.Kind == ddl.DropTable:
			found.add(Finding{Kind: gaps.Dropped, Table: c.ID})
		case c.Kind == ddl.CreateIndex, c.Kind == ddl.AlterTable && c.FormerNames == nil: // The latter is a DROP INDEX.
			r.addIndexChange(found, c.Before, c.Table)
		case c.Kind == ddl.RenameTable && c.ByAlter && catalog.Fold(c.ID) == catalog.Fold(c.PreviousID), c.Kind == ddl.AlterTable:
			r.addAlter(found, c)
		case c.Kind == ddl.RenameTable:
			renames = append(renames, c)
		case c.Model.Name != "": // a copy of an unknown table's definition
			found.add(Finding{Kind: gaps.Emptied, Table: c.Undefined, Uncertain: c.Conditional})
		case c.Undefined.Name != "":
			found.stale(c.Undefined, "ALTER TABLE gave this name to another table")
		}
		for _, id := range c.Removed {
			found.add(Finding{Kind: gaps.Dropped, Table: id})
		}
		if c.Partitions != "" {
			addPartitions(found, c)
		}
	}
	r.addRenames(found, renames, catalog)
	return found.list
}

func (r *Rules) addAlter(found *findings, c ddl.Change) {
	if !r.config.Filter.Captures(c.ID) {
		return
	}
	effect := r.effectOf(newAlteration(c.Before, c.Table, c.FormerNames, c.Redefined))
	if hasImplicitTimestamp(c) {
		effect = "defined a TIMESTAMP column, which this server may have filled with the present time"
	}
	if c.MayDropRows {
		effect = "may have removed or changed rows, through IGNORE or its engine"
	}
	if effect != "" {
		found.stale(c.ID, "ALTER TABLE "+effect)
	}
}

// hasImplicitTimestamp reports whether a column is NOT NULL without saying so, if explicit_defaults_for_timestamp has its default.
func hasImplicitTimestamp(c ddl.Change) bool {
	const mySQL8, mariaDB1010 = 80000, 101000
	if c.Session.Version >= mariaDB1010 || c.Session.Version >= mySQL8 && !c.Session.MariaDB {
		return false
	}
	return slices.ContainsFunc(c.Table.Columns, func(defined tabledef.Column) bool {
		return defined.Type == tabledef.Timestamp && defined.Default.Kind == tabledef.DefaultNone && containsFold(c.Redefined, defined.Name)
	})
}

func (r *Rules) addIndexChange(found *findings, before, after *tabledef.Table) {
	if !slices.Equal(r.config.Filter.KeyColumns(before), r.config.Filter.KeyColumns(after)) {
		found.stale(after.ID, "a unique index changed the key")
	}
}

func addPartitions(found *findings, c ddl.Change) {
	switch c.Partitions {
	case "DROP", "TRUNCATE":
		verb := map[string]string{"DROP": "dropped", "TRUNCATE": "truncated"}[c.Partitions]
		found.add(Finding{Kind: gaps.Stale, Table: c.ID, Cause: "ALTER TABLE " + verb + " a partition", OnlyRemovesRows: true})
	case "DISCARD", "IMPORT":
		found.stale(c.ID, "ALTER TABLE "+strings.ToLower(c.Partitions)+"ed a tablespace")
	default:
		const cause = "ALTER TABLE moved rows between a partition and a table"
		found.stale(c.ID, cause)
		found.stale(c.Exchanged, cause)
	}
}
