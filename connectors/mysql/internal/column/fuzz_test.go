package column_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
)

const warnOfMisfits = "event.converting.failure.handling.mode=warn"

// modes has every value of each setting that chooses a codec.
var modes = [][]string{
	{},
	{"time.precision.mode=connect", "decimal.handling.mode=double", "binary.handling.mode=base64", warnOfMisfits},
	{"time.precision.mode=microseconds", "decimal.handling.mode=string", "binary.handling.mode=hex"},
	{"time.precision.mode=nanoseconds", "bigint.unsigned.handling.mode=precise", "binary.handling.mode=base64-url-safe", warnOfMisfits},
	{"time.precision.mode=isostring", "enable.time.adjuster=true", "bigint.unsigned.handling.mode=long", warnOfMisfits},
	{"time.precision.mode=structured", "millrace.uniform.values=true"},
}

// withRareTypes adds the types that go-mysql cannot decode, each with one value.
func (s sampleTable) withRareTypes() (sql string, mapped, body []byte) {
	point := prefixed(1, "\xe6\x10\x00\x00\x01\x01\x00\x00\x00"+string(make([]byte, 16)))
	columns := append([]sample{}, s.columns...)
	for _, rare := range []struct {
		sql    string
		logged logged
		cell   []byte
	}{
		{"POINT", logged{mysql.MYSQL_TYPE_GEOMETRY, 1}, point},
		{"GEOMETRY", logged{mysql.MYSQL_TYPE_GEOMETRY, 1}, point},
		{"TIME", logged{mysql.MYSQL_TYPE_TIME}, littleEndian(123456, 3)},
		{"TEXT CHARSET gb18030", loggedBlob, prefixed(1, "\xd6\xd0\x94\x39\xfc\x36")},
		{"TEXT CHARSET utf16", loggedBlob, prefixed(1, "\xd8\x3d\xde\x00")},
		{"TEXT CHARSET latin1", loggedBlob, prefixed(1, "caf\xe9")},
		{"TEXT COMPRESSED", logged{140, 1}, prefixed(1, "\x00plain")},
		{"UUID", char(16), prefixed(1, "\x01\x02")},
		{"INET6", char(16), prefixed(1, "\x20\x01")},
	} {
		columns = append(columns, sample{sql: rare.sql, logged: rare.logged, cell: func() []byte { return rare.cell }})
	}
	var types []logged
	var cells [][]byte
	for _, c := range columns {
		types, cells = append(types, c.logged), append(cells, c.cell())
	}
	return sampleTable{columns: columns}.sql(), tableMap(types...), rowsBody(column.WriteRows, len(cells), image(cells...))
}

// fuzzPlans returns a plan for each mode, with a table map and a row that suit it.
func fuzzPlans(t fataler) (plans []*column.Plan, maps, bodies [][]byte) {
	for i, settings := range modes {
		sql, mapped, body := newSampler(uint64(i)).table(6, 0).withRareTypes()
		plans = append(plans, planSource(t, source(t, "CREATE TABLE t ("+sql+")", true), settings...))
		maps, bodies = append(maps, mapped), append(bodies, body)
	}
	return plans, maps, bodies
}

// FuzzRows checks that any table map and rows event either are refused for a stated
// kind of reason, or give values that suit their schemas.
func FuzzRows(f *testing.F) {
	plans, maps, bodies := fuzzPlans(f)
	for i, p := range plans {
		_, err := newDecoder(p).event(maps[i], column.WriteRows, bodies[i])
		must(f, err)
		columns := len(p.ValueFields)
		row := bodies[i][len(rowsBody(column.WriteRows, columns)):]
		f.Add(uint8(i), uint8(column.WriteRows), maps[i], bodies[i])
		f.Add(uint8(i), uint8(column.UpdateRows), maps[i], rowsBody(column.UpdateRows, columns, row, row))
		f.Add(uint8(i), uint8(column.PartialUpdateRows), maps[i], rowsBody(column.UpdateRows, columns, row, []byte{1, 0xff}, row))
	}
	f.Fuzz(func(t *testing.T, mode, kindCode uint8, mapped, body []byte) {
		p, kind, original := plans[int(mode)%len(plans)], column.RowsKind(kindCode%4), bytes.Clone(body)
		rows, err := newDecoder(p).event(mapped, kind, body)
		if !bytes.Equal(body, original) {
			t.Fatal("decoding changed the event")
		}
		if err != nil {
			if !isAny(err, column.ErrMalformed, column.ErrMisfit, column.ErrLayoutMismatch, column.ErrMinimalImage) {
				t.Fatalf("an error of no stated kind: %v", err)
			}
			return
		}
		layout, _ := p.Bind(mapped)
		images, _ := layout.Images(kind, body)
		for _, row := range rows {
			checkValues(t, p.ValueFields, row.Value)
			must(t, images.Skip())
		}
		if images.More() {
			t.Fatalf("Skip finds more than the %d images that Next does", len(rows))
		}
	})
}

// FuzzResultRow does the same for a snapshot's rows.
func FuzzResultRow(f *testing.F) {
	plans, _, _ := fuzzPlans(f)
	for i, p := range plans {
		for _, text := range []string{"", "-12", "0.50", "2024-02-29 23:59:59.123", "-838:59:59", "中\xff"} {
			f.Add(uint8(i), bytes.Repeat(prefixed(1, text), len(p.ValueFields)))
		}
	}
	f.Fuzz(func(t *testing.T, mode uint8, packet []byte) {
		d := newDecoder(plans[int(mode)%len(plans)])
		row := d.newRow()
		if err := d.plan.DecodeText(&d.Decoder, packet, row); err == nil {
			checkValues(t, d.plan.ValueFields, row.Value)
		} else if !isAny(err, column.ErrMalformed, column.ErrMisfit) {
			t.Fatalf("an error of no stated kind: %v", err)
		}
	})
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

func checkValues(t *testing.T, fields []connect.Field, values []connect.Value) {
	for i, field := range fields {
		switch v := values[i]; {
		case v.IsNull() && field.Schema.Optional, v.Type() == connect.TypeUint64 && field.Schema.Type == connect.TypeInt64:
		case v.Type() != field.Schema.Type, v.Type() == connect.TypeString && !utf8.ValidString(v.Text()):
			t.Fatalf("field %s, of type %v, holds %v", field.Name, field.Schema.Type, v)
		case v.Type() == connect.TypeStruct:
			checkValues(t, field.Schema.Fields, v.Struct().Values)
		}
	}
}
