//go:build servers

package ddl_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl/ddltest"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

var generatedTables = flag.Int("ddl.tables", 25, "how many random tables to create and alter")

func TestOnAServer(t *testing.T) { checkRelease(t, servers.DefaultMySQLVersion, *generatedTables) }

func checkRelease(t *testing.T, release string, tables int) {
	o := newOracle(t, release)
	checkScripts(o)
	for _, s := range keyScripts() {
		o.dropEverything()
		o.must(strings.Split(s.sql, "\n")...)
	}
	if o.session.MariaDB {
		for _, s := range mariaDBScripts() {
			o.dropEverything()
			o.must(strings.Split(s.sql, "\n")...)
		}
		o.dropEverything()
		o.setMode("ORACLE", ddl.Oracle|ddl.ANSIQuotes)
		o.must(oracleTable)
		o.setMode("", 0)
	}
	o.dropEverything()
	checkGenerated(t, o, tables)
}

func checkGenerated(t *testing.T, o *oracle, tables int) {
	o.must("CREATE DATABASE other CHARSET gbk")
	// These servers lose foreign keys in some of the ALTERs that copy a table.
	o.ignoresForeignKeys = o.session.MariaDB || o.session.Version < 80000
	var creates, alters int
	for seed := 0; seed < tables && !t.Failed(); seed++ {
		g := ddltest.New(uint64(seed))
		clear(o.everInKey)
		if o.try(g.Create([]string{"t", "other.t"}[seed%2])) != nil {
			continue
		}
		creates++
		for i := 0; i < 25 && !t.Failed(); i++ {
			if o.try(g.Alter(o.cat.Tables()[0])) == nil {
				alters++
			}
		}
		o.must("DROP TABLE " + o.cat.Tables()[0].ID.String())
	}
	t.Logf("checked %d CREATEs and %d ALTERs", creates, alters)
	if creates < tables/3 || alters < 3*creates {
		t.Error("the server refused too many statements for the test to mean much")
	}
}

func checkScripts(o *oracle) {
	o.must(
		"CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9) CHARSET gbk DEFAULT 'x', e ENUM('a','b'))",
		"CREATE TABLE IF NOT EXISTS t (other INT)",
		"CREATE TABLE copied (extra INT) AS SELECT id, CONCAT(name, e) AS joined FROM t",
		"CREATE TABLE twin (LIKE t)",
		"CREATE DATABASE e COLLATE latin1_bin", "CREATE DATABASE IF NOT EXISTS e CHARSET gbk", "CREATE TABLE e.1e2 (s TEXT)",
		"ALTER DATABASE e CHARACTER SET = ucs2", "CREATE TABLE e.u (s TEXT)", "ALTER TABLE e.u RENAME u",
		"ALTER DATABASE CHARACTER SET big5", "ALTER TABLE u CONVERT TO CHARACTER SET DEFAULT",
		"RENAME TABLE t TO spare, copied TO t, spare TO copied, twin TO e.twin",
		"DROP DATABASE e", "DROP TABLE IF EXISTS t, missing, u CASCADE",

		// The cut-overs of gh-ost and pt-online-schema-change.
		"create /* gh-ost */ table `d`.`_copied_gho` like `d`.`copied`",
		"alter /* gh-ost */ table `d`.`_copied_gho` add column z int first",
		"create /* gh-ost */ table `d`.`_copied_del` (id int auto_increment primary key) engine=InnoDB comment='ghost-cut-over-sentry'",
		"drop /* gh-ost */ table if exists `d`.`_copied_del`",
		"rename /* gh-ost */ table `d`.`copied` to `d`.`_copied_del`, `d`.`_copied_gho` to `d`.`copied`",
		"CREATE TABLE _copied_new LIKE copied", "ALTER TABLE _copied_new DROP z",
		"CREATE TRIGGER pt_osc_del AFTER DELETE ON copied FOR EACH ROW BEGIN DELETE FROM _copied_new; SET @a = 1; END",
		"RENAME TABLE copied TO _copied_old, _copied_new TO copied", "DROP TABLE _copied_old",

		"CREATE TABLE p (a INT NOT NULL) PARTITION BY RANGE (a) (PARTITION modify VALUES LESS THAN (1) COMMENT 'x', "+
			"PARTITION charset VALUES LESS THAN (2), PARTITION p3 VALUES LESS THAN (3))",
		"ALTER TABLE p DROP PARTITION modify, charset", "ALTER TABLE p ADD b INT PARTITION BY KEY (a) PARTITIONS 2",
		"ALTER TABLE p MODIFY b BIGINT REMOVE PARTITIONING", "ALTER TABLE p ADD c CHAR(200) CHARSET latin1, ORDER BY a, b",
		"CREATE TABLE child (a INT, b INT, FOREIGN KEY by_a (a) REFERENCES parent (id))",
		"ALTER TABLE child ADD FOREIGN KEY by_b (b) REFERENCES parent (id)",
		"CREATE TABLE unchecked (a INT, FOREIGN KEY (a) REFERENCES parent (id) ON DELETE CASCADE) ENGINE = 'MyISAM'",
		"CREATE TABLE padded (a ENUM(x'72', x'4E2D') CHARSET ucs2, b SET(x'72') CHARSET utf32)",
		"CREATE TABLE wide (v VARCHAR(30000)) CHARSET latin1", "ALTER TABLE wide CONVERT TO CHARSET utf8mb4",
	)
	if o.session.Version >= 80000 {
		o.must("CREATE TABLE keyed (a INT PRIMARY KEY, b INT)", "ALTER TABLE keyed MODIFY a BIGINT",
			"ALTER TABLE keyed DROP PRIMARY KEY, RENAME COLUMN a TO b, RENAME COLUMN b TO a", "ALTER TABLE keyed RENAME COLUMN b TO c",
			"ALTER TABLE keyed ADD PRIMARY KEY (a)", "ALTER TABLE keyed CHANGE a old INT, ADD a INT FIRST",
			"ALTER TABLE keyed CHANGE a older INT, ADD a INT")
	}
	o.setMode("ANSI_QUOTES,REAL_AS_FLOAT", ddl.ANSIQuotes|ddl.RealAsFloat)
	o.must(`CREATE TABLE "q""t" ("a\" REAL, "b c" VARCHAR(3) DEFAULT '"')`, `ALTER TABLE "q""t" CHANGE "a\" "z" REAL AFTER "b c"`)
	o.setMode("NO_BACKSLASH_ESCAPES", ddl.NoBackslashEscapes)
	o.must(`CREATE TABLE slashes (a VARCHAR(9) DEFAULT 'c:\', e ENUM('\n', '\'), b INT)`)
	if o.session.Version >= 80021 { // MySQL 5.7 logs it outside a transaction, where it cannot be told from a client's text.
		o.must("CREATE TABLE slashes_too AS SELECT * FROM slashes")
	}
	o.setMode("", 0)
	o.must("CREATE TABLE labels (e ENUM('é中', 'x')) CHARSET utf8", "ALTER TABLE labels CONVERT TO CHARSET utf8mb4")
}
