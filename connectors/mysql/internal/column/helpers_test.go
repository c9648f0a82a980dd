package column_test

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// fataler is a test or a run of a property.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// props reads settings of the form key=value.
func props(settings ...string) connect.Props {
	all := connect.Props{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		all[key] = value
	}
	return all
}

// source returns the table d.t that a CREATE TABLE makes.
func source(t fataler, create string, mariaDB bool) column.Source {
	t.Helper()
	cat := tabledef.New("utf8mb4", 0)
	_, err := ddl.Apply(cat, create, ddl.Context{Database: "d", MariaDB: mariaDB})
	must(t, err)
	s := column.Source{Table: cat.Tables()[0], MariaDB: mariaDB}
	for _, name := range s.Table.Key {
		s.Key = append(s.Key, s.Table.ColumnIndex(name))
	}
	return s
}

func planSource(t fataler, s column.Source, settings ...string) *column.Plan {
	t.Helper()
	var options column.Options
	must(t, connect.Parse(&options, props(settings...)))
	p, err := (&column.Planner{Options: &options}).Plan(s)
	must(t, err)
	return p
}

func plan(t fataler, columns string, settings ...string) *column.Plan {
	t.Helper()
	return planSource(t, source(t, "CREATE TABLE t ("+columns+")", false), settings...)
}

// logged is a column in a table map: its type code, and then its metadata.
type logged []byte

func varChar(bytes uint16) logged {
	return binary.LittleEndian.AppendUint16(logged{mysql.MYSQL_TYPE_VARCHAR}, bytes)
}

func char(bytes uint16) logged {
	return logged{mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_STRING ^ byte(bytes&0x300>>4), byte(bytes)}
}

var (
	loggedInt    = logged{mysql.MYSQL_TYPE_LONG}
	loggedBigInt = logged{mysql.MYSQL_TYPE_LONGLONG}
	loggedDate   = logged{mysql.MYSQL_TYPE_DATE}
	loggedBlob   = logged{mysql.MYSQL_TYPE_BLOB, 1}
	loggedJSON   = logged{mysql.MYSQL_TYPE_JSON, 1}
	loggedEnum   = logged{mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_ENUM, 1}
	loggedSet    = logged{mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_SET, 1}
)

// tableMap returns what Plan.Bind reads, without optional metadata.
func tableMap(columns ...logged) []byte {
	var codes, metadata []byte
	for _, c := range columns {
		codes, metadata = append(codes, c[0]), append(metadata, c[1:]...)
	}
	return slices.Concat(mysql.PutLengthEncodedString(codes), mysql.PutLengthEncodedString(metadata), allColumns(len(codes)))
}

func bitmap(bits int, isSet func(i int) bool) []byte {
	b := make([]byte, (bits+7)/8)
	for i := range bits {
		if isSet(i) {
			b[i/8] |= 1 << (i % 8)
		}
	}
	return b
}

func allColumns(n int) []byte { return bitmap(n, func(int) bool { return true }) }

// image returns a row image. A nil cell is NULL.
func image(cells ...[]byte) []byte {
	return append(bitmap(len(cells), func(i int) bool { return cells[i] == nil }), slices.Concat(cells...)...)
}

// rowsBody returns what Layout.Images reads, for images that have every column.
func rowsBody(kind column.RowsKind, columns int, images ...[]byte) []byte {
	body := append(mysql.PutLengthEncodedInt(uint64(columns)), allColumns(columns)...)
	if kind >= column.UpdateRows {
		body = append(body, allColumns(columns)...)
	}
	return append(body, slices.Concat(images...)...)
}

func littleEndian(n uint64, size int) []byte { return binary.LittleEndian.AppendUint64(nil, n)[:size] }

func bigEndian(n uint64, size int) []byte { return binary.BigEndian.AppendUint64(nil, n)[8-size:] }

func prefixed(size int, content string) []byte {
	return append(littleEndian(uint64(len(content)), size), content...)
}

func storedDate(year, month, day int) []byte { return littleEndian(uint64(year<<9|month<<5|day), 3) }

// decoder collects the failures that it is told of.
type decoder struct {
	column.Decoder
	plan     *column.Plan
	failures []column.Failure
}

func newDecoder(p *column.Plan) *decoder {
	d := &decoder{plan: p}
	d.Arena, d.OnFailure = new(connect.Arena), func(f column.Failure) { d.failures = append(d.failures, f) }
	return d
}

func (d *decoder) newRow() column.Row {
	return column.Row{Value: make([]connect.Value, len(d.plan.ValueFields)), Key: make([]connect.Value, len(d.plan.KeyFields))}
}

// event decodes each image of a rows event.
func (d *decoder) event(mapped []byte, kind column.RowsKind, body []byte) (rows []column.Row, err error) {
	layout, err := d.plan.Bind(mapped)
	if err != nil {
		return nil, err
	}
	images, err := layout.Images(kind, body)
	for err == nil && images.More() {
		rows = append(rows, d.newRow())
		err = images.Next(&d.Decoder, rows[len(rows)-1])
	}
	return rows, err
}

func sameValues(a, b []connect.Value) bool { return slices.EqualFunc(a, b, connect.Value.Equal) }
