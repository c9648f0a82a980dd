package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// builder applies records to a catalog. A record's tableChanges decide; its
// statement is run as well, for what they leave out.
type builder struct {
	opts Options
	cat  *tabledef.Catalog
	// pending holds the stored tables that are yet to replace the catalog's.
	pending map[tabledef.TableID]pendingTable
}

type pendingTable struct {
	change  tableChange
	session ddl.Context
	details *details
	// unfollowed means that its statement could not be run.
	unfollowed bool
}

func (b *builder) apply(r *record) error {
	session := ddl.Context{
		Database: r.DatabaseName, MariaDB: b.opts.MariaDB,
		SQLMode: r.Millrace.SQLMode, ServerCharset: r.Millrace.ServerCharset, LiteralCharsets: r.Millrace.LiteralCharsets,
	}
	from, to, renames := ddl.Renaming(r.DDL, session)
	runnable := true
	if renames && from.Database == "" && to.Database != "" && r.TableChanges != nil {
		session.Database, runnable = b.formerDatabase(r, from.Name)
	}
	if runnable && len(r.TableChanges) == 0 {
		return b.applyStatement(r.DDL, session)
	}
	unfollowed := !runnable
	if runnable {
		// A failure costs only the details, as the stored table stands in.
		_, err := ddl.Apply(b.cat, r.DDL, session)
		unfollowed = err != nil
	}
	if runnable && renames && r.TableChanges[0].PreviousID == "" {
		from.Database = cmp.Or(from.Database, session.Database)
		if b.cat.Fold(from) != b.cat.Fold(parseID(r.TableChanges[0].ID)) {
			b.remove(from)
		}
	}
	for _, change := range r.TableChanges {
		id := parseID(change.ID)
		if change.PreviousID != "" && b.cat.Fold(parseID(change.PreviousID)) != b.cat.Fold(id) {
			b.remove(parseID(change.PreviousID))
		}
		if change.Type == typeDrop {
			b.remove(id)
		} else {
			b.pending[b.cat.Fold(id)] = pendingTable{change, session, r.Millrace.Details, unfollowed}
		}
	}
	if unfollowed || r.Millrace.Details != nil { // The next statement must build on the stored table.
		return b.settle()
	}
	return nil
}

// formerDatabase finds the session's database for "RENAME TABLE name TO db.new",
// whose record names db instead. If several have such a table, none is touched.
func (b *builder) formerDatabase(r *record, name string) (database string, certain bool) {
	if len(r.TableChanges) > 0 && r.TableChanges[0].PreviousID != "" {
		return parseID(r.TableChanges[0].PreviousID).Database, true
	}
	database, owners := r.DatabaseName, 0
	for _, t := range b.cat.Tables() {
		if b.cat.Table(tabledef.TableID{Database: t.ID.Database, Name: name}) == t {
			database, owners = t.ID.Database, owners+1
		}
	}
	return database, owners <= 1
}

func (b *builder) remove(id tabledef.TableID) {
	delete(b.pending, b.cat.Fold(id))
	b.cat.Remove(id)
}

// applyStatement forgets a table that it cannot follow. That stops the connector
// only if the table is captured and has rows.
func (b *builder) applyStatement(sql string, session ddl.Context) error {
	if err := b.settle(); err != nil {
		return err
	}
	_, err := ddl.Apply(b.cat, sql, session)
	var failure *ddl.Error
	switch {
	case !errors.As(err, &failure):
	case b.opts.SkipUnparseable:
		b.opts.Logger.Warn("Passing over a statement in the schema history", "error", err)
	case failure.Table != tabledef.TableID{}:
		b.opts.Logger.Warn("A statement in the schema history leaves a table's structure unknown", "error", err)
		b.cat.Remove(failure.Table)
	default:
		return fmt.Errorf("%w; to pass over it, set schema.history.internal.skip.unparseable.ddl=true", err)
	}
	return nil
}

// settle puts the pending tables into the catalog.
func (b *builder) settle() error {
	for id, p := range b.pending {
		var stored storedTable
		if err := json.Unmarshal(p.change.Table, &stored); err != nil {
			return fmt.Errorf("the stored structure of %s is damaged: %w", id, err)
		}
		stored.Comment = cmp.Or(stored.Comment, p.change.Comment)
		b.cat.Put(stored.restore(parseID(p.change.ID), b.cat.Table(id), p))
	}
	if len(b.pending) > 0 {
		// A cleared map would keep its size, and cost that much on every call.
		b.pending = map[tabledef.TableID]pendingTable{}
	}
	return nil
}
