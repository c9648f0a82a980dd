package column_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
)

func withNames(mapped []byte, names ...string) []byte {
	var content []byte
	for _, name := range names {
		content = append(content, prefixed(1, name)...)
	}
	return slices.Concat(mapped, []byte{4}, prefixed(1, string(content)))
}

// notNull takes a table map of up to eight columns.
func notNull(mapped []byte) []byte { return append(mapped[:len(mapped)-1], 0) }

func withSignedness(mapped []byte, unsigned byte) []byte { return append(mapped, 1, 1, unsigned) }

func TestAnotherLayoutIsAnError(t *testing.T) {
	for _, c := range []struct {
		columns string
		mapped  []byte
		want    string
	}{
		{"a INT, b INT", tableMap(loggedInt), "1 columns in the binlog, and 2 are tracked"},
		{"a INT", tableMap(loggedInt, loggedInt), "2 columns in the binlog, and 1 are tracked"},
		{"a INT PRIMARY KEY", notNull(tableMap(loggedInt, loggedBigInt)), "2 columns in the binlog"},
		{"a INT", tableMap(loggedInt, loggedBigInt, loggedBigInt), "3 columns in the binlog"},
		{"a INT", withNames(tableMap(loggedInt, loggedBigInt), "a", "added"), "2 columns in the binlog"},
		{"a BIGINT NOT NULL", notNull(tableMap(loggedBigInt, loggedBigInt)), "binlog_row_metadata=FULL"},
		{"a INT", tableMap(loggedInt, loggedBigInt), "2 columns in the binlog"},
		{"a BIGINT UNSIGNED", withSignedness(notNull(tableMap(loggedBigInt, loggedBigInt)), 0xc0), "my_row_id"},
		{"a INT, b DATE", tableMap(loggedDate, loggedInt), "column 1 is DATE in the binlog, and a INT is tracked"},
		{"a INT, b INT", withNames(tableMap(loggedInt, loggedInt), "b", "a"), "column 1 is named b in the binlog, and a is tracked"},
		{"a INT, b INT", withSignedness(tableMap(loggedInt, loggedInt), 0x40), "column 2 is INT UNSIGNED in the binlog"},
		{"a INT UNSIGNED", withSignedness(tableMap(loggedInt), 0), "column 1 is INT in the binlog"},
		{"a DECIMAL(9,2)", tableMap(logged{mysql.MYSQL_TYPE_NEWDECIMAL, 9, 3}), "DECIMAL(9,3) in the binlog, and a DECIMAL(9,2)"},
		{"a DECIMAL(9,2)", tableMap(logged{mysql.MYSQL_TYPE_NEWDECIMAL, 10, 2}), "DECIMAL(10,2) in the binlog"},
		{"a DATETIME(3)", tableMap(logged{mysql.MYSQL_TYPE_DATETIME2, 4}), "DATETIME(4) in the binlog"},
		{"a TIMESTAMP", tableMap(logged{mysql.MYSQL_TYPE_TIMESTAMP2, 1}), "TIMESTAMP(1) in the binlog"},
		{"a TIME(6)", tableMap(logged{mysql.MYSQL_TYPE_TIME2, 5}), "TIME(5) in the binlog"},
		{"a BIT(3)", tableMap(logged{mysql.MYSQL_TYPE_BIT, 4, 0}), "BIT(4) in the binlog"},
		{"a VARCHAR(9)", tableMap(varChar(40)), "of 40 bytes in the binlog, and a VARCHAR(9) utf8mb4"},
		{"a VARCHAR(9) CHARSET latin1", tableMap(varChar(36)), "of 36 bytes in the binlog"},
		{"a INT, left_out DATE", tableMap(loggedInt, loggedInt), "column 2 is INT in the binlog"},
	} {
		_, err := plan(t, c.columns, "column.exclude.list=d.t.left_out").Bind(c.mapped)
		if !errors.Is(err, column.ErrLayoutMismatch) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "of d.t") {
			t.Errorf("%s: got %v, want a mismatch with %q", c.columns, err, c.want)
		}
	}
}

// The binlog does not tell text from bytes, nor a type's older format from its newer.
func TestNoTypeBindsToAnothersCode(t *testing.T) {
	family := func(s sample) string {
		name, _, _ := strings.Cut(strings.Fields(s.sql)[0], "(")
		if s.logged[0] == mysql.MYSQL_TYPE_BLOB {
			return "BLOB"
		}
		return strings.Replace(name, "BINARY", "CHAR", 1)
	}
	columns := newSampler(1).table(150, 0).columns
	for _, tracked := range columns {
		p := plan(t, "a "+tracked.sql)
		for _, found := range columns {
			if _, err := p.Bind(tableMap(found.logged)); family(tracked) != family(found) && !errors.Is(err, column.ErrLayoutMismatch) {
				t.Fatalf("%.30s tracked and %.30s in the binlog: got %v", tracked.sql, found.sql, err)
			}
		}
	}
}

func TestHiddenTrailingColumnsAreLeftOut(t *testing.T) {
	mapped := notNull(tableMap(loggedInt, loggedBigInt))
	row := image(littleEndian(7, 4), littleEndian(99, 8))
	for _, c := range []struct {
		name   string
		plan   *column.Plan
		mapped []byte
		warns  bool
	}{
		{"Aliyun's row id", plan(t, "a INT"), mapped, true},
		{"Aliyun's row id by name", plan(t, "a INT"), withNames(mapped, "A", "__#alibaba_rds_row_id#__"), false},
		{"MariaDB's key hash", planSource(t, source(t, "CREATE TABLE t (a INT KEY)", true)), append(withNames(mapped, "a", "DB_ROW_HASH_1"), 8, 1, 0), false},
	} {
		rows, err := newDecoder(c.plan).event(c.mapped, column.WriteRows, rowsBody(column.WriteRows, 2, row, row))
		if err != nil || len(rows) != 2 || !sameValues(rows[1].Value, []connect.Value{connect.Int32(7)}) {
			t.Fatalf("%s: got %v, %v", c.name, rows, err)
		}
		if layout, _ := c.plan.Bind(c.mapped); (layout.Warning != "") != c.warns {
			t.Errorf("%s: the warning is %q", c.name, layout.Warning)
		}
	}
}

func TestAnUnnamedKeyHashIsAnErrorWithItsRemedy(t *testing.T) {
	_, err := planSource(t, source(t, "CREATE TABLE t (a INT KEY)", true)).Bind(tableMap(loggedInt, loggedBigInt))
	if !errors.Is(err, column.ErrLayoutMismatch) || !strings.Contains(err.Error(), "binlog_row_metadata=FULL") {
		t.Errorf("got %v", err)
	}
}

func TestTruncatedEventsAreMalformed(t *testing.T) {
	table := newSampler(2).table(0, 1)
	d := newDecoder(plan(t, table.sql()))
	for n := range len(table.mapped) {
		if _, err := d.plan.Bind(table.mapped[:n]); !errors.Is(err, column.ErrMalformed) {
			t.Fatalf("%d bytes of a table map: got %v", n, err)
		}
	}
	empty := len(rowsBody(table.kind, len(table.columns)))
	for n := range len(table.body) {
		if _, err := d.event(table.mapped, table.kind, table.body[:n]); n != empty && !errors.Is(err, column.ErrMalformed) {
			t.Fatalf("%d bytes of a rows event: got %v", n, err)
		}
	}
}

func TestAnImageMayLackOnlyBlobsAndUnwantedColumns(t *testing.T) {
	mapped := tableMap(loggedInt, loggedBlob, loggedBlob, loggedInt)
	onlyTheFirst := append([]byte{4, 0b0001}, image(littleEndian(7, 4))...)
	const columns = "id INT, note TEXT, photo BLOB, n INT"
	_, err := newDecoder(plan(t, columns)).event(mapped, column.DeleteRows, onlyTheFirst)
	if !errors.Is(err, column.ErrMinimalImage) || !strings.Contains(err.Error(), "lacks column note; set binlog_row_image=FULL") {
		t.Errorf("with no placeholder, got %v", err)
	}
	_, err = newDecoder(plan(t, columns, "unavailable.value.placeholder=?")).event(mapped, column.DeleteRows, onlyTheFirst)
	if !errors.Is(err, column.ErrMinimalImage) || !strings.Contains(err.Error(), "lacks column n; set binlog_row_image=FULL") {
		t.Errorf("got %v", err)
	}
	d := newDecoder(plan(t, columns, "column.exclude.list=d.t.n", "unavailable.value.placeholder=?"))
	rows, err := d.event(mapped, column.DeleteRows, onlyTheFirst)
	if err != nil || !sameValues(rows[0].Value, []connect.Value{connect.Int32(7), connect.String("?"), connect.Bytes([]byte("?"))}) {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestAPartialUpdatePatchesItsOwnDocument(t *testing.T) {
	pair := func(a, b string) []byte { return prefixed(1, "\x02\x02\x00\x0a\x00\x05"+a+"\x00\x05"+b+"\x00") }
	replaceFirst := prefixed(1, "\x00\x04$[0]\x03\x05\x09\x00")
	const hasDiffs, inTheThird = 1, 0b100
	body := rowsBody(column.PartialUpdateRows, 4,
		image(nil, pair("\x01", "\x02"), littleEndian(7, 4), pair("\x03", "\x04")),
		[]byte{hasDiffs, inTheThird}, image(nil, pair("\x05", "\x06"), nil, replaceFirst))
	d := newDecoder(plan(t, "a JSON, b JSON, n INT, c JSON"))
	rows, err := d.event(tableMap(loggedJSON, loggedJSON, loggedInt, loggedJSON), column.PartialUpdateRows, body)
	if err != nil || !sameValues(rows[1].Value, []connect.Value{{}, connect.String("[5,6]"), {}, connect.String("[9,4]")}) {
		t.Errorf("got %v, %v", rows, err)
	}
}
