package main

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOnlyWhatMustDifferIsLeftOut(t *testing.T) {
	const model = `{"id":10}|11|12|{"after":{"id":13},"source":{"version":"14","name":"15","ts_ms":16,"ts_us":17,"ts_ns":18},` +
		`"op":"c","ts_ms":19,"ts_us":20,"ts_ns":21}`
	digestOf := func(text string) *digest {
		part, d := strings.Split(text, "|"), &digest{}
		d.add(&kgo.Record{Key: []byte(part[0]), Value: []byte(part[3]), Headers: []kgo.RecordHeader{
			{Key: "__debezium.context.taskId", Value: []byte(part[1])}, {Key: "__debezium.context.runId", Value: []byte(part[2])},
		}})
		return d
	}
	for field, mayDiffer := range map[string]bool{
		"10": false, "11": false, "12": true, "13": false, "14": true, "15": false, "16": false, "17": false, "18": false,
		"19": true, "20": true, "21": true,
	} {
		if err := digestOf(model).compare(digestOf(strings.Replace(model, field, "999", 1))); (err == nil) != mayDiffer {
			t.Errorf("after a change to %s: %v", field, err)
		}
	}
}
