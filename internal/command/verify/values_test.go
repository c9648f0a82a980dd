package verify

import (
	"encoding/json"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

// landed returns the field of a column of some type, in the pipeline that the manual recommends.
func landed(t *testing.T, c connect.Column) *table.Field {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	p.Create("orders", c)
	return p.Table().Shards[0].Current().Fields[0]
}

func fieldsOf(t *testing.T) func(sqlType string) *table.Field {
	return func(sqlType string) *table.Field { return landed(t, tabletest.Column(0, "c", sqlType)) }
}

func TestValuesThatAreTheSameAndThoseThatAreNot(t *testing.T) {
	a := fieldsOf(t)
	for _, c := range []struct {
		old, now             *table.Field
		landed, same, differ string
	}{
		{a("int"), a("decimal"), "5", `"5.00"`, `"5.01"`},
		{a("int"), a("decimal"), "500", `"500.00"`, `"5.00"`},
		{a("decimal"), a("decimal"), "1E-7", `"0.00000010"`, `"0.00000011"`},
		{a("tinyint"), a("int"), "true", "1", "2"},
		{a("int"), a("varchar"), "5", `"5"`, `"5.0"`},
		{a("varchar"), a("varchar"), `"\u00e9"`, `"é"`, `"É"`},
		{a("varchar"), a("varchar"), "null", "null", `"null"`},
		{a("varchar"), a("varchar"), `""`, `""`, "null"},
		{a("float"), a("float"), "1.6777215E7", "16777215", "1.67772E7"},
		{a("bigint unsigned"), a("bigint unsigned"), "-2", "18446744073709551614", "18446744073709551615"},
		{a("int"), a("bigint unsigned"), "2", "2", "-2"},
		{a("date"), a("datetime"), "1", "86400000000", "1"},
		{a("timestamp"), a("timestamp"), `"2024-01-01T00:00:10.500Z"`, `"2024-01-01T00:00:10.5Z"`, `"2024-01-01T00:00:10Z"`},
		{a("timestamp"), a("timestamp"), `"2024-01-01T00:00:10.500+08:00"`, `"2024-01-01T00:00:10.5+08:00"`, `"2024-01-01T00:00:10+08:00"`},
		{a("json"), a("json"), `"{\"a\":[1.0E2,null]}"`, `"{\"a\": [100.0, null]}"`, `"{\"a\": [100.0], \"b\": null}"`},
		{a("json"), a("json"), `"9007199254740993"`, `"9007199254740993"`, `"9007199254740992"`},
	} {
		to := c.old.Widen(c.now.Encoding)
		of := func(value string, f *table.Field) string { return canonical(json.RawMessage(value), f, to) }
		if got := of(c.landed, c.old); got != of(c.same, c.now) || got == of(c.differ, c.now) {
			t.Errorf("%s gives %q, %s gives %q, and %s gives %q", c.landed, got, c.same, of(c.same, c.now), c.differ, of(c.differ, c.now))
		}
	}
}

func TestKeysGoBackToMySQL(t *testing.T) {
	a := fieldsOf(t)
	zone, err := javatime.ParseZone("Asia/Shanghai")
	if err != nil {
		t.Fatal(err)
	}
	inShanghai := a("timestamp")
	inShanghai.Zone = &zone
	packed, binary := tabletest.Column(0, "c", "decimal"), tabletest.Column(0, "c", "varbinary")
	packed.Schema = &connect.Schema{Type: connect.TypeBytes, Name: connect.LogicalDecimal, Parameters: []connect.Parameter{{Name: "scale", Value: "2"}}}
	binary.SQLType.Name = "binary"
	hexadecimal, masked := tabletest.Column(0, "c", "varchar"), tabletest.Column(0, "c", "varchar")
	hexadecimal.SQLType.Name, hexadecimal.BytesAs = "blob", connect.BytesAsHex
	masked.Masked = true
	for _, c := range []struct {
		*table.Field
		landed, want string
	}{
		{a("int"), "-5", "-5"},
		{a("bigint unsigned"), "18446744073709551614", "18446744073709551614"},
		{a("varchar"), "007", `"007"`},
		{landed(t, packed), "/2o=", `"-1.50"`},
		{a("date"), "-1", `"1969-12-31"`},
		{a("datetime"), "-500000", `"1969-12-31 23:59:59.5"`},
		{a("datetime"), "253402300799999999", `"9999-12-31 23:59:59.999999"`},
		{a("time"), "-360001500000", `"-100:00:01.5"`},
		{a("timestamp"), "2024-01-02T03:04:05", `"2024-01-02 03:04:05"`},
		{a("timestamp"), "2024-01-02T11:04:05.5+08:00", `"2024-01-02 03:04:05.5"`},
		{a("timestamp"), canonicalInstant("2024-01-01T22:04:05.500-05:00"), `"2024-01-02 03:04:05.5"`},
		{inShanghai, "2024-01-02 11:04:05", `"2024-01-02 03:04:05"`},
		{a("varbinary"), "YWI=", `{"hex":"6162"}`},
		{landed(t, binary), "AP8=", `{"hex":"00ff"}`},
		{landed(t, hexadecimal), "00ff", `{"hex":"00ff"}`},
		{landed(t, masked), "***", "refused"},
		{a("timestamp"), "2024-01-02 11:04:05", "refused"},
		{a("float"), "1.5", "refused"},
		{a("varchar"), nullText, "refused"},
		{a("int"), "1 OR 1", "refused"},
	} {
		got := "refused"
		if value, err := sqlValue(c.landed, c.Field, c.Encoding); err == nil {
			text, _ := json.Marshal(value)
			got = string(text)
		}
		if got != c.want {
			t.Errorf("%s %q gives %s, want %s", c.Column.SQLType.Name, c.landed, got, c.want)
		}
	}
}
