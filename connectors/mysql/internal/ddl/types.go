package ddl

import (
	"math"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/catalog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
)

type typeInfo struct {
	stored catalog.Type
	jdbc   catalog.JDBCType
}

// lookUpType knows every spelling of every type, in upper case.
func lookUpType(name string) typeInfo {
	switch name {
	case "TINYINT", "INT1":
		return typeInfo{catalog.TinyInt, catalog.JDBCTinyInt}
	case "BOOL", "BOOLEAN":
		return typeInfo{catalog.TinyInt, catalog.JDBCBoolean}
	case "SMALLINT", "INT2":
		return typeInfo{catalog.SmallInt, catalog.JDBCSmallInt}
	case "MEDIUMINT", "MIDDLEINT", "INT3":
		return typeInfo{catalog.MediumInt, catalog.JDBCInteger}
	case "INT", "INTEGER", "INT4":
		return typeInfo{catalog.Int, catalog.JDBCInteger}
	case "BIGINT", "INT8", "SERIAL":
		return typeInfo{catalog.BigInt, catalog.JDBCBigInt}
	case "DECIMAL", "DEC", "FIXED":
		return typeInfo{catalog.Decimal, catalog.JDBCDecimal}
	case "NUMERIC":
		return typeInfo{catalog.Decimal, catalog.JDBCNumeric}
	case "FLOAT", "FLOAT4":
		return typeInfo{catalog.Float, catalog.JDBCFloat}
	case "DOUBLE", "DOUBLE PRECISION", "FLOAT8":
		return typeInfo{catalog.Double, catalog.JDBCDouble}
	case "REAL":
		return typeInfo{catalog.Double, catalog.JDBCReal}
	case "BIT":
		return typeInfo{catalog.Bit, catalog.JDBCBit}
	case "DATE":
		return typeInfo{catalog.Date, catalog.JDBCDate}
	case "TIME":
		return typeInfo{catalog.Time, catalog.JDBCTime}
	case "DATETIME":
		return typeInfo{catalog.DateTime, catalog.JDBCTimestamp}
	case "TIMESTAMP":
		return typeInfo{catalog.Timestamp, catalog.JDBCTimestampWithTimezone}
	case "YEAR", "SQL_TSI_YEAR":
		return typeInfo{catalog.Year, catalog.JDBCInteger}
	case "CHAR", "CHARACTER":
		return typeInfo{catalog.Char, catalog.JDBCChar}
	case "NCHAR", "NATIONAL CHAR", "NATIONAL CHARACTER":
		return typeInfo{catalog.Char, catalog.JDBCNChar}
	case "VARCHAR", "VARCHARACTER", "CHAR VARYING", "CHARACTER VARYING", "VARCHAR2":
		return typeInfo{catalog.VarChar, catalog.JDBCVarChar}
	case "NVARCHAR", "NATIONAL VARCHAR", "NATIONAL VARCHARACTER", "NCHAR VARCHAR", "NCHAR VARCHARACTER",
		"NCHAR VARYING", "NATIONAL CHAR VARYING", "NATIONAL CHARACTER VARYING":
		return typeInfo{catalog.VarChar, catalog.JDBCNVarChar}
	case "LONG", "LONG VARCHAR", "LONG VARCHARACTER", "LONG CHAR VARYING", "LONG CHARACTER VARYING":
		return typeInfo{catalog.MediumText, catalog.JDBCVarChar}
	case "ENUM":
		return typeInfo{catalog.Enum, catalog.JDBCChar}
	case "SET":
		return typeInfo{catalog.Set, catalog.JDBCChar}
	case "BINARY":
		return typeInfo{catalog.Binary, catalog.JDBCBinary}
	case "VARBINARY":
		return typeInfo{catalog.VarBinary, catalog.JDBCVarBinary}
	case "LONG VARBINARY":
		return typeInfo{catalog.MediumBlob, catalog.JDBCBlob}
	case "GEOMETRYCOLLECTION":
		return typeInfo{catalog.GeometryCollection, catalog.JDBCOther}
	}
	return lookUpByOwnName(name)
}

// lookUpByOwnName finds the types that have one spelling.
func lookUpByOwnName(name string) typeInfo {
	for t := catalog.TinyText; t <= catalog.Inet6; t++ {
		switch {
		case !strings.EqualFold(name, t.String()):
		case t.HasCharset():
			return typeInfo{t, catalog.JDBCVarChar}
		case t.IsBinary():
			return typeInfo{t, catalog.JDBCBlob}
		default:
			return typeInfo{t, catalog.JDBCOther}
		}
	}
	return typeInfo{}
}

// ResolveType sets the Type and Unsigned of a column from a history record,
// which has only Debezium's TypeName, Length, Scale and Charset.
func ResolveType(c *catalog.Column, ctx Context) {
	name := strings.ToUpper(c.TypeName)
	c.Unsigned = strings.Contains(name, "UNSIGNED") || strings.Contains(name, "ZEROFILL") || name == "SERIAL"
	for _, modifier := range []string{" BINARY", " ZEROFILL", " UNSIGNED", " SIGNED"} {
		name = strings.ReplaceAll(name, modifier, "")
	}
	c.Type = storedType(name, c, ctx)
	widenOversized(c)
}

func storedType(name string, c *catalog.Column, ctx Context) catalog.Type {
	const floatBits = 24
	switch stored := lookUpType(name).stored; {
	case name == "REAL" && ctx.SQLMode&RealAsFloat != 0:
		return catalog.Float
	case stored == catalog.Float && c.Length > floatBits && c.Scale == catalog.Unset:
		return catalog.Double
	default:
		return stored
	}
}

// widenOversized follows a server outside strict mode, which makes a TEXT or BLOB
// of a VARCHAR or VARBINARY that is too long.
func widenOversized(c *catalog.Column) {
	if c.Type == catalog.VarChar && c.Length > math.MaxUint16/widestCharacter(c.Charset) {
		c.Type = catalog.MediumText
	} else if c.Type == catalog.VarBinary && c.Length > math.MaxUint16 {
		c.Type = catalog.MediumBlob
	}
}

// widestCharacter returns how many bytes a character may take.
func widestCharacter(charsetName string) int {
	if c, known := charset.ByName(charsetName); known {
		return c.MaxBytes()
	}
	return 1
}

// dataType reads a column's type, with its length, labels and sign.
func (p *parser) dataType(d *definition) {
	name := p.typeName()
	d.TypeName, d.JDBCType = name, lookUpType(name).jdbc
	d.Length, d.Scale = catalog.Unset, catalog.Unset
	if p.accept("(") {
		if name == "ENUM" || name == "SET" {
			p.labels(d)
		} else if d.Length = p.size(); p.accept(",") {
			d.Scale = p.size()
		}
		p.expect(")")
	}
	d.Type = storedType(name, &d.Column, p.ctx)
	d.fillInSizes()
	p.signs(d)
	if name == "SERIAL" {
		d.TypeName, d.Unsigned, d.serialType = "BIGINT UNSIGNED", true, true
		d.makeSerial()
	}
	if d.JDBCType == catalog.JDBCNChar || d.JDBCType == catalog.JDBCNVarChar {
		d.Debezium.Charset = "utf8"
	}
}

// typeName reads the longest run of words that names a type.
func (p *parser) typeName() string {
	if name := p.oracleTypeName(); name != "" {
		return name
	}
	for words := 3; words > 0; words-- {
		if name := p.wordsAhead(words); name != "" && lookUpType(name).stored != catalog.Unknown {
			p.pos += words
			return name
		}
	}
	p.unexpected("a column type")
	return ""
}

// oracleTypeName reads a type that means something else in MariaDB's Oracle mode,
// and returns its ordinary name.
func (p *parser) oracleTypeName() string {
	inMode := p.ctx.MariaDB && p.ctx.SQLMode&Oracle != 0
	if p.accept("mariadb_schema", ".") || !p.accept("oracle_schema", ".") && !inMode {
		return ""
	}
	switch sized := p.ahead(1).is("("); {
	case sized && p.accept("NUMBER"):
		return "DECIMAL"
	case p.accept("NUMBER"):
		return "DOUBLE"
	case p.accept("RAW"):
		return "VARBINARY"
	case p.accept("CLOB"):
		return "LONGTEXT"
	case !sized && p.accept("BLOB"):
		return "LONGBLOB"
	case p.accept("DATE"):
		return "DATETIME"
	}
	return ""
}

func (p *parser) wordsAhead(n int) string {
	if n > 1 && !p.peek().isAny("DOUBLE", "CHAR", "CHARACTER", "NCHAR", "NATIONAL", "LONG") {
		return ""
	}
	words := make([]string, 0, 3)
	for i := range n {
		words = append(words, p.ahead(i).text)
	}
	return strings.ToUpper(strings.Join(words, " "))
}

func (p *parser) size() int {
	n, err := strconv.ParseFloat(p.peek().text, 64)
	if p.peek().kind != tokNumber || err != nil {
		p.unexpected("a size")
		return 0
	}
	p.next()
	return int(min(n, math.MaxInt32))
}

func (d *definition) fillInSizes() {
	switch {
	case d.Type == catalog.Decimal:
		if d.Length <= 0 {
			d.Length = 10
		}
		d.Scale = max(d.Scale, 0)
	case d.Length == 0 && d.Type != catalog.Time && d.Type != catalog.DateTime && d.Type != catalog.Timestamp:
		d.Length = 10
	case d.Type == catalog.Set:
		d.Length = 2*len(d.Labels) - 1
	case d.Length == catalog.Unset && (d.Type == catalog.Enum || d.Type == catalog.Bit || d.JDBCType == catalog.JDBCNChar):
		d.Length = 1
	}
}

func (p *parser) signs(d *definition) {
	var signed, zerofill bool
	for p.peek().isAny("SIGNED", "UNSIGNED", "ZEROFILL") {
		t := p.next()
		signed = signed || t.is("SIGNED")
		zerofill = zerofill || t.is("ZEROFILL")
		d.Unsigned = d.Unsigned || !t.is("SIGNED")
	}
	switch {
	case zerofill:
		d.TypeName += " UNSIGNED ZEROFILL"
	case d.Unsigned:
		d.TypeName += " UNSIGNED"
	case signed:
		d.TypeName += " SIGNED"
	}
}
