//go:build servers

package column_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestUniformValuesAgree(t *testing.T) { compareOnRelease(t, servers.DefaultMySQLVersion) }

// compareOnRelease reads each table twice: as a snapshot does, by SHOW CREATE TABLE
// and SELECT, and as the stream does, by its own DDL and its binlog events.
func compareOnRelease(t *testing.T, release string) {
	server := testenv.StartMySQL(t, testenv.MySQLVersion(release), testenv.MySQLFlags("--default-time-zone=+05:30"))
	conn, mariaDB := server.Conn(t), strings.HasPrefix(release, "mariadb")
	if mariaDB { // The others keep their default, so that table maps come both with and without names.
		execute(t, conn, "SET GLOBAL binlog_row_metadata = FULL")
	}
	for _, sql := range []string{column.SnapshotSession, "SET sql_mode = 'ALLOW_INVALID_DATES'", "CREATE DATABASE d", "USE d"} {
		execute(t, conn, sql)
	}
	for _, c := range storedValues(release) {
		create := fmt.Sprintf("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, c %s, last INT DEFAULT 7)", c.sql)
		for _, sql := range []string{
			"DROP TABLE IF EXISTS t", create, "FLUSH BINARY LOGS", "INSERT INTO t (c) VALUES (" + strings.Join(c.values, "), (") + "), (NULL)",
		} {
			execute(t, conn, sql)
		}
		mapped, bodies := lastInsert(t, server)
		shown := server.Query(t, "SHOW CREATE TABLE d.t")[0][1]
		difference := func(settings ...string) string {
			logged := newDecoder(planSource(t, source(t, create, mariaDB), settings...))
			var rows []column.Row
			for _, body := range bodies {
				more, err := logged.event(mapped, column.WriteRows, body)
				must(t, err)
				rows = append(rows, more...)
			}
			if len(rows) != len(c.values)+1 {
				t.Fatalf("%s: the binlog has %d rows", c.sql, len(rows))
			}
			return differenceFromScan(t, conn, newDecoder(planSource(t, source(t, shown, mariaDB), settings...)), logged, rows)
		}
		for _, settings := range modes {
			if found := difference(append(slices.Clone(settings), "millrace.uniform.values=true", warnOfMisfits)...); found != "" {
				t.Errorf("%s, %v: %s", c.sql, settings, found)
				break
			}
		}
		if found := difference(warnOfMisfits); release == servers.DefaultMySQLVersion && (found != "") != c.differs {
			t.Errorf("%s: without uniform values, want a difference: %v; found %q", c.sql, c.differs, found)
		}
	}
}

func execute(t *testing.T, conn *client.Conn, sql string) {
	t.Helper()
	if _, err := conn.Execute(sql); err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
}

func differenceFromScan(t *testing.T, conn *client.Conn, scanned, logged *decoder, rows []column.Row) string {
	if a, b := scanned.plan.ValueFields[1].Schema, logged.plan.ValueFields[1].Schema; a.Type != b.Type || a.Name != b.Name {
		return fmt.Sprintf("the snapshot's schema is %+v and the binlog's %+v", a, b)
	}
	result, err := conn.Execute("SELECT " + scanned.plan.SelectList() + " FROM t ORDER BY id")
	must(t, err)
	for i, want := range rows {
		row := scanned.newRow()
		must(t, scanned.plan.DecodeText(&scanned.Decoder, result.RowDatas[i], row))
		if !sameValues(row.Value, want.Value) || !row.Value[2].Equal(connect.Int32(7)) {
			return fmt.Sprintf("the snapshot has %v and the binlog %v", row.Value, want.Value)
		}
	}
	if len(scanned.failures) != len(logged.failures) {
		return fmt.Sprintf("the snapshot warns of %v and the binlog of %v", scanned.failures, logged.failures)
	}
	return ""
}

// lastInsert returns the columns of the table map in the newest binlog file, and its rows.
func lastInsert(t *testing.T, server *testenv.MySQLServer) (mapped []byte, bodies [][]byte) {
	const tableIDAndFlags, names = 8, len("\x01d\x00\x01t\x00")
	files, base := server.Query(t, "SHOW BINARY LOGS"), server.Query(t, "SELECT @@log_bin_basename")[0][0]
	_, number, _ := strings.Cut(files[len(files)-1][0], ".")
	parser := replication.NewBinlogParser()
	parser.SetRawMode(true)
	must(t, parser.ParseFile(base+"."+number, 0, func(e *replication.BinlogEvent) error {
		body := slices.Clone(e.RawData[replication.EventHeaderSize : len(e.RawData)-replication.BinlogChecksumLength])
		switch e.Header.EventType {
		case replication.TABLE_MAP_EVENT:
			mapped = body[tableIDAndFlags+names:]
		case replication.WRITE_ROWS_EVENTv1:
			bodies = append(bodies, body[tableIDAndFlags:])
		case replication.WRITE_ROWS_EVENTv2:
			bodies = append(bodies, body[tableIDAndFlags+binary.LittleEndian.Uint16(body[tableIDAndFlags:]):])
		}
		return nil
	}))
	return mapped, bodies
}

// stored is a type and SQL for values of it.
type stored struct {
	sql    string
	values []string
	// differs tells that Debezium's two paths disagree, as docs/reference/mysql-types.md lists.
	differs bool
}

func storedValues(release string) []stored {
	r := newSampler(3)
	random := func(value func() string, edges ...string) []string {
		for range 200 {
			edges = append(edges, value())
		}
		return edges
	}
	float := func() string { return fmt.Sprintf("%.*e", r.IntN(17), r.NormFloat64()*math.Pow10(r.IntN(60)-30)) }
	small := func() string { return fmt.Sprint(r.NormFloat64() * 1e4) }
	instant := func() string { return r.instant().Format("'2006-01-02 15:04:05.") + fmt.Sprintf("%06d'", r.below(1e6)) }
	bytes := func() string { return fmt.Sprintf("x'%x'", littleEndian(r.bits(64), r.IntN(5))) }
	floats, integers := random(float, "0", "-0e0", "1e-45"), random(func() string { return fmt.Sprint(int64(r.bits(64)) >> r.IntN(64)) }, "~0")
	dates := random(instant, "0", "'2020-00-00'", "'2021-02-30'", "'0001-01-01'", "'0069-12-31'")
	stamps := random(func() string { return fmt.Sprintf("FROM_UNIXTIME(%d.%06d)", r.bits(30), r.below(1e6)) }, "0", "'2020-01-01 00:00:00.5'")
	times := random(func() string {
		return fmt.Sprintf("'%s%d:%d:%d.%06d'", pick(r, "", "-"), r.below(839), r.below(60), r.below(60), r.below(1e6))
	})
	texts := random(func() string { return fmt.Sprintf("_utf8mb4 x'%x'", r.letters(9)) }, "'a  '", "' '")
	documents := random(func() string {
		return fmt.Sprintf("JSON_ARRAY(%s, %s)", float(), pick(r, slices.Concat(integers, texts)...))
	},
		`'{"bb": [1.0, 1e2, null], "a": {}}'`, "'null'", "JSON_ARRAY(1.50, DATE '2020-01-02', TIME '-01:02:03.4', TIMESTAMP '2020-01-02 03:04:05')")
	if release == "5.7" { // The tested 5.7.20 prints a whole double without its ".0".
		documents = []string{`'{"bb": [1.5, -7, null], "a": {"é": true}}'`}
	}

	all := []stored{
		{"BOOL", []string{"0", "1", "2"}, true},
		{"FLOAT", floats, false}, {"FLOAT4", floats, true}, {"REAL", floats, false}, {"FLOAT(30)", floats, false}, {"DOUBLE", floats, false},
		{"FLOAT(12,3)", random(small), false}, {"DOUBLE(20,4)", random(small), false}, {"DOUBLE ZEROFILL", random(float), false},
		{"DECIMAL(65,30)", floats, false}, {"DECIMAL(9,2) ZEROFILL", random(small), false}, {"DECIMAL(3,3)", floats, false},
		{"DATE", append(dates, "'0000-03-04'"), false}, {"DATETIME", dates, false},
		{"DATETIME(5)", append(dates, "'0000-03-04 05:06:07'"), false},
		{"TIMESTAMP NULL", stamps, false}, {"TIMESTAMP(3) NULL", stamps, true}, {"TIMESTAMP(6) NULL", stamps, true},
		{"YEAR", []string{"0", "1901", "2155"}, false},
		{"JSON", documents, true},
		{"VARCHAR(4) CHARSET binary", random(bytes), true}, {"VARCHAR(4) CHARSET cp1250", random(bytes, "x'81'"), true},
		{"BINARY(4)", random(bytes), false}, {"BLOB", random(bytes), false},
		{`ENUM('a\\b', 'it''s', '中 ', '') CHARSET gbk`, []string{"0", "1", "2", "3", "4"}, false},
		{"SET('é', 'b', 'c') CHARSET utf16", []string{"0", "1", "6", "7"}, false},
		{"SET('', 'b')", []string{"0", "1", "2", "3"}, false},
		{"POINT", []string{"POINT(1.5, -2)"}, false}, {"GEOMETRY", []string{"ST_GeomFromText('LINESTRING(0 0, 1 1)', 4326)"}, false},
	}
	for _, sql := range []string{"TINYINT", "SMALLINT UNSIGNED", "MEDIUMINT", "INT(12) ZEROFILL", "BIGINT", "BIGINT UNSIGNED", "BIT", "BIT(13)", "BIT(64)"} {
		all = append(all, stored{sql, integers, false})
	}
	for digits := range 7 {
		all = append(all, stored{fmt.Sprintf("TIME(%d)", digits), times, false})
	}
	for _, charset := range []string{"utf8mb4", "utf8", "latin1", "gbk", "utf16", "utf32"} {
		all = append(all, stored{"CHAR(70) CHARSET " + charset, texts, false}, stored{"TEXT CHARSET " + charset, texts, false})
	}
	switch release {
	case "9":
		all = append(all, stored{sql: "VECTOR(3)", values: []string{"TO_VECTOR('[1.5, -2, 1e-9]')"}})
	case "mariadb11":
		all = append(all, stored{sql: "VECTOR(3)", values: []string{"VEC_FromText('[1.5, -2, 1e-9]')"}})
		fallthrough
	case "mariadb":
		all = append(all,
			stored{sql: "UUID", values: []string{"'123e4567-e89b-12d3-a456-426655440000'", "'00000000-0000-4000-8000-000000000000'"}},
			stored{sql: "INET4", values: []string{"'192.0.2.0'"}}, stored{sql: "INET6", values: []string{"'2001:db8::'", "'::ffff:192.0.2.1'"}},
			stored{sql: "TEXT UNIQUE", values: []string{"'with a hidden hash'"}},
			stored{sql: "TEXT COMPRESSED", values: []string{"''", "'short'", "REPEAT('中', 999)"}},
			stored{sql: "VARCHAR(300) COMPRESSED CHARSET gbk", values: []string{"''", "REPEAT('中', 300)"}})
	}
	return all
}
