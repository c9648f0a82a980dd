package warehouse

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// landedAs returns the field of a column whose values land like the sample.
func landedAs(sqlType, sample string, schemaType connect.Type, name string) *field {
	c := &inspect.Column{SQLType: sqlType, Field: connect.Field{Schema: &connect.Schema{
		Type: schemaType, Name: name, Parameters: []connect.Parameter{{Name: "scale", Value: "2"}},
	}}}
	if sqlType == "decimal" {
		c.Precision, c.Scale = 10, 2
	}
	c.SQLType, c.Unsigned = strings.CutSuffix(sqlType, " unsigned")
	if c.Unsigned {
		c.Precision = 20
	}
	return &field{column: c, encoding: encodingOf(json.RawMessage(sample), c.Schema, c)}
}

var (
	anInt      = landedAs("int", "1", connect.TypeInt32, "")
	aSerial    = landedAs("bigint unsigned", "1", connect.TypeInt64, "")
	aBool      = landedAs("tinyint", "true", connect.TypeBoolean, "")
	aFloat     = landedAs("float", "1.0", connect.TypeFloat32, "")
	aDecimal   = landedAs("decimal", `"1"`, connect.TypeString, "")
	aPacked    = landedAs("decimal", `"AQ=="`, connect.TypeBytes, connect.LogicalDecimal)
	aText      = landedAs("varchar", `"1"`, connect.TypeString, "")
	aDocument  = landedAs("json", `"1"`, connect.TypeString, "io.debezium.data.Json")
	aDate      = landedAs("date", "1", connect.TypeInt32, debeziumTime+"Date")
	aTime      = landedAs("time", "1", connect.TypeInt64, debeziumTime+"MicroTime")
	aDatetime  = landedAs("datetime", "1", connect.TypeInt64, debeziumTime+"MicroTimestamp")
	aTimestamp = landedAs("timestamp", `"1"`, connect.TypeString, debeziumTime+"ZonedTimestamp")
)

func TestValuesThatAreTheSameAndThoseThatAreNot(t *testing.T) {
	for _, c := range []struct {
		old, now             *field
		landed, same, differ string
	}{
		{anInt, aDecimal, "5", `"5.00"`, `"5.01"`},
		{anInt, aDecimal, "500", `"500.00"`, `"5.00"`},
		{aDecimal, aDecimal, "1E-7", `"0.00000010"`, `"0.00000011"`},
		{aBool, anInt, "true", "1", "2"},
		{anInt, aText, "5", `"5"`, `"5.0"`},
		{aText, aText, `"\u00e9"`, `"é"`, `"É"`},
		{aText, aText, "null", "null", `"null"`},
		{aText, aText, `""`, `""`, "null"},
		{aFloat, aFloat, "1.6777215E7", "16777215", "1.67772E7"},
		{aSerial, aSerial, "-2", "18446744073709551614", "18446744073709551615"},
		{anInt, aSerial, "2", "2", "-2"},
		{aDate, aDatetime, "1", "86400000000", "1"},
		{aTimestamp, aTimestamp, `"2024-01-01T00:00:10.500Z"`, `"2024-01-01T00:00:10.5Z"`, `"2024-01-01T00:00:10Z"`},
		{aTimestamp, aTimestamp, `"2024-01-01T00:00:10.500+08:00"`, `"2024-01-01T00:00:10.5+08:00"`, `"2024-01-01T00:00:10+08:00"`},
		{aDocument, aDocument, `"{\"a\":[1.0E2,null]}"`, `"{\"a\": [100.0, null]}"`, `"{\"a\": [100.0], \"b\": null}"`},
		{aDocument, aDocument, `"9007199254740993"`, `"9007199254740993"`, `"9007199254740992"`},
	} {
		to := c.old.widen(c.now.encoding)
		of := func(value string, f *field) string { return canonical(json.RawMessage(value), f, to) }
		if got := of(c.landed, c.old); got != of(c.same, c.now) || got == of(c.differ, c.now) {
			t.Errorf("%s gives %q, %s gives %q, and %s gives %q", c.landed, got, c.same, of(c.same, c.now), c.differ, of(c.differ, c.now))
		}
	}
}

func TestWideningHoldsBoth(t *testing.T) {
	huge := &field{encoding: encoding{kind: decimal, precision: 38, scale: 30}}
	for _, c := range []struct {
		a, b           *field
		column, stored string
	}{
		{anInt, aDecimal, "DECIMAL(12,2)", "DECIMAL(12,2)"},
		{anInt, aSerial, "DECIMAL(20,0)", "DECIMAL(20,0)"},
		{anInt, huge, "STRING", "STRING"},
		{aBool, anInt, "INT", "STRING"},
		{aBool, aBool, "BOOLEAN", "BOOLEAN"},
		{aDate, aDatetime, "BIGINT", "BIGINT"},
		{aDatetime, aTimestamp, "STRING", "STRING"},
		{aDecimal, aFloat, "DOUBLE", "DOUBLE"},
		{aText, landedAs("point", "{}", connect.TypeStruct, ""), "", ""},
	} {
		for _, pair := range [][2]encoding{{c.a.encoding, c.b.encoding}, {c.b.encoding, c.a.encoding}} {
			if column, stored := pair[0].widen(pair[1]).hiveType(), pair[0].store(pair[1]).hiveType(); column != c.column || stored != c.stored {
				t.Errorf("%+v gives %q and %q, want %q and %q", pair, column, stored, c.column, c.stored)
			}
		}
	}
}

func TestKeysGoBackToMySQL(t *testing.T) {
	step := spec.Step{Alias: "text"}
	step.Transform.Class = "io.millrace.transforms.HiveText"
	source := &connector{props: connect.Props{"transforms.text.time.zone": "Asia/Shanghai"}, spec: &spec.Connector{Chain: []spec.Step{step}}}
	for _, c := range []struct {
		*field
		landed, want string
	}{
		{anInt, "-5", "-5"},
		{aSerial, "18446744073709551614", "18446744073709551614"},
		{aText, "007", `"007"`},
		{aPacked, "/2o=", `"-1.50"`},
		{aDate, "-1", `"1969-12-31"`},
		{aDatetime, "-500000", `"1969-12-31 23:59:59.5"`},
		{aDatetime, "253402300799999999", `"9999-12-31 23:59:59.999999"`},
		{aTime, "-360001500000", `"-100:00:01.5"`},
		{aTimestamp, "2024-01-02T03:04:05", `"2024-01-02 03:04:05"`},
		{aTimestamp, "2024-01-02T11:04:05.5+08:00", `"2024-01-02 03:04:05.5"`},
		{aTimestamp, canonicalInstant("2024-01-01T22:04:05.500-05:00"), `"2024-01-02 03:04:05.5"`},
		{aTimestamp, "2024-01-02 11:04:05", `"2024-01-02 03:04:05"`},
		{landedAs("varbinary", `"AQ=="`, connect.TypeBytes, ""), "YWI=", `{"hex":"6162"}`},
		{landedAs("binary", `"AQ=="`, connect.TypeBytes, ""), "AP8=", `{"hex":"00ff"}`},
		{aFloat, "1.5", "refused"},
		{aText, nullText, "refused"},
		{anInt, "1 OR 1", "refused"},
	} {
		got := "refused"
		if value, err := sqlValue(c.landed, c.field, c.encoding, source); err == nil {
			got = compact(value)
		}
		if got != c.want {
			t.Errorf("%s %q gives %s, want %s", c.column.SQLType, c.landed, got, c.want)
		}
	}
}

func TestTargets(t *testing.T) {
	now := time.Date(2026, 3, 1, 1, 30, 0, 0, time.UTC)
	const midnight, uuid = "2026-03-01 00:00:00 +0000 UTC  0 ", "3e11fa47-71ca-11e1-9e33-c80aa9429562"
	none := time.Time{}.String()
	for text, want := range map[string]string{
		"2026-03-01T08:00:00+08:00": midnight, " 2026-03-01 00:00z\r\n": midnight, "2026-03-01T08:00:00+0800": midnight, "90m": midnight,
		"mysql-bin.000012:4294967300": none + " mysql-bin.000012 4294967300 ",
		uuid + ":1-5":                 none + "  0 " + uuid + ":1-5", "0-1-100,1-2-7": none + "  0 0-1-100,1-2-7",
		"2026-03-01 08:00:00": "", "2026-03-01": "", "yesterday": "", "-5m": "", "": "", "binlog.000001:99999999999999999999": "",
	} {
		got := ""
		if target, err := parseTarget(text, now); err == nil {
			got = fmt.Sprintf("%s %s %d %s", target.Time.UTC(), target.File, target.Pos, target.GTIDs)
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
