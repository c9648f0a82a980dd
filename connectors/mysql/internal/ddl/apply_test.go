package ddl_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func mysql() ddl.Context { return ddl.Context{Database: "d", Version: 80402} }

// follow applies statements to an empty catalog, and returns the last one's changes.
func follow(t testing.TB, ctx ddl.Context, statements ...string) (cat *tabledef.Catalog, changes []ddl.Change) {
	t.Helper()
	cat = tabledef.New("utf8mb4", 0)
	for _, sql := range statements {
		var err error
		if changes, err = ddl.Apply(cat, sql, ctx); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	return cat, changes
}

// outline returns "d.t(id int key, s text gbk)" for each table. It leaves out utf8mb4.
func outline(cat *tabledef.Catalog) string {
	var tables []string
	for _, t := range cat.Tables() {
		var columns []string
		for i, c := range t.Columns {
			words := []string{c.Name, c.Type.String()}
			if c.Charset != "" && c.Charset != "utf8mb4" {
				words = append(words, c.Charset)
			}
			if c.Labels != nil {
				words = append(words, strings.Join(c.Labels, "|"))
			}
			if c.Default.Kind == tabledef.DefaultLiteral {
				words = append(words, "="+c.Default.Text)
			}
			if slices.ContainsFunc(t.Key, func(name string) bool { return t.ColumnIndex(name) == i }) {
				words = append(words, "key")
			}
			columns = append(columns, strings.Join(words, " "))
		}
		tables = append(tables, fmt.Sprintf("%s(%s)", t.ID, strings.Join(columns, ", ")))
	}
	return strings.Join(tables, " ")
}

// script is statements, one to a line, and the tables that they leave.
type script struct{ name, sql, want string }

func runScripts(t *testing.T, ctx ddl.Context, scripts ...script) {
	for _, s := range scripts {
		t.Run(s.name, func(t *testing.T) {
			cat, _ := follow(t, ctx, strings.Split(s.sql, "\n")...)
			if got := outline(cat); got != s.want {
				t.Errorf("got  %s\nwant %s", got, s.want)
			}
		})
	}
}

func TestSQLModes(t *testing.T) {
	in := func(mode ddl.SQLMode) ddl.Context { return ddl.Context{Database: "d", SQLMode: mode} }
	runScripts(t, in(0),
		script{"default", `CREATE TABLE t (r REAL, s CHAR(9) DEFAULT "a\tb", e ENUM('\'', "x"))`, "d.t(r double, s char =a\tb, e enum '|x)"})
	runScripts(t, in(ddl.RealAsFloat), script{"REAL_AS_FLOAT", "CREATE TABLE t (r REAL, d DOUBLE)", "d.t(r float, d double)"})
	runScripts(t, in(ddl.ANSIQuotes),
		script{"ANSI_QUOTES", `CREATE TABLE "o"."q""t" ("a\" INT, "key" CHAR DEFAULT '"')`, `o.q"t(a\ int, key char =")`})
	runScripts(t, in(ddl.NoBackslashEscapes),
		script{"NO_BACKSLASH_ESCAPES", `CREATE TABLE t (s CHAR(9) DEFAULT 'c:\', e ENUM('\n', '\'), n INT)`, `d.t(s char =c:\, e enum \n|\, n int)`})
}

func TestVersionComments(t *testing.T) {
	const sql = "CREATE TABLE t (a INT /*!80023 , b INT */ /* , c INT */ /*M! , m INT */ /*! , z INT */)"
	runScripts(t, mysql(), script{"8.4", sql, "d.t(a int, b int, z int)"})
	runScripts(t, ddl.Context{Database: "d", Version: 50720}, script{"5.7", sql, "d.t(a int, z int)"})
	runScripts(t, mariaDB(), script{"MariaDB", sql, "d.t(a int, m int, z int)"})
}

func TestCharsets(t *testing.T) {
	runScripts(t, mysql(),
		script{"column, table, database, server", `CREATE DATABASE o COLLATE latin1_bin
			CREATE TABLE o.a (x TEXT, y TEXT CHARSET gbk)
			CREATE TABLE o.b (x TEXT, y TEXT COLLATE big5_bin) CHARSET sjis
			CREATE TABLE c (x TEXT)`,
			"d.c(x text) o.a(x text latin1, y text gbk) o.b(x text sjis, y text big5)"},
		script{"a new default spares old columns", `CREATE TABLE t (a TEXT, b TEXT)
			ALTER DATABASE d CHARSET latin1
			ALTER TABLE t ADD c TEXT, MODIFY b TEXT, CHARSET gbk
			CREATE TABLE u (a TEXT)`,
			"d.t(a text, b text gbk, c text gbk) d.u(a text latin1)"},
		script{"shorthands and quotes", "CREATE TABLE t (a CHAR ASCII, b CHAR UNICODE, c CHAR BYTE, d NCHAR, e CHAR COLLATE `gbk_bin`)",
			"d.t(a char latin1, b char ucs2, c char binary, d char utf8, e char gbk)"},
		script{"CONVERT TO", `CREATE TABLE t (a TEXT CHARSET gbk, b BLOB, c CHAR CHARSET binary, e ENUM('x'), v VARCHAR(30000)) CHARSET latin1
			ALTER TABLE t CONVERT TO CHARACTER SET utf8 COLLATE utf8_bin
			ALTER TABLE t ADD z TEXT`,
			"d.t(a text utf8, b blob, c char binary, e enum utf8 x, v mediumtext utf8, z text utf8)"},
		script{"CONVERT TO DEFAULT", `CREATE DATABASE d CHARSET gbk
			CREATE TABLE t (a TEXT) CHARSET latin1
			ALTER TABLE t CONVERT TO CHARSET DEFAULT`, "d.t(a text gbk)"},
		script{"labels given as bytes", "CREATE TABLE t (e ENUM(x'D6D0', 0x61, 'b  ') CHARSET gbk)", "d.t(e enum gbk 中|a|b)"},
	)
	runScripts(t, ddl.Context{Database: "d", ServerCharset: "latin1"},
		script{"the session's character_set_server", "CREATE DATABASE d\nCREATE TABLE t (a TEXT)", "d.t(a text latin1)"})
}

func TestCopies(t *testing.T) {
	runScripts(t, mysql(),
		script{"LIKE", `CREATE TABLE o.t (id INT PRIMARY KEY, s TEXT) CHARSET gbk
			CREATE TABLE a LIKE o.t
			CREATE TABLE b (LIKE a)
			ALTER TABLE a ADD z TEXT`,
			"d.a(id int key, s text gbk, z text gbk) d.b(id int key, s text gbk) o.t(id int key, s text gbk)"},
		script{"LIKE an unknown table leaves no stale structure", "CREATE TABLE t (a INT)\nCREATE TABLE t LIKE missing", ""},
		script{"AS SELECT, as a row-based binlog has it", "CREATE TABLE `t` (`a` bigint DEFAULT NULL) START TRANSACTION", "d.t(a bigint)"},
		script{"AS SELECT, as a statement, names too few columns", "CREATE TABLE t (a INT) AS (SELECT b FROM u)", ""},
		script{"IF NOT EXISTS", "CREATE TABLE t (a INT)\nCREATE TABLE IF NOT EXISTS t (b INT)", "d.t(a int)"},
		script{"TEMPORARY", "CREATE TABLE t (a INT)\nCREATE TEMPORARY TABLE t (b INT)\nDROP TEMPORARY TABLE t", "d.t(a int)"},
	)
}

func TestRenames(t *testing.T) {
	const tables = "CREATE TABLE a (x INT)\nCREATE TABLE b (y INT)\n"
	runScripts(t, mysql(),
		script{"swap", tables + "RENAME TABLE a TO spare, b TO a, spare TO b", "d.a(y int) d.b(x int)"},
		script{"between databases", tables + "RENAME TABLE a TO o.a\nALTER TABLE o.a ADD z INT, RENAME c", "d.b(y int) d.c(x int, z int)"},
		script{"an unknown table leaves no stale structure", tables + "RENAME TABLE u TO a\nALTER TABLE v RENAME TO b", ""},
		script{"gh-ost", `CREATE TABLE t (id INT PRIMARY KEY, old INT)
			create /* gh-ost */ table d._t_gho like d.t
			alter /* gh-ost */ table d._t_gho add column fresh text first, drop old
			create /* gh-ost */ table d._t_del (id int auto_increment primary key) engine=InnoDB comment='ghost-cut-over-sentry'
			drop /* gh-ost */ table if exists d._t_del
			rename /* gh-ost */ table d.t to d._t_del, d._t_gho to d.t`,
			"d._t_del(id int key, old int) d.t(fresh text, id int key)"},
		script{"pt-online-schema-change", `CREATE TABLE t (id INT PRIMARY KEY)
			CREATE TABLE d._t_new (id int NOT NULL, PRIMARY KEY (id)) ENGINE=InnoDB
			ALTER TABLE d._t_new ADD fresh INT
			CREATE TRIGGER pt_osc_d_t_del AFTER DELETE ON d.t FOR EACH ROW BEGIN SET @a = 1; DROP TABLE _t_new; END
			RENAME TABLE d.t TO d._t_old, d._t_new TO d.t
			DROP TABLE IF EXISTS d._t_old`, "d.t(id int key, fresh int)"},
	)
}

// Debezium runs the clauses in turn, and gets each of these wrong.
func TestClausesTakeEffectTogether(t *testing.T) {
	const table = "CREATE TABLE t (a INT PRIMARY KEY, b TEXT, c DATE)\nALTER TABLE t "
	runScripts(t, mysql(),
		script{"swap", table + "RENAME COLUMN a TO b, RENAME COLUMN b TO a", "d.t(b int key, a text, c date)"},
		script{"chain", table + "CHANGE b c TEXT, CHANGE c z DATE", "d.t(a int key, c text, z date)"},
		script{"add before drop", table + "ADD b BLOB FIRST, DROP b", "d.t(b blob, a int key, c date)"},
		script{"key before drop", table + "ADD PRIMARY KEY (c), DROP PRIMARY KEY", "d.t(a int, b text, c date key)"},
		script{"a key's column is replaced", table + "DROP a, ADD a BIGINT", "d.t(b text, c date, a bigint key)"},
		script{"a key's name is taken by an earlier column", table + "RENAME COLUMN a TO z, ADD a INT FIRST", "d.t(a int key, z int, b text, c date)"},
		script{"or by a later one", table + "ADD a INT, CHANGE a z INT", "d.t(z int key, b text, c date, a int)"},
	)
}

// Debezium fails on each of these, or misplaces the column.
func TestNamesThatDebeziumMisreads(t *testing.T) {
	runScripts(t, mysql(),
		script{"keywords", "CREATE TABLE t (url INT, online INT, PRIMARY KEY (url))", "d.t(url int key, online int)"},
		script{"backticks", "CREATE TABLE t (`a``b` INT, c INT)\nALTER TABLE t DROP `a``b`, ADD `d``e` INT", "d.t(c int, d`e int)"},
		script{"letter case", "CREATE TABLE t (a INT, b INT)\nALTER TABLE t MODIFY A TEXT AFTER b", "d.t(b int, A text)"},
	)
}

func TestLowerCaseTableNames(t *testing.T) {
	for setting, want := range []string{"d.Items(a int)", "d.Items(a int, b int)"} {
		cat := tabledef.New("utf8mb4", setting)
		if _, err := ddl.Apply(cat, "CREATE TABLE Items (a INT); ALTER TABLE D.ITEMS ADD b INT", mysql()); err != nil {
			t.Fatal(err)
		}
		if got := outline(cat); got != want {
			t.Errorf("with lower_case_table_names=%d got %s, want %s", setting, got, want)
		}
	}
}

func TestChangesThatBypassRowEvents(t *testing.T) {
	for clause, want := range map[string]string{
		"DROP PARTITION p0, p1":                "DROP ",
		"TRUNCATE PARTITION ALL":               "TRUNCATE ",
		"EXCHANGE PARTITION p WITH TABLE o.u":  "EXCHANGE o.u",
		"IMPORT TABLESPACE":                    "IMPORT ",
		"ADD PARTITION PARTITIONS 2":           " ",
		"DROP `partition` PARTITION BY KEY ()": " ",
	} {
		_, changes := follow(t, mysql(), "CREATE TABLE t (a INT, `partition` INT)", "ALTER TABLE t "+clause)
		if got := changes[0].Partitions + " " + changes[0].Exchanged.String(); got != want {
			t.Errorf("%s: got %q, want %q", clause, got, want)
		}
	}
	_, changes := follow(t, mysql(), "CREATE TABLE t (a INT, b INT, FOREIGN KEY (a) REFERENCES p (id), "+
		"FOREIGN KEY (b) REFERENCES o.p (id) ON DELETE SET NULL)", "ALTER TABLE t RENAME COLUMN b TO c, RENAME u")
	want := []tabledef.ForeignKey{{Name: "u_ibfk_2", Columns: []string{"c"}, Parent: tabledef.TableID{Database: "o", Name: "p"}, ParentColumns: []string{"id"}, OnDelete: "SET NULL"}}
	if got := changes[0].Table.Cascades; !reflect.DeepEqual(got, want) {
		t.Errorf("the cascades are %+v, want %+v", got, want)
	}
}

func TestErrorsNameTheCauseAndChangeNothing(t *testing.T) {
	wide := "CREATE TABLE u (c INT"
	for i := range 4096 {
		wide += fmt.Sprintf(", c%d INT", i)
	}
	for sql, want := range map[string]string{
		"ALTER TABLE t MODIFY missing INT":                              "for table d.t: column `missing` is unknown",
		"ALTER TABLE t ADD z INT AFTER missing":                         "column `missing` is unknown",
		"ALTER TABLE t RENAME COLUMN a TO b":                            "column `b` would appear twice",
		"ALTER TABLE t ADD z MONEY":                                     "expected a column type at byte 20, found MONEY",
		"ALTER TABLE t ADD z 'secret'":                                  "expected a column type at byte 20$",
		"ALTER TABLE t COMMENT 'open":                                   "at byte 22$",
		"RENAME TABLE t TO u, u":                                        "expected TO, but the statement ends",
		"DROP DATABASE d; SET character_set_server=gbk; CREATE TABLE (": "cannot follow DDL: expected a name",
		"ALTER TABLE t ADD CHECK " + strings.Repeat("(", 2000):          "nest deeper than 1000",
		"ALTER TABLE t " + strings.Repeat("FORCE,", 20000) + "FORCE":    "more than 16384 clauses",
		"ALTER TABLE t COMMENT '" + strings.Repeat("x", 16<<20) + "'":   "longer than 16 MiB",
		wide + ")": "more than 4096 columns",
	} {
		cat, _ := follow(t, mysql(), "CREATE DATABASE d CHARSET latin1", "CREATE TABLE t (a INT, b INT)")
		before := cat.Clone()
		_, err := ddl.Apply(cat, sql, mysql())
		var failure *ddl.Error
		if !errors.As(err, &failure) || !strings.Contains(err.Error()+"$", want) {
			t.Errorf("%.60s: got %v, want %q", sql, err, want)
		}
		if !reflect.DeepEqual(cat, before) {
			t.Errorf("%.60s changed the catalog to %s", sql, outline(cat))
		}
	}
}
