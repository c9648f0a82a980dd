package transforms

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

// columnKeepingSteps are configs under which the column n of recordFor reaches the output.
var columnKeepingSteps = map[string]connect.Props{
	kafkaPackage + "Cast$Value":                     {"spec": "n:string"},
	kafkaPackage + "ExtractField$Value":             {"field": "n"},
	kafkaPackage + "Flatten$Value":                  {},
	kafkaPackage + "HeaderFrom$Value":               {"fields": "n", "headers": "n", "operation": "move"},
	kafkaPackage + "HoistField$Value":               {"field": "row"},
	kafkaPackage + "InsertField$Value":              {"topic.field": "topic"},
	kafkaPackage + "MaskField$Value":                {"fields": "route"},
	kafkaPackage + "ReplaceField$Value":             {"renames": "n:m"},
	kafkaPackage + "SetSchemaMetadata$Value":        {"schema.version": "2"},
	kafkaPackage + "TimestampConverter$Value":       {"field": "other", "target.type": "unix"},
	kafkaPackage + "ValueToKey":                     {"fields": "n"},
	debeziumPackage + "HeaderToValue":               {"fields": "n", "headers": "h", "operation": "move"},
	debeziumPackage + "ExtractNewRecordState":       {"delete.tombstone.handling.mode": "rewrite"},
	debeziumPackage + "ByLogicalTableRouter":        {"topic.regex": ".*", "topic.replacement": "all"},
	debeziumPackage + "ExtractChangedRecordState":   {"header.changed.name": "changed"},
	debeziumPackage + "TimezoneConverter":           {"converted.timezone": "+08:00"},
	debeziumPackage + "partitions.PartitionRouting": {"partition.payload.fields": "change.n", "partition.topic.num": "7"},
	debeziumPackage + "outbox.EventRouter": {
		"route.by.field": "route", "table.field.event.id": "n", "table.field.event.key": "n", "table.field.event.payload": "n", placementKey: "n:envelope:m",
	},
	ownPackage + "HiveText":  {},
	ownPackage + "CanalJson": {},
}

// textAfter returns the key, value and headers that one step makes of r.
func textAfter(t *testing.T, class string, config connect.Props, r connect.Record) string {
	t.Helper()
	kept, err := connecttest.CheckTransform(smttest.Find(t, builtIn, class).(connect.TransformPlugin), config, r)
	if err != nil {
		t.Fatalf("%s: %v", class, err)
	}
	text := valuetext.AppendJava(valuetext.AppendJava(nil, nil, kept[0].Key), nil, kept[0].Value)
	for _, header := range kept[0].Headers {
		text = valuetext.AppendJava(text, nil, header.Value)
	}
	return string(text)
}

func TestANullIsReplacedOnlyOnRequest(t *testing.T) {
	column := &connect.Schema{Type: connect.TypeInt64, Optional: true, Default: connect.Int64(4242)}
	for class, config := range columnKeepingSteps {
		r := recordFor(class, column, connect.Value{})
		// A stored config may still hold this key, which has no effect.
		if got := textAfter(t, class, config.With(connect.Props{"millrace." + smt.ReplaceNullsKey: "true"}), r); strings.Contains(got, "4242") {
			t.Errorf("%s gave %s", class, got)
		}
		for _, setting := range connect.Describe(smttest.Find(t, builtIn, class).Instance()) {
			if setting.Name != smt.ReplaceNullsKey {
				continue
			}
			if got := textAfter(t, class, config.With(connect.Props{smt.ReplaceNullsKey: "true"}), r); !strings.Contains(got, "4242") {
				t.Errorf("%s with %s=true gave %s", class, smt.ReplaceNullsKey, got)
			}
		}
	}
}

func TestAnUnsignedNumberKeepsItsDigits(t *testing.T) {
	column := &connect.Schema{
		Type: connect.TypeInt64, Default: connect.Uint64(math.MaxUint64), Parameters: []connect.Parameter{{Name: debezium.ColumnParameterPrefix + "type", Value: "BIGINT UNSIGNED"}},
	}
	for class, config := range columnKeepingSteps {
		for _, schema := range []*connect.Schema{column, {Type: connect.TypeInt64}} {
			if got := textAfter(t, class, config, recordFor(class, schema, connect.Uint64(math.MaxUint64-1))); !strings.Contains(got, "18446744073709551614") {
				t.Errorf("%s gave %s", class, got)
			}
		}
	}
}

func TestAnUnsignedNumberThatIsConverted(t *testing.T) {
	column := &connect.Schema{Type: connect.TypeInt64, Default: connect.Uint64(math.MaxUint64)}
	for _, c := range []struct {
		name   string
		config connect.Props
		// want is empty for a stop.
		want string
	}{
		{"Cast", connect.Props{"spec": "n:int64"}, ""},
		{"Cast", connect.Props{"spec": "n:int8"}, ""},
		{"Cast", connect.Props{"spec": "n:float64"}, "n=9.223372036854776E18"},
		{"Cast", connect.Props{"spec": "n:boolean"}, "n=true"},
		{"MaskField", connect.Props{"fields": "n"}, "n=0"},
		{"MaskField", connect.Props{"fields": "n", "replacement": "7"}, "n=7"},
		{"TimestampConverter", connect.Props{"field": "n", "target.type": "unix"}, ""},
	} {
		class := kafkaPackage + c.name + "$Value"
		textAfter(t, class, c.config, recordFor(class, column, connect.Int64(1))) // the default stops nothing
		large := recordFor(class, column, connect.Uint64(1<<63))
		if c.want != "" {
			if got := textAfter(t, class, c.config, large); !strings.Contains(got, c.want) {
				t.Errorf("%s %v gave %s", c.name, c.config, got)
			}
			continue
		}
		steps, err := smttest.NewChain(t, builtIn, smttest.Step(class, c.config))
		smttest.Check(t, err)
		if _, _, err := steps.Apply(&connect.Arena{}, large); !errors.Is(err, connect.ErrUint64) || !strings.Contains(err.Error(), `field "n"`) {
			t.Errorf("%s %v: got %v", c.name, c.config, err)
		}
	}
}

func TestSchemalessDigitsSurviveTheTransformsOfASink(t *testing.T) {
	records := smttest.ParseRecords(t, []byte(`{"schemas":{},"records":{"r":{"topic":"t","value":{"payload":{"n":18446744073709551614,"route":"r"}}}}}`))
	for class, config := range columnKeepingSteps {
		if !strings.HasPrefix(class, kafkaPackage) || strings.Contains(class, "SetSchemaMetadata") {
			continue
		}
		steps, err := smttest.NewChain(t, builtIn, smttest.Step(class, config))
		smttest.Check(t, err)
		r, _, err := steps.Apply(&connect.Arena{}, records["r"])
		smttest.Check(t, err)
		if got := (&smttest.Describer{}).Record(r); !strings.Contains(got, "18446744073709551614") {
			t.Errorf("%s gave %s", class, got)
		}
	}
}

// recordFor returns a record of the kind that a class takes, whose column n holds v.
func recordFor(class string, column *connect.Schema, v connect.Value) connect.Record {
	switch {
	case strings.HasPrefix(class, kafkaPackage):
		return smttest.Row(column, v)
	case strings.HasSuffix(class, ".HeaderToValue"):
		r := smttest.Row(column, v)
		r.Headers = []connect.Header{{Key: "h", Schema: column, Value: v}}
		return r
	}
	return smttest.Insert(column, v)
}
