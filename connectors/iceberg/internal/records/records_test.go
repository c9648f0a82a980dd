package records

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"

	iceberggo "github.com/apache/iceberg-go"
	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/java/biginteger"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// decode takes a struct's fields in JsonConverter's form, or "" for a schemaless payload.
func decode(fields, payload string) (schema *connect.Schema, _ connect.Value) {
	if fields != "" {
		schema = must(jsoncodec.ParseSchema(`{"type":"struct","fields":[`+fields+`]}`, jsoncodec.Options{}))
	}
	return schema, must(jsoncodec.NewDecoder(jsoncodec.Options{}).Decode(&connect.Arena{}, schema, []byte(payload)))
}

func oneColumn(columnType string) *datafile.Schema {
	var schema iceberggo.Schema
	must(0, json.Unmarshal([]byte(`{"type":"struct","fields":[{"id":1,"name":"v","required":false,"type":"`+columnType+`"}]}`), &schema))
	return must(datafile.NewSchema(&schema))
}

func TestAValueLandsExactlyOrIsRefused(t *testing.T) {
	const (
		micros  = `"type":"int64","name":"io.debezium.time.MicroTimestamp"`
		instant = `"type":"int64","name":"org.apache.kafka.connect.data.Timestamp"`
		decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"3"}`
	)
	// want is the value as text, or ! and a part of the error.
	for _, c := range []struct{ column, schema, value, want string }{
		{"long", "", "2.0", "2"}, {"long", "", "1e3", "1000"}, {"long", "", `"12"`, "12"}, {"long", "", "2.75", "!fraction"},
		{"long", "", "18446744073709551615", "!range"}, {"long", "", "9007199254740993.0", "9007199254740993"}, {"long", "", "true", "!BOOLEAN"},
		{"int", "", "2147483648", "!range"}, {"int", "", `"2147483648"`, "!range"}, {"long", instant, "5", "!Timestamp"},
		{"boolean", "", `"TRUE"`, "true"}, {"boolean", "", `"1"`, "!neither"}, {"boolean", "", "1", "!INT64"},
		{"double", "", "0.1", "0.1"}, {"double", "", "0.10000000000000001", "0.1"}, {"double", "", "0.0", "0"}, {"double", "", "3", "3"},
		{"double", "", "9007199254740993", "!digits"}, {"double", "", "1e999", "!range"}, {"double", "", "1e-999", "!digits"},
		{"double", "", "12345678901234567890.12", "!digits"}, {"double", decimal, `"BM4="`, "1.23"},
		{"float", "", "0.1", "0.1"}, {"float", "", "0.123456789012", "!digits"}, {"float", "", "16777217", "!digits"},
		{"decimal(5,2)", "", "1.5", "1.50"}, {"decimal(5,2)", "", "1.005", "!after the point"}, {"decimal(5,2)", "", "1000", "!before the point"},
		{"decimal(5,2)", decimal, `"BM4="`, "1.23"}, {"decimal(5,2)", decimal, `"BM8="`, "!after the point"}, {"decimal(3,3)", decimal, `"BM4="`, "!before"},
		{"decimal(38,0)", "", "18446744073709551615", "18446744073709551615"},
		{"string", "", "1.50", "1.5"}, {"string", "", "12345678901234567890.12", "12345678901234567890.12"}, {"string", "", `{"b":[1], "a":null}`, `{"b":[1],"a":null}`},
		{"string", decimal, `"BM4="`, "1.230"}, {"binary", "", `"AP8="`, "00ff"}, {"binary", "", `"?"`, "!Base64"}, {"fixed[3]", "", `"AP8="`, "!length"},
		{"uuid", "", `"00000000-0000-0000-0000-00000000000a"`, "00000000-0000-0000-0000-00000000000a"}, {"uuid", "", `"x"`, "!UUID"},
		{"date", "", "-1", "1969-12-31"}, {"date", instant, "86400000", "1970-01-02"}, {"date", instant, "5", "!time of day"},
		{"time", "", "1500", "00:00:01.5"}, {"time", "", "86400000", "!range"},
		{"timestamptz", "", "-1500", "1969-12-31T23:59:58.5Z"}, {"timestamptz", micros, "1500", "1970-01-01T00:00:00.0015Z"},
		{"timestamptz", "", `"2024-01-01 08:00:00+08:00"`, "2024-01-01T00:00:00Z"}, {"timestamptz", "", "9223372036854775807", "!range"},
		{"timestamp", "", `"2024-01-01T08:00:00+08:00"`, "!offset"}, {"timestamp", "", `"2024-01-01T00:00:00.0000001"`, "!finer"},
	} {
		table, fields := oneColumn(c.column), ""
		if c.schema != "" {
			fields = `{"field":"v",` + c.schema + `}`
		}
		schema, value := decode(fields, `{"v":`+c.value+`}`)
		got, err := NewEncoder(table, Rules{}).Append(nil, schema, value)
		if part, refused := strings.CutPrefix(c.want, "!"); refused {
			if err == nil || !strings.Contains(err.Error(), part) || !strings.Contains(err.Error(), "column v") {
				t.Errorf("%s in a %s: got the error %v, want one with %q", c.value, c.column, err, part)
			}
		} else if want := must(table.Fields[0].AppendText(nil, c.want)); err != nil || string(got) != string(want) {
			t.Errorf("%s in a %s: got %x (%v), want %x", c.value, c.column, got, err, want)
		}
	}
}

func TestADecimalIsTakenExactlyIfItFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		precision := rapid.IntRange(1, 38).Draw(t, "precision")
		scale := rapid.IntRange(0, precision).Draw(t, "scale")
		text := rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,4}0{0,9})?(e-?[0-9])?`).Draw(t, "number")
		power := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
		want, _ := new(big.Rat).SetString(text)
		want.Mul(want, new(big.Rat).SetInt(power(scale)))
		fits := want.IsInt() && want.Num().CmpAbs(power(precision)) < 0
		_, value := decode("", `{"v":`+text+`}`)
		row, err := NewEncoder(oneColumn(fmt.Sprintf("decimal(%d,%d)", precision, scale)), Rules{}).Append(nil, nil, value)
		if fits != (err == nil) || fits && string(row.Cell(0)) != string(biginteger.Bytes(want.Num())) {
			t.Fatalf("got %x (%v), want %v", row, err, want)
		}
	})
}

func TestEveryPrintedDoubleIsTaken(t *testing.T) {
	encoder := NewEncoder(oneColumn("double"), Rules{})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Float64().Draw(t, "double")
		_, value := decode("", `{"v":`+strconv.FormatFloat(want, 'e', rapid.SampledFrom([]int{-1, 16, 20}).Draw(t, "digits"), 64)+`}`)
		row, err := encoder.Append(nil, nil, value)
		if err != nil || row.Cell(0).Float() != want {
			t.Fatalf("got %x (%v)", row, err)
		}
	})
}

func describe(fields []*datafile.Field) string {
	var texts []string
	for _, f := range fields {
		text := f.Name + ":" + f.Type.String()
		if f.Kind.IsNested() {
			text = f.Name + ":<" + describe(f.Children) + ">"
		}
		if f.Required {
			text += "!"
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " ")
}

func TestSchemasFollowTheRecords(t *testing.T) {
	type record struct{ fields, payload string }
	for want, c := range map[string]struct {
		rules   Rules
		records []record
	}{
		"a:long u:decimal(38, 0) l:<element:double> s:<element:<x:long y:string z:boolean>> n:string": {Rules{}, []record{
			{"", `{"a":1,"n":null,"e":[],"o":{},"u":18446744073709551615,"l":[null,1,2.5],"s":[{"x":1},{"y":"a"}]}`}, {"", `{"n":"x","s":[{"z":true}]}`},
		}},
		"id:long! f:double gone:string s:<x:int!>": {Rules{}, []record{
			{`{"field":"id","type":"int16"},{"field":"f","type":"float"},{"field":"gone","type":"string"}`, `{"id":1,"f":1,"gone":""}`},
			{`{"field":"id","type":"int64"},{"field":"f","type":"double","optional":true},{"field":"s","type":"struct","fields":[{"field":"x","type":"int8"}]}`, `{"id":1,"s":{"x":1}}`},
		}},
		"ID:int m:<key:string! value:int>": {Rules{FoldCase: true, ForceOptional: true}, []record{
			{`{"field":"ID","type":"int32"},{"field":"m","type":"map","keys":{"type":"string"},"values":{"type":"int8"}}`, `{"ID":1,"m":{"k":1}}`}, {"", `{"id":2}`},
		}},
		"new:long": {Rules{Mapping: iceberggo.NameMapping{{FieldID: new(1), Names: []string{"old"}}}}, []record{{"", `{"new":1}`}, {"", `{"old":1}`}}},
	} {
		var table *iceberggo.Schema
		for _, r := range c.records {
			schema, value := decode(r.fields, r.payload)
			if table == nil {
				table = must(c.rules.NewSchema(schema, value))
			} else if evolved := must(c.rules.Evolve(table, table.HighestFieldID(), schema, value)); evolved != nil {
				table = evolved
			}
			_, err := NewEncoder(must(datafile.NewSchema(table)), c.rules).Append(nil, schema, value)
			if again := must(c.rules.Evolve(table, table.HighestFieldID(), schema, value)); err != nil || again != nil {
				t.Errorf("%s does not fit its own schema: %v", r.payload, err)
			}
		}
		if got := describe(must(datafile.NewSchema(table)).Fields); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTwoFieldsCannotShareAColumn(t *testing.T) {
	_, value := decode("", `{"v":1,"V":2}`)
	_, err := NewEncoder(oneColumn("long"), Rules{FoldCase: true}).Append(nil, nil, value)
	if err == nil || !strings.Contains(err.Error(), "two of the record's fields") {
		t.Errorf("got the error %v", err)
	}
}

func TestARowTakesNoAllocation(t *testing.T) {
	_, value := decode("", `{"a":1,"b":"text","c":0.30000000000000004,"d":{"e":[true,false]},"f":18446744073709551615}`)
	encoder, row := NewEncoder(must(datafile.NewSchema(must(Rules{}.NewSchema(nil, value)))), Rules{}), make(datafile.Row, 0, 100)
	if allocations := testing.AllocsPerRun(10, func() { must(encoder.Append(row, nil, value)) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestARecordCannotGiveATableAnUnusableSchema(t *testing.T) {
	for want, payload := range map[string]string{
		"nested more than": `{"a":` + strings.Repeat("[", 300) + "1" + strings.Repeat("]", 300) + "}", "two columns": `{"a.b":1,"a":{"b":2}}`, "empty name": `{"":1}`,
	} {
		_, value := decode("", payload)
		_, createErr := Rules{}.NewSchema(nil, value)
		_, evolveErr := Rules{}.Evolve(oneColumn("long").Iceberg, 1, nil, value)
		for _, err := range []error{createErr, evolveErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got the error %v, want one with %q", err, want)
			}
		}
	}
}
