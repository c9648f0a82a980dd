package debeziumsmt

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

func newUnwrap(t *testing.T, props connect.Props) smttest.Chain {
	t.Helper()
	steps, err := smttest.NewChain(t, Plugins(), javatest.Plugin{Class: "io.debezium.transforms.UnwrapFromEnvelope", Config: props})
	smttest.Check(t, err)
	return steps
}

// Debezium 3.7 ignores these options, so no golden file can cover them.
func TestOldDebeziumOptions(t *testing.T) {
	const row = `{"id":1,"note":null,"price":"BM4=","region":"north","qty":2,`
	records := smttest.LoadRecords(t)
	for _, c := range []struct {
		props                 connect.Props
		onDelete, onTombstone string
	}{
		{connect.Props{"delete.handling.mode": "drop"}, "dropped", "dropped"},
		{connect.Props{"delete.handling.mode": "drop", "drop.tombstones": "false"}, "dropped", "null"},
		{connect.Props{"delete.handling.mode": "none"}, "null", "dropped"},
		{connect.Props{"drop.tombstones": "false", "operation.header": "true"}, "null __debezium-operation=d", "null __debezium-operation=d"},
		{connect.Props{"delete.handling.mode": " Rewrite\r", "drop.tombstones": "FALSE"}, row + `"__deleted":"true"}`, "null"},
		{connect.Props{"delete.handling.mode": "rewrite", "drop.tombstones": "false", "delete.tombstone.handling.mode": "drop"}, "dropped", "dropped"},
		{
			connect.Props{"delete.handling.mode": "rewrite", "add.source.fields": "table, ts_ms"},
			row + `"__table":"orders_0","__ts_ms":1700000000000,"__deleted":"true"}`, "dropped",
		},
		{
			connect.Props{"add.source.fields": "nope"},
			`add.source.fields: the source of east.shop.orders_0.Envelope has no field "nope"; remove it from the list`, "dropped",
		},
	} {
		steps := newUnwrap(t, c.props)
		for name, want := range map[string]string{"delete": c.onDelete, "tombstone": c.onTombstone} {
			if got := smttest.Summary(t, steps, records[name]); got != want {
				t.Errorf("%v, %s:\n got %s\nwant %s", c.props, name, got, want)
			}
		}
	}
}

func TestAReferenceToAMissingStructFails(t *testing.T) {
	for _, setting := range []string{"add.fields", "add.headers"} {
		got := smttest.Summary(t, newUnwrap(t, connect.Props{setting: "op,sorce.db"}), smttest.LoadRecords(t)["insert"])
		if !strings.Contains(got, "cannot add sorce.db") {
			t.Errorf("%s: got %s", setting, got)
		}
	}
}

func TestSourceFieldsKeepTheirSchemas(t *testing.T) {
	r, _, err := newUnwrap(t, connect.Props{"add.source.fields": "pos,snapshot"}).Apply(&connect.Arena{}, smttest.LoadRecords(t)["insert"])
	smttest.Check(t, err)
	fields := r.ValueSchema.Fields
	if pos, snapshot := fields[len(fields)-2].Schema, fields[len(fields)-1].Schema; pos.Optional || snapshot.Default.IsNull() {
		t.Errorf("got %+v and %+v", pos, snapshot)
	}
}

// Debezium puts the default in here whatever the setting says.
func TestDroppingFieldsCanKeepNulls(t *testing.T) {
	input := smttest.LoadRecords(t)["insert"]
	input.Headers = smttest.LoadRecords(t)["listedUpdate"].Headers
	steps := newUnwrap(t, connect.Props{"drop.fields.header.name": "unchanged"})
	if got, want := smttest.Summary(t, steps, input), `{"id":1,"note":null,"qty":2}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestADeleteWithoutAKeyNeedsAChosenMode(t *testing.T) {
	keyed := smttest.LoadRecords(t)["delete"]
	keyless := keyed
	keyless.KeySchema, keyless.Key = nil, connect.Value{}
	if got := smttest.Summary(t, newUnwrap(t, nil), keyless); !strings.Contains(got, "delete.tombstone.handling.mode to rewrite") {
		t.Errorf("by default, got %s", got)
	}
	for _, got := range []string{
		smttest.Summary(t, newUnwrap(t, nil), keyed),
		smttest.Summary(t, newUnwrap(t, connect.Props{"delete.tombstone.handling.mode": "tombstone"}), keyless),
		smttest.Summary(t, newUnwrap(t, connect.Props{"delete.handling.mode": "none"}), keyless),
	} {
		if got != "null" {
			t.Errorf("got %s", got)
		}
	}
}
