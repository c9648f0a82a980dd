//go:build compat

package converters

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// exchange is a line to or from testdata/peer.py.
type exchange struct {
	Topic  string          `json:"topic"`
	Data   []byte          `json:"data,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"`
	Value  json.RawMessage `json:"value,omitempty"`
	Seen   string          `json:"seen,omitempty"`
}

func askPython(t *testing.T, registryURL string, asks ...exchange) []exchange {
	python, err := servers.ConfluentPython(t.Context())
	check(t, err)
	var input, problems bytes.Buffer
	for _, ask := range asks {
		check(t, json.NewEncoder(&input).Encode(ask))
	}
	command := exec.CommandContext(t.Context(), python, "testdata/peer.py", registryURL)
	command.Stdin, command.Stderr = &input, &problems
	output, err := command.Output()
	if err != nil {
		t.Fatalf("after %d answers: %v\n%s", bytes.Count(output, []byte("\n")), err, &problems)
	}
	answers, decoder := make([]exchange, len(asks)), json.NewDecoder(bytes.NewReader(output))
	for i := range answers {
		check(t, decoder.Decode(&answers[i]))
	}
	return answers
}

func TestPythonReadsWhatWeWrite(t *testing.T) {
	url := startRegistry(t).URL()
	const envelope = `{"schema":{"type":"struct","name":"shop.Order","fields":[{"type":"int16","field":"qty"},` +
		`{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"price"},` +
		`{"type":"int32","name":"org.apache.kafka.connect.data.Date","field":"day"},{"type":"int32","name":"org.apache.kafka.connect.data.Time","field":"clock"},` +
		`{"type":"int64","name":"org.apache.kafka.connect.data.Timestamp","field":"at"},{"type":"string","optional":true,"field":"note"},` +
		`{"type":"map","keys":{"type":"int32"},"values":{"type":"boolean"},"field":"flags"}]},` +
		`"payload":{"qty":-3,"price":"+zI=","day":19782,"clock":3723004,"at":1700000000123,"note":null,"flags":[[7,true]]}}`
	schema, v, err := jsoncodec.NewDecoder(jsoncodec.Options{}).DecodeEnvelope(&connect.Arena{}, []byte(envelope))
	check(t, err)
	data, _, err := newAvro(t, url, nil).Encode(nil, "orders", schema, v)
	check(t, err)
	wantText(t, askPython(t, url, exchange{Topic: "orders", Data: data})[0].Seen,
		`{"qty": -3, "price": "-12.30", "day": "2024-02-29", "clock": "01:02:03.004000", "at": "2023-11-14 22:13:20.123000+00:00", `+
			`"note": null, "flags": [{"key": 7, "value": true}]}`)
}

func TestWeReadPythonsOwnSchemas(t *testing.T) {
	url := startRegistry(t).URL()
	cases := [][3]string{
		{`"string"`, `"订单"`, `"订单"`},
		{`{"type":"array","items":["null","double"]}`, `[1.5,null]`, `[1.5,null]`},
		{
			`{"type":"record","name":"Event","namespace":"x","doc":"An event.","fields":[{"name":"kind","type":{"type":"enum","name":"Kind","symbols":["A","B"]}},` +
				`{"name":"again","type":["null","Kind"],"default":null},{"name":"either","type":["null","long","string"]},` +
				`{"name":"tags","type":{"type":"map","values":"int"}},{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}}]}`,
			`{"kind":"B","again":"A","either":"text","tags":{"a":-1},"at":5}`,
			`{"kind":"B","again":"A","either":{"long":null,"string":"text"},"tags":{"a":-1},"at":5}`,
		},
	}
	var asks []exchange
	for i, c := range cases {
		asks = append(asks, exchange{Topic: fmt.Sprint("t", i), Schema: []byte(c[0]), Value: []byte(c[1])})
	}
	for i, answer := range askPython(t, url, asks...) {
		wantText(t, decodeJSON(newAvro(t, url, nil), asks[i].Topic+".python", answer.Data), cases[i][2])
	}
}

func TestGeneratedDataSurvivesPython(t *testing.T) {
	url := startRegistry(t).URL()
	c := newAvro(t, url, nil)
	var asks []exchange
	var want []string
	for seed := range 500 {
		random := randomdata.New(seed)
		schema := random.Struct(2)
		v, topic := random.Present(schema), fmt.Sprint("t", seed)
		text, err := jsoncodec.NewEncoder(jsoncodec.Options{NumericDecimals: true}).Append(nil, schema, v)
		check(t, err)
		data, _, err := c.Encode(nil, topic, schema, v)
		if err != nil && strings.Contains(err.Error(), "two different types are named io.confluent.connect.avro.MapEntry") {
			continue // which Confluent's converter cannot write either
		}
		check(t, err)
		asks = append(asks, exchange{Topic: topic, Data: data})
		want = append(want, string(text))
	}
	for i, answer := range askPython(t, url, asks...) {
		if got := decodeJSON(c, asks[i].Topic+".python", answer.Data); got != want[i] {
			t.Errorf("%s:\n got %s\nwant %s", asks[i].Topic, got, want[i])
		}
	}
	t.Logf("%d schemas", len(asks))
	if len(asks) < 450 {
		t.Error("too many were left out")
	}
}
