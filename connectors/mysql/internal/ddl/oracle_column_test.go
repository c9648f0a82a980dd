//go:build servers || corpus

package ddl_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// serverColumn is a row of information_schema.COLUMNS.
type serverColumn struct {
	name, dataType, columnType, charset string
	nullable                            bool
	defaultValue, extra                 string
}

type fact struct {
	name      string
	want, got any
}

func (o *oracle) columnFacts(s serverColumn, c *tabledef.Column) []fact {
	facts := []fact{
		{"type", family(s.dataType), family(o.storedAs(c))},
		{"auto-increment", strings.Contains(s.extra, "auto_increment"), c.AutoIncrement},
		{"generated", strings.Contains(s.extra, "l generated") || strings.Contains(s.extra, "d generated"), c.Generated},
		{"invisible", strings.Contains(s.extra, "invisible"), c.Invisible},
	}
	// Like Debezium, the catalog may miss a NOT NULL that a key or a type implies.
	if s.nullable || !c.Optional || !o.impliesNotNull(s, c) {
		facts = append(facts, fact{"optional", s.nullable, c.Optional})
	}
	if c.Type.HasCharset() {
		facts = append(facts, fact{"charset", canonical(strings.Replace(s.charset, null, "binary", 1)), canonical(c.Charset)})
	}
	if c.Type <= tabledef.Double {
		facts = append(facts, fact{"unsigned", strings.Contains(s.columnType, "unsigned"), c.Unsigned})
	}
	if size, known := declaredSize(c); known {
		want := regexp.MustCompile(`(?s)\(.*\)`).FindString(s.columnType)
		if want == "(0)" {
			want = "(10)" // As in Debezium.
		}
		facts = append(facts, fact{"size", want, size})
	}
	if want, got, comparable := o.defaults(s, c); comparable {
		facts = append(facts, fact{"default", want, got})
	}
	return facts
}

func (o *oracle) impliesNotNull(s serverColumn, c *tabledef.Column) bool {
	return c.AutoIncrement || c.Type == tabledef.Timestamp || o.everInKey[strings.ToLower(s.name)]
}

// family puts the sizes of TEXT and BLOB together, since the server picks among them.
func family(dataType string) string {
	return regexp.MustCompile(`^(tiny|medium|long)(text|blob)$`).ReplaceAllString(
		strings.Replace(dataType, "geometrycollection", "geomcollection", 1), "$2")
}

func (o *oracle) storedAs(c *tabledef.Column) string {
	if c.Type == tabledef.JSON && o.session.MariaDB {
		return "longtext"
	}
	if c.Charset == "binary" {
		return strings.NewReplacer("char", "binary", "text", "blob").Replace(c.Type.String())
	}
	return c.Type.String()
}

// declaredSize returns the part of COLUMN_TYPE in parentheses.
func declaredSize(c *tabledef.Column) (size string, known bool) {
	switch c.Type {
	case tabledef.Decimal:
		return fmt.Sprintf("(%d,%d)", c.Length, c.Scale), true
	case tabledef.Char, tabledef.VarChar, tabledef.Binary, tabledef.VarBinary, tabledef.Bit:
		return fmt.Sprintf("(%d)", max(c.Length, -c.Length)), true
	case tabledef.Time, tabledef.DateTime, tabledef.Timestamp:
		if c.Length <= 0 {
			return "", true
		}
		return fmt.Sprintf("(%d)", c.Length), true
	case tabledef.Enum, tabledef.Set:
		escape := strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)
		labels := make([]string, len(c.Labels))
		for i, label := range c.Labels {
			labels[i] = "'" + escape.Replace(label) + "'"
		}
		return "(" + strings.Join(labels, ",") + ")", true
	}
	return "", false
}

// defaults compares the defaults that the server shows without converting them.
func (o *oracle) defaults(s serverColumn, c *tabledef.Column) (want, got any, comparable bool) {
	text := s.defaultValue
	if o.session.MariaDB {
		text = ddl.Unquote(strings.Replace(text, "NULL", null, 1), 0)
	}
	switch kind := c.Default.Kind; {
	case c.Type == tabledef.Timestamp && kind == tabledef.DefaultNone:
		return nil, nil, false // An old server supplies one.
	case kind == tabledef.DefaultLiteral && (family(s.dataType) == "blob" || family(s.dataType) == "text"):
		return nil, nil, false // Outside strict mode, MySQL drops it with a warning.
	case kind == tabledef.DefaultLiteral && c.Generated:
		return nil, nil, false // MySQL 5.7 accepts SET DEFAULT, and ignores it.
	case kind == tabledef.DefaultLiteral && c.AutoIncrement && o.session.MariaDB:
		return nil, nil, false // So does MariaDB here.
	case kind == tabledef.DefaultNone, kind == tabledef.DefaultNull:
		return text, null, true
	case kind == tabledef.DefaultCurrentTimestamp:
		return regexp.MustCompile(`(?i)^(current_timestamp|now)`).MatchString(text), true, true
	case kind == tabledef.DefaultLiteral && c.Type == tabledef.VarChar && c.Charset != "binary" && isNoBoolean(c.Default.Text):
		return text, c.Default.Text, true
	case kind == tabledef.DefaultLiteral && c.Type.IsInteger():
		n, err := strconv.Atoi(c.Default.Text)
		return number(text), n, err == nil
	}
	return text != null, true, c.Default.Kind != tabledef.DefaultExpression
}

func isNoBoolean(text string) bool {
	return !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false")
}
