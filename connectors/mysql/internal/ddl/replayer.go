package ddl

import (
	"reflect"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// maxRememberedColumns bounds the memory of a [Replayer].
const maxRememberedColumns = 1 << 16

// Replayer applies the statements of a schema history. A long history mostly repeats the same CREATE or ALTER,
// for each shard or in each snapshot, so it remembers their results. The zero Replayer is ready to use.
type Replayer struct {
	results map[statementKey]result
	columns int
	// parser reads the start of each statement.
	parser parser
}

// statementKey is what the result of a CREATE TABLE or ALTER TABLE depends on, but for the table's name.
type statementKey struct {
	// head and rest are the text around the name, and quotes is the name without its letters.
	head, quotes, rest string
	// session has no database.
	session         Context
	databaseCharset string
	// columns is the first column before an ALTER. Tables with equal columns share them.
	columns *tabledef.Column
}

// result has no before for a CREATE.
type result struct{ before, after *tabledef.Table }

// Apply has the effect of [Apply]. What it keeps shares no memory with sql.
func (r *Replayer) Apply(cat *tabledef.Catalog, sql string, ctx Context) error {
	if id, ok := r.parse(sql, ctx).plainDrop(); ok {
		cat.Remove(id)
		return nil
	}
	key, id, before, ok := r.parse(sql, ctx).statementKey(cat)
	if known, found := r.results[key]; ok && found && (before == nil || reflect.DeepEqual(withID(known.before, id), withID(before, id))) {
		if before != nil {
			id = before.ID // It may differ in letter case.
		} else {
			id = tabledef.TableID{Database: strings.Clone(id.Database), Name: strings.Clone(id.Name)}
		}
		cat.Put(withID(known.after, id))
		return nil
	}
	sql = strings.Clone(sql)
	key.head, key.quotes, key.rest = sql[:len(key.head)], strings.Clone(key.quotes), sql[len(sql)-len(key.rest):]
	changes, err := Apply(cat, sql, ctx)
	if !ok || len(changes) != 1 {
		return err
	}
	if c := changes[0]; (c.Kind == CreateTable || c.Kind == AlterTable) && !c.Copied && !hasForeignKeys(c.Table) {
		r.remember(key, result{before, c.Table})
	}
	return nil
}

func (r *Replayer) remember(key statementKey, made result) {
	r.columns += len(made.after.Columns)
	if r.results == nil || r.columns > maxRememberedColumns {
		r.results, r.columns = map[statementKey]result{}, len(made.after.Columns)
	}
	r.results[key] = made
}

func (r *Replayer) parse(sql string, ctx Context) *parser {
	r.parser = parser{lexer: newLexer(sql, ctx), ctx: ctx, tokens: r.parser.tokens[:0]}
	return &r.parser
}

// plainDrop reports whether the text drops one table, and says nothing else.
func (p *parser) plainDrop() (id tabledef.TableID, ok bool) {
	if !p.accept("DROP", "TABLE") {
		return id, false
	}
	p.accept("IF", "EXISTS")
	id = p.subjectName()
	return id, p.peek().kind == tokEnd && p.err == nil
}

// statementKey reports false for a statement that may do more than define one table, or whose result may depend on a table's name.
func (p *parser) statementKey(cat *tabledef.Catalog) (key statementKey, id tabledef.TableID, before *tabledef.Table, ok bool) {
	sql, ctx := p.lexer.sql, p.ctx
	alters := p.accept("ALTER", "TABLE")
	if !alters && !p.accept("CREATE", "TABLE") {
		return key, id, nil, false
	}
	ifMissing := !alters && p.accept("IF", "NOT", "EXISTS")
	start := p.peek().start
	if p.at("IF") {
		return key, id, nil, false
	}
	id = p.subjectName()
	if p.err != nil || ifMissing && (cat.Table(id) != nil || cat.IsUndefined(id)) {
		return key, id, nil, false
	}
	end := p.tokens[p.pos-1].end()
	ctx.Database = ""
	key = statementKey{head: sql[:start], quotes: withoutWords(sql[start:end]), rest: sql[end:], session: ctx, databaseCharset: cat.DatabaseCharset(id.Database)}
	if strings.Contains(key.rest, ";") {
		return key, id, nil, false
	}
	if !alters {
		return key, id, nil, true
	}
	before = cat.Table(id)
	if before == nil || len(before.Columns) == 0 || hasForeignKeys(before) || len(cat.Children(id)) > 0 {
		return key, id, nil, false
	}
	key.columns = &before.Columns[0]
	return key, id, before, !mayRename(key.rest)
}

func withoutWords(name string) string {
	return strings.Map(func(c rune) rune {
		if c >= 0x80 || isWordByte(byte(c)) {
			return -1
		}
		return c
	}, name)
}

// hasForeignKeys matters since the names of foreign keys hold that of their table.
func hasForeignKeys(t *tabledef.Table) bool { return len(t.Cascades)+len(t.OtherForeignKeys) > 0 }

func withID(t *tabledef.Table, id tabledef.TableID) *tabledef.Table {
	named := *t
	named.ID = id
	return &named
}
