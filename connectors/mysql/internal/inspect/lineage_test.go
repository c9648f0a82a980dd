package inspect

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

type growingLog struct{ memoryLog }

func (l *growingLog) OpenLog(context.Context, connect.LogConfig) (connect.Log, error) { return l, nil }

func (l *growingLog) Append(_ context.Context, records ...connect.LogRecord) error {
	l.memoryLog = append(l.memoryLog, records...)
	return nil
}

// tablesAfter stores statements as the connector does, and then those from rewindTo on once more.
func tablesAfter(t testing.TB, statements []string, rewindTo int) []*connect.Table {
	t.Helper()
	settings := &config.Config{Flavor: config.MySQL}
	err := connect.Parse(settings, connect.Props{
		"database.hostname": "unused.invalid", "database.user": "u", "topic.prefix": "east", "table.include.list": "shop.t",
		"schema.history.internal.kafka.topic": "h", "schema.history.internal.kafka.bootstrap.servers": "unused.invalid:1",
	})
	if err != nil {
		t.Fatal(err)
	}
	log := &growingLog{}
	s := newDatabase(settings, &server.Server{Facts: server.Facts{Charset: "utf8mb4", Version: 80402}}, log)
	writer := history.New(log, history.Options{Server: "east"})
	for _, from := range []int{0, rewindTo} {
		cat := s.newCatalog()
		for i, statement := range statements {
			changes, err := ddl.Apply(cat, statement, ddl.Context{Database: "shop"})
			if err == nil && i >= from {
				err = writer.Append(t.Context(), connect.SourceOffset{"file": "binlog.000001", "pos": int64(100 + i)}, time.Unix(1, 0), changes...)
			}
			if err != nil {
				t.Fatalf("%s: %v", statement, err)
			}
		}
	}
	tables, err := s.Tables(t.Context())
	if err != nil || len(tables) != 1 {
		t.Fatalf("got %d tables, %v", len(tables), err)
	}
	return tables
}

func identities(v *connect.TableVersion) string {
	var columns []string
	for _, c := range v.Columns {
		columns = append(columns, fmt.Sprint(c.Name, c.ID))
	}
	return strings.Join(columns, " ")
}

func TestColumnsKeepTheirIdentity(t *testing.T) {
	for statements, want := range map[string]string{
		"ALTER TABLE t CHANGE a c BIGINT FIRST":                                            "c1 id0 b2",
		"ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a":                         "id0 b1 a2",
		"ALTER TABLE t CHANGE a c INT, ADD a INT":                                          "id0 c1 b2 a3",
		"ALTER TABLE t DROP a; ALTER TABLE t ADD a INT":                                    "id0 b2 a3",
		"ALTER TABLE t DROP a, ADD a INT, MODIFY b BIGINT":                                 "id0 b2 a3",
		"ALTER TABLE t DROP b, CHANGE a c INT, ADD a INT":                                  "id0 c1 a3",
		"ALTER TABLE t DROP b, RENAME COLUMN a TO c, ADD a INT":                            "id0 c1 a3",
		"ALTER TABLE t DROP a, CHANGE b a INT":                                             "id0 a2",
		"DROP TABLE t; CREATE TABLE t (id INT, b INT, c INT)":                              "id0 b2 c3",
		"CREATE TABLE g (id INT, b INT, c INT); RENAME TABLE t TO old, g TO t":             "id0 b2 c3",
		"CREATE TABLE g LIKE t; ALTER TABLE g CHANGE a c INT; RENAME TABLE t TO o, g TO t": "id0 c1 b2",

		"CREATE TABLE x.g LIKE t; ALTER TABLE x.g CHANGE a c INT, ADD a INT; RENAME TABLE t TO x.o, x.g TO t": "id0 c1 b2 a3",
		"RENAME TABLE t TO away; RENAME TABLE away TO t":                                                      "id0 a1 b2",
		"ALTER TABLE t CHANGE a c INT, CHANGE b a INT; RENAME TABLE t TO away; RENAME TABLE away TO t":        "id0 c1 a2",
	} {
		versions := tablesAfter(t, append([]string{"CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)"}, strings.Split(statements, "; ")...), 1)[0].Versions
		if got := identities(versions[len(versions)-1]); got != want {
			t.Errorf("%s: got %s, want %s", statements, got, want)
		}
	}
}

func TestRandomAltersAgainstAModel(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		names, ids, next := []string{"a", "b"}, []int{0, 1}, 2
		statements := []string{"CREATE TABLE t (a INT, b INT)"}
		for range 12 {
			i, name := random.IntN(len(names)), string(rune('a'+random.IntN(5)))
			var clause string
			switch k := slices.Index(names, name); {
			case k < 0 && random.IntN(2) == 0:
				clause, names, ids, next = "ADD "+name+" INT", append(names, name), append(ids, next), next+1
			case k < 0:
				clause, names[i] = "CHANGE "+names[i]+" "+name+" INT", name
			case k != i && random.IntN(2) == 0:
				clause, names[i], names[k] = fmt.Sprintf("RENAME COLUMN %s TO %s, CHANGE %[2]s %[1]s INT", names[i], name), name, names[i]
			case k != i:
				clause, names, ids = "DROP "+name, slices.Delete(names, k, k+1), slices.Delete(ids, k, k+1)
			default:
				clause = "ENGINE=InnoDB"
			}
			statements = append(statements, "ALTER TABLE t "+clause)
		}
		var want []string
		for i, name := range names {
			want = append(want, fmt.Sprint(name, ids[i]))
		}
		versions := tablesAfter(t, statements, 1+random.IntN(12))[0].Versions
		if got := identities(versions[len(versions)-1]); got != strings.Join(want, " ") {
			t.Fatalf("seed %d: got %s, want %v after %q", seed, got, want, statements)
		}
	}
}

func TestWhatOlderRowsGet(t *testing.T) {
	v := tablesAfter(t, []string{`CREATE TABLE t (a INT, b INT NOT NULL, c TEXT NOT NULL, d CHAR(9) DEFAULT 'it''s', e ENUM('x','y') NOT NULL,
		f DATETIME DEFAULT NOW(), g INT DEFAULT (1+2), h INT DEFAULT 7,
		i DATE NOT NULL, j DATETIME NOT NULL DEFAULT '0000-00-00 00:00:00', k DATE NOT NULL DEFAULT '1970-01-08')`}, 1)[0].Versions[0]
	want := []connect.Value{
		{}, connect.Int32(0), connect.String(""), connect.String("it's"), connect.String("x"), {}, {}, connect.Int32(7), {}, {}, connect.Int32(7),
	}
	for i, c := range v.Columns {
		if !c.Backfill.Equal(want[i]) || c.BackfillUnknown != (c.Name == "f" || c.Name == "g") {
			t.Errorf("%s gets %v, unknown %t", c.Name, c.Backfill, c.BackfillUnknown)
		}
	}
}

func TestADefaultThatTheServerMayChangeIsNotKnown(t *testing.T) {
	for unknown, definitions := range map[bool][]string{
		true: {
			"TIMESTAMP NULL DEFAULT '2020-06-01 12:00:00'", "INT DEFAULT 0x10", "INT DEFAULT b'11'", "INT DEFAULT 2.5e0", "DOUBLE(7,2) DEFAULT 1.256",
			"VARCHAR(9) DEFAULT 007", "VARCHAR(9) DEFAULT TRUE", "VARCHAR(9) DEFAULT .5", "VARCHAR(9) DEFAULT 0x41", "VARCHAR(2) DEFAULT 'ab '",
			"DATETIME DEFAULT '2020-01-01 00:00:00.6'", "TIME DEFAULT '00:00:01.6'", "YEAR DEFAULT 0", "BINARY(3) DEFAULT 'a'",
			`VARBINARY(4) DEFAULT 'a\0'`, "CHAR(3) CHARSET binary DEFAULT 'a'", "BIT(8) DEFAULT 0b101",
		},
		false: {
			"TIMESTAMP NULL", "INT DEFAULT '-7'", "BOOL DEFAULT TRUE", "DECIMAL(5,2) DEFAULT 1.500", "DOUBLE DEFAULT 1.256", "VARCHAR(9) DEFAULT '0.00'",
			"VARCHAR(9) DEFAULT ''", "DATETIME(3) DEFAULT '2020-01-01 00:00:00.6'", "TIME DEFAULT '08:30:00'", "YEAR DEFAULT 2020",
			"VARBINARY(4) DEFAULT 'a'", "BIT DEFAULT 0", "BIT(8) DEFAULT b'101'", "ENUM('true','false') DEFAULT 'false'",
		},
	} {
		for _, definition := range definitions {
			c := tablesAfter(t, []string{"CREATE TABLE t (a " + definition + ")"}, 1)[0].Versions[0].Columns[0]
			if c.BackfillUnknown != unknown {
				t.Errorf("%s gives %v, unknown %t", definition, c.Backfill, c.BackfillUnknown)
			}
		}
	}
}

// wideHistory makes a table and alters it ten times.
func wideHistory(columns int) []string {
	definitions := make([]string, columns)
	for i := range definitions {
		definitions[i] = fmt.Sprintf("c%d INT", i)
	}
	statements := []string{"CREATE TABLE t (id INT PRIMARY KEY, " + strings.Join(definitions, ", ") + ")"}
	for i := range 10 {
		statements = append(statements, fmt.Sprintf("ALTER TABLE t DROP c%d, ADD added%[1]d INT DEFAULT 1, RENAME COLUMN c%d TO renamed%[1]d", i, i+10))
	}
	return statements
}

func TestMemoryIsLinearInTheColumns(t *testing.T) {
	allocated := func(columns int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		tablesAfter(t, wideHistory(columns), 11)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if narrow, wide := allocated(40), allocated(400); wide > 15*narrow {
		t.Errorf("40 columns take %d bytes, and 400 take %d", narrow, wide)
	}
}

func BenchmarkWideHistory(b *testing.B) {
	for _, columns := range []int{100, 1000} {
		b.Run(fmt.Sprint(columns), func(b *testing.B) {
			for b.Loop() {
				tablesAfter(b, wideHistory(columns), 11)
			}
		})
	}
}

// BenchmarkLongHistory grows the databases, the foreign keys and the statements that concern them together.
func BenchmarkLongHistory(b *testing.B) {
	for _, databases := range []int{100, 1000} {
		statements := []string{"CREATE TABLE t (id INT PRIMARY KEY)"}
		for i := range databases {
			script := "DROP DATABASE IF EXISTS @; CREATE DATABASE @; CREATE TABLE @.p (id INT PRIMARY KEY); " +
				"CREATE TABLE @.c (p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE); RENAME TABLE @.p TO @.q; " +
				"ALTER TABLE t ADD added INT; ALTER TABLE t DROP added"
			statements = append(statements, strings.Split(strings.ReplaceAll(script, "@", fmt.Sprint("d", i)), "; ")...)
		}
		b.Run(fmt.Sprint(databases), func(b *testing.B) {
			for b.Loop() {
				tablesAfter(b, statements, len(statements))
			}
		})
	}
}

func TestAChangeOfLengthShowsInAColumnsHistory(t *testing.T) {
	table := tablesAfter(t, []string{
		"CREATE TABLE t (id INT(11) PRIMARY KEY, name VARCHAR(10) NOT NULL, at DATETIME)",
		"ALTER TABLE t MODIFY id INT(5), MODIFY name VARCHAR(20), MODIFY at DATETIME(3) NOT NULL",
	}, 2)[0]
	got := strings.Join(taskreport.Definitions(table)[1].Changes, "; ")
	if got != "changed name from varchar(10) to varchar(20); allowed NULL in name; changed at from datetime to datetime(3); made at NOT NULL" {
		t.Error(got)
	}
}
