package transforms

import (
	"errors"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
)

func TestACastIsRefusedOnlyIfTheNumberDoesNotFit(t *testing.T) {
	random, refused := randomdata.New(1), 0
	for range 5000 {
		schema := randomdata.Pick(random, &connect.Schema{Type: connect.TypeInt64}, &connect.Schema{Type: connect.TypeFloat64}, decimalSchema("0"), decimalSchema("9"))
		v, to := random.Present(schema), connect.TypeInt8+connect.Type(random.IntN(4))
		exact, _ := new(big.Rat).SetString(string(valuetext.AppendScalar(nil, schema, v)))
		if v.Type() == connect.TypeFloat64 {
			exact.SetFloat64(v.Float())
		}
		want, limit := new(big.Int).Quo(exact.Num(), exact.Denom()), int64(math.MaxInt64)>>(64-8<<(to-connect.TypeInt8))
		fits := want.IsInt64() && -limit-1 <= want.Int64() && want.Int64() <= limit
		got, err := new(caster).cast(&connect.Arena{}, schema, v, to)
		if !fits && errors.Is(err, errCastRange) {
			refused++
		} else if !fits || err != nil || got.Int() != want.Int64() {
			t.Fatalf("%v as %s gave %v, %v", exact, to, got, err)
		}
	}
	if refused == 0 {
		t.Error("no number was too large")
	}
}

func TestTimestampConverterKeepsEveryDateTime(t *testing.T) {
	const class, pattern = kafkaPackage + "TimestampConverter$Value", "yyyy-MM-dd HH:mm:ss.SSSSSS"
	toText, err := newChain(t, step(class, connect.Props{"target.type": "string", "format": pattern}))
	check(t, err)
	toNumber, err := newChain(t, step(class, connect.Props{"target.type": "unix", "unix.precision": "microseconds", "format": pattern}))
	check(t, err)
	random, schema := randomdata.New(1), &connect.Schema{Type: connect.TypeInt64, Name: debezium.MicroTimestamp}
	for year := range 10000 {
		want := time.Date(year, 1, 1+random.IntN(365), 0, 0, random.IntN(86400), 1000*random.IntN(1e6), time.UTC)
		text, _, err := toText.apply(&connect.Arena{}, connect.Record{ValueSchema: schema, Value: connect.Int64(want.UnixMicro())})
		check(t, err)
		number, _, err := toNumber.apply(&connect.Arena{}, text)
		check(t, err)
		if text.Value.Text() != want.Format("2006-01-02 15:04:05.000000") || number.Value.Int() != want.UnixMicro() {
			t.Fatalf("%v became %v and %v", want, text.Value, number.Value)
		}
	}
}

func TestADeleteWithoutAKeyNeedsAChosenMode(t *testing.T) {
	keyed := loadRecords(t)["delete"]
	keyless := keyed
	keyless.KeySchema, keyless.Key = nil, connect.Value{}
	if got := summary(t, newUnwrap(t, nil), keyless); !strings.Contains(got, "delete.tombstone.handling.mode to rewrite") {
		t.Errorf("by default, got %s", got)
	}
	for _, got := range []string{
		summary(t, newUnwrap(t, nil), keyed),
		summary(t, newUnwrap(t, connect.Props{"delete.tombstone.handling.mode": "tombstone"}), keyless),
		summary(t, newUnwrap(t, connect.Props{"delete.handling.mode": "none"}), keyless),
	} {
		if got != "null" {
			t.Errorf("got %s", got)
		}
	}
}

func TestAnExpandedPayloadKeepsEveryMember(t *testing.T) {
	steps, err := newChain(t, step(debeziumPackage+"outbox.EventRouter", connect.Props{
		"route.by.field": "route", "table.field.event.id": "n", "table.field.event.key": "n", "table.field.event.payload": "n", "table.expand.json.payload": "true",
	}))
	check(t, err)
	for payload, want := range map[string]string{
		`{"a":null,"b":[]}`: `{"a":null,"b":[]}`, `{"a":0.10000000000000001,"b":1.2500000000000000000}`: `{"a":0.1,"b":1.25}`,
		`{"a":1234567890123456.78}`: `"{\"a\":1234567890123456.78}"`, `{"a":1e999}`: `"{\"a\":1e999}"`, `{"a":1e-999}`: `"{\"a\":1e-999}"`,
	} {
		got, _, _ := strings.Cut(summary(t, steps, recordFor(debeziumPackage, &operationSchema, connect.String(payload))), " ")
		if got != want {
			t.Errorf("%s gave %s", payload, got)
		}
	}
}
