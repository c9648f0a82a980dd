package ddl

import (
	"errors"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func (a *applier) createTable() {
	ifMissing := a.accept("IF", "NOT", "EXISTS")
	id := a.subjectName()
	if ifMissing && (a.cat.Table(id) != nil || a.cat.IsUndefined(id)) {
		a.skipStatement()
		return
	}
	if a.ctx.DoubtfulEscapes {
		a.fail("%v", remedy.NewSnapshot(errors.New("under NO_BACKSLASH_ESCAPES the binlog does not tell whether a backslash in its labels or defaults is doubled, "+
			"and the table has changed since. Take a new snapshot")))
	}
	a.fallback.Conditional = ifMissing
	copies := a.at("LIKE") || a.at("(", "LIKE")
	t := a.newTable(id, copies)
	sql := a.finish()
	if t == nil {
		a.remove(id)
		return
	}
	if serverLayout.MatchString(sql) {
		markLabelsAsShown(t)
	}
	a.put(t)
	a.record(Change{Kind: CreateTable, ID: id, Table: t, SQL: sql, Copied: copies, Conditional: ifMissing})
}

// newTable returns nil if the structure cannot be known, or is that of a sequence.
func (a *applier) newTable(id tabledef.TableID, copies bool) *tabledef.Table {
	if copies {
		return a.tableLike(id)
	}
	// A row-based binlog spells out the columns of CREATE ... SELECT instead.
	if a.selectFollows() {
		return nil
	}
	e := &edit{creates: true}
	a.expect("(")
	a.elements(e, false)
	for !a.atStatementEnd() && !a.at("PARTITION", "BY") {
		a.tableOption(&e.options)
	}
	if e.options.sequence {
		return nil
	}
	return a.edited(&tabledef.Table{ID: id, Charset: a.cat.DatabaseCharset(id.Database)}, e)
}

func (a *applier) tableLike(id tabledef.TableID) *tabledef.Table {
	parenthesised := a.accept("(")
	a.expect("LIKE")
	modelID := a.tableName()
	model := a.cat.Table(modelID)
	if parenthesised {
		a.expect(")")
	}
	if model == nil {
		a.fallback.Undefined, a.fallback.Model = id, modelID
		return nil
	}
	t := model.Clone()
	t.ID = id
	// The server copies no foreign key, and Debezium no comment.
	t.Cascades, t.OtherForeignKeys = nil, nil
	t.Comment, t.HasComment = "", false
	return t
}

// selectFollows reports whether the rest of a CREATE TABLE holds a query. It does
// not move the cursor.
func (p *parser) selectFollows() bool {
	defer func(start int) { p.pos = start }(p.pos)
	for ; !p.atStatementEnd(); p.skip() {
		n := 0
		for n < maxNesting && p.ahead(n).is("(") {
			n++
		}
		t := p.ahead(n)
		if t.isAny("SELECT", "TABLE", "VALUES") || t.is("WITH") && !p.ahead(n+1).is("SYSTEM") {
			return true
		}
	}
	return false
}

// prefix returns the statement up to the next token, to repeat for each table.
func (a *applier) prefix() string {
	if a.atStatementEnd() {
		return ""
	}
	return a.recordedText(a.first) + a.recordedGap(a.pos)
}

func (a *applier) dropTables() {
	a.accept("IF", "EXISTS")
	prefix := a.prefix()
	ids := []tabledef.TableID{a.subjectName()}
	for a.accept(",") {
		ids = append(ids, a.subjectName())
	}
	a.skipWait()
	suffix := ""
	for _, word := range []string{"RESTRICT", "CASCADE"} {
		if a.accept(word) {
			suffix = " " + word
		}
	}
	a.skipStatement()
	for _, id := range ids {
		a.remove(id)
		a.record(Change{Kind: DropTable, ID: id, SQL: prefix + backtickedID(id) + suffix})
	}
}

func (a *applier) truncate() {
	a.accept("TABLE")
	id := a.subjectName()
	a.record(Change{Kind: TruncateTable, ID: id, Table: a.cat.Table(id), SQL: a.finish()})
}
