package ddl

import (
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Unquote returns the text that a quoted SQL string stands for. Anything else is
// returned as it is.
func Unquote(quoted string, mode SQLMode) string {
	if len(quoted) < 2 || quoted[0] != quoted[len(quoted)-1] || !strings.ContainsAny(quoted[:1], "'\"`") {
		return quoted
	}
	quote, s := quoted[0], inner(quoted)
	if strings.IndexByte(s, quote) < 0 && strings.IndexByte(s, '\\') < 0 {
		return s
	}
	text := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		switch {
		case i+1 == len(s):
		case c == quote && s[i+1] == quote:
			i++
		case c == '\\' && mode&NoBackslashEscapes == 0 && s[i+1] != '%' && s[i+1] != '_':
			i++
			c = s[i]
			if k := strings.IndexByte("0bnrtZ", c); k >= 0 {
				c = "\x00\b\n\r\t\x1a"[k]
			}
		}
		text = append(text, c)
	}
	return string(text)
}

func inner(quoted string) string { return quoted[1 : len(quoted)-1] }

func backticked(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func backtickedID(id tabledef.TableID) string {
	if id.Database == "" {
		return backticked(id.Name)
	}
	return backticked(id.Database) + "." + backticked(id.Name)
}

// recordedString returns a string token as Debezium records it, which for MySQL
// is in single quotes.
func (p *parser) recordedString(t token) string {
	if t.text[0] == '\'' || p.ctx.MariaDB {
		return t.text
	}
	s := inner(t.text)
	text := append(make([]byte, 0, len(t.text)), '\'')
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] == '\\' && p.ctx.SQLMode&NoBackslashEscapes == 0:
			text = append(text, '\\')
			i++
		case s[i] == '"':
			i++
		case s[i] == '\'':
			text = append(text, '\'')
		}
		text = append(text, s[i])
	}
	return string(append(text, '\''))
}

// recordedText returns the tokens from first up to the cursor, with what lies
// between them, as Debezium records them.
func (p *parser) recordedText(first int) string {
	if p.err != nil || first >= p.pos {
		return ""
	}
	last := p.pos - 1
	// Debezium's MariaDB parser takes version comments for plain ones.
	for p.ctx.MariaDB && !p.tokens[first].versioned && p.tokens[last].versioned {
		last--
	}
	var text strings.Builder
	text.Grow(p.tokens[last].end() - p.tokens[first].start)
	for i := first; i <= last; i++ {
		if i > first {
			text.WriteString(p.recordedGap(i))
		}
		text.WriteString(p.recordedToken(i))
	}
	return text.String()
}

func (p *parser) recordedToken(i int) string {
	switch t := p.tokens[i]; {
	case t.kind == tokString:
		return p.recordedString(t)
	case t.kind == tokName && t.text[0] == '"':
		// Java cannot read ANSI quotes back.
		return backticked(Unquote(t.text, NoBackslashEscapes))
	case p.quotedAfterKeyword(i), p.quotedBeforeType(i):
		return backticked(t.text)
	default:
		return t.text
	}
}

// recordedGap returns the blanks and comments before token i.
func (p *parser) recordedGap(i int) string {
	if p.quotedAfterKeyword(i) || p.quotedBeforeType(i-1) {
		return " "
	}
	return p.gap(i)
}

func (p *parser) gap(i int) string { return p.lexer.sql[p.tokens[i-1].end():p.tokens[i].start] }

func (p *parser) blankBefore(i int) bool { return p.gap(i) != "" && strings.TrimSpace(p.gap(i)) == "" }

// isNewKeyword reports whether token i is a word that newer servers reserve.
// Debezium quotes one where it looks like a name.
func (p *parser) isNewKeyword(i int) bool {
	return p.tokens[i].kind == tokWord && !p.ctx.MariaDB && p.tokens[i].isAny(
		"AUTO", "CUME_DIST", "DENSE_RANK", "FIRST_VALUE", "JSON_TABLE", "LAG", "LAST_VALUE", "LEAD", "MANUAL",
		"NTH_VALUE", "NTILE", "OFFLINE", "ONLINE", "PARALLEL", "PERCENT_RANK", "QUALIFY", "RANK", "ROW_NUMBER",
		"TABLESAMPLE", "URL", "VECTOR")
}

func (p *parser) quotedAfterKeyword(i int) bool {
	return i > 0 && p.isNewKeyword(i) && p.blankBefore(i) && p.tokens[i-1].isAny(
		"ADD", "AFTER", "ALTER", "CHANGE", "CHECK", "COLUMN", "CONSTRAINT", "DATABASE", "DROP", "EXISTS", "INDEX",
		"KEY", "LIKE", "MODIFY", "ON", "PARTITION", "REFERENCES", "SCHEMA", "TABLE", "TO", "TRUNCATE", "USE")
}

func (p *parser) quotedBeforeType(i int) bool {
	if i+1 >= len(p.tokens) || !p.isNewKeyword(i) || p.quotedAfterKeyword(i) || !p.blankBefore(i+1) {
		return false
	}
	word := strings.ToUpper(p.tokens[i+1].text)
	return word == "NATIONAL" || lookUpType(word).stored != tabledef.Unknown
}

// wholeText returns a statement that Debezium records without rewriting it.
func (p *parser) wholeText(first int) string {
	if p.ctx.SQLMode&ANSIQuotes != 0 {
		for _, t := range p.tokens[first:p.pos] {
			if t.kind == tokName && t.text[0] == '"' {
				return p.recordedText(first)
			}
		}
	}
	return strings.TrimSpace(p.lexer.sql)
}
