package convert

import (
	"fmt"
	"runtime"
	"testing"
	"weak"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

// typicalRecord has ten columns of the usual types.
func typicalRecord(t testing.TB, source connect.Props) (*Converter, string) {
	m := newMirror(t, source)
	var columns []connect.Column
	for i, sqlType := range []string{"bigint", "int", "varchar", "varchar", "decimal", "tinyint", "date", "datetime", "timestamp", "float"} {
		columns = append(columns, tabletest.Column(i, fmt.Sprint("column_", i), sqlType))
	}
	line := m.line(m.pipeline.Create("t_0", columns...), debezium.OpCreate, connect.Int64(123456789), connect.Int32(4711), connect.String("customer-4711@example.com"),
		connect.String(`a "note" of some length`), connect.String("1234.50"), connect.Bool(true), connect.Int32(20000), connect.Int64(1772323200123456),
		connect.String("2026-03-01T08:00:00Z"), connect.Float32(1.25))
	m.plan(t)
	return m.converter, line
}

func TestARecordTakesNoAllocation(t *testing.T) {
	converter, line := typicalRecord(t, nil)
	if allocations := testing.AllocsPerRun(10, func() { _, _ = converter.Convert(line) }); allocations > 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func BenchmarkConvert(b *testing.B) {
	for name, source := range map[string]connect.Props{"envelope": nil, "plain": tabletest.Unwrap} {
		b.Run(name, func(b *testing.B) {
			converter, line := typicalRecord(b, source)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := converter.Convert(line); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAConverterLetsGoOfItsRecord(t *testing.T) {
	for _, source := range []connect.Props{nil, tabletest.Unwrap} {
		converter, line := typicalRecord(t, source)
		record := []byte(line)
		kept := weak.Make(&record[0])
		if _, err := converter.Convert(asText(record)); err != nil {
			t.Fatal(err)
		}
		runtime.GC()
		if kept.Value() != nil {
			t.Errorf("with %v the record stays in memory", source)
		}
		runtime.KeepAlive(converter)
	}
}
