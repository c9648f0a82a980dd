package detect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps/settings"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// newRules captures all tables but those whose name starts with "_" or "x".
func newRules(t *testing.T, props connect.Props) *Rules {
	t.Helper()
	cfg := &config.Config{Flavor: config.MySQL}
	err := connect.Parse(cfg, connect.Props{
		"database.hostname": "unused.invalid", "database.user": "u", "topic.prefix": "east", "table.exclude.list": `shop\.[_x].*`,
		"column.exclude.list":                 `.*\.hidden`,
		"schema.history.internal.kafka.topic": "h", "schema.history.internal.kafka.bootstrap.servers": "unused.invalid:1",
	}.With(props))
	if err != nil {
		t.Fatal(err)
	}
	return NewRules(cfg, false)
}

// run applies statements, and returns the last one's changes.
func run(t *testing.T, catalog *tabledef.Catalog, script string) (changes []ddl.Change) {
	t.Helper()
	for sql := range strings.SplitSeq(script, ";") {
		var err error
		changes, err = ddl.Apply(catalog, sql, ddl.Context{Database: "shop", Version: 80402})
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	return changes
}

func describe(findings []Finding) string {
	var parts []string
	for _, f := range findings {
		parts = append(parts, fmt.Sprint(f.Kind, " ", f.Table.Name, map[bool]string{true: " removals"}[f.OnlyRemovesRows], map[bool]string{true: "?"}[f.Uncertain]))
	}
	return strings.Join(parts, ", ")
}

func gapsAfter(t *testing.T, script string) string {
	t.Helper()
	catalog := tabledef.New("utf8mb4", 0)
	return describe(newRules(t, nil).OfStatement(run(t, catalog, script), catalog))
}

func TestStatements(t *testing.T) {
	const (
		tables  = "CREATE TABLE t (id INT PRIMARY KEY, a INT, b VARCHAR(9), hidden INT); CREATE TABLE u LIKE t; CREATE TABLE x LIKE t;"
		ghost   = "CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho "
		cutOver = "; RENAME TABLE t TO _t_del, _t_gho TO t"
	)
	for script, want := range map[string]string{
		"TRUNCATE t":                           "emptied t",
		"TRUNCATE x":                           "",
		"DROP TABLE t, x, u":                   "dropped t, dropped u",
		"DROP TEMPORARY TABLE t":               "",
		"DROP DATABASE shop":                   "dropped t, dropped u",
		"CREATE OR REPLACE DATABASE shop":      "dropped t, dropped u",
		"CREATE TABLE v LIKE unknown":          "emptied v",
		"CREATE TABLE IF NOT EXISTS t (a INT)": "",
		"CREATE TABLE IF NOT EXISTS v (a INT)": "emptied v?",

		"RENAME TABLE t TO x2":                                                "dropped t",
		"RENAME TABLE t TO v":                                                 "dropped t, stale v",
		"ALTER TABLE t ADD c INT, RENAME v":                                   "dropped t, stale v",
		"ALTER TABLE unknown RENAME v":                                        "stale v",
		"RENAME TABLE t TO x2, u TO t, x2 TO u":                               "stale t, stale u",
		"RENAME TABLE t TO x2, x TO t":                                        "stale t",
		"RENAME TABLE t TO x2, x2 TO t":                                       "",
		"RENAME TABLE IF EXISTS unknown TO v":                                 "",
		ghost + "ADD c INT, MODIFY a BIGINT" + cutOver:                        "",
		ghost + "CHANGE a c BIGINT" + cutOver:                                 "",
		ghost + "DROP a" + cutOver:                                            "",
		ghost + "CHANGE a c TINYINT" + cutOver:                                "stale t",
		ghost + "MODIFY b VARCHAR(3)" + cutOver:                               "stale t",
		ghost + "ADD UNIQUE (a)" + cutOver:                                    "stale t",
		"CREATE TABLE __t_new LIKE t; RENAME TABLE t TO _t_old, __t_new TO t": "",
		"RENAME TABLE t TO _t_del, _t_gho TO t":                               "stale t",

		"ALTER TABLE t CHANGE a c INT FIRST, DROP b, ADD INDEX (c), COMMENT 'x'": "",
		"ALTER TABLE t CHANGE a b INT, CHANGE b a TEXT":                          "",
		"ALTER TABLE t MODIFY id BIGINT NOT NULL":                                "",
		"ALTER TABLE t RENAME COLUMN id TO k":                                    "",
		"ALTER TABLE t MODIFY hidden TINYINT":                                    "",
		"ALTER TABLE t RENAME COLUMN hidden TO shown":                            "stale t",
		"ALTER TABLE t DROP PRIMARY KEY":                                         "stale t",
		"ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, a)":                "stale t",
		"ALTER TABLE t MODIFY id INT AUTO_INCREMENT":                             "stale t",
		"ALTER TABLE t CONVERT TO CHARSET latin1":                                "stale t",
		"ALTER TABLE t DEFAULT CHARSET latin1":                                   "",
		"ALTER IGNORE TABLE t ADD UNIQUE (a)":                                    "stale t",
		"ALTER TABLE t ENGINE = BLACKHOLE":                                       "stale t",
		"ALTER TABLE t ADD c INT NOT NULL, ADD d DECIMAL(5,2) DEFAULT 1.5":       "",
		"ALTER TABLE t ADD c DATETIME DEFAULT NOW()":                             "stale t",
		"ALTER TABLE t ADD c CHAR(36) DEFAULT (UUID())":                          "stale t",
		"ALTER TABLE t ADD c SET('p','q') DEFAULT 'q,p'":                         "stale t",
		"ALTER TABLE t ADD c CHAR(9) DEFAULT _latin1'é'":                         "stale t",
		"ALTER TABLE t ADD c CHAR(9) DEFAULT _ucs2'ab'":                          "stale t",
		"ALTER TABLE t ADD c CHAR(9) DEFAULT _latin1'e'":                         "",
		"ALTER TABLE t ADD c CHAR(9) DEFAULT N'é'":                               "",
		"ALTER TABLE t ADD c INT AS (a + 1)":                                     "stale t",
		"ALTER TABLE t ADD c INT AS (a); ALTER TABLE t MODIFY c INT AS (-a)":     "stale t",
		"ALTER TABLE t ADD c INT AS (a); ALTER TABLE t MODIFY a BIGINT":          "",
		"CREATE TABLE v (a INT NOT NULL); CREATE UNIQUE INDEX k ON v (a)":        "stale v",
		"CREATE TABLE v (a INT NOT NULL, UNIQUE k (a)); DROP INDEX k ON v":       "stale v",

		"ALTER TABLE t DROP PARTITION p":                        "stale t removals",
		"ALTER TABLE t TRUNCATE PARTITION p":                    "stale t removals",
		"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u":       "stale t, stale u",
		"ALTER TABLE unknown EXCHANGE PARTITION p WITH TABLE u": "stale u",
		"ALTER TABLE t IMPORT TABLESPACE":                       "stale t",
		"ALTER TABLE t ADD PARTITION PARTITIONS 2":              "",
	} {
		if got := gapsAfter(t, tables+script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestTypeChanges(t *testing.T) {
	for want, pairs := range map[string][]string{
		"": {
			"INT>BIGINT", "INT UNSIGNED>BIGINT", "INT(5)>INT(11)", "INT NOT NULL>INT", "DECIMAL(8,2)>DECIMAL(10,4)", "CHAR(5)>VARCHAR(5)",
			"VARCHAR(99)>TEXT", "TEXT CHARSET utf8>LONGTEXT", "BINARY(4)>BLOB", "DATETIME>DATETIME(3)", "ENUM('a')>ENUM('a','b')", "BIT(2)>BIT(8)",
		},
		"stale t": {
			"BIGINT>INT", "INT>BIGINT UNSIGNED", "INT UNSIGNED>INT", "INT>INT NOT NULL", "INT>VARCHAR(20)", "DECIMAL(18,4)>DECIMAL(18,2)",
			"DECIMAL(8,2)>DECIMAL(8,4)", "FLOAT>DOUBLE", "DOUBLE>DOUBLE(8,2)", "VARCHAR(5)>CHAR(9)", "VARCHAR(99)>TINYTEXT", "TEXT>TEXT(9)",
			"TEXT CHARSET latin1>LONGTEXT", "BINARY(4)>BINARY(8)", "TIME(3)>TIME", "DATETIME>TIMESTAMP", "ENUM('a','b')>ENUM('b','a')",
			"SET('a','b')>SET('a')", "TEXT>JSON",
		},
	} {
		for _, pair := range pairs {
			from, to, _ := strings.Cut(pair, ">")
			if got := gapsAfter(t, "CREATE TABLE t (c "+from+"); ALTER TABLE t MODIFY c "+to); got != want {
				t.Errorf("%s: got %q, want %q", pair, got, want)
			}
		}
	}
}

func TestCascades(t *testing.T) {
	const schema = `CREATE TABLE xroot (n INT, id INT PRIMARY KEY);
		CREATE TABLE xmid (id INT PRIMARY KEY, r INT, FOREIGN KEY (r) REFERENCES xroot (id) ON DELETE CASCADE ON UPDATE CASCADE);
		CREATE TABLE leaf (id INT PRIMARY KEY, m INT, FOREIGN KEY (m) REFERENCES xmid (id) ON DELETE SET NULL ON UPDATE CASCADE);
		CREATE TABLE byr (r INT, FOREIGN KEY (r) REFERENCES xmid (r) ON UPDATE CASCADE);
		CREATE TABLE kept (l INT, FOREIGN KEY (l) REFERENCES leaf (id) ON DELETE CASCADE);
		CREATE TABLE tree (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE);
		CREATE TABLE orphan (p INT, FOREIGN KEY (p) REFERENCES unknown (id) ON UPDATE SET NULL)`
	for _, c := range []struct{ script, parent, want string }{
		{"", "xroot", "&{[shop.leaf] [{[1] [shop.byr]}]}"},
		{"", "xmid", "&{[shop.leaf] [{[1] [shop.byr]} {[0] [shop.leaf]}]}"},
		{"", "tree", "&{[shop.tree] []}"},
		{"", "unknown", "&{[] [{[] [shop.orphan]}]}"},
		{"", "kept", "<nil>"},
		{"; RENAME TABLE xroot TO xtop", "xroot", "<nil>"},
		{"; ALTER TABLE xroot CHANGE id k INT FIRST, RENAME xtop", "xtop", "&{[shop.leaf] [{[0] [shop.byr]}]}"},
		{"; RENAME TABLE tree TO bush", "bush", "&{[shop.bush] []}"},
		{"; ALTER TABLE kept DROP FOREIGN KEY kept_ibfk_1", "leaf", "<nil>"},
	} {
		catalog := tabledef.New("utf8mb4", 0)
		run(t, catalog, schema+c.script)
		if got := fmt.Sprint(newRules(t, nil).CascadesOf(tabledef.TableID{Database: "shop", Name: c.parent}, catalog)); got != c.want {
			t.Errorf("%s%s: got %s, want %s", c.parent, c.script, got, c.want)
		}
	}
}

func TestMoves(t *testing.T) {
	const uuid = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee:"
	upTo := func(last int) position.GTIDSet {
		set, err := position.ParseGTIDSet(fmt.Sprint(uuid, "1-", last))
		if err != nil {
			t.Fatal(err)
		}
		return set
	}
	byFile := &gaps.Stop{ServerID: 1, File: "binlog.000002", Pos: 500}
	byGTID := &gaps.Stop{ServerID: 1, File: "binlog.000002", Pos: 500, GTIDs: uuid + "1-9"}
	for name, c := range map[string]struct {
		move Move
		want string
	}{
		"back":                   {Move{From: byFile, ServerID: 1, To: position.Position{File: "binlog.000001", Pos: 900}}, ""},
		"nowhere":                {Move{From: byFile, ServerID: 1, To: position.Position{File: "binlog.000002", Pos: 500}}, ""},
		"forward":                {Move{From: byFile, ServerID: 1, To: position.Position{File: "binlog.000003", Pos: 4}}, "moved forward"},
		"from an unknown place":  {Move{ServerID: 1}, "not known"},
		"to another server":      {Move{From: byFile, ServerID: 2, To: position.Position{File: "binlog.000001", Pos: 4}}, "another binlog"},
		"forward by GTID":        {Move{From: byGTID, ServerID: 1, To: position.Position{GTIDs: upTo(10)}}, "moved forward"},
		"back on another server": {Move{From: byGTID, ServerID: 2, To: position.Position{GTIDs: upTo(7)}, Executed: upTo(9)}, ""},
		"lost in a failover":     {Move{From: byGTID, ServerID: 2, To: position.Position{GTIDs: upTo(7)}, Executed: upTo(7)}, "lost the transactions " + uuid + "8-9"},
	} {
		if got := newRules(t, nil).OfMove(c.move); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestChangedSettings(t *testing.T) {
	catalog := tabledef.New("utf8mb4", 0)
	run(t, catalog, "CREATE TABLE money (id INT PRIMARY KEY, d DECIMAL(9,2)); CREATE TABLE words (w TEXT, b BLOB); CREATE TABLE xtra (id INT)")
	const both, hash = "stale money, stale words", "column.mask.hash.SHA-256.with.salt."
	mask := connect.Props{"transforms": "m", "transforms.m.type": "org.apache.kafka.connect.transforms.MaskField$Value", "transforms.m.replacement": "sesame"}
	forWords := mask.With(connect.Props{"transforms.m.predicate": "p", "predicates.p.type": "TopicNameMatches", "predicates.p.pattern": "words"})
	for _, c := range []struct {
		earlier, present connect.Props
		want             string
	}{
		{nil, connect.Props{"heartbeat.interval.ms": "5", "database.password": "other", "time.precision.mode": "connect"}, ""},
		{nil, connect.Props{"decimal.handling.mode": "precise", "millrace.source.order": "true"}, ""},
		{nil, connect.Props{"decimal.handling.mode": "string"}, "stale money"},
		{connect.Props{"binary.handling.mode": "hex"}, connect.Props{"binary.handling.mode": "base64"}, "stale words"},
		{nil, connect.Props{"column.exclude.list": `.*\.b`}, "stale words"},
		{nil, connect.Props{"message.key.columns": "shop.money:d"}, "stale money"},
		{nil, connect.Props{"table.exclude.list": "none"}, "stale xtra, stale xundefined"},
		{connect.Props{"skipped.operations": "d"}, nil, both},
		{nil, connect.Props{"skipped.operations": "none"}, ""},
		{connect.Props{hash + "sesame": `.*\.w`}, connect.Props{hash + "pepper": `.*\.w`}, "stale words"},
		{connect.Props{hash + "sesame": `.*\.w`}, connect.Props{hash + "sesame": `.*\.w,.*\.none`}, ""},
		{mask, mask.With(connect.Props{"transforms.m.replacement": "other"}), both},
		{mask, mask.With(connect.Props{"transforms": "h,m", "transforms.h.type": "InsertHeader", "transforms.unused.type": "Cast"}), ""},
		{nil, forWords, "stale words"},
		{nil, forWords.With(connect.Props{"transforms.m.negate": "true"}), "stale money"},
		{nil, forWords.With(connect.Props{"transforms": "r,m", "transforms.r.type": "RegexRouter"}), both},
		{nil, connect.Props{"value.converter.decimal.format": "NUMERIC"}, both},
		{connect.Props{"value.converter.basic.auth.user.info": "sesame"}, connect.Props{"value.converter.schema.registry.url": "other"}, ""},
	} {
		earlier := settings.Of(newRules(t, c.earlier).config)
		if strings.Contains(fmt.Sprint(earlier), "sesame") {
			t.Errorf("%v holds a secret", earlier)
		}
		undefined := []tabledef.TableID{{Database: "shop", Name: "xundefined"}}
		got := newRules(t, c.present).OfSettings(earlier, catalog.Tables(), undefined, func(id tabledef.TableID) string { return id.Name })
		if describe(got) != c.want {
			t.Errorf("from %v to %v: got %q, want %q", c.earlier, c.present, describe(got), c.want)
		}
	}
	if got := describe(newRules(t, nil).OfNewEpoch(catalog.Tables())); got != "stale words" {
		t.Errorf("in a new epoch, got %q", got)
	}
}

func TestTimestampOnAnOldServer(t *testing.T) {
	for clause, want := range map[string]string{"ADD at TIMESTAMP": "stale t", "ADD at TIMESTAMP NULL DEFAULT NULL": ""} {
		catalog := tabledef.New("utf8mb4", 0)
		changes := run(t, catalog, "CREATE TABLE t (id INT); ALTER TABLE t "+clause)
		changes[0].Session.Version = 50744
		if got := describe(newRules(t, nil).OfStatement(changes, catalog)); got != want {
			t.Errorf("%s: got %q, want %q", clause, got, want)
		}
	}
}
