package ddl

import (
	"math"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

type typeInfo struct {
	stored tabledef.Type
	jdbc   tabledef.JDBCType
}

// lookUpType knows every spelling of every type, in upper case.
func lookUpType(name string) typeInfo {
	switch name {
	case "TINYINT", "INT1":
		return typeInfo{tabledef.TinyInt, tabledef.JDBCTinyInt}
	case "BOOL", "BOOLEAN":
		return typeInfo{tabledef.TinyInt, tabledef.JDBCBoolean}
	case "SMALLINT", "INT2":
		return typeInfo{tabledef.SmallInt, tabledef.JDBCSmallInt}
	case "MEDIUMINT", "MIDDLEINT", "INT3":
		return typeInfo{tabledef.MediumInt, tabledef.JDBCInteger}
	case "INT", "INTEGER", "INT4":
		return typeInfo{tabledef.Int, tabledef.JDBCInteger}
	case "BIGINT", "INT8", "SERIAL":
		return typeInfo{tabledef.BigInt, tabledef.JDBCBigInt}
	case "DECIMAL", "DEC", "FIXED":
		return typeInfo{tabledef.Decimal, tabledef.JDBCDecimal}
	case "NUMERIC":
		return typeInfo{tabledef.Decimal, tabledef.JDBCNumeric}
	case "FLOAT", "FLOAT4":
		return typeInfo{tabledef.Float, tabledef.JDBCFloat}
	case "DOUBLE", "DOUBLE PRECISION", "FLOAT8":
		return typeInfo{tabledef.Double, tabledef.JDBCDouble}
	case "REAL":
		return typeInfo{tabledef.Double, tabledef.JDBCReal}
	case "BIT":
		return typeInfo{tabledef.Bit, tabledef.JDBCBit}
	case "DATE":
		return typeInfo{tabledef.Date, tabledef.JDBCDate}
	case "TIME":
		return typeInfo{tabledef.Time, tabledef.JDBCTime}
	case "DATETIME":
		return typeInfo{tabledef.DateTime, tabledef.JDBCTimestamp}
	case "TIMESTAMP":
		return typeInfo{tabledef.Timestamp, tabledef.JDBCTimestampWithTimezone}
	case "YEAR", "SQL_TSI_YEAR":
		return typeInfo{tabledef.Year, tabledef.JDBCInteger}
	case "CHAR", "CHARACTER":
		return typeInfo{tabledef.Char, tabledef.JDBCChar}
	case "NCHAR", "NATIONAL CHAR", "NATIONAL CHARACTER":
		return typeInfo{tabledef.Char, tabledef.JDBCNChar}
	case "VARCHAR", "VARCHARACTER", "CHAR VARYING", "CHARACTER VARYING", "VARCHAR2":
		return typeInfo{tabledef.VarChar, tabledef.JDBCVarChar}
	case "NVARCHAR", "NATIONAL VARCHAR", "NATIONAL VARCHARACTER", "NCHAR VARCHAR", "NCHAR VARCHARACTER",
		"NCHAR VARYING", "NATIONAL CHAR VARYING", "NATIONAL CHARACTER VARYING":
		return typeInfo{tabledef.VarChar, tabledef.JDBCNVarChar}
	case "LONG", "LONG VARCHAR", "LONG VARCHARACTER", "LONG CHAR VARYING", "LONG CHARACTER VARYING":
		return typeInfo{tabledef.MediumText, tabledef.JDBCVarChar}
	case "ENUM":
		return typeInfo{tabledef.Enum, tabledef.JDBCChar}
	case "SET":
		return typeInfo{tabledef.Set, tabledef.JDBCChar}
	case "BINARY":
		return typeInfo{tabledef.Binary, tabledef.JDBCBinary}
	case "VARBINARY":
		return typeInfo{tabledef.VarBinary, tabledef.JDBCVarBinary}
	case "LONG VARBINARY":
		return typeInfo{tabledef.MediumBlob, tabledef.JDBCBlob}
	case "GEOMETRYCOLLECTION":
		return typeInfo{tabledef.GeometryCollection, tabledef.JDBCOther}
	}
	return lookUpByOwnName(name)
}

// lookUpByOwnName finds the types that have one spelling.
func lookUpByOwnName(name string) typeInfo {
	for t := tabledef.TinyText; t <= tabledef.Inet6; t++ {
		switch {
		case !strings.EqualFold(name, t.String()):
		case t.HasCharset():
			return typeInfo{t, tabledef.JDBCVarChar}
		case t.IsBinary():
			return typeInfo{t, tabledef.JDBCBlob}
		default:
			return typeInfo{t, tabledef.JDBCOther}
		}
	}
	return typeInfo{}
}

// ResolveType sets the Type and Unsigned of a column from a history record,
// which has only Debezium's TypeName, Length, Scale and Charset.
func ResolveType(c *tabledef.Column, ctx Context) {
	name := strings.ToUpper(c.TypeName)
	c.Unsigned = strings.Contains(name, "UNSIGNED") || strings.Contains(name, "ZEROFILL") || name == "SERIAL"
	for _, modifier := range []string{" BINARY", " ZEROFILL", " UNSIGNED", " SIGNED"} {
		name = strings.ReplaceAll(name, modifier, "")
	}
	c.Type = storedType(name, c, ctx)
	widenOversized(c)
}

func storedType(name string, c *tabledef.Column, ctx Context) tabledef.Type {
	const floatBits = 24
	switch stored := lookUpType(name).stored; {
	case name == "REAL" && ctx.SQLMode&RealAsFloat != 0:
		return tabledef.Float
	case stored == tabledef.Float && c.Length > floatBits && c.Scale == tabledef.Unset:
		return tabledef.Double
	default:
		return stored
	}
}

// widenOversized turns a VARCHAR or VARBINARY that is too long into a TEXT or BLOB,
// as a server outside strict mode does.
func widenOversized(c *tabledef.Column) {
	if c.Type == tabledef.VarChar && c.Length > math.MaxUint16/widestCharacter(c.Charset) {
		c.Type = tabledef.MediumText
	} else if c.Type == tabledef.VarBinary && c.Length > math.MaxUint16 {
		c.Type = tabledef.MediumBlob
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
	d.Length, d.Scale = tabledef.Unset, tabledef.Unset
	if p.accept("(") {
		if name == "ENUM" || name == "SET" {
			p.labels(d)
		} else {
			d.Length = p.size()
			if p.accept(",") {
				d.Scale = p.size()
			}
		}
		p.expect(")")
	}
	d.Type = storedType(name, &d.Column, p.ctx)
	d.fillInSizes()
	p.signs(d)
	if name == "SERIAL" {
		d.TypeName = "BIGINT UNSIGNED"
		d.Unsigned = true
		d.serialType = true
		d.makeSerial()
	}
	if d.JDBCType == tabledef.JDBCNChar || d.JDBCType == tabledef.JDBCNVarChar {
		d.Debezium.Charset = "utf8"
	}
}

// typeName reads the longest run of words that names a type.
func (p *parser) typeName() string {
	if name := p.oracleTypeName(); name != "" {
		return name
	}
	for words := 3; words > 0; words-- {
		if name := p.wordsAhead(words); name != "" && lookUpType(name).stored != tabledef.Unknown {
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
	case d.Type == tabledef.Decimal:
		if d.Length <= 0 {
			d.Length = 10
		}
		d.Scale = max(d.Scale, 0)
	case d.Length == 0 && d.Type != tabledef.Time && d.Type != tabledef.DateTime && d.Type != tabledef.Timestamp:
		d.Length = 10
	case d.Type == tabledef.Set:
		d.Length = 2*len(d.Labels) - 1
	case d.Length == tabledef.Unset && (d.Type == tabledef.Enum || d.Type == tabledef.Bit || d.JDBCType == tabledef.JDBCNChar):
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
