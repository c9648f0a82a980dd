package ddl

import (
	"encoding/hex"
	"math/big"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// RecordedNow is how Debezium records DEFAULT CURRENT_TIMESTAMP.
const RecordedNow = "1970-01-01 00:00:00"

// defaultClause is a default, and the text that Debezium records for it.
type defaultClause struct {
	tabledef.Default
	recorded    string
	hasRecorded bool
}

func (v defaultClause) assignTo(c *tabledef.Column) {
	c.Default, c.Debezium.Default, c.Debezium.HasDefault = v.Default, v.recorded, v.hasRecorded
}

func recordedAs(kind tabledef.DefaultKind, text, recorded string) defaultClause {
	return defaultClause{tabledef.Default{Kind: kind, Text: text}, recorded, true}
}

// defaultValue reads what follows DEFAULT in a column's definition. Debezium's
// MySQL parser garbles some literals, and what it records becomes the schema's default.
func (p *parser) defaultValue() defaultClause {
	var prefix string
	if p.atLiteralPrefix() {
		prefix = p.next().text
	}
	literal := p.peek()
	v := p.bareDefault()
	v.Recoded = literal.kind == tokString && mayRecode(v.Text, prefix, p.ctx)
	switch {
	case p.ctx.MariaDB:
	case literal.kind == tokString && prefix != "" && prefix[0] != '_':
		v.recorded = prefix + "'" + v.recorded + "'"
	case (literal.kind == tokHex || literal.kind == tokBits) && literal.text[0] == '0':
		v.recorded = v.recorded[:len(v.recorded)-1]
	}
	return v
}

// alteredDefault reads what follows SET DEFAULT, which Debezium garbles in other ways.
func (p *parser) alteredDefault() defaultClause {
	first := p.peek()
	v := p.defaultValue()
	switch {
	case p.ctx.MariaDB:
	case v.Kind == tabledef.DefaultHex, v.Kind == tabledef.DefaultBits:
		v.recorded = "null"
	case v.Kind == tabledef.DefaultLiteral && first.text[0] == '_':
		v.recorded = first.text + "'" + v.recorded + "'"
	}
	return v
}

func (p *parser) bareDefault() defaultClause {
	switch t := p.peek(); {
	case p.accept("NULL"), p.accept("\\", "N"):
		return defaultClause{Default: tabledef.Default{Kind: tabledef.DefaultNull}}
	case p.acceptNow():
		return recordedAs(tabledef.DefaultCurrentTimestamp, "", RecordedNow)
	case t.kind == tokString:
		text, recorded := p.stringLiteral()
		return recordedAs(tabledef.DefaultLiteral, text, recorded)
	case t.kind == tokHex:
		return recordedAs(tabledef.DefaultHex, digitsOf(p.next()), digitsOf(t))
	case t.kind == tokBits:
		return recordedAs(tabledef.DefaultBits, digitsOf(p.next()), digitsOf(t))
	case t.kind == tokNumber, t.isAny("TRUE", "FALSE"):
		return recordedAs(tabledef.DefaultLiteral, p.next().text, t.text)
	case t.isAny("+", "-") && p.ahead(1).kind == tokNumber:
		number := p.next().text + p.next().text
		return recordedAs(tabledef.DefaultLiteral, number, number)
	}
	first := p.pos
	p.skipOperand()
	return defaultClause{Default: tabledef.Default{Kind: tabledef.DefaultExpression, Text: p.recordedText(first)}}
}

// atLiteralPrefix finds the first word of _latin1'x', N'x' or DATE '2020-01-01'.
func (p *parser) atLiteralPrefix() bool {
	t, literal := p.peek(), p.ahead(1).kind
	return t.kind == tokWord && (t.text[0] == '_' || t.isAny("N", "DATE", "TIME", "TIMESTAMP")) &&
		(literal == tokString || literal == tokHex || literal == tokBits)
}

func (p *parser) acceptNow() bool {
	found := p.acceptAny("CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP")
	if found && p.at("(") {
		p.skip()
	}
	return found
}

// skipOperand skips an expression in parentheses, or one of those that MariaDB
// allows without them.
func (p *parser) skipOperand() {
	switch {
	case p.atItemEnd():
		p.unexpected("a default value")
	case p.accept("NEXT", "VALUE", "FOR"), p.accept("PREVIOUS", "VALUE", "FOR"):
		p.tableName()
	case p.accept("CASE"):
		for open := 1; open > 0 && !p.atItemEnd(); p.skip() {
			if p.at("CASE") {
				open++
			} else if p.at("END") {
				open--
			}
		}
	case p.at("("):
		p.skip()
	default:
		for p.acceptAny("-", "+", "~", "@") {
		}
		for p.skip(); p.accept("."); {
			p.skip()
		}
		if p.at("(") {
			p.skip()
		}
	}
}

// stringLiteral reads adjacent strings, which SQL joins and Debezium does not.
func (p *parser) stringLiteral() (text, recorded string) {
	if p.peek().kind != tokString {
		p.unexpected("a string")
	}
	var texts, records []string
	for p.peek().kind == tokString {
		t := p.next()
		texts = append(texts, Unquote(t.text, p.ctx.SQLMode))
		records = append(records, inner(p.recordedString(t)))
	}
	return strings.Join(texts, ""), strings.Join(records, "''")
}

func (p *parser) comment() string {
	p.accept("=")
	if p.atLiteralPrefix() {
		p.next()
	}
	_, recorded := p.stringLiteral()
	return recorded
}

func digitsOf(t token) string {
	if t.text[0] == '0' {
		return t.text[2:]
	}
	return inner(t.text[1:])
}

// labels reads the members of an ENUM or SET.
func (p *parser) labels(d *definition) {
	for more := true; more; more = p.accept(",") {
		if p.atLiteralPrefix() {
			p.next()
		}
		switch t := p.peek(); t.kind {
		case tokString:
			d.Labels = append(d.Labels, Unquote(t.text, p.ctx.SQLMode))
			d.Debezium.Labels = append(d.Debezium.Labels, p.recordedString(t))
		case tokHex, tokBits:
			d.encodedLabels = append(d.encodedLabels, len(d.Labels))
			d.Labels = append(d.Labels, string(bytesOf(t)))
			d.Debezium.Labels = append(d.Debezium.Labels, t.text)
		default:
			p.unexpected("a label")
		}
		p.next()
	}
}

// bytesOf trusts the server to have refused bad digits.
func bytesOf(t token) []byte {
	digits := digitsOf(t)
	if t.kind == tokHex {
		b, _ := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		return b
	}
	b := make([]byte, (len(digits)+7)/8)
	if n, ok := new(big.Int).SetString(digits, 2); ok {
		n.FillBytes(b)
	}
	return b
}
