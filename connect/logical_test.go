package connect

import (
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestDecimalsHaveJavasBytes(t *testing.T) {
	for _, c := range []struct {
		number string
		scale  int
		bytes  string
	}{
		{"0", 2, "\x00"},
		{"1.27", 2, "\x7f"},
		{"1.28", 2, "\x00\x80"},
		{"-1.28", 2, "\x80"},
		{"-1.29", 2, "\xff\x7f"},
		{"1200", -2, "\x0c"},
		{"18446744073709551615", 0, "\x00\xff\xff\xff\xff\xff\xff\xff\xff"},
	} {
		schema := DecimalSchema(c.scale)
		number, _ := new(big.Rat).SetString(c.number)
		if v, err := schema.DecimalValue(number); err != nil || string(v.Bytes()) != c.bytes {
			t.Errorf("%s is written as %v, %v", c.number, v, err)
		}
		if got, err := schema.Decimal(Bytes([]byte(c.bytes))); err != nil || got.Cmp(number) != 0 {
			t.Errorf("%s is read as %v, %v", c.number, got, err)
		}
	}
}

func TestAnyDecimalIsWrittenBackAsTheSameNumber(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := DecimalSchema(rapid.IntRange(-40, 40).Draw(t, "scale"))
		number, err := schema.Decimal(Bytes(rapid.SliceOfN(rapid.Byte(), 1, 30).Draw(t, "bytes")))
		if err != nil {
			t.Fatal(err)
		}
		v, err := schema.DecimalValue(number)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := schema.Decimal(v); err != nil || again.Cmp(number) != 0 {
			t.Fatalf("%v became %v, %v", number, again, err)
		}
	})
}

func schemaFor(name string, v Value) *Schema { return &Schema{Type: v.Type(), Name: name} }

func TestTimesAreReadAndWritten(t *testing.T) {
	for _, c := range []struct {
		name  string
		value Value
		time  string
	}{
		{LogicalDate, Int32(-1), "1969-12-31T00:00:00Z"},
		{DebeziumDate, Int32(2932896), "9999-12-31T00:00:00Z"},
		{LogicalTimestamp, Int64(-1), "1969-12-31T23:59:59.999Z"},
		{DebeziumTimestamp, Int64(1709214300500), "2024-02-29T21:45:00.5+08:00"},
		{DebeziumMicroTimestamp, Int64(253402300799999999), "9999-12-31T23:59:59.999999Z"},
		{DebeziumNanoTimestamp, Int64(math.MinInt64), "1677-09-21T00:12:43.145224192Z"},
		{DebeziumZonedTimestamp, String("2024-02-29T13:45:00.5Z"), "2024-02-29T21:45:00.5+08:00"},
		{DebeziumIsoTimestamp, String("0001-01-01T00:00:00Z"), "0001-01-01T00:00:00Z"},
		{DebeziumIsoDate, String("2024-02-29Z"), "2024-02-29T00:00:00Z"},
	} {
		schema := schemaFor(c.name, c.value)
		want, err := time.Parse(time.RFC3339Nano, c.time)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := schema.Time(c.value); err != nil || !got.Equal(want) || got.Location() != time.UTC {
			t.Errorf("%s %v is read as %v, %v", c.name, c.value, got, err)
		}
		if got, err := schema.TimeValue(want); err != nil || !got.Equal(c.value) {
			t.Errorf("%s %v is written as %v, %v", c.name, want, got, err)
		}
	}
}

func TestDurationsAreReadAndWritten(t *testing.T) {
	for _, c := range []struct {
		name     string
		value    Value
		duration time.Duration
	}{
		{LogicalTime, Int32(86400000), 24 * time.Hour},
		{DebeziumTime, Int32(1), time.Millisecond},
		{DebeziumMicroTime, Int64(-3020399000000), -839*time.Hour + time.Second},
		{DebeziumNanoTime, Int64(1), time.Nanosecond},
		{DebeziumIsoTime, String("13:45:00.5Z"), 13*time.Hour + 45*time.Minute + 500*time.Millisecond},
	} {
		schema := schemaFor(c.name, c.value)
		if got, err := schema.Duration(c.value); err != nil || got != c.duration {
			t.Errorf("%s %v is read as %v, %v", c.name, c.value, got, err)
		}
		if got, err := schema.DurationValue(c.duration); err != nil || !got.Equal(c.value) {
			t.Errorf("%s %v is written as %v, %v", c.name, c.duration, got, err)
		}
	}
}

func TestNothingIsRoundedOrGuessed(t *testing.T) {
	var (
		date     = &Schema{Type: TypeInt32, Name: LogicalDate}
		millis   = &Schema{Type: TypeInt64, Name: LogicalTimestamp}
		nanos    = &Schema{Type: TypeInt64, Name: DebeziumNanoTimestamp}
		zoned    = &Schema{Type: TypeString, Name: DebeziumZonedTimestamp}
		clock    = &Schema{Type: TypeInt32, Name: LogicalTime}
		micros   = &Schema{Type: TypeInt64, Name: DebeziumMicroTime}
		isoClock = &Schema{Type: TypeString, Name: DebeziumIsoTime}
		none     *Schema
	)
	errorOf := func(_ any, err error) error { return err }
	for want, errs := range map[string][]error{
		"more digits": {errorOf(DecimalSchema(2).DecimalValue(big.NewRat(1, 1000))), errorOf(DecimalSchema(-1).DecimalValue(big.NewRat(5, 1)))},
		"too precise or out of range": {
			errorOf(date.TimeValue(time.Unix(1, 0))), errorOf(date.TimeValue(time.Unix(86400<<31, 0))),
			errorOf(millis.TimeValue(time.Unix(0, 1))), errorOf(nanos.TimeValue(time.Unix(1<<34, 0))),
			errorOf(zoned.TimeValue(time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC))),
			errorOf(clock.DurationValue(-time.Second)), errorOf(clock.DurationValue(25 * time.Hour)),
			errorOf(micros.DurationValue(1)), errorOf(isoClock.DurationValue(24 * time.Hour)),
		},
		"292 years":       {errorOf(micros.Duration(Int64(math.MaxInt64))), errorOf(micros.Duration(Int64(math.MinInt64)))},
		"has no schema":   {errorOf(none.Decimal(Int64(1))), errorOf(none.Time(Int64(1))), errorOf(none.Duration(Int64(1)))},
		"a plain INT64":   {errorOf((&Schema{Type: TypeInt64}).Time(Int64(1)))},
		"not a date":      {errorOf(clock.Time(Int32(1))), errorOf((&Schema{Type: TypeInt64, Name: LogicalDate}).TimeValue(time.Time{}))},
		"not a time":      {errorOf(millis.Duration(Int64(1))), errorOf(date.DurationValue(0))},
		"not a decimal":   {errorOf(date.Decimal(Int32(1))), errorOf(DecimalSchema(1 << 30).DecimalValue(new(big.Rat)))},
		"is null":         {errorOf(DecimalSchema(0).Decimal(Value{})), errorOf(date.Time(Value{})), errorOf(clock.Duration(Value{}))},
		"its schema says": {errorOf(millis.Time(Uint64(1 << 63))), errorOf(DecimalSchema(0).Decimal(String("1")))},
		"one byte":        {errorOf(DecimalSchema(0).Decimal(Bytes(nil)))},
		"not a valid":     {errorOf(zoned.Time(String("0000-00-00"))), errorOf(isoClock.Duration(String("noon")))},
	} {
		for i, err := range errs {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("case %d: got %v, want %q", i, err, want)
			}
		}
	}
}
