package cases

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// columnType is a type as DDL writes it, with a source of SQL expressions for its values.
type columnType struct {
	sql   string
	value func() string
	// literal gives a default, and is nil if the type takes none.
	literal func() string
	// needsValue marks a type that has no valid value to give to old rows when it is added as NOT NULL.
	needsValue bool
}

func withDefaults(sql string, value func() string) columnType {
	return columnType{sql: sql, value: value, literal: value}
}

func (g *generator) columnType() columnType {
	return pick(g, g.integer, g.integer, g.decimal, g.float, g.bits, g.text, g.text, g.binary, g.choice,
		g.date, g.clockTime, g.dateTime, g.timestamp, g.document, g.geometry)()
}

func (g *generator) integer() columnType {
	size := g.IntN(5)
	name, bits := []string{"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT"}[size], []int{8, 16, 24, 32, 64}[size]
	suffix := pick(g, "", "", "(5)", " UNSIGNED", " UNSIGNED", "(8) ZEROFILL")
	unsigned := strings.Contains(suffix, " ")
	pattern := func() uint64 { return pick(g, 0, math.MaxUint64, 1<<63, 1<<63-1, g.Uint64(), g.Uint64()) }
	return columnType{
		sql: name + suffix,
		value: func() string {
			if unsigned {
				return strconv.FormatUint(pattern()>>(64-bits), 10)
			}
			return strconv.FormatInt(int64(pattern())>>(64-bits), 10)
		},
		literal: func() string { return fmt.Sprintf(pick(g, "%d", "'%d'"), g.IntN(128)) },
	}
}

func (g *generator) digits(n int) string {
	digits := make([]byte, n)
	same, digit := g.oneIn(4), pick[byte](g, '0', '9')
	for i := range digits {
		digits[i] = digit
		if !same {
			digits[i] = byte('0' + g.IntN(10))
		}
	}
	return string(digits)
}

func (g *generator) decimal() columnType {
	precision := 1 + g.IntN(pick(g, 9, 20, 65))
	scale := g.IntN(min(precision, 30) + 1)
	return withDefaults(fmt.Sprintf("%s(%d,%d)", pick(g, "DECIMAL", "NUMERIC"), precision, scale), func() string {
		whole := strings.TrimLeft(g.digits(g.IntN(precision-scale+1)), "0")
		if whole == "" {
			whole = "0"
		}
		return pick(g, "", "-") + strings.TrimSuffix(whole+"."+g.digits(scale), ".")
	})
}

func (g *generator) float() columnType {
	sql := pick(g, "FLOAT", "DOUBLE", "DOUBLE PRECISION", "FLOAT(9,3)", "DOUBLE(12,4)", "FLOAT(30)")
	return columnType{
		sql: sql,
		value: func() string {
			if strings.Contains(sql, ",") {
				return fmt.Sprintf("%.3f", (g.Float64()-0.5)*1e5)
			}
			return fmt.Sprintf("%.*fe%d", g.IntN(17), (g.Float64()-0.5)*10, pick(g, 0, 0, g.IntN(40)-26))
		},
		literal: func() string { return pick(g, "0", "1.5", "-0.25", "'100'") },
	}
}

func (g *generator) bits() columnType {
	if g.oneIn(3) {
		return withDefaults(pick(g, "BOOL", "TINYINT(1)"), func() string { return pick(g, "0", "1", "TRUE") })
	}
	width := pick(g, 1, 8, 64, 1+g.IntN(64))
	return withDefaults(fmt.Sprintf("BIT(%d)", width), func() string { return fmt.Sprintf("b'%b'", g.Uint64()>>(64-width)) })
}

func (g *generator) quoted(alphabet string, most int) string {
	letters := []rune(alphabet)
	var text strings.Builder
	for range g.IntN(most + 1) {
		text.WriteRune(pick(g, letters...))
	}
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text.String()) + "'"
}

// anyText has letters that each charset lacks. The server stores those as question marks.
const anyText = "abcXYZ 019\"'\\/<&\t\n\x01é€ßЖ中文あ\u2028😀"

func (g *generator) text() columnType {
	charset := pick(g, "", "", "", " CHARACTER SET utf8mb4", " CHARACTER SET utf8mb3", " CHARACTER SET latin1",
		" CHARACTER SET gbk", " CHARACTER SET gb18030", " CHARACTER SET utf16", " CHARACTER SET ascii",
		" CHARACTER SET cp1251", " COLLATE utf8mb4_bin")
	if g.oneIn(4) {
		sql := pick(g, "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT") + charset
		return columnType{sql: sql, value: func() string { return g.quoted(anyText, 60) }}
	}
	length := pick(g, 1, 10, 63, 64, 100, 255)
	return columnType{
		sql:     fmt.Sprintf("%s(%d)%s", pick(g, "CHAR", "VARCHAR", "VARCHAR"), length, charset),
		value:   func() string { return g.quoted(anyText, min(length, 70)) },
		literal: func() string { return g.quoted("abcXYZ019_", min(length, 8)) },
	}
}

func (g *generator) binary() columnType {
	length := pick(g, 1, 4, 16, 255)
	sized := func(name string) string { return fmt.Sprintf("%s(%d)", name, length) }
	sql := pick(g, sized("BINARY"), sized("VARBINARY"), sized("VARBINARY"), "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB")
	return columnType{sql: sql, value: func() string {
		content := make([]byte, g.IntN(min(length, 40)+1))
		for i := range content {
			content[i] = byte(pick(g, 0, 0x20, 0xff, g.IntN(256), g.IntN(256)))
		}
		return fmt.Sprintf("X'%x'", content)
	}}
}

func (g *generator) choice() columnType {
	labels := make([]string, pick(g, 1, 3, 9, 17))
	for i := range labels {
		labels[i] = fmt.Sprintf("'%s%d'", pick(g, "v", "Big ", "x-"), i)
	}
	name, choices := "ENUM", len(labels)
	if g.oneIn(2) {
		name, choices = "SET", 1<<len(labels)-1
	}
	return columnType{
		sql:     name + "(" + strings.Join(labels, ", ") + ")",
		value:   func() string { return strconv.Itoa(g.IntN(choices + 1)) },
		literal: func() string { return pick(g, labels...) },
	}
}

func (g *generator) document() columnType {
	return columnType{sql: "JSON", needsValue: true, value: func() string { return "CAST(" + g.json(2) + " AS JSON)" }}
}

func (g *generator) json(depth int) string {
	if depth == 0 || g.oneIn(3) {
		return pick(g, "TRUE", "CAST('null' AS JSON)", "1.25e0", "12.50", strconv.FormatInt(g.Int64()>>g.IntN(64), 10),
			strconv.Itoa(-g.IntN(70000)), "CAST(JSON_QUOTE("+g.quoted(anyText, 8)+") AS JSON)")
	}
	isObject := g.oneIn(2)
	var parts []string
	for range g.IntN(4) {
		if isObject {
			parts = append(parts, "CONCAT('k', "+g.quoted("ab\"中", 3)+")")
		}
		parts = append(parts, g.json(depth-1))
	}
	if isObject {
		return "JSON_OBJECT(" + strings.Join(parts, ", ") + ")"
	}
	return "JSON_ARRAY(" + strings.Join(parts, ", ") + ")"
}

func (g *generator) geometry() columnType {
	point := func() string { return fmt.Sprintf("%d.5 %d", g.IntN(80), -g.IntN(80)) }
	sql := pick(g, "POINT", "GEOMETRY", "LINESTRING")
	return columnType{sql: sql, needsValue: true, value: func() string {
		shape := "POINT(" + point() + ")"
		if sql == "LINESTRING" || sql == "GEOMETRY" && g.oneIn(2) {
			shape = "LINESTRING(" + point() + ", " + point() + ")"
		}
		return fmt.Sprintf("ST_GeomFromText('%s', %d)", shape, pick(g, 0, 4326))
	}}
}
