package transforms

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// fixtures is the form of testdata/records.json, which Oracle.java reads too.
type fixtures struct {
	Schemas map[string]json.RawMessage `json:"schemas"`
	Records map[string]recordFixture   `json:"records"`
}

type recordFixture struct {
	Topic     string         `json:"topic"`
	Partition *int32         `json:"partition,omitempty"`
	Offset    *int64         `json:"offset,omitempty"`
	Timestamp *int64         `json:"timestamp,omitempty"`
	Key       datumFixture   `json:"key,omitzero"`
	Value     datumFixture   `json:"value,omitzero"`
	Headers   []datumFixture `json:"headers,omitempty"`
}

type datumFixture struct {
	Name    string          `json:"name,omitempty"`
	Schema  string          `json:"schema,omitempty"`
	Payload json.RawMessage `json:"payload"`
}

func loadRecords(t testing.TB) map[string]connect.Record {
	text, err := os.ReadFile("testdata/records.json")
	check(t, err)
	return parseRecords(t, text)
}

// parseRecords gives each record's headers spare capacity.
func parseRecords(t testing.TB, text []byte) map[string]connect.Record {
	var file fixtures
	check(t, json.Unmarshal(text, &file))
	file.Schemas[""] = json.RawMessage("null")
	decoder, arena := jsoncodec.NewDecoder(jsoncodec.Options{}), &connect.Arena{}
	read := func(d datumFixture) (*connect.Schema, connect.Value) {
		if d.Payload == nil {
			return nil, connect.Value{}
		}
		schema, v, err := decoder.DecodeEnvelope(arena, fmt.Appendf(nil, `{"schema":%s,"payload":%s}`, file.Schemas[d.Schema], d.Payload))
		check(t, err)
		return schema, v
	}
	records := map[string]connect.Record{}
	for name, fixture := range file.Records {
		r := connect.Record{
			Topic: fixture.Topic, Partition: valueOr(fixture.Partition, connect.NoPartition), Offset: valueOr(fixture.Offset, connect.NoOffset),
			Timestamp: valueOr(fixture.Timestamp, connect.NoTimestamp), Headers: make([]connect.Header, 0, 8),
		}
		r.KeySchema, r.Key = read(fixture.Key)
		r.ValueSchema, r.Value = read(fixture.Value)
		for _, header := range fixture.Headers {
			schema, v := read(header)
			r.Headers = append(r.Headers, connect.Header{Key: header.Name, Schema: schema, Value: v})
		}
		records[name] = r
	}
	return records
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
