package column_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func TestAValueThatItsFieldCannotHoldIsAnErrorUnlessASettingAllowsASubstitute(t *testing.T) {
	february30 := storedDate(2023, 2, 30)
	for _, c := range []struct {
		column, setting string
		logged          logged
		cell            []byte
		// cause is in the error, and under the mode warn in the failure that comes with want.
		cause string
		want  connect.Value
		// always means that it stops under warn too.
		always bool
	}{
		{column: "DATE", logged: loggedDate, cell: february30, cause: "correct the row in MySQL"},
		{column: "DATE NOT NULL DEFAULT '1970-01-03'", logged: loggedDate, cell: february30, cause: "calendar"},
		{column: "DATE DEFAULT '2000-01-01' PRIMARY KEY", logged: loggedDate, cell: february30, cause: "calendar", always: true},
		{column: "DATE NOT NULL", logged: loggedDate, cell: storedDate(2023, 0, 0), cause: "a month of 0"},
		{column: "BOOL", logged: logged{mysql.MYSQL_TYPE_TINY}, cell: []byte{2}, cause: "millrace.uniform.values=true", want: connect.Bool(true)},
		{column: "BOOL", logged: logged{mysql.MYSQL_TYPE_TINY}, cell: []byte{0xff}, cause: "neither 0 nor 1", want: connect.Bool(true)},
		{column: "INT NOT NULL", logged: loggedInt, cause: "tracked as NOT NULL", always: true},
		{column: "ENUM('a') NOT NULL DEFAULT 'a'", logged: loggedEnum, cell: []byte{2}, cause: "tracked members", want: connect.String("a")},
		{column: "SET('a')", logged: loggedSet, cell: []byte{3}, cause: "tracked members"},
		{column: "TEXT CHARSET gbk", logged: loggedBlob, cell: prefixed(1, "a\xd6"), cause: "no character", want: connect.String("a\ufffd")},
		{
			column: "TIME", setting: "time.precision.mode=connect", logged: logged{mysql.MYSQL_TYPE_TIME2, 0},
			cell: bigEndian(1<<23-1, 3), cause: "between 00:00 and 24:00",
		},
		{
			column: "DATETIME", setting: "time.precision.mode=nanoseconds", logged: logged{mysql.MYSQL_TYPE_DATETIME},
			cell: littleEndian(22630101000000, 8), cause: "1677 to 2262",
		},
	} {
		for _, mode := range []string{"", warnOfMisfits} {
			d := newDecoder(plan(t, "c "+c.column, c.setting, mode))
			rows, err := d.event(tableMap(c.logged), column.WriteRows, rowsBody(column.WriteRows, 1, image(c.cell)))
			switch {
			case mode == "" || c.always:
				if err == nil || !strings.Contains(err.Error(), "column d.t.c") || !strings.Contains(err.Error(), c.cause) ||
					errors.Is(err, column.ErrMisfit) == c.always {
					t.Errorf("%s: got %v, want an error with %q", c.column, err, c.cause)
				}
			case err != nil || !rows[0].Value[0].Equal(c.want) || len(d.failures) != 1:
				t.Errorf("%s: got %v with failures %v and error %v, want %v", c.column, rows, d.failures, err, c.want)
			default:
				if f := d.failures[0]; f.Table != "d.t" || f.Column != "c" || f.Quiet || !strings.Contains(f.Err.Error(), c.cause) {
					t.Errorf("%s: got %+v, want a warning with %q", c.column, f, c.cause)
				}
			}
		}
	}
}

func TestAValueIsAlteredOnlyByAnExplicitSetting(t *testing.T) {
	for _, c := range []struct {
		column        string
		logged        logged
		cell          []byte
		want          connect.Value
		lossy         string
		wantWhenLossy connect.Value
	}{
		{"BIGINT UNSIGNED", loggedBigInt, littleEndian(1<<64-2, 8), connect.Uint64(1<<64 - 2), "bigint.unsigned.handling.mode=long", connect.Int64(-2)},
		{"DATE", loggedDate, storedDate(1, 1, 1), connect.Int32(-719162), "enable.time.adjuster=true", connect.Int32(11323)},
		{"DATE", loggedDate, storedDate(0, 1, 1), connect.Int32(-719528), "enable.time.adjuster=true", connect.Int32(10957)},
		{"DATE NOT NULL DEFAULT '2000-01-01'", loggedDate, storedDate(0, 0, 0), connect.Value{}, "", connect.Value{}},
		{
			"REAL", logged{mysql.MYSQL_TYPE_DOUBLE, 8}, littleEndian(math.Float64bits(1234567.891), 8),
			connect.Float64(1234567.891), "", connect.Float64(1234567.891),
		},
	} {
		for setting, want := range map[string]connect.Value{"unset=": c.want, c.lossy: c.wantWhenLossy} {
			rows, err := newDecoder(plan(t, "c "+c.column, setting)).event(tableMap(c.logged), column.WriteRows, rowsBody(column.WriteRows, 1, image(c.cell)))
			if err != nil || !rows[0].Value[0].Equal(want) {
				t.Errorf("%s with %s: got %v and %v, want %v", c.column, setting, rows, err, want)
			}
		}
	}
}

func TestAZeroDateIsAnErrorOnlyInAKeyThatCanBeNull(t *testing.T) {
	for columns, stops := range map[string]bool{"c DATE NOT NULL": false, "c DATE PRIMARY KEY": false, "c DATE": true} {
		s := source(t, "CREATE TABLE t ("+columns+")", false)
		s.Key = []int{0}
		rows, err := newDecoder(planSource(t, s)).event(tableMap(loggedDate), column.WriteRows, rowsBody(column.WriteRows, 1, image(storedDate(0, 0, 0))))
		if (err != nil) != stops || !rows[0].Key[0].IsNull() {
			t.Errorf("%s: got %v and %v", columns, rows, err)
		}
	}
}

func TestAnIntegersDefaultKeepsEveryDigit(t *testing.T) {
	fields := plan(t, "a BIGINT DEFAULT 9007199254740993, b BIGINT UNSIGNED DEFAULT '18446744073709551614'").ValueFields
	if a, b := fields[0].Schema.Default, fields[1].Schema.Default; !a.Equal(connect.Int64(1<<53+1)) || !b.Equal(connect.Uint64(1<<64-2)) {
		t.Errorf("got %v and %v", a, b)
	}
}

func TestSkipModeStillCountsAFailure(t *testing.T) {
	d := newDecoder(plan(t, "c ENUM('a')", "event.converting.failure.handling.mode=skip"))
	_, err := d.event(tableMap(loggedEnum), column.WriteRows, rowsBody(column.WriteRows, 1, image([]byte{2})))
	if err != nil || len(d.failures) != 1 || !d.failures[0].Quiet {
		t.Errorf("got failures %v and error %v", d.failures, err)
	}
}

func TestAColumnThatAMaskNamesIsNeverReadable(t *testing.T) {
	for _, other := range []string{"column.truncate.to.9.chars=d.t.s", "column.propagate.source.type=.*"} {
		d := newDecoder(plan(t, "s TEXT", "column.mask.hash.MD5.with.salt.pepper=d.t.s", other))
		rows, err := d.event(tableMap(loggedBlob), column.WriteRows, rowsBody(column.WriteRows, 1, image(prefixed(1, "secret"))))
		if err != nil || len(rows[0].Value[0].Text()) != 32 {
			t.Errorf("with %s, got %v and %v", other, rows, err)
		}
	}
	var options column.Options
	must(t, connect.Parse(&options, props("column.mask.hash.SHA-256.with.salt.pepper=d.t.*")))
	_, err := (&column.Planner{Options: &options}).Plan(source(t, "CREATE TABLE t (phone BIGINT)", false))
	if err == nil || !strings.Contains(err.Error(), "d.t.phone") || strings.Contains(err.Error(), "pepper") {
		t.Errorf("a number under a mask gave %v", err)
	}
}

func TestAColumnOfAnUnknownTypeIsLeftOutOnlyOnRequest(t *testing.T) {
	s := source(t, "CREATE TABLE t (id INT, c INT)", false)
	s.Table = s.Table.Clone() // Only another program's history can hold such a type.
	s.Table.Columns[1].Type, s.Table.Columns[1].TypeName = tabledef.Unknown, "NOVELTY"
	if _, err := (&column.Planner{Options: new(column.Options)}).Plan(s); err == nil || !strings.Contains(err.Error(), "d.t.c: its type, NOVELTY") {
		t.Errorf("got %v", err)
	}
	if fields := planSource(t, s, "column.exclude.list=d.t.c").ValueFields; len(fields) != 1 {
		t.Errorf("got %v", fields)
	}
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	for key, settings := range map[string][]string{
		"time.precision.mode":              {"time.precision.mode=adaptive"},
		"column.include.list":              {"column.include.list=("},
		"column.blacklist":                 {"column.whitelist=a", "column.blacklist=b"},
		"column.mask.with.9999999.chars":   {"column.mask.with.9999999.chars=a"},
		"column.truncate.to.N.chars":       {"column.truncate.to.N.chars=a"},
		"column.mask.hash.CRC.with.salt.*": {"column.mask.hash.CRC.with.salt.pepper=a"},
		"own.type":                         {"converters=own", "own.type=com.example.Converter"},
	} {
		if problems := connect.Validate(new(column.Options), props(settings...)); len(problems) != 1 || problems[0].Key != key {
			t.Errorf("%v: got %v, want one problem with %s", settings, problems, key)
		}
	}
}
