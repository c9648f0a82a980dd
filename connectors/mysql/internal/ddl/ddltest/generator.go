// Package ddltest writes random DDL for tests.
package ddltest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Generator draws on few names, so that clauses collide. A server refuses some of
// what it writes.
type Generator struct{ *rand.Rand }

// New returns a generator whose statements depend only on seed.
func New(seed uint64) Generator { return Generator{rand.New(rand.NewPCG(seed, 0))} }

func (g Generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g Generator) sometimes(text string) string {
	if g.IntN(4) == 0 {
		return " " + text
	}
	return ""
}

func columnNames() []string {
	return []string{"a", "b", "c", "`d d`", "`e``e`", "1f", "名", "comment", "first", "after", "charset", "url", "modify", "`key`"}
}

func (g Generator) charset() string {
	return g.pick("latin1", "gbk", "utf8mb4", "utf8", "UTF16", "binary")
}

func (g Generator) charsetClause() string {
	return g.pick("CHARSET ", "CHARACTER SET ", "char set ") + g.charset()
}

func (g Generator) collation() string {
	return "COLLATE " + g.pick("latin1_bin", "'gbk_bin'", "`utf8mb4_bin`", "utf8_general_ci")
}

func (g Generator) text() string {
	return g.pick(`''`, `'x'`, `'it''s'`, `'a\\b'`, `'a\nb'`, `'a' 'b'`, `N'n'`, `_utf8mb4'u'`, `'),(/*'`, `'-- x'`, `'5\%'`, `'a"b'`)
}

func (g Generator) dataType() string {
	encoding := g.sometimes(g.pick(g.charsetClause(), g.collation(), "BINARY", "ASCII", "UNICODE", "BYTE"))
	switch g.IntN(8) {
	case 0, 1:
		return g.pick("TINYINT", "int1", "SMALLINT(3)", "MIDDLEINT", "INT", "INTEGER(11)", "BIGINT", "INT8") +
			g.sometimes(g.pick("UNSIGNED", "SIGNED", "ZEROFILL")) + g.sometimes("DEFAULT "+g.pick("0", "+7", "'12'", "-1", "TRUE", "0x1F"))
	case 2:
		return g.pick("DEC", "DECIMAL(7)", "NUMERIC(12,3)", "FIXED(5, 2)", "FLOAT", "FLOAT(24)", "FLOAT(25)", "FLOAT(30,2)", "REAL",
			"DOUBLE PRECISION", "FLOAT8") + g.sometimes("UNSIGNED") + g.sometimes("DEFAULT "+g.pick("1.5", ".5", "1e1"))
	case 3, 4:
		return g.pick("VARCHAR(20)", "CHAR VARYING(9)", "varcharacter(12)", "CHARACTER(8)") + encoding + g.sometimes("DEFAULT "+g.text())
	case 5:
		return g.pick("CHAR", "TEXT", "TEXT(100)", "LONG", "LONG VARCHAR", "TINYTEXT", "VARCHAR(70000)",
			`ENUM('a','b ','it''s','x,y','\\')`, `SET('p',"q",x'72')`) + encoding
	case 6:
		return g.pick("DATETIME", "TIMESTAMP(3) NULL DEFAULT NOW(3)", "DATETIME DEFAULT CURRENT_TIMESTAMP ON UPDATE NOW()",
			"TIME(6)", "DATE DEFAULT DATE '2020-01-02'", "YEAR")
	}
	return g.pick("BOOL", "BIT", "BIT(9) DEFAULT b'101'", "BINARY", "VARBINARY(7)", "BLOB(70000)", "LONG VARBINARY", "JSON", "POINT",
		"GEOMETRYCOLLECTION", "NCHAR", "NATIONAL CHAR VARYING(4)", "NVARCHAR(3)", "INT AS (1 + (2)) STORED", "INT DEFAULT (1 + 1)", "SERIAL")
}

func (g Generator) definition() string {
	return g.dataType() + g.sometimes("NOT NULL") + g.sometimes("COMMENT 'not null, first'") +
		g.sometimes(g.pick("/* NOT NULL */", "/*!80023 INVISIBLE */", "/*!99999 NOT NULL */", "-- FIRST\n", "# x\n", "UNIQUE"))
}

// Create returns a CREATE TABLE. Its foreign keys refer to a table parent (id).
func (g Generator) Create(table string) string {
	names := columnNames()
	g.Shuffle(len(names), func(i, k int) { names[i], names[k] = names[k], names[i] })
	items := []string{names[0] + " INT"}
	for _, name := range names[1 : 2+g.IntN(5)] {
		items = append(items, name+" "+g.definition())
	}
	items = append(items, g.pick("PRIMARY KEY (", "CONSTRAINT p PRIMARY KEY USING BTREE (", "KEY k (", "UNIQUE (")+names[0]+" DESC)")
	if g.IntN(3) == 0 {
		items = append(items, g.foreignKey(names[0]))
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)%s%s", table, strings.Join(items, ", "),
		g.sometimes("ENGINE = InnoDB"), g.sometimes(g.pick("DEFAULT "+g.charsetClause(), g.collation())))
}

func (g Generator) foreignKey(column string) string {
	return fmt.Sprintf("%s FOREIGN KEY (%s) REFERENCES parent (id)%s%s", g.sometimes(fmt.Sprint("CONSTRAINT fk", g.Uint32())), column,
		g.sometimes("ON DELETE "+g.pick("CASCADE", "SET NULL", "NO ACTION")), g.sometimes("ON UPDATE CASCADE"))
}

// Alter returns an ALTER TABLE for t, which may move it to the database "other".
func (g Generator) Alter(t *tabledef.Table) string {
	clauses := make([]string, 1+g.IntN(3))
	for i := range clauses {
		clauses[i] = g.clause(t)
	}
	return fmt.Sprintf("ALTER TABLE `%s`.`%s` %s", t.ID.Database, t.ID.Name, strings.Join(clauses, ", "))
}

func (g Generator) clause(t *tabledef.Table) string {
	present := func() string {
		return "`" + strings.ReplaceAll(t.Columns[g.IntN(len(t.Columns))].Name, "`", "``") + "`"
	}
	x, y, fresh := present(), present(), g.pick(columnNames()...)
	column := g.sometimes("COLUMN") + " "
	place := g.pick("", "", " FIRST", " AFTER "+present(), " AFTER "+y)
	return g.pick(
		"ADD"+column+fresh+" "+g.definition()+place,
		"ADD"+column+fresh+" "+g.definition()+place+", MODIFY "+x+" "+g.definition()+" AFTER "+fresh,
		"ADD"+column+"("+fresh+" "+g.definition()+", INDEX ("+x+"))",
		"DROP"+column+x,
		"ADD "+x+" INT"+place+", DROP "+x,
		"MODIFY"+column+strings.ToUpper(x)+" "+g.definition()+place,
		"CHANGE"+column+x+" "+fresh+" "+g.definition()+place,
		"CHANGE "+x+" "+y+" INT"+place+", CHANGE "+y+" "+x+" "+g.definition(),
		"RENAME COLUMN "+x+" TO "+y+", RENAME COLUMN "+y+" TO "+x,
		"ADD "+x+" INT AFTER "+fresh+", RENAME COLUMN "+x+" TO "+fresh,
		"ALTER"+column+x+" "+g.pick("SET DEFAULT 1", "SET DEFAULT '1'", "DROP DEFAULT", "SET INVISIBLE", "SET VISIBLE"),
		g.pick("DROP PRIMARY KEY", "ADD PRIMARY KEY ("+x+")", "ADD PRIMARY KEY ("+x+", "+y+"), DROP PRIMARY KEY"),
		g.pick("ADD "+g.foreignKey(x), "DROP FOREIGN KEY `"+t.ID.Name+"_ibfk_1`"),
		g.pick("ADD UNIQUE ("+x+")", "ADD UNIQUE KEY ("+x+", "+y+")", "ADD CONSTRAINT u UNIQUE ("+x+")", "ADD KEY ("+x+")"),
		g.pick("DROP INDEX "+x, "DROP KEY "+g.index(t), "DROP CONSTRAINT "+g.index(t), "RENAME INDEX "+g.index(t)+" TO u"),
		g.pick(g.conversion(t), "DEFAULT "+g.charsetClause(), "COMMENT = 'x' "+g.collation()),
		g.pick("ALGORITHM = DEFAULT", "FORCE", "ADD CHECK (1 > 0)", "RENAME TO "+g.pick("", "other.")+fmt.Sprint("t", g.Uint32())),
	)
}

func (g Generator) index(t *tabledef.Table) string {
	if len(t.Indexes) == 0 {
		return "u"
	}
	return "`" + strings.ReplaceAll(t.Indexes[g.IntN(len(t.Indexes))].Name, "`", "``") + "`"
}

// conversion spares tables whose labels the server would garble: it keeps their
// bytes, which matters to charsets that do not extend ASCII.
func (g Generator) conversion(t *tabledef.Table) string {
	for _, c := range t.Columns {
		if c.Labels != nil && (c.Charset == "utf16" || c.Charset == "ucs2") {
			return "FORCE"
		}
	}
	return "CONVERT TO " + g.pick("CHARSET latin1", "CHARACTER SET gbk", "char set utf8mb4", "CHARSET utf8 COLLATE utf8_bin", "CHARSET binary")
}
