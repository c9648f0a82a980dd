package ddl

import (
	"cmp"
	"strings"
)

// options are the settings of a table or database that matter here.
type options struct {
	charset, collation string
	comment            string
	hasComment         bool
	// ignoresForeignKeys is set by an engine that reads them and keeps none.
	ignoresForeignKeys bool
	engine             string
	// versioned and sequence are MariaDB's WITH SYSTEM VERSIONING and SEQUENCE=1.
	versioned, sequence bool
}

// tableOption is option for a table, where Debezium takes the charset's spelling
// from a collation that follows it.
func (p *parser) tableOption(o *options) {
	collates := p.at("COLLATE") && !p.ctx.MariaDB
	p.option(o)
	if collates {
		o.charset = cmp.Or(charsetOfCollation(o.collation), o.charset)
	}
}

// option reads one option, or skips one token of an option that does not matter here.
func (p *parser) option(o *options) {
	switch {
	case p.acceptCharsetKeyword():
		p.accept("=")
		o.charset = p.name()
	case p.accept("COLLATE"):
		p.accept("=")
		o.collation = p.name()
	case p.accept("COMMENT"):
		o.comment, o.hasComment = p.comment(), true
	case p.accept("WITH", "SYSTEM", "VERSIONING"):
		o.versioned = true
	case p.accept("SEQUENCE", "=", "1"), p.accept("SEQUENCE", "1"):
		o.sequence = true
	case p.peek().isAny("=", "TABLESPACE", "ENGINE"):
		isEngine := p.next().is("ENGINE")
		p.accept("=")
		if isEngine {
			o.engine = strings.Trim(p.peek().text, "`'\"")
			o.ignoresForeignKeys = containsFold([]string{"MyISAM", "Aria", "MEMORY", "CSV", "ARCHIVE", "BLACKHOLE"}, o.engine)
		}
		if !p.atItemEnd() {
			p.skip()
		}
	default:
		p.skip()
	}
}

// charsetOr returns the charset that the options choose, or else the present
// one. The word DEFAULT chooses the inherited one.
func (o options) charsetOr(present, inherited string) string {
	if strings.EqualFold(o.charset, "DEFAULT") {
		return inherited
	}
	return cmp.Or(o.charset, charsetOfCollation(o.collation), present)
}

func (p *parser) acceptCharsetKeyword() bool {
	return p.accept("CHARSET") || p.accept("CHARACTER", "SET") || p.accept("CHAR", "SET")
}

// charsetOfCollation returns "" for a collation that suits several charsets.
func charsetOfCollation(collation string) string {
	name, _, _ := strings.Cut(strings.ToLower(collation), "_")
	switch name {
	case "utf8":
		return "utf8mb3"
	case "default", "uca1400":
		return ""
	}
	return name
}
