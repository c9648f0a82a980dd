package smttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// Fixtures is the form of testdata/records.json, which Oracle.java reads too.
type Fixtures struct {
	Schemas map[string]json.RawMessage `json:"schemas"`
	Records map[string]RecordFixture   `json:"records"`
}

// RecordFixture is one record of [Fixtures].
type RecordFixture struct {
	Topic     string         `json:"topic"`
	Partition *int32         `json:"partition,omitempty"`
	Offset    *int64         `json:"offset,omitempty"`
	Timestamp *int64         `json:"timestamp,omitempty"`
	Key       DatumFixture   `json:"key,omitzero"`
	Value     DatumFixture   `json:"value,omitzero"`
	Headers   []DatumFixture `json:"headers,omitempty"`
}

// DatumFixture is a key, value or header. Schema names one of the schemas of [Fixtures].
type DatumFixture struct {
	Name    string          `json:"name,omitempty"`
	Schema  string          `json:"schema,omitempty"`
	Payload json.RawMessage `json:"payload"`
}

// LoadRecords returns the records of transforms/testdata/records.json, to a test in transforms or in one of its internal packages.
func LoadRecords(t testing.TB) map[string]connect.Record {
	text, err := os.ReadFile("testdata/records.json")
	if errors.Is(err, fs.ErrNotExist) {
		text, err = os.ReadFile("../../testdata/records.json")
	}
	Check(t, err)
	return ParseRecords(t, text)
}

// ParseRecords reads [Fixtures]. Each record's headers have spare capacity, which shows a transform that appends in place.
func ParseRecords(t testing.TB, text []byte) map[string]connect.Record {
	var file Fixtures
	Check(t, json.Unmarshal(text, &file))
	file.Schemas[""] = json.RawMessage("null")
	decoder, arena := jsoncodec.NewDecoder(jsoncodec.Options{}), &connect.Arena{}
	read := func(d DatumFixture) (*connect.Schema, connect.Value) {
		if d.Payload == nil {
			return nil, connect.Value{}
		}
		schema, v, err := decoder.DecodeEnvelope(arena, fmt.Appendf(nil, `{"schema":%s,"payload":%s}`, file.Schemas[d.Schema], d.Payload))
		Check(t, err)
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
