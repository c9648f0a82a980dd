package ddl_test

import "testing"

// keyScripts are also checked on a server.
func keyScripts() []script {
	const table = "CREATE TABLE t (a INT NOT NULL, b INT NOT NULL, UNIQUE u (a))\n"
	return []script{
		{"DROP INDEX", table + "DROP INDEX U ON t", "d.t(a int, b int)"},
		{"another takes over", table + "CREATE UNIQUE INDEX v USING BTREE ON t (b)\nALTER TABLE t DROP KEY u", "d.t(a int, b int key)"},
		{"a twin keeps it", table + "ALTER TABLE t ADD UNIQUE (b), ADD UNIQUE (a)\nALTER TABLE t DROP KEY u", "d.t(a int key, b int)"},
		{"renamed", table + "ALTER TABLE t RENAME INDEX u TO v, CHANGE a c INT NOT NULL\nDROP INDEX v ON t", "d.t(c int, b int)"},
		{"made wider", table + "ALTER TABLE t DROP INDEX u, ADD UNIQUE u (a, b)", "d.t(a int key, b int key)"},
		{"made plain", table + "ALTER TABLE t DROP INDEX u, ADD INDEX u (a)", "d.t(a int, b int)"},
		{"made nullable", table + "ALTER TABLE t MODIFY a INT", "d.t(a int, b int)"},
		{"nullable from the start", "CREATE TABLE t (a INT UNIQUE, b INT NOT NULL UNIQUE)", "d.t(a int, b int key)"},
		{"a generated name", "CREATE TABLE t (a INT NOT NULL, KEY (a), UNIQUE (a))\nDROP INDEX a_2 ON t", "d.t(a int)"},
		{"a plain namesake", "CREATE TABLE t (a INT NOT NULL, KEY (a), UNIQUE (a))\nDROP INDEX a ON t", "d.t(a int key)"},
		{"the primary key as an index", "CREATE TABLE t (a INT PRIMARY KEY)\nDROP INDEX `PRIMARY` ON t", "d.t(a int)"},
	}
}

func TestRowsNeverShareAKey(t *testing.T) {
	runScripts(t, mysql(), keyScripts()...)
	runScripts(t, mysql(), script{"SERIAL NULL", "CREATE TABLE t (a SERIAL NULL)", "d.t(a bigint)"}, script{"DROP CONSTRAINT",
		"CREATE TABLE t (a INT NOT NULL, CONSTRAINT u UNIQUE (a))\nALTER TABLE t DROP CONSTRAINT u", "d.t(a int)"})
}
