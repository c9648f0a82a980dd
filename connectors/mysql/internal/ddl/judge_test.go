//go:build servers || corpus

package ddl_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const null = "<null>"

// judge runs statements on a server, follows them as its binlog has them, and
// compares the catalog with information_schema.
type judge struct {
	t       *testing.T
	conn    *client.Conn
	cat     *tabledef.Catalog
	session ddl.Context
	// pos is how far the binlog has been read.
	pos string
	// everInKey holds the names of columns that have been in a primary key.
	everInKey          map[string]bool
	ignoresForeignKeys bool
}

func newJudge(t *testing.T, release string) *judge {
	// Before 8.0.21, GTIDs rule out CREATE TABLE ... SELECT.
	conn := testenv.StartMySQL(t, testenv.MySQLVersion(release), testenv.GTIDs(false)).Conn(t)
	j := &judge{t: t, conn: conn, pos: "4", everInKey: map[string]bool{}}
	settings := j.query("SELECT @@character_set_server, @@lower_case_table_names, @@version")[0]
	j.cat = tabledef.New(settings[0], number(settings[1]))
	version := regexp.MustCompile(`\d+`).FindAllString(settings[2], 3)
	j.session.Version = number(version[0])*10000 + number(version[1])*100 + number(version[2])
	j.session.Database = "d" // SHOW BINLOG EVENTS names none for ALTER DATABASE.
	j.session.MariaDB = strings.Contains(settings[2], "MariaDB")
	j.must("SET NAMES utf8mb4", "SET foreign_key_checks = 0", "SET sql_mode = ''", "CREATE DATABASE d", "USE d")
	return j
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (j *judge) query(sql string, args ...any) [][]string {
	j.t.Helper()
	result, err := j.conn.Execute(sql, args...)
	if err != nil {
		j.t.Fatalf("%s: %v", sql, err)
	}
	rows := make([][]string, result.RowNumber())
	for i := range rows {
		for k := range result.ColumnNumber() {
			text, _ := result.GetString(i, k)
			if isNull, _ := result.IsNull(i, k); isNull {
				text = null
			}
			rows[i] = append(rows[i], strings.Clone(text))
		}
	}
	return rows
}

func (j *judge) setMode(name string, mode ddl.SQLMode) {
	j.must("SET sql_mode = '" + name + "'")
	j.session.SQLMode = mode
}

func (j *judge) must(statements ...string) {
	j.t.Helper()
	for _, sql := range statements {
		if refusal := j.try(sql); refusal != nil {
			j.t.Fatalf("%s: %v", sql, refusal)
		}
	}
}

// try returns the server's refusal, if any. A wrong catalog fails the test.
func (j *judge) try(sql string) (refusal error) {
	j.t.Helper()
	_, refusal = j.conn.Execute(sql)
	if refusal != nil {
		return refusal
	}
	j.query("COMMIT") // CREATE TABLE ... START TRANSACTION leaves one open.
	j.followRenamedColumns(sql)
	for _, change := range j.followBinlog() {
		for _, id := range []tabledef.TableID{change.ID, change.PreviousID} {
			if id.Name == "" {
				continue
			}
			if want, got := j.describe(id); !slices.Equal(got, want) {
				j.t.Errorf("after %s\n%s is\n  %s\nbut the server has\n  %s", sql, id,
					strings.Join(missingFrom(want, got), "\n  "), strings.Join(missingFrom(got, want), "\n  "))
			}
		}
	}
	count := j.query("SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_TYPE != 'VIEW' AND " +
		"TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema') AND TABLE_TYPE != 'TEMPORARY'")
	if want := number(count[0][0]); j.cat.Len() != want {
		j.t.Fatalf("after %s the catalog has %d tables and the server %d", sql, j.cat.Len(), want)
	}
	return nil
}

var renamedColumn = regexp.MustCompile("(?i)RENAME COLUMN (`(?:[^`]|``)+`|[^ ,]+) TO (`(?:[^`]|``)+`|[^ ,]+)")

// followRenamedColumns keeps everInKey true: a column that has left the key stays NOT NULL under any name.
func (j *judge) followRenamedColumns(sql string) {
	before := maps.Clone(j.everInKey)
	for _, pair := range renamedColumn.FindAllStringSubmatch(strings.ToLower(sql), -1) {
		if before[ddl.Unquote(pair[1], ddl.NoBackslashEscapes)] {
			j.everInKey[ddl.Unquote(pair[2], ddl.NoBackslashEscapes)] = true
		}
	}
}

func (j *judge) dropEverything() {
	for _, row := range j.query("SHOW DATABASES") {
		if !slices.Contains([]string{"mysql", "sys", "information_schema", "performance_schema"}, row[0]) {
			j.must("DROP DATABASE `" + row[0] + "`")
		}
	}
	j.must("CREATE DATABASE d", "USE d")
	clear(j.everInKey)
}

func missingFrom(all, lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(all, line) })
}

func (j *judge) followBinlog() (all []ddl.Change) {
	j.t.Helper()
	begun := false
	for _, event := range j.query("SHOW BINLOG EVENTS FROM " + j.pos) {
		begun = strings.HasPrefix(event[5], "BEGIN") || begun && !strings.HasPrefix(event[5], "COMMIT")
		j.pos = event[4]
		if event[2] != "Query" {
			continue
		}
		session, sql := j.session, event[5]
		if use, rest, found := strings.Cut(sql, "`; "); found && strings.HasPrefix(use, "use `") {
			session.Database, sql = strings.TrimPrefix(use, "use `"), rest
		}
		if begun {
			session = session.InTransaction()
		}
		if ddl.Classify(sql, session).Class != ddl.Schema {
			continue
		}
		changes, err := ddl.Apply(j.cat, sql, session)
		if err != nil {
			j.t.Fatalf("%s: %v", sql, err)
		}
		all = append(all, changes...)
	}
	return all
}

// describe returns the facts about a table as the server and the catalog have them.
func (j *judge) describe(id tabledef.TableID) (want, got []string) {
	t := cmp.Or(j.cat.Table(id), &tabledef.Table{})
	keysWanted, keysGot := j.describeKeys(id, t)
	where := "TABLE_SCHEMA = ? AND TABLE_NAME = ?"
	for _, row := range j.query("SELECT TABLE_COLLATION FROM information_schema.TABLES WHERE "+where, id.Database, id.Name) {
		charset, _, _ := strings.Cut(row[0], "_")
		want = append(want, "charset "+canonical(charset))
	}
	if t.Columns != nil {
		got = append(got, "charset "+canonical(t.Charset))
	}
	for i, row := range j.query("SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, IS_NULLABLE, "+
		"COLUMN_DEFAULT, EXTRA FROM information_schema.COLUMNS WHERE "+where+" ORDER BY ORDINAL_POSITION", id.Database, id.Name) {
		c := &tabledef.Column{}
		if i < len(t.Columns) {
			c = &t.Columns[i]
		}
		server := serverColumn{row[0], row[1], row[2], row[3], row[4] == "YES", row[5], strings.ToLower(row[6])}
		for _, fact := range j.columnFacts(server, c) {
			want = append(want, fmt.Sprintf("%d %s %s %v", i, server.name, fact.name, fact.want))
			got = append(got, fmt.Sprintf("%d %s %s %v", i, c.Name, fact.name, fact.got))
		}
		if i == len(t.Columns)-1 {
			got = append(got, "no more columns")
		}
	}
	if len(want) > 0 {
		want = append(want, "no more columns")
	}
	return append(want, keysWanted...), append(got, keysGot...)
}

func (j *judge) describeKeys(id tabledef.TableID, t *tabledef.Table) (want, got []string) {
	primary := j.query("SELECT GROUP_CONCAT(COLUMN_NAME ORDER BY SEQ_IN_INDEX) FROM information_schema.STATISTICS "+
		"WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND INDEX_NAME = 'PRIMARY'", id.Database, id.Name)[0][0]
	if primary != null {
		for name := range strings.SplitSeq(strings.ToLower(primary), ",") {
			j.everInKey[name] = true
		}
		want, got = []string{strings.ToLower("key " + primary)}, []string{strings.ToLower("key " + strings.Join(t.Key, ","))}
	}
	if len(t.Key) > 0 {
		got = append(got, "the key is unique")
	}
	if len(t.Key) > 0 && j.isUnique(id, t.Key) {
		want = append(want, "the key is unique")
	}
	if j.ignoresForeignKeys {
		return want, got
	}
	for _, row := range j.query("SELECT CONSTRAINT_NAME, DELETE_RULE, UPDATE_RULE FROM "+
		"information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = ? AND TABLE_NAME = ?", id.Database, id.Name) {
		inert := strings.NewReplacer("NO ACTION", "", "RESTRICT", "", "SET DEFAULT", "")
		want = append(want, fmt.Sprintf("foreign key %s %s/%s", row[0], inert.Replace(row[1]), inert.Replace(row[2])))
	}
	for _, fk := range t.Cascades {
		got = append(got, fmt.Sprintf("foreign key %s %s/%s", fk.Name, fk.OnDelete, fk.OnUpdate))
	}
	for _, name := range t.OtherForeignKeys {
		got = append(got, "foreign key "+name+" /")
	}
	slices.Sort(want)
	slices.Sort(got)
	return want, got
}

// isUnique reports whether the server has a unique index on some of the columns, none of which may be NULL.
func (j *judge) isUnique(id tabledef.TableID, columns []string) bool {
	serves := map[string]bool{}
	for _, part := range j.query("SELECT INDEX_NAME, COLUMN_NAME, NULLABLE FROM information_schema.STATISTICS "+
		"WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND NON_UNIQUE = 0", id.Database, id.Name) {
		soFar, seen := serves[part[0]]
		serves[part[0]] = (soFar || !seen) && part[2] != "YES" &&
			slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, part[1]) })
	}
	return slices.Contains(slices.Collect(maps.Values(serves)), true)
}

func canonical(charset string) string {
	charset = strings.ToLower(charset)
	if charset == "utf8" {
		return "utf8mb3"
	}
	return charset
}
