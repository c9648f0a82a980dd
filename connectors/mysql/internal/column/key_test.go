package column_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func TestAbsentRowHoldsValidText(t *testing.T) {
	for definition, want := range map[string]string{
		"DECIMAL(10, 2)": "0.00", "DECIMAL(10)": "0", "DECIMAL(4, 1) DEFAULT 2.5": "2.5", "TIME": "00:00:00Z", "DATE": "1970-01-01Z",
		"JSON": "null", "ENUM('a', 'b')": "a", "SET('a')": "", "VARCHAR(9)": "",
		"UUID": "00000000-0000-0000-0000-000000000000", "INET4": "0.0.0.0", "INET6": "::",
	} {
		table := source(t, "CREATE TABLE t (id INT PRIMARY KEY, v "+definition+" NOT NULL)", true)
		d := newDecoder(planSource(t, table, "decimal.handling.mode=string", "time.precision.mode=isostring"))
		row := d.newRow()
		must(t, d.plan.DecodeAbsent(&d.Decoder, prefixed(1, "7"), row))
		if !row.Value[1].Equal(connect.String(want)) {
			t.Errorf("%s: got %v, want %q", definition, row.Value[1], want)
		}
	}
}
