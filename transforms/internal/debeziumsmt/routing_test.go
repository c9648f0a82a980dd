package debeziumsmt

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

func TestAnExpandedPayloadKeepsEveryMember(t *testing.T) {
	steps, err := smttest.NewChain(t, Plugins(), smttest.Step(debeziumPackage+"outbox.EventRouter", connect.Props{
		"route.by.field": "route", "table.field.event.id": "n", "table.field.event.key": "n", "table.field.event.payload": "n", "table.expand.json.payload": "true",
	}))
	smttest.Check(t, err)
	for payload, want := range map[string]string{
		`{"a":null,"b":[]}`: `{"a":null,"b":[]}`, `{"a":0.10000000000000001,"b":1.2500000000000000000}`: `{"a":0.1,"b":1.25}`,
		`{"a":1234567890123456.78}`: `"{\"a\":1234567890123456.78}"`, `{"a":1e999}`: `"{\"a\":1e999}"`, `{"a":1e-999}`: `"{\"a\":1e-999}"`,
	} {
		got, _, _ := strings.Cut(smttest.Summary(t, steps, smttest.Insert(&operationSchema, connect.String(payload))), " ")
		if got != want {
			t.Errorf("%s gave %s", payload, got)
		}
	}
}

func TestPartitionRoutingRefusesAStruct(t *testing.T) {
	steps, err := smttest.NewChain(t, Plugins(), smttest.Step(debeziumPackage+"partitions.PartitionRouting", connect.Props{"partition.payload.fields": "after", "partition.topic.num": "3"}))
	smttest.Check(t, err)
	if got := smttest.Summary(t, steps, smttest.LoadRecords(t)["insert"]); !strings.Contains(got, "list its fields") {
		t.Errorf("got %s", got)
	}
}
