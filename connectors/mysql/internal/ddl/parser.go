package ddl

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

const (
	maxStatementBytes = 16 << 20
	maxNesting        = 1000
	// maxColumns is MySQL's own limit.
	maxColumns = 4096
	maxClauses = 4 * maxColumns
)

// parser is a cursor over tokens, which it reads only when they are needed. After its first
// failure it acts as if the text had ended, so callers need not check for errors.
type parser struct {
	lexer  lexer
	ctx    Context
	tokens []token
	pos    int
	// subject is the table that an error will name.
	subject tabledef.TableID
	err     *Error
}

func newParser(sql string, ctx Context) *parser {
	return &parser{lexer: newLexer(sql, ctx), ctx: ctx, tokens: make([]token, 0, 8)}
}

func (p *parser) fail(format string, args ...any) {
	if p.err != nil {
		return
	}
	p.err = &Error{Table: p.subject, Cause: fmt.Sprintf(format, args...)}
	for _, arg := range args {
		cause, _ := arg.(error)
		if _, isMarked := connect.RemedyOf(cause); isMarked {
			p.err.marked = cause
		}
	}
}

func (p *parser) unexpected(want string) {
	switch t := p.peek(); t.kind {
	case tokEnd:
		p.fail("expected %s, but the statement ends", want)
	case tokString, tokUnclosed:
		// Quoted text may be a secret.
		p.fail("expected %s at byte %d", want, t.start)
	default:
		p.fail("expected %s at byte %d, found %.64s", want, t.start, t.text)
	}
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token {
	if p.err != nil {
		return token{}
	}
	for len(p.tokens) <= p.pos+n {
		p.tokens = append(p.tokens, p.lexer.next())
	}
	return p.tokens[p.pos+n]
}

func (p *parser) next() token {
	t := p.peek()
	switch t.kind {
	case tokEnd:
	case tokUnclosed:
		p.fail("the quote or comment at byte %d is not closed", t.start)
	default:
		p.pos++
	}
	return t
}

// at reports whether the given keywords and symbols come next, in that order.
func (p *parser) at(texts ...string) bool {
	for i, text := range texts {
		if !p.ahead(i).is(text) {
			return false
		}
	}
	return true
}

func (p *parser) accept(texts ...string) bool {
	found := p.at(texts...)
	if found {
		p.pos += len(texts)
	}
	return found
}

func (p *parser) acceptAny(texts ...string) bool {
	found := p.peek().isAny(texts...)
	if found {
		p.pos++
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(text)
	}
}

func (p *parser) atStatementEnd() bool { return p.peek().kind == tokEnd || p.at(";") }

// atItemEnd reports whether an item of a comma-separated list ends here.
func (p *parser) atItemEnd() bool { return p.atStatementEnd() || p.peek().isAny(",", ")") }

// skip skips one token, or a whole group in parentheses.
func (p *parser) skip() {
	for depth := 0; ; {
		switch t := p.next(); {
		case t.is("("):
			depth++
			if depth > maxNesting {
				p.fail("parentheses nest deeper than %d", maxNesting)
			}
		case t.is(")"):
			depth--
		case t.kind == tokEnd && depth > 0:
			p.fail("a parenthesis is not closed")
			return
		}
		if depth <= 0 {
			return
		}
	}
}

func (p *parser) skipItem() {
	for !p.atItemEnd() {
		p.skip()
	}
}

func (p *parser) skipStatement() {
	for !p.atStatementEnd() {
		p.skip()
	}
}

// skipWait skips MariaDB's WAIT n or NOWAIT.
func (p *parser) skipWait() {
	if p.at("WAIT") && p.ahead(1).kind == tokNumber {
		p.pos += 2
	}
	p.accept("NOWAIT")
}

// skipSetStatement skips MariaDB's SET STATEMENT x=y FOR.
func (p *parser) skipSetStatement() {
	for p.at("SET", "STATEMENT") {
		for !p.atStatementEnd() && !p.accept("FOR") {
			p.skip()
		}
	}
}

// name also accepts a string. A charset may be written as one, and a name under
// ANSI_QUOTES looks like one in a history record that does not store the mode.
func (p *parser) name() string {
	switch p.peek().kind {
	case tokWord:
		return p.next().text
	case tokName, tokString:
		return Unquote(p.next().text, NoBackslashEscapes)
	}
	p.unexpected("a name")
	return ""
}

// columnName drops the db.table. that old servers allow before a column.
func (p *parser) columnName() string {
	p.accept(".")
	name := p.name()
	for p.accept(".") {
		name = p.name()
	}
	return name
}

func (p *parser) tableName() tabledef.TableID { return p.tableNameIn(p.ctx.Database) }

func (p *parser) tableNameIn(database string) tabledef.TableID {
	p.accept(".")
	id := tabledef.TableID{Database: database, Name: p.name()}
	if p.at(".") && !p.ahead(1).is("*") {
		p.next()
		id = tabledef.TableID{Database: id.Name, Name: p.name()}
	}
	return id
}

// subjectName reads the name of the table that the statement is about.
func (p *parser) subjectName() tabledef.TableID {
	id := p.tableName()
	p.subject = id
	if len(p.lexer.sql) > maxStatementBytes {
		p.fail("the statement is longer than %d MiB", maxStatementBytes>>20)
	}
	return id
}
