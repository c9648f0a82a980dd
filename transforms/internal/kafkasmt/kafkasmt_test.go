package kafkasmt

import (
	"errors"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

func TestACastIsRefusedOnlyIfTheNumberDoesNotFit(t *testing.T) {
	random, refused := randomdata.New(1), 0
	for range 5000 {
		schema := randomdata.Pick(random, &connect.Schema{Type: connect.TypeInt64}, &connect.Schema{Type: connect.TypeFloat64}, connect.DecimalSchema(0), connect.DecimalSchema(9))
		v, to := random.Present(schema), connect.TypeInt8+connect.Type(random.IntN(4))
		exact, _ := new(big.Rat).SetString(string(valuetext.AppendScalar(nil, schema, v)))
		if v.Type() == connect.TypeFloat64 {
			exact.SetFloat64(v.Float())
		}
		want, limit := new(big.Int).Quo(exact.Num(), exact.Denom()), int64(math.MaxInt64)>>(64-8<<(to-connect.TypeInt8))
		fits := want.IsInt64() && -limit-1 <= want.Int64() && want.Int64() <= limit
		got, err := new(caster).cast(&connect.Arena{}, schema, v, to)
		if !fits && errors.Is(err, ErrCastRange) {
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
	toText, err := smttest.NewChain(t, Plugins(), smttest.Step(class, connect.Props{"target.type": "string", "format": pattern}))
	smttest.Check(t, err)
	toNumber, err := smttest.NewChain(t, Plugins(), smttest.Step(class, connect.Props{"target.type": "unix", "unix.precision": "microseconds", "format": pattern}))
	smttest.Check(t, err)
	random, schema := randomdata.New(1), &connect.Schema{Type: connect.TypeInt64, Name: debezium.MicroTimestamp}
	for year := range 10000 {
		want := time.Date(year, 1, 1+random.IntN(365), 0, 0, random.IntN(86400), 1000*random.IntN(1e6), time.UTC)
		text, _, err := toText.Apply(&connect.Arena{}, connect.Record{ValueSchema: schema, Value: connect.Int64(want.UnixMicro())})
		smttest.Check(t, err)
		number, _, err := toNumber.Apply(&connect.Arena{}, text)
		smttest.Check(t, err)
		if text.Value.Text() != want.Format("2006-01-02 15:04:05.000000") || number.Value.Int() != want.UnixMicro() {
			t.Fatalf("%v became %v and %v", want, text.Value, number.Value)
		}
	}
}

func TestMaskFieldMasksARepeatedMember(t *testing.T) {
	steps, err := smttest.NewChain(t, Plugins(), smttest.Step(kafkaPackage+"MaskField$Value", connect.Props{"fields": "pin"}))
	smttest.Check(t, err)
	pin := smt.MapBuilder{}.Add("pin", connect.String("1234"))
	if got := smttest.Summary(t, steps, connect.Record{Value: append(pin, pin...).Value()}); got != `{"pin":"","pin":""}` {
		t.Errorf("got %s", got)
	}
}

func TestAPatternThatTakesTooLongGivesNoAnswer(t *testing.T) {
	predicate := smttest.Find(t, Plugins(), predicatePackage+"TopicNameMatches").(connect.PredicatePlugin)
	_, err := connecttest.CheckPredicate(predicate, connect.Props{"pattern": `(a+)+\1b`}, connect.Record{Topic: strings.Repeat("a", 200)})
	if err == nil || !strings.Contains(err.Error(), "backtracks too much") {
		t.Errorf("got %v", err)
	}
}

func TestMaskFieldWritesADecimalAtItsScale(t *testing.T) {
	row := smttest.Row(connect.DecimalSchema(2), connect.Bytes([]byte{1}))
	for replacement, want := range map[string]string{"1.25": `"n":"fQ=="`, "1.255": "more digits than the decimal's scale of 2"} {
		steps, err := smttest.NewChain(t, Plugins(), smttest.Step(kafkaPackage+"MaskField$Value", connect.Props{"fields": "n", "replacement": replacement}))
		smttest.Check(t, err)
		if got := smttest.Summary(t, steps, row); !strings.Contains(got, want) {
			t.Errorf("%s gave %s", replacement, got)
		}
	}
}
