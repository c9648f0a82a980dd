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
		{a("bigint unsigned"), "-2", "18446744073709551614"},
		{a("varchar"), `"007"`, `"007"`},
		{landed(t, packed), `"/2o="`, `"-1.5"`},
		{a("date"), "-1", `"1969-12-31"`},
		{a("date"), `"1969-12-31"`, `"1969-12-31"`},
		{a("datetime"), "-500000", `"1969-12-31 23:59:59.5"`},
		{a("time"), "-360001500000", `"-100:00:01.5"`},
		{a("timestamp"), `"2024-01-02T11:04:05.5+08:00"`, `"2024-01-02 03:04:05.5"`},
		{inShanghai, `"2024-01-02 11:04:05"`, `"2024-01-02 03:04:05"`},
		{landed(t, binary), `"AP8="`, `{"hex":"00ff"}`},
		{landed(t, hexadecimal), `"00ff"`, `{"hex":"00ff"}`},
		{landed(t, masked), `"***"`, "refused"},
		{a("timestamp"), `"2024-01-02 11:04:05"`, "refused"},
		{a("float"), "1.5", "refused"},
		{a("varchar"), "null", "refused"},
		{a("int"), `"1 OR 1"`, "refused"},
	} {
		got := "refused"
		if value, err := sqlValue(canonical(json.RawMessage(c.landed), c.Field, c.Type), c.Field, c.Type); err == nil {
			text, _ := json.Marshal(value)
			got = string(text)
		}
		if got != c.want {
			t.Errorf("%s %q gives %s, want %s", c.Column.SQLType.Name, c.landed, got, c.want)
		}
	}
}
