package ddl_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
)

func mariaDB() ddl.Context { return ddl.Context{Database: "d", Version: 101119, MariaDB: true} }

// mariaDBScripts are also checked on a server.
func mariaDBScripts() []script {
	const table = "CREATE TABLE t (a INT, b TEXT)\n"
	return []script{
		{"an added column that is redefined goes last", "CREATE TABLE t (a INT, b INT)\nALTER TABLE t ADD c INT FIRST, MODIFY c DATE",
			"d.t(a int, b int, c date)"},
		{"JSON is converted as text", "CREATE TABLE t (j JSON)\nALTER TABLE t CONVERT TO CHARSET gbk", "d.t(j longtext gbk)"},
		{"types", "CREATE TABLE t (u UUID, i INET6, j INET4, z VARCHAR(9) COMPRESSED=zlib, p INT AS (1) PERSISTENT, d mariadb_schema.DATE)",
			"d.t(u uuid, i inet6, j inet4, z varchar, p int, d date)"},
		{"OR REPLACE", table + "CREATE OR REPLACE TABLE t (c INT)", "d.t(c int)"},
		{"OR REPLACE DATABASE", "CREATE DATABASE o\nCREATE TABLE o.t (a INT)\nCREATE OR REPLACE DATABASE o", ""},
		{"IF EXISTS", table + "ALTER TABLE IF EXISTS t NOWAIT ADD COLUMN IF NOT EXISTS a TEXT FIRST, ADD IF NOT EXISTS (c INT), " +
			"DROP IF EXISTS x, CHANGE IF EXISTS y z INT, MODIFY IF EXISTS b BLOB, ADD PRIMARY KEY IF NOT EXISTS (a)",
			"d.t(a int key, b blob, c int)"},
		{"RENAME IF EXISTS", table + "RENAME TABLE IF EXISTS missing TO other, t WAIT 5 TO u", "d.u(a int, b text)"},
		{"SET STATEMENT", table + "SET STATEMENT max_statement_time=60, sql_mode='' FOR ALTER ONLINE TABLE t DROP b", "d.t(a int)"},
		{"defaults without parentheses", "CREATE TABLE t (a CHAR(36) CHARSET latin1 DEFAULT uuid(), b INT DEFAULT CASE WHEN a IS NULL THEN 1 END KEY)",
			"d.t(a char latin1, b int key)"},
		{"periods", "CREATE TABLE t (id INT, s DATE NOT NULL, e DATE NOT NULL, period INT, PERIOD FOR p (s, e))",
			"d.t(id int, s date, e date, period int)"},
		{"a key without overlaps", "CREATE TABLE t (id INT, s DATE, e DATE, PERIOD FOR p (s, e), PRIMARY KEY (id, p WITHOUT OVERLAPS))",
			"d.t(id int key, s date key, e date key)"},
		{"OR REPLACE INDEX", "CREATE TABLE t (a INT NOT NULL, UNIQUE u (a))\nCREATE OR REPLACE INDEX u ON t (a)", "d.t(a int)"},
		{"versioning with named columns", "CREATE TABLE t (a INT, s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, " +
			"PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING", "d.t(a int, s timestamp, e timestamp)"},
		{"a collation for several charsets", "CREATE TABLE t (a TEXT COLLATE uca1400_ai_ci) CHARSET utf16", "d.t(a text utf16)"},
		{"CONVERT PARTITION", "CREATE TABLE t (a INT) PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (1), PARTITION q VALUES LESS THAN (2))\n" +
			"ALTER TABLE t CONVERT PARTITION q TO TABLE u\nCREATE TABLE v LIKE u\n" +
			"ALTER TABLE t CONVERT TABLE v TO PARTITION r VALUES LESS THAN (3)", "d.t(a int) d.u(a int)"},
	}
}

const oracleTable = `CREATE TABLE "t" (n NUMBER, m NUMBER(5,2), v VARCHAR2(3), r RAW(4), c CLOB, b BLOB, d DATE, e mariadb_schema.DATE)`

func TestMariaDBInOracleMode(t *testing.T) {
	ctx := mariaDB()
	ctx.SQLMode = ddl.Oracle | ddl.ANSIQuotes
	runScripts(t, ctx,
		script{"types", oracleTable, "d.t(n double, m decimal, v varchar, r varbinary, c longtext, b longblob, d datetime, e date)"})
}

func TestMariaDBSyntax(t *testing.T) { runScripts(t, mariaDB(), mariaDBScripts()...) }
