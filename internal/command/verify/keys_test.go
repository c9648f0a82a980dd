package verify

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

var withHiveText = tabletest.Unwrap.With(connect.Props{
	"transforms": "unwrap,text", "transforms.text.type": "io.millrace.transforms.HiveText", "transforms.text.time.zone": "Asia/Shanghai",
})

// Each key has landed before HiveText was added, or after, and is gone from MySQL.
func TestKeysGoBackToMySQLFromEveryForm(t *testing.T) {
	for _, c := range []struct {
		sqlType string
		value   connect.Value
		want    string
	}{
		{"int", connect.Int32(-5), `"-5"`},
		{"tinyint", connect.Bool(true), `"1"`},
		{"bigint unsigned", connect.Int64(-2), `"18446744073709551614"`},
		{"decimal", connect.String("-1.50"), `"-1.5"`},
		{"float", connect.Float32(1.2345678), `"1.2345678"`},
		{"varchar", connect.String("007"), `"007"`},
		{"varbinary", connect.Bytes([]byte{0, 255}), `{"hex":"00ff"}`},
		{"date", connect.Int32(-1), `"1969-12-31"`},
		{"datetime", connect.Int64(-500000), `"1969-12-31 23:59:59.5"`},
		{"time", connect.Int64(-360001500000), `"-100:00:01.5"`},
		{"timestamp", connect.String("2024-01-02T03:04:05.500Z"), `"2024-01-02 03:04:05.5"`},
	} {
		for _, forms := range [][2]connect.Props{{tabletest.Unwrap, tabletest.Unwrap}, {tabletest.Unwrap, withHiveText}, {withHiveText, withHiveText}, {}} {
			then, now := newFixture(t, forms[0], nil), newFixture(t, forms[1], nil)
			then.Create("orders", tabletest.Column(0, "k", c.sqlType)).Land(debezium.OpCreate, c.value)
			now.Create("orders", tabletest.Column(0, "k", c.sqlType))
			now.Files.Content, now.options.repair = then.Files.Content, true
			out, err := now.run()
			if got, _ := json.Marshal(now.requests); err != nil || string(got) != `[{"table":"shop.orders","keys":[{"k":`+c.want+`}]}]` {
				t.Errorf("%s from %v gives %s, %v after\n%s", c.sqlType, then.Files.Content, got, err, out)
			}
		}
	}
}

func TestAKeyThatIsAlteredIsNotRepaired(t *testing.T) {
	masked := tabletest.Column(0, "k", "varchar")
	masked.Masked = true
	byTransform := tabletest.Unwrap.With(connect.Props{"transforms": "unwrap,mask", "transforms.mask.type": "MaskField$Value", "transforms.mask.fields": "k"})
	for f, column := range map[*fixture]connect.Column{newFixture(t, tabletest.Unwrap, nil): masked, newFixture(t, byTransform, nil): tabletest.Column(0, "k", "varchar")} {
		f.Create("orders", column).Stored = [][]connect.Value{{connect.String("a")}}
		f.options.repair = true
		if _, err := f.run(); !strings.Contains(fmt.Sprint(err), "1 keys cannot be repaired") || len(f.requests) > 0 {
			t.Errorf("got %v and %v", err, f.requests)
		}
	}
}

func TestARangeHasTheKeysFromOneLimitUpToTheOther(t *testing.T) {
	const hour = 3600e6
	for _, c := range []struct {
		sqlType string
		limits  keyLimits
		// Of the values, only the second and the third are in the range.
		values []connect.Value
	}{
		{"int", keyLimits{"9", "100"}, []connect.Value{{}, connect.Int32(9), connect.Int32(10), connect.Int32(100)}},
		{"int", keyLimits{"", "0"}, []connect.Value{connect.Int32(0), {}, connect.Int32(-1)}},
		{"bigint unsigned", keyLimits{"18446744073709551614", ""}, []connect.Value{connect.Int64(-3), connect.Int64(-2), connect.Int64(-1)}},
		{"varchar", keyLimits{"10", "9"}, []connect.Value{connect.String("010"), connect.String("10"), connect.String("2"), connect.String("9")}},
		{"varbinary", keyLimits{"7F", "ff"}, []connect.Value{connect.Bytes([]byte{1}), connect.Bytes([]byte{127}), connect.Bytes([]byte{254}), connect.Bytes([]byte{255})}},
		{"date", keyLimits{"1970-01-02", "1970-01-03 00:00:01"}, ints(0, 1, 2, 3)},
		{"datetime", keyLimits{"1970-01-01", "1970-01-01 00:00:00.5"}, []connect.Value{connect.Int64(-1), connect.Int64(0), connect.Int64(499999), connect.Int64(500000)}},
		{"time", keyLimits{"-00:30:00", "100:00:00"}, []connect.Value{connect.Int64(-hour), connect.Int64(-1), connect.Int64(20 * hour), connect.Int64(100 * hour)}},
	} {
		f := newFixture(t, tabletest.Unwrap, nil)
		orders := f.Create("orders", tabletest.Column(0, "k", c.sqlType))
		for _, v := range c.values {
			orders.Land(debezium.OpCreate, v)
		}
		orders.Stored, f.options.keys = [][]connect.Value{{c.values[1]}, {c.values[2]}}, c.limits
		f.expect("", fmt.Sprintf("orders: 2 rows in MySQL, %d objects; 0 missing, 0 stale, 0 undeleted", len(c.values)))
	}
}

func TestLimitsThatDoNotFitTheKeyAreRefused(t *testing.T) {
	for sqlType, limits := range map[string]keyLimits{"int": {"1 OR 1", ""}, "date": {"", "2026-02-30"}, "varbinary": {"xy", ""}, "bigint": {"10", "9"}, "float": {"1", ""}} {
		f := newFixture(t, tabletest.Unwrap, nil)
		f.Create("orders", tabletest.Column(0, "k", sqlType))
		f.options.keys = limits
		f.expect(incomplete, "orders: not compared, since …")
	}
}
