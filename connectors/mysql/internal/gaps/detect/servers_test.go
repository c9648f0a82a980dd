//go:build servers

package detect

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var (
	alterCount = flag.Int("alters", 40, "how many random ALTERs that count as no gap to run on the server")
	alterSeed  = flag.Uint64("seed", 1, "the seed of those ALTERs")
)

func TestMain(m *testing.M) { testenv.Main(m) }

// typeGroups has, in each group, types between which an ALTER may keep the values.
var typeGroups = [][]string{
	{"TINYINT", "TINYINT UNSIGNED", "BOOL", "SMALLINT", "MEDIUMINT UNSIGNED", "INT", "INT(3) ZEROFILL", "INT UNSIGNED", "BIGINT", "BIGINT UNSIGNED", "YEAR"},
	{"DECIMAL", "DECIMAL(5,2)", "DECIMAL(6,2) UNSIGNED", "DECIMAL(6,4)", "DECIMAL(18,2)", "DECIMAL(18,4)", "DECIMAL(65,30)", "NUMERIC(30)", "BIGINT"},
	{"FLOAT", "FLOAT(7,3)", "FLOAT(9,3)", "FLOAT UNSIGNED", "FLOAT(30)", "DOUBLE", "DOUBLE(12,4)", "REAL", "BIT", "BIT(3)", "BIT(8)", "BIT(9)", "BIT(64)"},
	{"DATE", "DATETIME", "DATETIME(3)", "DATETIME(6)", "TIMESTAMP", "TIMESTAMP(2)", "TIMESTAMP(6)", "TIME", "TIME(1)", "TIME(6)"},
	{
		"CHAR", "CHAR(9)", "CHAR(255)", "VARCHAR(9)", "VARCHAR(63)", "VARCHAR(64)", "VARCHAR(255)", "VARCHAR(16000)", "TINYTEXT", "TEXT", "TEXT(60)", "MEDIUMTEXT",
		"VARCHAR(85) CHARSET utf8", "TINYTEXT CHARSET utf8", "NCHAR(9)", "CHAR(9) CHARSET latin1", "TEXT CHARSET latin1", "VARCHAR(9) CHARSET ucs2",
		"TINYTEXT CHARSET ucs2", "VARCHAR(9) COLLATE utf8mb4_bin",
	},
	{"BINARY", "BINARY(9)", "BINARY(20)", "VARBINARY(9)", "VARBINARY(300)", "TINYBLOB", "BLOB", "BLOB(99)", "LONGBLOB", "CHAR(9) CHARSET binary", "TEXT CHARSET binary", "JSON"},
	{
		"ENUM('a','b')", "ENUM('a','b','c')", "ENUM('b','a')", "ENUM('A','b')", "ENUM('a','b','')", "ENUM('a','b','1')", "ENUM('a','b') CHARSET utf8",
		"SET('a','b')", "SET('a','b','c')", "SET('b','a')", "SET('a','b','c','d','e','f','g','h','i')",
	},
}

// extremes go into a column of any type, since a session without a strict mode stores the nearest value.
var extremes = []string{
	"NULL", "0", "1", "-1", "2", "3", "0.1", "-1e300", "1e300", "1.23456789e-30", "18446744073709551615", "-9223372036854775808",
	"123456.654321987654321", "''", "' a  '", "'b'", "'a,b'", "'é€😀'", "X'00ff00'", `'{"b": 1.0, "a": 2}'`,
	"REPEAT('x', 70000)", "REPEAT('€', 30000)", "REPEAT('😀', 20000)",
	"'9999-12-31 23:59:59.499999'", "'2038-01-19 03:14:07.456789'", "'0000-00-00'", "'2001-02-00'", "'-838:59:58.987654'",
}

// TestSafeAltersKeepValues runs ALTERs that count as no gap, and some that do, to show that the comparison can fail.
func TestSafeAltersKeepValues(t *testing.T) {
	conn := testenv.StartMySQL(t).Conn(t)
	execute(t, conn, "SET NAMES utf8mb4; SET sql_mode = ''; SET sql_log_bin = 0; CREATE DATABASE shop; USE shop")
	random := rand.New(rand.NewPCG(*alterSeed, 0))
	var safe, changed int
	for tries := 0; safe < *alterCount && tries < 100**alterCount; tries++ {
		create, alter := randomAlter(random)
		isSafe := gapsAfter(t, create+";"+alter) == ""
		if !isSafe && changed >= *alterCount/10 {
			continue
		}
		before, after, accepted := valuesAround(t, conn, create, alter)
		switch {
		case !accepted:
		case isSafe:
			safe++
			if !slices.Equal(before, after) {
				t.Errorf("%s; %s counts as no gap, but changed\n%.40q to\n%.40q", create, alter, before, after)
			}
		case !slices.Equal(before, after):
			changed++
		}
	}
	if safe < *alterCount || changed == 0 {
		t.Errorf("only %d ALTERs were safe, and %d others changed a value", safe, changed)
	}
}

func randomAlter(random *rand.Rand) (create, alter string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	group := typeGroups[random.IntN(len(typeGroups))]
	anyType := func() string { return pick(group...) + pick(" NULL", " NULL", " NOT NULL") }
	generated := pick("", "", ", g LONGBLOB AS (CONCAT(c)) STORED")
	clause := pick("MODIFY c "+anyType(), "MODIFY c "+anyType()+" FIRST", "MODIFY c "+anyType()+", ALGORITHM = COPY", "MODIFY c "+anyType(),
		"CONVERT TO CHARSET "+pick("utf8mb4", "utf8", "latin1", "binary", "ucs2", "ascii", "gbk", "utf16"))
	if strings.HasPrefix(clause, "CONVERT") && strings.Contains(group[0], "ENUM") {
		clause = "FORCE" // The parser refuses a conversion that destroys labels.
	}
	return "CREATE TABLE t (id INT PRIMARY KEY, c " + anyType() + generated + ")", "ALTER TABLE t " + clause
}

func valuesAround(t *testing.T, conn *client.Conn, create, alter string) (before, after []string, accepted bool) {
	execute(t, conn, "DROP TABLE IF EXISTS t; "+create+"; BEGIN")
	for i, value := range extremes {
		_, _ = conn.Execute(fmt.Sprintf("INSERT IGNORE INTO t (id, c) VALUES (%d, %s)", i, value)) // A JSON column refuses most.
	}
	catalog := tabledef.New("utf8mb4", 0)
	before = valuesOf(t, conn, run(t, catalog, create)[0].Table)
	if _, err := conn.Execute(alter); err != nil {
		return nil, nil, false
	}
	return before, valuesOf(t, conn, run(t, catalog, alter)[0].Table), true
}

// valuesOf spells each value so that a wider type which holds the same value gives the same text.
func valuesOf(t *testing.T, conn *client.Conn, table *tabledef.Table) (values []string) {
	expression := "c"
	column := &table.Columns[table.ColumnIndex("c")]
	switch kind := column.Type; {
	case kind.IsInteger(), kind == tabledef.Bit:
		expression = "CAST(c + 0 AS DECIMAL(30))"
	case kind == tabledef.Decimal:
		expression = "CAST(c AS DECIMAL(65,30))"
	case kind == tabledef.DateTime, kind == tabledef.Timestamp:
		expression = "DATE_FORMAT(c, '%Y-%m-%d %T.%f')"
	case kind.IsBinary(), column.Charset == "binary":
		expression = "HEX(c)"
	case kind.HasCharset():
		expression = "HEX(CONVERT(c USING utf8mb4))"
	case kind == tabledef.Time:
		expression = "CAST(c AS TIME(6))"
	}
	if table.ColumnIndex("g") >= 0 {
		expression += "), HEX(g"
	}
	result, err := conn.Execute("SELECT QUOTE(" + expression + ") FROM t ORDER BY id")
	if err != nil || result.RowNumber() == 0 {
		t.Fatalf("reading %s: %v", expression, err)
	}
	for _, row := range result.Values {
		for _, cell := range row {
			values = append(values, string(cell.AsString()))
		}
	}
	return values
}

func execute(t *testing.T, conn *client.Conn, script string) {
	for sql := range strings.SplitSeq(script, ";") {
		if _, err := conn.Execute(sql); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
}
