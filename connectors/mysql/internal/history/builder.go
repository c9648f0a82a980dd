package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// builder applies records to a catalog. The table stored in a record's tableChanges wins. The record's
// statement is replayed as well, for the details that the stored table leaves out.
type builder struct {
	opts     Options
	cat      *tabledef.Catalog
	replayer ddl.Replayer
	// pending holds the stored tables that are not decoded and put in the catalog yet. A later record replaces most of them first.
	pending map[tabledef.TableID]pendingTable
	// decoded is the table that was decoded last, and decodedFrom its JSON.
	decoded     storedTable
	decodedFrom unique.Handle[string]
}

type pendingTable struct {
	id tabledef.TableID
	// stored is the JSON of a storedTable. Shards have the same.
	stored  unique.Handle[string]
	comment string
	session ddl.Context
	details *details
	// notReplayed means that the record's statement could not be replayed.
	notReplayed bool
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
	notReplayed := !runnable
	if runnable {
		// A failure loses only the details, since the record also stores the table.
		notReplayed = b.replayer.Apply(b.cat, r.DDL, session) != nil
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
			b.pending[b.cat.Fold(id)] = pendingTable{id, unique.Make(string(change.Table)), change.Comment, session, r.Millrace.Details, notReplayed}
		}
	}
	if notReplayed || r.Millrace.Details != nil { // The next statement must build on the stored table.
		return b.flushPending()
	}
	return nil
}

// formerDatabase finds the session's database for "RENAME TABLE name TO db.new",
// whose record names db instead. certain is false if several databases have a table of that name.
func (b *builder) formerDatabase(r *record, name string) (database string, certain bool) {
	if len(r.TableChanges) > 0 && r.TableChanges[0].PreviousID != "" {
		return parseID(r.TableChanges[0].PreviousID).Database, true
	}
	named := b.cat.TablesNamed(name)
	if len(named) == 0 {
		return r.DatabaseName, true
	}
	return named[len(named)-1].ID.Database, len(named) == 1
}

func (b *builder) remove(id tabledef.TableID) {
	delete(b.pending, b.cat.Fold(id))
	b.cat.Remove(id)
}

// applyStatement is for a record that stores no table. If the statement fails, its table is
// forgotten. That stops the connector only if the table is captured and a row of it arrives.
func (b *builder) applyStatement(sql string, session ddl.Context) error {
	if err := b.flushPending(); err != nil {
		return err
	}
	err := b.replayer.Apply(b.cat, sql, session)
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

// flushPending puts the pending tables into the catalog.
func (b *builder) flushPending() error {
	byText := func(a, b pendingTable) int { return strings.Compare(a.stored.Value(), b.stored.Value()) }
	for _, p := range slices.SortedFunc(maps.Values(b.pending), byText) {
		if p.stored != b.decodedFrom {
			b.decoded, b.decodedFrom = storedTable{}, p.stored
			if err := json.Unmarshal([]byte(p.stored.Value()), &b.decoded); err != nil {
				return fmt.Errorf("the stored structure of %s is damaged: %w", p.id, err)
			}
		}
		b.cat.Put(b.decoded.restore(b.cat.Table(p.id), p))
	}
	if len(b.pending) > 0 {
		// A cleared map would keep its size, and cost that much on every call.
		b.pending = map[tabledef.TableID]pendingTable{}
	}
	return nil
}
