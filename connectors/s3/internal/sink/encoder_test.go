package sink

import (
	"maps"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
)

func (f *fixture) wantContents(want map[string]string) {
	f.Helper()
	if !maps.Equal(f.store.objects, want) {
		f.Errorf("got %q\nwant %q", f.store.objects, want)
	}
}

func TestSideFilesStayInStepAndTombstonesHaveTheirOwnDirectory(t *testing.T) {
	run(t, connect.Props{
		"flush.size": "3", "behavior.on.null.values": "write", "store.kafka.keys": "true", "store.kafka.headers": "true",
		"keys.format.class": "JsonFormat", "headers.format.class": "JsonFormat",
	}, func(f *fixture) {
		f.worker.Tolerate = true
		batch := f.batch("10", "11", "12", "", "14")
		for i := range batch.Records {
			batch.Records[i].Key = connect.Int32(int32(i))
			batch.Records[i].Headers = []connect.Header{{Key: "k", Value: connect.Int32(int32(i))}}
		}
		batch.Records[1].Key, batch.Records[2].Headers = connect.Value{}, nil
		f.check(f.task.Put(f.Context(), batch))
		header := func(value string) string { return `{"headers":[{"key":"k","value":"` + value + `"}]}` + "\n" }
		f.wantContents(map[string]string{
			"topics/t/partition=0/t+0+0000000000.json":         "10\n14\n",
			"topics/t/partition=0/t+0+0000000000.keys.json":    "0\n4\n",
			"topics/t/partition=0/t+0+0000000000.headers.json": header("0") + header("4"),
			"topics/t/tombstone/t+0+0000000003.keys.json":      "3\n",
			"topics/t/tombstone/t+0+0000000003.headers.json":   header("3"),
		})
		if !slices.Equal(f.worker.Rejected(), []int64{1, 2}) {
			f.Errorf("rejected %v", f.worker.Rejected())
		}
	})
}

type aliyunConfig struct{ Config }

func (c *aliyunConfig) Define(d *connect.ConfigDef) { c.Config.Define(d, javaconfig.Aliyun) }

func TestAliyunWritesANullAsALine(t *testing.T) {
	run(t, nil, func(f *fixture) {
		var config aliyunConfig
		f.check(connect.Parse(&config, connect.Props{"format.class": "JsonFormat", "flush.size": "2"}))
		f.task.config = &config.Config
		f.put("1", "")
		f.wantContents(map[string]string{"topics/t/partition=0/t+0+0000000000.json": "1\nnull\n"})
	})
}

func TestSchemaCompatibility(t *testing.T) {
	a := connect.Field{Name: "a", Schema: &connect.Schema{Type: connect.TypeInt32}}
	b := connect.Field{Name: "b", Schema: &connect.Schema{Type: connect.TypeInt32, Optional: true}}
	v1 := &connect.Schema{Type: connect.TypeStruct, Version: 1, Fields: []connect.Field{a}}
	v2 := &connect.Schema{Type: connect.TypeStruct, Version: 2, Fields: []connect.Field{a, b}}
	const first, second, third = "topics/t/partition=0/t+0+0000000000.json", "topics/t/partition=0/t+0+0000000001.json",
		"topics/t/partition=0/t+0+0000000002.json"
	for compatibility, want := range map[string]map[string]string{
		"none":     {first: "{\"a\":0}\n", second: "{\"a\":1,\"b\":1}\n", third: "{\"a\":2}\n"},
		"backward": {first: "{\"a\":0}\n", second: "{\"a\":1,\"b\":1}\n{\"a\":2,\"b\":null}\n"},
		"forward":  {first: "{\"a\":0}\n{\"a\":1}\n{\"a\":2}\n"},
	} {
		run(t, connect.Props{"schema.compatibility": compatibility}, func(f *fixture) {
			batch := f.batch("", "", "", "{}")
			for i, schema := range []*connect.Schema{v1, v2, v1} {
				row := batch.Struct(schema)
				for column := range row.Values {
					row.Values[column] = connect.Int32(int32(i))
				}
				batch.Records[i].ValueSchema, batch.Records[i].Value = schema, row.Value()
			}
			f.check(f.task.Put(f.Context(), batch))
			f.wantContents(want)
		})
	}
}
