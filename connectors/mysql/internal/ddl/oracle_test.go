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

// oracle runs statements on a server, follows them as its binlog has them, and
// compares the catalog with information_schema.
type oracle struct {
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

func newOracle(t *testing.T, release string) *oracle {
	// Before 8.0.21, GTIDs rule out CREATE TABLE ... SELECT.
	conn := testenv.StartMySQL(t, testenv.MySQLVersion(release), testenv.GTIDs(false)).Conn(t)
	o := &oracle{t: t, conn: conn, pos: "4", everInKey: map[string]bool{}}
	settings := o.query("SELECT @@character_set_server, @@lower_case_table_names, @@version")[0]
	o.cat = tabledef.New(settings[0], number(settings[1]))
	version := regexp.MustCompile(`\d+`).FindAllString(settings[2], 3)
	o.session.Version = number(version[0])*10000 + number(version[1])*100 + number(version[2])
	o.session.Database = "d" // SHOW BINLOG EVENTS names none for ALTER DATABASE.
	o.session.MariaDB = strings.Contains(settings[2], "MariaDB")
	o.must("SET NAMES utf8mb4", "SET foreign_key_checks = 0", "SET sql_mode = ''", "CREATE DATABASE d", "USE d")
	return o
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (o *oracle) query(sql string, args ...any) [][]string {
	o.t.Helper()
	result, err := o.conn.Execute(sql, args...)
	if err != nil {
		o.t.Fatalf("%s: %v", sql, err)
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

func (o *oracle) setMode(name string, mode ddl.SQLMode) {
	o.must("SET sql_mode = '" + name + "'")
	o.session.SQLMode = mode
}

func (o *oracle) must(statements ...string) {
	o.t.Helper()
	for _, sql := range statements {
		if refusal := o.try(sql); refusal != nil {
			o.t.Fatalf("%s: %v", sql, refusal)
		}
	}
}

// try returns the server's refusal, if any. A wrong catalog fails the test.
func (o *oracle) try(sql string) (refusal error) {
	o.t.Helper()
	_, refusal = o.conn.Execute(sql)
	if refusal != nil {
		return refusal
	}
	o.query("COMMIT") // CREATE TABLE ... START TRANSACTION leaves one open.
	o.followRenamedColumns(sql)
	for _, change := range o.followBinlog() {
		for _, id := range []tabledef.TableID{change.ID, change.PreviousID} {
			if id.Name == "" {
				continue
			}
			if want, got := o.describe(id); !slices.Equal(got, want) {
				o.t.Errorf("after %s\n%s is\n  %s\nbut the server has\n  %s", sql, id,
					strings.Join(missingFrom(want, got), "\n  "), strings.Join(missingFrom(got, want), "\n  "))
			}
		}
	}
	count := o.query("SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_TYPE != 'VIEW' AND " +
		"TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema') AND TABLE_TYPE != 'TEMPORARY'")
	if want := number(count[0][0]); o.cat.Len() != want {
		o.t.Fatalf("after %s the catalog has %d tables and the server %d", sql, o.cat.Len(), want)
	}
	return nil
}

var renamedColumn = regexp.MustCompile("(?i)RENAME COLUMN (`(?:[^`]|``)+`|[^ ,]+) TO (`(?:[^`]|``)+`|[^ ,]+)")

// followRenamedColumns keeps everInKey true: a column that has left the key stays NOT NULL under any name.
func (o *oracle) followRenamedColumns(sql string) {
	before := maps.Clone(o.everInKey)
	for _, pair := range renamedColumn.FindAllStringSubmatch(strings.ToLower(sql), -1) {
		if before[ddl.Unquote(pair[1], ddl.NoBackslashEscapes)] {
			o.everInKey[ddl.Unquote(pair[2], ddl.NoBackslashEscapes)] = true
		}
	}
}

func (o *oracle) dropEverything() {
	for _, row := range o.query("SHOW DATABASES") {
		if !slices.Contains([]string{"mysql", "sys", "information_schema", "performance_schema"}, row[0]) {
			o.must("DROP DATABASE `" + row[0] + "`")
		}
	}
	o.must("CREATE DATABASE d", "USE d")
	clear(o.everInKey)
}

func missingFrom(all, lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(all, line) })
}

func (o *oracle) followBinlog() (all []ddl.Change) {
	o.t.Helper()
	begun := false
	for _, event := range o.query("SHOW BINLOG EVENTS FROM " + o.pos) {
		begun = strings.HasPrefix(event[5], "BEGIN") || begun && !strings.HasPrefix(event[5], "COMMIT")
		o.pos = event[4]
		if event[2] != "Query" {
			continue
		}
		session, sql := o.session, event[5]
		if use, rest, found := strings.Cut(sql, "`; "); found && strings.HasPrefix(use, "use `") {
			session.Database, sql = strings.TrimPrefix(use, "use `"), rest
		}
		if begun {
			session = session.InTransaction()
		}
		if ddl.Classify(sql, session).Class != ddl.Schema {
			continue
		}
		changes, err := ddl.Apply(o.cat, sql, session)
		if err != nil {
			o.t.Fatalf("%s: %v", sql, err)
		}
		all = append(all, changes...)
	}
	return all
}

// describe returns the facts about a table as the server and the catalog have them.
func (o *oracle) describe(id tabledef.TableID) (want, got []string) {
	t := cmp.Or(o.cat.Table(id), &tabledef.Table{})
	keysWanted, keysGot := o.describeKeys(id, t)
	where := "TABLE_SCHEMA = ? AND TABLE_NAME = ?"
	for _, row := range o.query("SELECT TABLE_COLLATION FROM information_schema.TABLES WHERE "+where, id.Database, id.Name) {
		charset, _, _ := strings.Cut(row[0], "_")
		want = append(want, "charset "+canonical(charset))
	}
	if t.Columns != nil {
		got = append(got, "charset "+canonical(t.Charset))
	}
	for i, row := range o.query("SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, IS_NULLABLE, "+
		"COLUMN_DEFAULT, EXTRA FROM information_schema.COLUMNS WHERE "+where+" ORDER BY ORDINAL_POSITION", id.Database, id.Name) {
		c := &tabledef.Column{}
		if i < len(t.Columns) {
			c = &t.Columns[i]
		}
		server := serverColumn{row[0], row[1], row[2], row[3], row[4] == "YES", row[5], strings.ToLower(row[6])}
		for _, fact := range o.columnFacts(server, c) {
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

func (o *oracle) describeKeys(id tabledef.TableID, t *tabledef.Table) (want, got []string) {
	primary := o.query("SELECT GROUP_CONCAT(COLUMN_NAME ORDER BY SEQ_IN_INDEX) FROM information_schema.STATISTICS "+
		"WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND INDEX_NAME = 'PRIMARY'", id.Database, id.Name)[0][0]
	if primary != null {
		for name := range strings.SplitSeq(strings.ToLower(primary), ",") {
			o.everInKey[name] = true
		}
		want, got = []string{strings.ToLower("key " + primary)}, []string{strings.ToLower("key " + strings.Join(t.Key, ","))}
	}
	if len(t.Key) > 0 {
		got = append(got, "the key is unique")
	}
	if len(t.Key) > 0 && o.isUnique(id, t.Key) {
		want = append(want, "the key is unique")
	}
	if o.ignoresForeignKeys {
		return want, got
	}
	for _, row := range o.query("SELECT CONSTRAINT_NAME, DELETE_RULE, UPDATE_RULE FROM "+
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
func (o *oracle) isUnique(id tabledef.TableID, columns []string) bool {
	serves := map[string]bool{}
	for _, part := range o.query("SELECT INDEX_NAME, COLUMN_NAME, NULLABLE FROM information_schema.STATISTICS "+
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
